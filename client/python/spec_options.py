"""Reads the options that proto/linserve/v1/spec.proto declares, and writes them for each client.

A line of a field's comment declares one:

    // --NAME VALUE: Help           sets the field. A list replaces the field's entries.
    // --NAME VALUE (adds): Help    adds to a list.
    // --NAME (CONSTANT): Help      is a switch, which sets the field to that constant.

For an enum, a VALUE such as a|b names its last values in order. Any other VALUE takes their names.
"""

import json
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass

from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

HEADER = "Written by client/python/generate.py, from spec.proto. Do not edit."
DECLARATION = re.compile(r"^ --([a-z0-9-]+)(?: ([^ (]+))?(?: \((\w+)\))?: (.*)$", re.MULTILINE)
#: For each message or enum, the path of its fields and their group in the help.
PLACES = {
    "Spec": ("", "Columns (a flag that takes COL may be repeated)"),
    "InputSpec": ("inputs.", "Columns (a flag that takes COL may be repeated)"),
    "ColumnType": ("", "Columns (a flag that takes COL may be repeated)"),
    "ColumnSpec": ("inputs.columns.", "Columns (a flag that takes COL may be repeated)"),
    "FeatureSpec": ("features.", "Features"),
    "FeatureMap": ("", "Features"),
    "Polynomial": ("polynomial.", "Features"),
    "GaussianBasis": ("gaussian.", "Features"),
    "BagOfWords": ("bag_of_words.", "Text columns"),
    "LossSpec": ("loss.", "Loss and penalty"),
    "PenaltySpec": ("penalty.", "Loss and penalty"),
    "Decision": ("decision.", "Decision"),
    "ValidationSpec": ("validation.", "Validation"),
    "InferenceSpec": ("inference.", "Standard errors of coefficients (they need --lambda 0)"),
    "SolverSpec": ("solver.", "Solver"),
}
#: The Python types of the options that take more than their field's type.
SPECIAL_TYPES = {
    "bins": "Names | Mapping[str, int | Sequence[float]]",
    "char_ngrams": "str | tuple[int, int]",
    "class_weight": 'Literal["balanced"] | Mapping[Any, float]',
    "cluster": "Names",
    "cost": "Costs",
    "derive": "Mapping[str, str]",
    "features": 'Literal["plain", "auto", "curves"]',
    "folds": 'int | Literal["loo"]',
    "interact": "str | tuple[str, ...] | Sequence[str | tuple[str, ...]]",
    "lambda_": 'Literal["auto"] | float | Iterable[float]',
    "missing": "Label | Sequence[Label]",
    "no_interact": "str | tuple[str, str] | Sequence[str | tuple[str, str]]",
    "positive": "Label",
    "reference": "Mapping[str, Label]",
    "spline": "Names",
}
#: These may be arrays, so they are parameters of `train` itself.
NOT_IN_OPTIONS = ("weight", "vectors")
PYTHON_HEAD = """\
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

from linserve import messages

#: One column, or several.
Names: TypeAlias = str | Sequence[str]
Label: TypeAlias = str | bool | int | float
#: What each mistake costs, by (actual, predicted) label.
Costs: TypeAlias = Mapping[tuple[Any, Any], float]


class Option(NamedTuple):
    path: str
    adds: bool = False
    #: For an enum or a switch: the field's value for each of the option's.
    choices: Mapping[Any, Any] | None = None


class SpecOptions(TypedDict, total=False):
    spec: messages.Spec | Mapping[str, Any]
    "The whole spec; other options override it"\
"""


@dataclass(frozen=True)
class Option:
    flag: str
    value_name: str
    mode: str
    help: str
    path: str
    group: str
    field: Field | None  # None for an enum value
    #: An enum's number for each word, or a switch's for the word "".
    choices: dict[str, int]

    @property
    def keyword(self) -> str:
        name = self.flag.replace("-", "_")
        return name + "_" * keyword.iskeyword(name)

    @property
    def python_type(self) -> str:
        if self.keyword in SPECIAL_TYPES or self.field is None:
            return SPECIAL_TYPES.get(self.keyword, "Names")
        if self.choices:
            return "bool" if "" in self.choices else f"Literal{json.dumps(list(self.choices))}"
        one = {Field.TYPE_STRING: "str", Field.TYPE_DOUBLE: "float"}.get(self.field.type, "int")
        if self.field.label != Field.LABEL_REPEATED:
            return one
        return "Names" if one == "str" else f"{one} | Sequence[{one}]"


def choices_of(spec: FileDescriptorProto, field: Field, value: str, mode: str) -> dict[str, int]:
    enums = (enum for enum in spec.enum_type if field.type_name.endswith(f".{enum.name}"))
    numbers = {entry.name: entry.number for enum in enums for entry in enum.value}
    if not value:
        return {"": {"false": 0, "true": 1, **numbers}[mode]}
    if not numbers:
        return {}
    zero, *names = numbers
    prefix = len(zero) - len("UNSPECIFIED")
    words = [name[prefix:].lower().replace("_", "-") for name in names]
    words = value.split("|") if "|" in value else words
    return dict(zip(words, list(numbers.values())[-len(words) :], strict=True))


def declared_options(spec: FileDescriptorProto) -> list[Option]:
    """`spec` has its comments."""
    options = []
    for location in spec.source_code_info.location:
        for flag, value, mode, text in DECLARATION.findall(location.leading_comments):
            kind, owner, _, member = location.path
            if kind == FileDescriptorProto.ENUM_TYPE_FIELD_NUMBER:
                holder, name = spec.enum_type[owner].name, spec.enum_type[owner].value[member].name
                field, choices = None, {}
            else:
                holder, field = (
                    spec.message_type[owner].name,
                    spec.message_type[owner].field[member],
                )
                name, choices = field.name, choices_of(spec, field, value, mode)
            prefix, group = PLACES[holder]
            options.append(Option(flag, value, mode, text, prefix + name, group, field, choices))
    groups = [group for _, group in PLACES.values()]
    return sorted(options, key=lambda option: groups.index(option.group))


def python_module(options: list[Option]) -> Iterator[str]:
    yield f"# {HEADER}\n# fmt: off\n# ruff: noqa: E501\n{PYTHON_HEAD}"
    for option in options:
        if option.keyword not in NOT_IN_OPTIONS:
            yield f"    {option.keyword}: {option.python_type}\n    {json.dumps(option.help)}"
    yield "\n\nOPTIONS = {"
    for option in options:
        choices: object = option.choices
        if "" in option.choices and option.field is not None:
            on = option.choices[""]
            is_bool = option.field.type == Field.TYPE_BOOL
            choices = {True: bool(on), False: not on} if is_bool else {True: on, False: 0}
        more = ", adds=True" * (option.mode == "adds") + f", choices={choices}" * bool(choices)
        yield f'    "{option.keyword}": Option("{option.path}"{more}),'
    yield "}"


def cpp_table(options: list[Option]) -> Iterator[str]:
    yield f"// {HEADER}"
    for option in options:
        texts = (f"--{option.flag}", option.value_name, option.help, option.path, option.group)
        choices = ", ".join(f'{{"{word}", {number}}}' for word, number in option.choices.items())
        adds = json.dumps(option.mode == "adds")
        yield f"{{{', '.join(map(json.dumps, texts))}, {adds}, {{{choices}}}}},"
