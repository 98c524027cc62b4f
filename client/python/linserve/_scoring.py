"""Sends rows to a trained model, to be predicted or evaluated."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np
from google.protobuf.message import Message

from linserve import _wire, messages
from linserve._api import Connection
from linserve._progress import Report
from linserve._references import reference
from linserve._tables import MATRIX_COLUMN, TEXT_TYPES, Source, matrix_name, open_source

# An answer of so few numbers fits one reply, and a unary call is cheaper than a stream.
_UNARY_NUMBERS = 100_000


def open_for_model(data: Any, model: messages.ModelInfo) -> Source:
    """A bare matrix stands for the inputs x0, x1, ..., or for the only input of a model."""
    inputs = model.schema.inputs
    if isinstance(data, np.ndarray) and data.ndim == 2:
        columns = {matrix_name(j): cells for j, cells in enumerate(data.T)}
        if all(c.name in columns and c.type != messages.COLUMN_TYPE_VECTOR for c in inputs):
            data = columns
    source = open_source(data, inputs[0].name if len(inputs) == 1 else MATRIX_COLUMN)
    source.as_text.update(c.name for c in inputs if c.type in TEXT_TYPES and not c.numeric_levels)
    return source


def predict(
    connection: Connection,
    model: messages.ModelInfo,
    source: Source,
    options: messages.PredictOptions,
    report: Report,
) -> Generator[messages.PredictResponse, None, None]:
    """Makes one attempt, and yields the replies."""
    names = [column.name for column in model.schema.inputs]
    source.require(names)
    if source.rows == 0:
        return
    # A model of the intercept alone still needs to know how many rows there are.
    tables = source.tables(names) if names else source.tables(["rows"], blank=["rows"])
    start = messages.PredictRequest(model=reference(model), options=options)
    requests = _with_tables(start, (table for table, _ in tables))
    width = max(len(model.schema.classes), len(model.schema.outputs))
    if source.rows * width <= _UNARY_NUMBERS and not (
        options.contributions or options.top_k or options.reasons
    ):
        first, second = next(requests), next(requests, None)
        if second is None:
            yield connection.call("Predict", first)
            return
        requests = chain([first, second], requests)
    stream = (_wire.field(messages.PredictStreamRequest, "request", part) for part in requests)
    answered = 0
    with closing(connection.stream("PredictStream", stream)) as replies:
        for reply in replies:
            answered += reply.response.row_count
            report("predicting", answered / source.rows)
            yield reply.response


def evaluate(
    connection: Connection,
    model: messages.ModelInfo,
    source: Source,
    start: messages.EvaluateRequest,
    report: Report,
) -> messages.EvaluateResponse:
    """Makes one attempt."""
    names = [*(column.name for column in model.schema.inputs), *model.spec.targets]
    if start.weight_column and start.weight_column not in names:
        names.append(start.weight_column)

    def tables() -> Iterator[bytes]:
        sent = 0
        for table, rows in source.tables(names):
            yield table
            sent += rows
            report("evaluating", sent / source.rows)

    requests = _with_tables(start, tables())
    stream = (_wire.field(messages.EvaluateStreamRequest, "request", part) for part in requests)
    (reply,) = connection.stream("EvaluateStream", stream)
    response: messages.EvaluateResponse = reply.response
    return response


def _with_tables(start: Message, tables: Iterable[bytes]) -> Iterator[bytes]:
    """One request a table. Only the first has the fields of `start`."""
    head = start.SerializeToString()
    for table in tables:
        yield head + _wire.field(type(start), "table", table)
        head = b""
