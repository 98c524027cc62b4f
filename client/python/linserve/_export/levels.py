"""The tables with which an engine finds the level that a cell means.

They follow the readings of core/data/level_index.h. An engine can trim text, change its letter case
and read a number, but it cannot normalise Unicode. So the tables hold the likely forms of each
level, and a cell in none of them is unseen only if no other form could make it a level.
"""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np

from linserve._export import spelling
from linserve._export.cells import Input
from linserve._export.nodes import Node, apply, find, where
from linserve._export.spelling import SPACES, Ranges, folded, lowercase, plain
from linserve._missing import MISSING_SPELLINGS

UNREADABLE = math.inf
#: From here on, a double stands for several whole numbers.
LONG_INTEGER = 2.0**53
# What the CSV readers of DuckDB and PostgreSQL make booleans of.
_BOOLEAN_WORDS = {"true": "1 t true y yes on", "false": "0 f false n no off"}
_Key = TypeVar("_Key", bound=Hashable)


class LevelTables:
    """Each table gives a position, `missing`, `unseen` or UNREADABLE. The first that has the cell
    decides, in the order of `exact`, `trimmed`, `caseless` and `of_number`."""

    def __init__(self, source: Input) -> None:
        self._levels, self._numeric = source.levels, source.holds == "numbers"
        self._markers = source.notation.number_markers()
        self.missing, self.unseen = len(source.levels), len(source.levels) + 1
        self._plain = [plain(level) for level in source.levels]
        self._folded = [folded(level) for level in self._plain]
        self._literal = source.literal
        only_bytes = source.literal and not self._numeric
        values = () if only_bytes else enumerate(map(_value, self._folded))
        self._values = {i: x for i, x in values if x is not None}

        #: By the cell as it is.
        self.exact: dict[str, float] = {level: i for i, level in enumerate(source.levels)}
        self.exact |= dict.fromkeys(source.notation.markers, self.missing)
        #: By the cell without the spaces around it.
        self.trimmed = self._trimmed(source.notation.markers)
        #: By that in lower case.
        self.caseless = self._caseless()
        if only_bytes:
            # NA and its kin are missing in a file, and unseen in a frame.
            self.exact = (
                dict.fromkeys(MISSING_SPELLINGS, UNREADABLE) | {"": self.missing} | self.exact
            )
            self.trimmed, self.caseless = {}, {}

    def _trimmed(self, markers: Iterable[str]) -> dict[str, float]:
        table: dict[str, float] = dict.fromkeys(MISSING_SPELLINGS, self.missing)
        forms = ((form, i) for i, text in enumerate(self._plain) for form in _forms(text))
        table |= _unique(forms, self.unseen)
        for marker in (marker.strip(SPACES) for marker in markers):
            zeros = (".0", ".00", ",0", ",00") if plain(f"{marker}.0") == marker else ()
            table |= {marker + ending: self.missing for ending in ("", *zeros)}
        return table

    def _caseless(self) -> dict[str, float]:
        lower = [unicodedata.normalize("NFC", lowercase(text)) for text in self._plain]
        by_fold = _unique(((text, i) for i, text in enumerate(self._folded)), self.unseen)
        by_case = _unique(((text, i) for i, text in enumerate(lower)), self.unseen)
        table = {
            lowercase(form): i for text, i in (by_fold | by_case).items() for form in _forms(text)
        }
        for word, x in (("false", 0.0), ("true", 1.0)):
            if x in (numbers := self._by_value()):
                table.setdefault(word, numbers[x])
        if self._numeric:
            table |= dict.fromkeys(spelling.NOT_A_NUMBER, self.missing)
        return table

    def trimmed_beyond_case(self) -> dict[str, float]:
        """The entries of `trimmed` that `caseless` does not repeat."""
        return {key: i for key, i in self.trimmed.items() if self.caseless.get(lowercase(key)) != i}

    def _by_value(self) -> dict[float, float]:
        return _unique(((x, i) for i, x in self._values.items()), UNREADABLE)

    def reads_numbers(self) -> bool:
        return bool(self._values or self._markers)

    def of_number(self, typed: Node, spelled: Node, *, exactly_read: bool = True) -> Node:
        """From a cell that is a number or else spells one. Missing where that is no level.

        Unless it is `exactly_read`, the number may be a neighbour of the cell's.
        """
        x = apply("first", typed, spelled)
        if self._literal and exactly_read:
            return find(self._by_value(), x)
        singles = [(_single(value), i) for i, value in self._values.items()]
        table = _unique(singles, UNREADABLE) | self._by_value()
        long = {i: value for i, value in self._values.items() if abs(value) >= LONG_INTEGER}
        table |= {value: UNREADABLE for i, value in long.items() if "e" not in self._folded[i]}
        table |= dict.fromkeys(self._markers, self.missing if self._numeric else UNREADABLE)
        near = {} if exactly_read else {single: UNREADABLE for single, _ in singles}
        near |= {single: table[single] for single, i in singles if single == self._values[i]}
        # Veltkamp's splitting rounds to the 24 bits of a float.
        scaled = x * (2.0**29 + 1)
        rounded = where(apply("=", x, apply("floor", x)), math.nan, scaled - (scaled - x))
        # The server compares all the digits of a long integer that comes as text.
        lost = find(dict.fromkeys(long.values(), UNREADABLE), spelled)
        return apply("first", lost, find(table, x), find(near, rounded))

    def whole_numbers(self) -> set[str]:
        """The levels that `of_number` finds just as the tables of text do."""
        found = self._by_value()
        whole = (i for i in self._values if re.fullmatch("-?[0-9]{1,15}", self._levels[i]))
        return {self._levels[i] for i in whole if found[self._values[i]] == i}

    def shared_numbers(self) -> dict[float, float]:
        """The numbers that several levels spell, as 7 and 007 do. A column of numbers has lost
        which of them a cell was."""
        # A long integer is told from its neighbours by its text.
        exact = (
            (int(self._levels[i]) if re.fullmatch("-?[0-9]+", self._levels[i]) else x, i)
            for i, x in self._values.items()
        )
        return {float(x): i for x, i in _unique(exact, UNREADABLE).items() if i == UNREADABLE}

    def has_local_numbers(self) -> bool:
        """Whether a database may have made a number of a level that is none here, such as 1,5."""
        others = (text for i, text in enumerate(self._folded) if i not in self._values)
        return any(re.fullmatch("[-+]?(0[xb][0-9a-f]+|[0-9][0-9.,_]*)", text) for text in others)

    def booleans(self) -> dict[str, float]:
        """For a column whose type is boolean, which has lost whether a cell was Yes or true."""
        found = (
            (truth, i)
            for truth, words in _BOOLEAN_WORDS.items()
            for i, text in enumerate(self._folded)
            if text in words.split()
        )
        return dict.fromkeys(_BOOLEAN_WORDS, self.unseen) | _unique(found, UNREADABLE)

    def doubtful_characters(self) -> Ranges:
        """A cell that has one of these and is in no table may still be a level to the server."""
        apart = [unicodedata.normalize("NFD", text) for text in self._folded]
        alphabet = set("".join(apart)) | set("0123456789.+- truefalse" if self._values else "")
        # The later parts of composed letters, and marks whose order does not matter.
        marks = {x for c in set("".join(self._folded)) for x in unicodedata.normalize("NFD", c)[1:]}
        for text in apart:
            for pair in pairwise(text):
                if all(map(unicodedata.combining, pair)):
                    marks.update(pair)
        marks |= {"\r"} if "\n" in alphabet else set()
        runs = [
            (min(run), max(run))
            for run in _runs_that_fold()
            if any(parts <= alphabet for parts in run.values())
        ]
        return sorted([*spelling.IGNORABLE, *runs, *((ord(x), ord(x)) for x in marks)])


def _unique(pairs: Iterable[tuple[_Key, int]], several: float) -> dict[_Key, float]:
    table: dict[_Key, float] = {}
    for key, position in pairs:
        table[key] = position if table.get(key, position) == position else several
    return table


def _forms(text: str) -> list[str]:
    return [text, unicodedata.normalize("NFD", text), text.replace("\n", "\r\n")]


def _value(text: str) -> float | None:
    return {"false": 0.0, "true": 1.0}.get(text.strip(SPACES), spelling.decimal(text))


def _single(value: float) -> float:
    """Whole numbers are often identifiers, whose neighbours a float would merge."""
    return value if value.is_integer() else float(np.float32(value))


@cache
def _runs_that_fold() -> list[dict[int, set[str]]]:
    """Runs of the characters that folding changes in more than their case, with what each gives."""
    runs: list[dict[int, set[str]]] = []
    for code in range(0x80, 0x30000):  # Later planes have none.
        character = chr(code)
        if not unicodedata.decomposition(character) and character.casefold() == character:
            continue
        fold = folded(character)
        if fold == character or (len(fold) == 1 and spelling.capital(fold) == character):
            continue
        if not runs or code - 1 not in runs[-1]:
            runs.append({})
        runs[-1][code] = set(unicodedata.normalize("NFD", fold))
    return runs
