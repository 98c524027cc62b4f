"""A row's cells as the server reads them: missing markers, levels and derived columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from linserve import messages
from linserve._export.known import unknown
from linserve._export.nodes import Node, apply, is_infinite, where
from linserve._export.spelling import Notation
from linserve._export.zones import Zone

Json: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Input:
    name: str
    holds: Literal["numbers", "strings"]
    notation: Notation
    width: int = 1
    #: Of the map that reads a category.
    levels: tuple[str, ...] = ()
    literal: bool = False
    #: Of a timestamp that is not in UTC.
    zone: Zone | None = None


class Row:
    """Columns are known by their position, as in the model's features."""

    def __init__(self, model: Json, info: messages.ModelInfo) -> None:
        settings = model["info"]["spec"].get("inputs", {})
        notation = Notation(
            markers=tuple(settings.get("missing_markers", [])),
            decimal_mark=settings.get("decimal_mark", "").removeprefix("DECIMAL_MARK_").lower(),
            date_order=settings.get("date_order", "").removeprefix("DATE_ORDER_").lower(),
            years_from=int(info.tags.get("linserve.years-from", 1969)),
        )
        self.schema: Sequence[Json] = model["info"]["schema"]["inputs"]
        self.names: Sequence[str] = model["features"]["columns"]
        self.inputs = [_input(column, notation) for column in self.schema]
        for entry in model.get("time_zones", []):
            zone = Zone(tuple(map(int, entry.get("changes", []))), tuple(entry["offsets"]))
            column = entry.get("column", 0)
            self.inputs[column] = replace(self.inputs[column], zone=zone)
        #: Conditions under which the row gets no prediction.
        self.refusals: list[Node] = []
        self._refuses_unseen = settings.get("unseen_levels") == "UNSEEN_LEVELS_REFUSE"
        self._closed: Sequence[int] = model["features"].get("closed_columns", [])
        self._required: Sequence[int] = model["features"].get("required_columns", [])
        self._levels: dict[Input, Node] = {}
        self._clocks: dict[int, Node] = {}
        self._numbers = list(map(self._read, info.schema.inputs, self.inputs))
        for step in model["features"].get("derivations", []):
            self._numbers.append(self._finite(self._derive(step)))
        self.refusals += [self.missing(c) for c in self._required if not self.holds_strings(c)]

    def holds_strings(self, column: int) -> bool:
        return self.type_of(column) in ("COLUMN_TYPE_CATEGORY", "COLUMN_TYPE_TEXT")

    def type_of(self, column: int) -> str:
        return self.schema[column]["type"] if column < len(self.schema) else "COLUMN_TYPE_NUMBER"

    def missing(self, column: int) -> Node:
        """Whether a number, a time, or any element of a vector is missing."""
        x = self._numbers[column]
        if self.type_of(column) == "COLUMN_TYPE_VECTOR":
            # With no stand-ins, the sum is missing if any element is.
            zeros = np.zeros(self.inputs[column].width)
            x = apply("dot", x, data=(zeros + math.nan, zeros, zeros + 1))
        return apply("missing", x)

    def clock(self, column: int) -> Node:
        """A time in seconds, on the clocks of its column's zone. A missing one counts as 1970."""
        if column not in self._clocks:
            instant, zone = self.number(column, 0), self.inputs[column].zone
            self._clocks[column] = zone.local(instant) if zone else instant
        return self._clocks[column]

    def number(self, column: int, fill: float | None = None) -> Node:
        """A number, or a time in seconds. Without `fill` it may be missing."""
        x = self._numbers[column]
        return x if fill is None else where(apply("missing", x), fill, x)

    def required(self, name: str) -> Node:
        """A number that has no stand-in, such as an exposure."""
        column = self.names.index(name)
        self.refusals.append(apply("missing", self.number(column)))
        return self.number(column, 0)

    def vector(self, column: int) -> Node:
        return self._numbers[column]

    def level(self, column: int, kind: Json) -> Node:
        """The position among a map's levels. One past them is missing, and two an unseen level."""
        levels, literal = tuple(kind.get("levels", [])), kind.get("literal", False)
        source = replace(self.inputs[column], levels=levels, literal=literal)
        if source not in self._levels:
            position, unseen = Node("level", data=source), len(levels) + 1
            closed = self._refuses_unseen or column in self._closed
            self.refusals.append(apply("<=" if closed else "<", unseen, position))
            if column in self._required:
                self.refusals.append(apply("=", position, len(levels)))
            self._levels[source] = apply("min", position, unseen)
        return self._levels[source]

    def _read(self, column: messages.InputColumn, source: Input) -> Node:
        match column.type:
            case messages.COLUMN_TYPE_TIMESTAMP:
                return self._finite(Node("seconds", data=source))
            case messages.COLUMN_TYPE_VECTOR:
                self.refusals.append(Node("bad_vector", data=source))
                return Node("vector", data=source)
            case messages.COLUMN_TYPE_NUMBER:
                markers = source.notation.number_markers()
                if list(column.range) == [0, 1]:
                    # Only booleans, which no marker applies to, keep a marked 0 or 1 in training.
                    markers -= {0, 1}
                return self._finite(Node("number", data=source), sorted(markers))
        return Node("constant", data=math.nan)  # A category has no number.

    def _finite(self, x: Node, markers: Sequence[float] = ()) -> Node:
        """Refuses a row where x is infinite. It is missing there, which no engine fails on."""
        marked = [apply("=", x, marker) for marker in markers]
        self.refusals.append(is_infinite(x))
        return where(apply("or", is_infinite(x), *marked), math.nan, x)

    def _derive(self, step: Json) -> Node:
        if "summands" in step:
            parts = (
                self.number(one.get("column", 0), one.get("fill", 0)) * one.get("factor", 0)
                for one in step["summands"]
            )
            return apply("+", *parts)
        left, right = self._numbers[step.get("left", 0)], self._numbers[step.get("right", 0)]
        if "element" in step:
            width = self.inputs[step.get("left", 0)].width
            weights = (np.arange(width) == step["element"]).astype(float)
            return apply("dot", left, data=(np.where(weights, math.nan, 0), 0 * weights, weights))
        if step.get("positive_divisor"):
            return left / where(apply("<", 0, right), right, math.nan)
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


def _input(column: Json, notation: Notation) -> Input:
    match column["type"]:
        case "COLUMN_TYPE_NUMBER" | "COLUMN_TYPE_TIMESTAMP":
            return Input(column["name"], "numbers", notation)
        case "COLUMN_TYPE_CATEGORY" | "COLUMN_TYPE_TEXT":
            numeric = column.get("numeric_levels")
            return Input(column["name"], "numbers" if numeric else "strings", notation)
        case "COLUMN_TYPE_VECTOR":
            return Input(column["name"], "numbers", notation, column["width"])
    unknown(f"the column type {column['type']}")
