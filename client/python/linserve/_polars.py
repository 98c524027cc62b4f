"""Reads Polars columns as cells, without pyarrow. Whoever has one has imported Polars."""

import sys
from typing import Any

import numpy as np

from linserve import _times
from linserve._cells import Array, Cells, Integers, Numbers, Strings


def is_a(value: object, *kinds: str) -> bool:
    """Whether this is one of Polars' classes, such as "Series"."""
    pl = sys.modules.get("polars")
    return pl is not None and isinstance(value, tuple(getattr(pl, kind) for kind in kinds))


def is_categorical(column: Any) -> bool:
    return is_a(column, "Series") and is_a(column.dtype, "Categorical", "Enum")


def unwrap(series: Any) -> Cells | Array:
    """Cells, or a NumPy array where that loses nothing."""
    pl, kind = sys.modules["polars"], series.dtype
    if kind == pl.String or is_categorical(series):
        strings = series.cast(pl.String)
        distinct = strings.drop_nulls().unique(maintain_order=True)
        codes = strings.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
        return Strings(np.array(distinct.to_list(), object), codes.to_numpy())
    if series.null_count() > 0 and (kind == pl.Boolean or kind.is_integer()):
        values = series.cast(pl.Int64, strict=False)
        if values.null_count() > series.null_count():
            raise ValueError(f"{series.max()} does not fit a signed 64-bit integer")
        name: Any = "booleans" if kind == pl.Boolean else "integers"
        return Integers(name, values.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if kind.is_decimal() or kind == pl.Null:
        return Numbers(series.cast(pl.Float64).to_numpy())
    if kind == pl.Datetime:
        return _times.from_array(series.to_numpy(), kind.time_zone)
    if kind == pl.Struct:
        raise TypeError(f"its cells are {kind}, which a model cannot use")
    plain: Array = series.to_numpy()
    return plain
