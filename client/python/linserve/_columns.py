"""Reads a column of pandas, NumPy, SciPy, Arrow or Polars as cells, with no loop over its rows."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linserve import _arrow, _polars, _times
from linserve._cells import Array, Cells, DenseVectors, Integers, Numbers, SparseVectors, Strings

_LARGEST_INTEGER = np.iinfo(np.int64).max


def is_sparse(value: object) -> bool:
    """Whether this is a SciPy matrix. Whoever has one has imported SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def ordered_levels(column: Any) -> list[Any]:
    """The levels of a categorical column, if they have an order."""
    dtype = column.dtype
    return list(dtype.categories) if getattr(dtype, "ordered", False) else []


def is_categorical(column: object) -> bool:
    dtype = getattr(column, "dtype", None)
    return isinstance(dtype, pd.CategoricalDtype) or _polars.is_categorical(column)


def to_cells(column: Any) -> Cells:
    """A matrix is a column of vectors. Raises ValueError or TypeError for what the API lacks."""
    if isinstance(column, Numbers | Integers | Strings | DenseVectors | SparseVectors):
        return column
    if is_sparse(column):
        return _from_sparse(column)
    if _arrow.is_array(column):
        return _arrow.to_cells(column)
    if _polars.is_a(column, "Series"):
        return to_cells(_polars.unwrap(column))
    if isinstance(column, np.ma.MaskedArray):
        return _from_masked(column)
    if isinstance(column, np.ndarray | pd.DataFrame):
        return _from_numpy(np.asarray(column))
    if isinstance(column, str) or not hasattr(column, "__len__"):
        raise TypeError(f"it is a single {type(column).__name__}, not a sequence of cells")
    return _from_pandas(column if isinstance(column, pd.Series) else pd.Series(column))


def _from_pandas(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return _from_numpy(series.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categories(dtype.categories, series.cat.codes.to_numpy())
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return _arrow.to_cells(series.array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _times.from_zoned_series(series)
    if isinstance(dtype, pd.PeriodDtype):
        return _from_numpy(series.dt.to_timestamp().to_numpy())
    if dtype.kind == "f":
        return Numbers(series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "biu":
        values = series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _from_integers(values, series.isna().to_numpy())
    return _from_objects(series.to_numpy(object))


def _from_categories(categories: Any, codes: Array) -> Cells:
    if isinstance(categories, pd.IntervalIndex):  # as pandas.cut makes them
        categories = categories.astype(str)
    levels = to_cells(pd.Series(categories)) if len(categories) > 0 else None
    if isinstance(levels, Strings):
        return Strings(levels.dictionary, np.append(levels.codes, -1)[codes])
    if isinstance(levels, Integers):
        offsets = None if levels.offsets is None else levels.offsets[codes]
        return replace(levels, values=levels.values[codes], missing=codes < 0, offsets=offsets)
    if isinstance(levels, Numbers):
        return Numbers(np.append(levels.values, np.nan)[codes])
    if levels is not None:
        raise TypeError("its categories are not strings, numbers or times")
    return Strings.blank(len(codes))


def _from_numpy(values: Array) -> Cells:
    kind = values.dtype.kind
    if values.ndim == 2 and kind in "biuf":
        return DenseVectors(values)
    if values.ndim != 1:
        raise TypeError(
            f"it is a {values.ndim}-dimensional array of {values.dtype}; give one value a row, or a"
            " matrix of numbers"
        )
    if kind == "f":
        return Numbers(values)
    if kind in "biu":
        return _from_integers(values, None)
    if kind == "M":
        return _times.from_array(values)
    if kind == "m":
        return Numbers(values / np.timedelta64(1, "s"))
    if kind in "OUT":
        return _from_objects(values.astype(object, copy=False))
    raise TypeError(f"its cells are {values.dtype}, which a model cannot use")


def _from_masked(values: Any) -> Cells:
    if values.ndim == 2 and values.dtype.kind in "biuf":
        return DenseVectors(values.astype(np.float64).filled(np.nan))
    return _from_pandas(pd.Series(values))


def _from_integers(values: Array, missing: Array | None) -> Cells:
    if values.dtype == np.uint64 and int(values.max(initial=0)) > _LARGEST_INTEGER:
        raise ValueError(f"{values.max()} does not fit a signed 64-bit integer")
    return Integers("booleans" if values.dtype.kind == "b" else "integers", values, missing)


def _from_objects(values: Array) -> Cells:
    missing = pd.isna(values)
    present = values[~missing]
    kind = pd.api.types.infer_dtype(present, skipna=False)

    def spread(cells: Array, blank: float) -> Array:
        whole = np.full((len(values), *cells.shape[1:]), blank, cells.dtype)
        whole[~missing] = cells
        return whole

    if len(present) == 0:
        return Numbers(np.full(len(values), np.nan))
    if kind == "string":
        # pandas.factorize would take strings for equal that differ only after a NUL.
        distinct = dict.fromkeys(present)
        code_of = dict(zip(distinct, range(len(distinct)), strict=True))
        codes = np.fromiter(map(code_of.__getitem__, present), np.int32, len(present))
        return Strings(np.array(list(distinct), object), spread(codes, -1))
    if kind in ("boolean", "integer"):
        whole = present.astype(bool if kind == "boolean" else np.int64)
        return _from_integers(spread(whole, 0), missing)
    if kind in ("floating", "mixed-integer-float", "decimal"):
        return Numbers(spread(present.astype(np.float64), np.nan))
    if kind in ("date", "datetime", "datetime64"):
        return _times.from_objects(values, missing)
    if kind in ("timedelta", "timedelta64"):
        return _from_pandas(pd.to_timedelta(pd.Series(values, dtype=object)))
    types = set(map(type, present))
    if types <= {list, tuple, np.ndarray}:
        if len(widths := set(map(len, present))) > 1:
            raise ValueError(f"its vectors have from {min(widths)} to {max(widths)} elements")
        return _from_numpy(spread(np.array(present.tolist(), np.float64), np.nan))
    names = " and ".join(sorted(kind.__name__ for kind in types))
    raise TypeError(f"it holds {names}; convert it to numbers, strings or times, or drop it")


def _from_sparse(matrix: Any) -> Cells:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise TypeError("a sparse matrix needs two dimensions and real numbers")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return SparseVectors(rows.shape[1], rows.indptr, rows.indices, rows.data)
