"""Reads the Arrow batches of a Spark DataFrame."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import DoubleType

from linserve._cells import SparseVectors
from linserve._errors import InvalidArgumentError
from linserve._tables import Source

# The Arrow form of pyspark.ml's vectors. The type is 0 for a sparse one.
_VECTOR_FIELDS = ["type", "size", "indices", "values"]


def numbered(frame: DataFrame, without: Collection[str] = ()) -> tuple[DataFrame, list[str]]:
    """The frame with plain column names, since Spark parses dots in them, and its own names."""
    for name, count in Counter(frame.columns).items():
        if count > 1:
            raise InvalidArgumentError(f"the frame has {count} columns named {name!r}")
    plain = {f"c{i}": name for i, name in enumerate(frame.columns)}
    kept = {key: name for key, name in plain.items() if name not in without}
    return frame.toDF(*plain).select(*kept), list(kept.values())


def packed(frame: DataFrame) -> tuple[DataFrame, list[int]]:
    """A numbered frame with its doubles in one last column, and the places that they had.

    Spark turns such an array into Arrow in two thirds of the time that its columns take.
    """
    places = [i for i, field in enumerate(frame.schema) if isinstance(field.dataType, DoubleType)]
    if not places:
        return frame, places
    names = frame.columns
    doubles = [names[i] for i in places]
    return frame.withColumn("doubles", functions.array(*doubles)).drop(*doubles), places


def source_of(batch: Any, names: list[str], packed_places: Sequence[int] = ()) -> Source:
    arrays = list(batch.columns)
    if packed_places:
        doubles = arrays.pop().flatten().to_numpy(zero_copy_only=False)
        matrix = doubles.reshape(batch.num_rows, len(packed_places))
        for place, column in zip(packed_places, matrix.T, strict=True):
            arrays.insert(place, column)
    columns = dict(zip(names, arrays, strict=True))
    return Source(
        names=list(names),
        rows=batch.num_rows,
        read=lambda wanted: [(batch.num_rows, {name: _plain(columns[name]) for name in wanted})],
    )


def _plain(array: Any) -> Any:
    if not isinstance(array, pa.StructArray) or [f.name for f in array.type] != _VECTOR_FIELDS:
        return array
    kinds, sizes, indices, values = array.flatten()
    sparse = kinds.fill_null(1).to_numpy() == 0
    if not sparse.any():
        return values
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    starts = np.concatenate([[0], np.cumsum(lengths)])
    # A dense row names each of its elements in turn.
    elements = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    elements[np.repeat(sparse, lengths)] = indices.flatten().to_numpy()
    width = int(max(pc.max(sizes).as_py(), lengths.max()))
    return SparseVectors(width, starts, elements, values.flatten().to_numpy())
