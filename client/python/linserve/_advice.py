"""Words the server's remedies, which name fields of the spec, as this package's options."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from linserve import messages
from linserve._descriptors import DEFINITIONS
from linserve._options import OPTIONS, Names, SpecOptions

_OPTION_AT = {option.path: name for name, option in OPTIONS.items()}


def advice(report: messages.Fault | messages.Warning) -> str:
    """The cause with its remedies, as in "...; leave it out (drop='id')"."""
    steps = [
        f"{remedy.advice} ({_setting(remedy, report.columns)})" if remedy.field else remedy.advice
        for remedy in report.remedies
    ]
    choices = " or ".join(filter(None, [", ".join(steps[:-1]), *steps[-1:]]))
    return f"{report.cause}; {choices}" if choices else report.cause


def faults_in(details: bytes) -> list[messages.Fault]:
    """The faults in the trailer grpc-status-details-bin."""
    return [
        messages.Fault.FromString(detail.value)
        for detail in messages.ErrorStatus.FromString(details).details
        if detail.type_url.endswith("/linserve.v1.Fault")
    ]


def _setting(remedy: messages.Remedy, columns: Sequence[str]) -> str:
    declares = remedy.field == "inputs.columns"
    key = remedy.value if declares else remedy.field
    option = _OPTION_AT.get(key, key.rpartition(".")[2])
    if option not in OPTIONS and option not in messages.FileOptions.DESCRIPTOR.fields_by_name:
        return ": ".join(filter(None, [remedy.field, remedy.value])) + " in spec="
    if remedy.value and not declares:
        return f"{option}={_literal(remedy.value)}"
    if columns and (
        SpecOptions.__annotations__.get(option) in (Names, str) or option == "lowercase"
    ):
        return f"{option}={columns[0] if len(columns) == 1 else list(columns)!r}"
    return f"{option}=..."


def _literal(value: str) -> str:
    if value in ("true", "false"):
        return value.title()
    if re.fullmatch(r'\[".*"\]', value):
        with suppress(ValueError):
            values = json.loads(value)
            return repr(values[0] if len(values) == 1 else values)
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value):
        return value
    if value.isupper() and value in DEFINITIONS:  # MULTICLASS_ONE_VS_ALL is "one-vs-all"
        zeros = (name for name in DEFINITIONS if name.endswith("_UNSPECIFIED"))
        prefixes = (name.removesuffix("UNSPECIFIED") for name in zeros)
        prefix = max(filter(value.startswith, prefixes), key=len, default="")
        value = value.removeprefix(prefix).lower().replace("_", "-")
    return repr(value)
