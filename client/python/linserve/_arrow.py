"""Reads Arrow arrays as cells. pyarrow is optional, so it is imported on first use."""

import sys
from typing import Any

import numpy as np

from linserve import _times
from linserve._cells import Array, Cells, DenseVectors, Integers, Numbers, Strings

_STRING_TYPES = ("string", "large_string", "string_view")


def is_array(value: object) -> bool:
    pa = sys.modules.get("pyarrow")
    return pa is not None and isinstance(value, pa.Array | pa.ChunkedArray)


def to_cells(array: Any) -> Cells:
    import pyarrow as pa

    kind, types = array.type, pa.types
    if str(kind) in _STRING_TYPES:
        # With 64-bit offsets, the chunks of a column can be joined whatever their size.
        return _from_dictionary(_joined(array.cast(pa.large_string())).dictionary_encode())
    array = _joined(array)
    if types.is_dictionary(kind):
        if str(kind.value_type) in _STRING_TYPES:
            return _from_dictionary(array)
        return to_cells(array.dictionary_decode())
    if types.is_floating(kind) or types.is_decimal(kind) or types.is_null(kind):
        return Numbers(_values(array.cast(pa.float64())))
    if types.is_boolean(kind):
        return Integers("booleans", _values(array.fill_null(False)), _missing(array))
    if types.is_integer(kind):
        return Integers("integers", _values(array.cast(pa.int64()).fill_null(0)), _missing(array))
    if types.is_timestamp(kind) or types.is_date(kind):
        return _times.from_array(_values(array), getattr(kind, "tz", None))
    if types.is_duration(kind):
        return Numbers(_values(array) / np.timedelta64(1, "s"))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        element = kind.value_type
        if types.is_floating(element) or types.is_integer(element) or types.is_boolean(element):
            return _from_lists(array)
    raise TypeError(f"its cells are {kind}, which a model cannot use")


def _joined(array: Any) -> Any:
    if not hasattr(array, "chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _values(array: Any) -> Array:
    values: Array = array.to_numpy(zero_copy_only=False)
    return values


def _missing(array: Any) -> Array | None:
    return _values(array.is_null()) if array.null_count > 0 else None


def _from_dictionary(array: Any) -> Cells:
    codes = _values(array.indices.cast("int32").fill_null(-1))
    if (null_entries := _missing(array.dictionary)) is not None:
        codes = np.where(null_entries[codes], -1, codes)
    return Strings(_values(array.dictionary.cast("large_string").fill_null("")), codes)


def _from_lists(array: Any) -> Cells:
    import pyarrow.compute as pc

    present = array.drop_null() if array.null_count > 0 else array
    if len(present) == 0:
        return Numbers(np.full(len(array), np.nan))
    widths = _values(pc.list_value_length(present))
    if widths.min() != widths.max():
        raise ValueError(f"its vectors have from {widths.min()} to {widths.max()} elements")
    elements = present.flatten()
    if elements.type != "float32":
        elements = elements.cast("float64", safe=False)
    matrix = _values(elements).reshape(len(present), widths[0])
    if (missing := _missing(array)) is None:
        return DenseVectors(matrix)
    whole = np.full((len(array), widths[0]), np.nan, matrix.dtype)
    whole[~missing] = matrix
    return DenseVectors(whole)
