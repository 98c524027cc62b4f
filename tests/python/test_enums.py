"""The codecs cast between the core's enums and the API's, so their numbers must agree."""

import re

import pytest

from harness import ROOT
from linserve._descriptors import PACKAGE, POOL

CORE_NAMES = {"Loss": "LossKind", "Solver": "SolverKind"}
# The core knows of no queue, file or log.
SERVER_ONLY = {"Stage": ["queued"], "WarningReason": ["file", "loggedrows"]}


def sources(pattern: str) -> str:
    paths = [*(ROOT / "core").rglob(pattern), *(ROOT / "server").rglob(pattern)]
    text = "".join(path.read_text() for path in paths if "public" not in path.parts[-3:])
    return re.sub("//.*", "", text)


HEADERS = sources("*.h")
API_ENUMS = re.findall(
    r"^enum (\w+)",
    "".join(path.read_text() for path in (ROOT / "proto/linserve/v1").glob("*.proto")),
    re.MULTILINE,
)
CAST = sorted(name for name in API_ENUMS if f"enum class {CORE_NAMES.get(name, name)} " in HEADERS)


def core_values(name: str) -> dict[str, int]:
    (body,) = re.findall(rf"enum class {name}\b[^{{;]*{{([^}}]*)}}", HEADERS)
    values, number = {}, -1
    for enumerator, given in re.findall(r"\bk(\w+)(?:\s*=\s*(\d+))?", body):
        number = int(given) if given else number + 1
        values[enumerator.lower()] = number
    return values


def test_the_casts_are_found() -> None:
    assert {"Loss", "ColumnType", "WarningReason", "Stage"} <= set(CAST)


@pytest.mark.parametrize("name", CAST)
def test_a_core_enum_has_the_numbers_of_the_api(name: str) -> None:
    values = POOL.FindEnumTypeByName(f"{PACKAGE}.{name}").values
    prefix = values[0].name.removesuffix("UNSPECIFIED")
    api = {
        value.name.removeprefix(prefix).replace("_", "").lower(): value.number for value in values
    }
    optional = {"unspecified", *SERVER_ONLY.get(name, [])}
    core = core_values(CORE_NAMES.get(name, name))
    assert core == {
        key: number for key, number in api.items() if key in core or key not in optional
    }
