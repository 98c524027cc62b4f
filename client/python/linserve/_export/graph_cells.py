"""Reads cells in ONNX, where all but categories arrive as doubles."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto

from linserve._export.cells import Input
from linserve._export.known import refuse
from linserve._export.levels import LONG_INTEGER, UNREADABLE, LevelTables
from linserve._export.nodes import Node, apply, constant, is_infinite, where
from linserve._export.spelling import DECIMAL, capital, re2_class, re2_code

# RE2 compiles a pattern within 8 MB, and its automaton needs room there too.
_MOST_CHARACTERS = 4000
_PADDING = r"[ \t\r\n]*"
_NUMBER = f"(?:{DECIMAL}|-?[0-9]+,00?)"
# A cast fails on a number that no double holds.
_MODEST_NUMBER = r"(?:[+-]?(?:\d{1,99}\.?\d{0,99}|\.\d{1,99})(?:[eE][+-]?\d\d?)?|-?\d{1,99},00?)"


@dataclass(frozen=True)
class Operator:
    """The data of a native node. Others hold an input's name, or a constant as an array."""

    name: str
    attributes: Mapping[str, Any]


def read(node: Node) -> Node:
    source: Input = node.data
    cell = Node("native", data=source.name)
    if node.operation == "bad_vector":
        count = _call("ReduceSum", _double(is_infinite(cell)), _array([1]))
        return apply("<", 0, count)
    if node.operation != "level":
        return cell
    tables = LevelTables(source)
    if source.holds == "strings":
        return _level_of_text(tables, cell)
    for level in source.levels:
        if level.lstrip("-").isdigit() and abs(int(level)) >= LONG_INTEGER:
            refuse(f"the level {level} of {source.name!r} does not fit a double")
    unmatched = where(is_infinite(cell), UNREADABLE, tables.unseen)
    found = apply("first", tables.of_number(cell, constant(math.nan)), unmatched)
    return where(apply("missing", cell), tables.missing, found)


def _level_of_text(tables: LevelTables, cell: Node) -> Node:
    exact = _lookup(tables.trimmed | tables.exact, cell)
    # Most cells are found by now, and the patterns pass quickly over an empty string.
    cell = _call("Where", apply("missing", exact), cell, _array(""))
    found = [
        exact,
        *_search(tables.trimmed_beyond_case(), cell, _literal),
        *_search(tables.caseless, cell, _in_either_case),
    ]
    doubtful = re2_class(tables.doubtful_characters())
    if tables.reads_numbers():
        found.append(tables.of_number(constant(math.nan), _number(cell)))
        doubtful += rf"|\A{_PADDING}{_NUMBER}{_PADDING}\z"
        found.append(where(_matches(cell, f" *{_MODEST_NUMBER} *"), tables.unseen, math.nan))
    unmatched = where(_matches(cell, f"(?s).*(?:{doubtful}).*"), UNREADABLE, tables.unseen)
    return apply("first", *found, unmatched)


def _number(cell: Node) -> Node:
    text = _call("Where", _matches(cell, f" *{_MODEST_NUMBER} *"), cell, _array("nan"))
    for delimiter in ("", ","):  # The first is white space.
        parts = _call("StringSplit", text, delimiter=delimiter)
        first = _call("Slice", parts, _array([0]), _array([1]), _array([2]))
        text = _call("Reshape", first, _array([-1, 1]))
    return _double(text)


def _lookup(table: Mapping[str, float], cell: Node) -> Node:
    unreadable = -2
    position = _call(
        "LabelEncoder",
        cell,
        domain="ai.onnx.ml",
        keys_strings=list(table),
        values_int64s=[unreadable if x == UNREADABLE else int(x) for x in table.values()],
        default_int64=-1,
    )
    x = _double(position)
    return where(apply("<", x, 0), where(apply("=", x, unreadable), UNREADABLE, math.nan), x)


def _search(table: Mapping[str, float], cell: Node, spell: Callable[[str], str]) -> list[Node]:
    """Looks up a padded cell, in runs of the table. Each result is missing unless its run has it.

    ONNX can neither trim a string nor, without a locale, change its case. So the keys are numbered
    from 1, and a pattern for each bit matches the keys whose number has that bit.
    """
    runs: list[list[str]] = []
    size = _MOST_CHARACTERS
    for key in sorted(table):
        if (size := size + len(key) + 1) > _MOST_CHARACTERS:
            runs.append([])
            size = len(key)
        runs[-1].append(key)
    found = []
    for run in runs:
        patterns = ["".join(map(spell, key)) for key in run]
        number = constant(0)
        for bit in range(len(run).bit_length()):
            keys = "|".join(key for i, key in enumerate(patterns, 1) if i >> bit & 1)
            number += _double(_matches(cell, f"{_PADDING}(?:{keys}){_PADDING}")) * 2**bit
        found.append(apply("take", number, data=(math.nan, *(table[key] for key in run))))
    return found


def _literal(character: str) -> str:
    return character if character.isalnum() else re2_code(ord(character))


def _in_either_case(character: str) -> str:
    upper = capital(character)
    return f"[{_literal(character)}{_literal(upper)}]" if upper else _literal(character)


def _matches(cell: Node, pattern: str) -> Node:
    return _call("RegexFullMatch", cell, pattern=pattern)


def _double(x: Node) -> Node:
    return _call("Cast", x, to=TensorProto.DOUBLE)


def _array(values: str | list[int]) -> Node:
    return Node("native", data=np.array(values, object if isinstance(values, str) else np.int64))


def _call(operator: str, *arguments: Node, **attributes: Any) -> Node:
    return Node("native", arguments, Operator(operator, attributes))
