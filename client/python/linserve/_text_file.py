"""Sends the bytes of a CSV, JSON Lines or LIBSVM file, which the server reads."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict

from pandas.io.common import get_handle  # type: ignore[import-not-found]

from linserve import _wire, messages
from linserve._errors import InvalidArgumentError
from linserve._options import Label, Names, SpecOptions
from linserve._spec import as_list, spell_label
from linserve._tables import Source, is_parquet

_PART_BYTES = 1 << 20
_ENUM_PREFIXES = {
    "decimal_mark": "DECIMAL_MARK_",
    "date_order": "DATE_ORDER_",
    "format": "FILE_FORMAT_",
}


class _Reading(TypedDict, total=False):
    decimal_mark: Literal["point", "comma"]
    date_order: Literal["dmy", "mdy", "ymd"]
    years_from: int
    lowercase: Names
    ignore_lines: int | str | Sequence[int | str]
    no_header: bool
    columns: Sequence[str]
    encoding: str
    format: Literal["csv", "jsonl", "libsvm"]
    delimiter: str
    literal_quotes: bool
    backslash_escapes: bool
    keep_empty_rows: bool
    keep_totals: bool
    allow_absent: bool
    zero_based: bool


class FileOptions(_Reading, total=False):
    """How to read the path of a text file. docs/reference.md lists the flags of the same names."""

    missing: Label | Sequence[Label]


class TrainOptions(SpecOptions, _Reading, total=False):
    """What to fit, and how to read a file."""


class TextFile(Source):
    """As a `Source`, it holds only the columns that came beside the file."""

    def __init__(self, path: str, options: messages.FileOptions) -> None:
        super().__init__([], 0, lambda _: [(self.rows, {})])
        self.path, self.options = path, options

    def add(self, name: str, column: Any) -> None:
        if not self.names:
            self.rows = len(column)
        super().add(name, column)

    def require(self, names: Iterable[str]) -> None:
        """Only the server knows the file's columns."""

    def holds_booleans(self, name: str) -> bool:
        return name in self.names and super().holds_booleans(name)

    def parts(self) -> Iterator[tuple[_wire.Pieces, float]]:
        """The serialized FileParts after the first, each with the share of the file sent."""
        if self.names:
            for table, _ in self.tables():
                yield _wire.nest(messages.FilePart, "more_columns", table), 0
        # The server undoes gzip, which it knows by its content. Other compression goes by the name.
        compression: Any = None if self.path.lower().endswith(".gz") else "infer"
        size, sent = max(os.path.getsize(self.path), 1), 0
        try:
            with get_handle(self.path, "rb", compression=compression, is_text=False) as opened:
                while data := opened.handle.read(_PART_BYTES):
                    sent += len(data)
                    yield _wire.nest(messages.FilePart, "data", [data]), min(sent / size, 1)
        except Exception as error:  # each kind of archive has errors of its own
            raise InvalidArgumentError(f"cannot read {self.path}: {error}") from error


def take_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Removes from the options of training those that say how to read a file."""
    return {name: options.pop(name) for name in _Reading.__annotations__ if name in options}


def open_text_file(
    data: Any, options: Mapping[str, Any], keep: Names | None = None
) -> TextFile | None:
    """None unless the data is the path of such a file. Other data takes no options."""
    given = {name: value for name, value in {**options, "keep": keep}.items() if value is not None}
    for name in options.keys() - FileOptions.__annotations__.keys():
        close = difflib.get_close_matches(name, FileOptions.__annotations__, 1)
        hint = f". Did you mean {close[0]!r}?" if close else ""
        raise TypeError(f"unknown option {name!r}{hint}")
    if isinstance(data, str | os.PathLike) and not is_parquet(path := os.path.expanduser(data)):
        return TextFile(path, _encoded(given))
    if given:
        raise InvalidArgumentError(
            f"{next(iter(given))}= is only for the path of a CSV, JSON Lines or LIBSVM file"
        )
    return None


def _encoded(options: Mapping[str, Any]) -> messages.FileOptions:
    encoded = messages.FileOptions()
    for name, value in options.items():
        try:
            if name in _ENUM_PREFIXES:
                choices = _Reading.__annotations__[name].__args__
                if value not in choices:
                    raise ValueError(f"the choices are {', '.join(map(repr, choices))}")
                setattr(encoded, name, getattr(messages, _ENUM_PREFIXES[name] + value.upper()))
            elif hasattr(field := getattr(encoded, name), "extend"):
                field.extend(map(spell_label, as_list(value)))
            else:
                setattr(encoded, name, value)
        except (TypeError, ValueError) as error:
            raise InvalidArgumentError(f"bad option {name}={value!r}: {error}") from None
    return encoded
