"""A row's cells as the server reads them: missing markers, levels and derived columns."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from linserve._csv import MISSING_SPELLINGS
from linserve._export.known import refuse, unknown
from linserve._export.nodes import Node, apply, take, where

Json: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Input:
    name: str
    holds: Literal["numbers", "strings"]
    width: int = 1


class Row:
    """Columns are known by their position, as in the model's features."""

    def __init__(self, model: Json) -> None:
        settings = model["info"]["spec"].get("inputs", {})
        self.schema: Sequence[Json] = model["info"]["schema"]["inputs"]
        self.names: Sequence[str] = model["features"]["columns"]
        self.inputs = [_input(column) for column in self.schema]
        #: Conditions under which the server refuses the row.
        self.refusals: list[Node] = []
        self._markers: Sequence[str] = settings.get("missing_markers", [])
        self._refuses_unseen = settings.get("unseen_levels") == "UNSEEN_LEVELS_REFUSE"
        self._numbers = [self._read(column) for column in self.schema]
        for step in model["features"].get("derivations", []):
            self._numbers.append(self._derive(step))

    def number(self, column: int, fill: float | None = None) -> Node:
        """A number, or a time in seconds. Without `fill` it may be missing."""
        x = self._numbers[column]
        return x if fill is None else where(apply("missing", x), fill, x)

    def required(self, name: str) -> Node:
        """A number that has no stand-in, such as an exposure."""
        column = self.names.index(name)
        self.refusals.append(apply("missing", self.number(column)))
        return self.number(column, 0)

    def level(self, column: int, levels: Sequence[str]) -> Node:
        """The position among `levels`. One past them is a missing cell, and two an unseen level."""
        count = len(levels)
        if self.schema[column].get("numeric_levels"):
            x = self._numbers[column]
            values = tuple(self._exact_number(column, level) for level in levels)
            position = where(apply("missing", x), count, apply("find", x, data=values))
        else:
            spellings = self._spellings(levels)
            found = Node("level", data=(self.names[column], tuple(spellings)))
            position = take([*spellings.values(), count, count + 1], found)
        if self._refuses_unseen:
            self.refusals.append(apply("=", position, count + 1))
        return position

    def _spellings(self, levels: Sequence[str]) -> dict[str, int]:
        """The levels, and how tables commonly spell a missing cell or a boolean."""
        spellings = dict.fromkeys(MISSING_SPELLINGS, len(levels))
        for digit, word in (("0", "false"), ("1", "true")):
            if len(found := [i for i, level in enumerate(levels) if level.lower() == word]) == 1:
                spellings |= dict.fromkeys([digit, word, word.title(), word.upper()], found[0])
        spellings |= {level: i for i, level in enumerate(levels)}
        return spellings | dict.fromkeys(self._markers, len(levels))

    def _exact_number(self, column: int, level: str) -> float:
        if level.lstrip("-").isdigit() and int(level) != float(level):
            refuse(f"the level {level} of {self.names[column]!r} does not fit a double")
        return float(level)

    def _read(self, column: Json) -> Node:
        if column["type"] == "COLUMN_TYPE_TIMESTAMP":
            return Node("seconds", data=(column["name"],))
        x = Node("number", data=(column["name"],))
        marked = []
        for marker in self._markers:
            with suppress(ValueError):
                if math.isfinite(float(marker)):
                    marked.append(apply("=", x, float(marker)))
        return where(apply("or", *marked), math.nan, x) if marked else x

    def _derive(self, step: Json) -> Node:
        left, right = self._numbers[step.get("left", 0)], self._numbers[step.get("right", 0)]
        match step["operation"]:
            case "OPERATION_DIFFERENCE":
                return left - right
            case "OPERATION_SUM":
                return left + right
            case "OPERATION_PRODUCT":
                return left * right
            case "OPERATION_RATIO":
                # A missing numerator gives a missing cell, whatever the denominator.
                by_zero = apply("=", right + left * 0.0, 0)
                self.refusals.append(by_zero)
                return left / where(apply("=", right, 0), 1, right)
            case "OPERATION_LOG":
                self.refusals.append(undefined := apply("<=", left, 0))
                return apply("ln", where(undefined, 1, left))
        unknown(f"the operation {step['operation']}")


def _input(column: Json) -> Input:
    match column["type"]:
        case "COLUMN_TYPE_NUMBER" | "COLUMN_TYPE_TIMESTAMP":
            return Input(column["name"], "numbers")
        case "COLUMN_TYPE_CATEGORY" | "COLUMN_TYPE_TEXT":
            return Input(column["name"], "numbers" if column.get("numeric_levels") else "strings")
        case "COLUMN_TYPE_VECTOR":
            return Input(column["name"], "numbers", column["width"])
    unknown(f"the column type {column['type']}")
