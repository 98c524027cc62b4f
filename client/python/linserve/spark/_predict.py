"""Adds a model's predictions to a Spark DataFrame."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as spark_types

from linserve import _scoring, _sklearn_cells, messages
from linserve._api import Connection
from linserve._errors import InvalidArgumentError, warn
from linserve._predictions import Predictions
from linserve._references import ModelLike, reference
from linserve._settings import FilePath, Settings
from linserve._tables import Source
from linserve.spark._batches import numbered, source_of
from linserve.spark._tasks import connection_to

_TYPES = {"b": spark_types.BooleanType, "i": spark_types.LongType, "f": spark_types.DoubleType}


def predict(
    frame: DataFrame,
    model: ModelLike,
    *,
    server: str | None = None,
    token: str | None = None,
    tls: bool | None = None,
    ca_cert: FilePath | None = None,
    client_cert: FilePath | None = None,
    client_key: FilePath | None = None,
) -> DataFrame:
    """The frame, with the columns that `linserve predict` prints after its own.

    The version is chosen now, and answers for every row whenever Spark computes the result.
    """
    settings = Settings.resolve(
        server,
        token=token,
        tls=tls,
        ca_cert=ca_cert,
        client_cert=client_cert,
        client_key=client_key,
    )
    with Connection(settings) as connection:
        info = connection.read("GetModel", messages.GetModelRequest(model=reference(model))).model
    Source(frame.columns, 0, lambda _: []).require(column.name for column in info.schema.inputs)
    added = Predictions(info, messages.PredictOptions(), pd.RangeIndex(0), []).table().dtypes
    if taken := sorted(set(added.index) & set(frame.columns)):
        raise InvalidArgumentError(
            f"the frame has a column {taken[0]!r} already; rename or drop it"
        )
    plain, names = numbered(frame)
    fields = list(plain.schema.fields)
    for dtype in added:
        kind = _TYPES.get(dtype.kind, spark_types.StringType)
        fields.append(spark_types.StructField(f"c{len(fields)}", kind()))
    score = partial(_score, settings=settings, model=info.SerializeToString(), names=names)
    return plain.mapInArrow(score, spark_types.StructType(fields)).toDF(*names, *added.index)


def _score(
    batches: Iterable[Any], settings: Settings, model: bytes, names: list[str]
) -> Iterator[Any]:
    info = messages.ModelInfo.FromString(model)
    connection = connection_to(settings)
    for batch in batches:
        predictions = connection.retrying(partial(_ask, connection, info, source_of(batch, names)))
        warn(predictions.warnings, stacklevel=1)
        columns = list(batch.columns)
        for _, cells in predictions.table().items():
            kind = None if cells.dtype.kind in _TYPES else pa.string()
            columns.append(pa.array(cells.to_numpy(), kind))
        # RecordBatch.append_column needs pyarrow 16, and PySpark allows 15.
        yield pa.RecordBatch.from_arrays(columns, [f"c{i}" for i in range(len(columns))])


def _ask(connection: Connection, model: messages.ModelInfo, source: Source) -> Predictions:
    _sklearn_cells.read_for(source, [model])
    options = messages.PredictOptions()
    with closing(_scoring.predict(connection, model, source, options, lambda *_: None)) as replies:
        return Predictions(model, options, pd.RangeIndex(source.rows), replies)
