"""The cells of one column as NumPy arrays, in the kinds that the API has."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from linserve import _wire, messages
from linserve._wire import Pieces

Array: TypeAlias = NDArray[Any]


class Cells(Protocol):
    def __len__(self) -> int: ...

    def row_bytes(self) -> int | Array:
        """About what each row adds to a message."""

    def encode(self, rows: slice) -> Pieces:
        """Some rows as a serialized Column without a name."""

    def lend(self, rows: slice) -> Pieces:
        """The same, with a Loan in place of the cells."""


@dataclass(frozen=True)
class Numbers:
    """NaN is a missing cell."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def row_bytes(self) -> int:
        return 8

    def encode(self, rows: slice) -> Pieces:
        values = _wire.raw(self.values[rows], "<f8")
        return [_numbers_head(len(values)), values]

    def lend(self, rows: slice) -> Pieces:
        return [_numbers_head(0), _wire.lend(self.values[rows].astype("<f8", copy=False))]


@lru_cache(maxsize=16)
def _numbers_head(size: int) -> bytes:
    head = _wire.header(messages.NumberValues, "values", size)
    return _wire.header(messages.Column, "numbers", len(head) + size) + head


_INTEGER_FIELDS: dict[str, tuple[Any, str]] = {
    "integers": (messages.IntegerValues, "values"),
    "booleans": (messages.BooleanValues, "values"),
    "timestamps": (messages.TimestampValues, "unix_micros"),
}


@dataclass(frozen=True)
class Integers:
    """Whole numbers, truth values, or microseconds since 1970."""

    kind: Literal["integers", "booleans", "timestamps"]
    values: Array
    missing: Array | None = None
    #: How times came, as in the API's TimestampValues.
    zoning: int = messages.ZONING_UNSPECIFIED
    zone: str = ""
    offsets: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def row_bytes(self) -> int:
        return 8 if self.offsets is None else 10

    def encode(self, rows: slice) -> Pieces:
        values = self.values[rows]
        if self.missing is not None:
            values = np.where(self.missing[rows], 0, values)
        return self._column(rows, _wire.field(*_INTEGER_FIELDS[self.kind], _wire.varints(values)))

    def lend(self, rows: slice) -> Pieces:
        return [*self._column(rows, b""), _wire.lend(self.values[rows].astype("<i8", copy=False))]

    def _column(self, rows: slice, packed: bytes) -> Pieces:
        missing_rows = b""
        if self.missing is not None and (missing := self.missing[rows]).any():
            positions = _wire.varints(np.flatnonzero(missing))
            missing_rows = _wire.field(messages.Column, "missing_rows", positions)
        if self.zoning:
            how = messages.TimestampValues(zoning=self.zoning, time_zone=self.zone)
            packed += how.SerializeToString()
        if self.offsets is not None:
            minutes = _wire.signed_varints(self.offsets[rows])
            packed += _wire.field(messages.TimestampValues, "offset_minutes", minutes)
        return [*_wire.nest(messages.Column, self.kind, [packed]), missing_rows]


@dataclass(frozen=True)
class Strings:
    """Positions in an array of str objects. -1 is a missing cell."""

    dictionary: Array
    codes: Array

    @classmethod
    def blank(cls, rows: int) -> Self:
        """Only missing cells, at one byte each."""
        return cls(np.empty(0, object), np.full(rows, -1, np.int8))

    def __len__(self) -> int:
        return len(self.codes)

    def row_bytes(self) -> int | Array:
        if self._is_small():
            return 2
        lengths = np.fromiter(map(len, self.dictionary), np.int64, len(self.dictionary))
        sizes: Array = np.append(lengths, 0)[self.codes] + 6
        return sizes

    def encode(self, rows: slice) -> Pieces:
        dictionary, codes = self._used(rows, not self._is_small())
        packed = _wire.field(messages.DictionaryValues, "codes", _wire.signed_varints(codes))
        return _wire.nest(messages.Column, "dictionary", [dictionary, packed])

    def lend(self, rows: slice) -> Pieces:
        dictionary, codes = self._used(rows, False)
        loan = _wire.lend(codes.astype("<i4", copy=False))
        return _wire.nest(messages.Column, "dictionary", [dictionary, loan])

    def _used(self, rows: slice, only_used: bool) -> tuple[bytes, Array]:
        """A serialized dictionary for some rows, and their positions in it."""
        dictionary, codes = self.dictionary, self.codes[rows]
        if only_used or len(dictionary) > len(codes):
            used, codes = np.unique(codes, return_inverse=True)
            if len(used) > 0 and used[0] < 0:
                used, codes = used[1:], codes - 1
            dictionary = dictionary[used]
        return messages.DictionaryValues(values=dictionary.tolist()).SerializeToString(), codes

    def _is_small(self) -> bool:
        """Whether every message may carry the whole dictionary, and not just what it uses."""
        return len(self.dictionary) <= 256 and sum(map(len, self.dictionary)) <= 4096


@dataclass(frozen=True)
class DenseVectors:
    """A matrix with one row a cell. NaN is a missing element."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def row_bytes(self) -> int:
        return int(self.values.shape[1]) * (4 if self._fits_floats() else 8)

    def encode(self, rows: slice) -> Pieces:
        kind, values = messages.DenseVectors, self.values[rows]
        name, dtype = ("floats", "<f4") if self._fits_floats() else ("doubles", "<f8")
        packed = _wire.nest(kind, name, [_wire.raw(values, dtype)])
        width = kind(width=values.shape[1]).SerializeToString()
        return _wire.nest(messages.Column, "dense_vectors", [width, *packed])

    def lend(self, rows: slice) -> Pieces:
        values = self.values[rows].astype("<f4" if self._fits_floats() else "<f8", copy=False)
        width = messages.DenseVectors(width=values.shape[1]).SerializeToString()
        return _wire.nest(messages.Column, "dense_vectors", [width, _wire.lend(values)])

    def _fits_floats(self) -> bool:
        return np.can_cast(self.values.dtype, np.float32)


@dataclass(frozen=True)
class SparseVectors:
    """A matrix in compressed sparse row form, in which no row names an element twice."""

    width: int
    row_starts: Array
    indices: Array
    values: Array

    def __len__(self) -> int:
        return len(self.row_starts) - 1

    def row_bytes(self) -> Array:
        return np.diff(self.row_starts).astype(np.int64) * 11 + 3

    def encode(self, rows: slice) -> Pieces:
        kind, starts = messages.SparseVectors, self.row_starts[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        parts: Pieces = [
            kind(width=self.width).SerializeToString(),
            _wire.field(kind, "row_starts", _wire.varints(starts - starts[0])),
            _wire.field(kind, "indices", _wire.varints(self.indices[entries])),
            *_wire.nest(kind, "values", [_wire.raw(self.values[entries], "<f8")]),
        ]
        return _wire.nest(messages.Column, "sparse_vectors", parts)

    def lend(self, rows: slice) -> Pieces:
        starts = self.row_starts[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        # Indices are never negative, so signed ones have the same bits.
        loan = _wire.lend(
            (starts - starts[0]).astype("<i8", copy=False),
            self.indices[entries].astype("<i4", copy=False),
            self.values[entries].astype("<f8", copy=False),
        )
        width = messages.SparseVectors(width=self.width).SerializeToString()
        return _wire.nest(messages.Column, "sparse_vectors", [width, loan])
