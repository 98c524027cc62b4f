"""Protobuf's wire format for whole arrays. Its own classes take one Python number at a time."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: The bytes of a message, in pieces that are copied only once, when they are joined.
Pieces: TypeAlias = list[bytes | memoryview]


class Loan(bytes):
    """A piece of no length, for a column whose arrays an engine in this process reads in place."""

    arrays: Sequence[NDArray[Any]]


class Lending(bytes):
    """A message whose table leaves out its cells. It has the arrays of each column beside it."""

    loans: list[Sequence[NDArray[Any]]]


def lend(*arrays: NDArray[Any]) -> Loan:
    loan = Loan()
    loan.arrays = arrays
    return loan


def join(pieces: Pieces) -> bytes:
    """The message that the pieces make."""
    whole = b"".join(pieces)
    if not (loans := [piece.arrays for piece in pieces if isinstance(piece, Loan)]):
        return whole
    lending = Lending(whole)
    lending.loans = loans
    return lending


def field(kind: Any, name: str, payload: bytes) -> bytes:
    """A message of the class `kind` whose only field is `name`: a message or a packed array.

    Serialized messages of one kind merge when they are concatenated.
    """
    return header(kind, name, len(payload)) + payload


def nest(kind: Any, name: str, pieces: Pieces) -> Pieces:
    """As `field`, without a copy."""
    return [header(kind, name, sum(map(len, pieces))), *pieces]


def raw(values: NDArray[Any], dtype: str) -> bytes | memoryview:
    """Packs floating-point numbers. It copies them only if they lie apart or have another type."""
    if values.size <= 1024:  # a view takes longer to make than so few to copy
        return values.astype(dtype, copy=False).tobytes()
    return np.ascontiguousarray(values, dtype).reshape(-1).view(np.uint8).data


def varints(values: NDArray[Any]) -> bytes:
    """Packs integers, each padded to the length of the longest, which parsers accept."""
    bits = values.astype(np.int64, copy=False).view(np.uint64)
    length = len(_varint(int(bits.max(initial=0))))
    if length == 1:
        return bits.astype(np.uint8).tobytes()
    packed = np.empty((len(bits), length), np.uint8)
    for place in range(length):
        packed[:, place] = bits >> np.uint64(7 * place)
    packed[:, :-1] |= 0x80
    return packed.tobytes()


def signed_varints(values: NDArray[Any]) -> bytes:
    """Packs the values of a sint32 or sint64 field."""
    wide = values.astype(np.int64, copy=False)
    return varints((wide << 1) ^ (wide >> 63))


@lru_cache(maxsize=256)  # The columns of a wide table repeat a few sizes thousands of times.
def header(kind: Any, name: str, size: int) -> bytes:
    """What goes before the `size` bytes of a field."""
    return _varint(kind.DESCRIPTOR.fields_by_name[name].number << 3 | 2) + _varint(size)


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
