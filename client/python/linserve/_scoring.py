"""Sends rows to a trained model, to be predicted, evaluated, compared or measured for drift."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import Any

import pandas as pd
from google.protobuf.message import Message

from linserve import _matrices, _sklearn_cells, _wire, messages
from linserve._api import Connection, message_class
from linserve._errors import InvalidArgumentError
from linserve._progress import Report
from linserve._references import reference
from linserve._tables import Source, open_source
from linserve._text_file import TextFile, open_text_file
from linserve._training import pieces_of, target_columns

# An answer of so few numbers fits one reply, and a unary call is cheaper than a stream.
_UNARY_NUMBERS = 100_000
# An engine copies the columns that lie apart, so it gets only so many cells at once.
_LENT_CELLS = 1 << 24


def open_for_model(data: Any, model: messages.ModelInfo, *others: messages.ModelInfo) -> Source:
    """Rows for all of the models. A bare matrix is laid out for the first."""
    source = open_source(_matrices.as_columns(data, model))
    if isinstance(data, pd.DataFrame):
        source.index = data.index
    _sklearn_cells.read_for(source, [model, *others])
    return source


def opens_alike(model: messages.ModelInfo, other: messages.ModelInfo) -> bool:
    """Whether `open_for_model` gives the same cells for both, whatever the data."""
    return _sklearn_cells.readings(model) == _sklearn_cells.readings(other) and (
        _matrices.positions(model) == _matrices.positions(other)
    )


def predict(
    connection: Connection,
    model: messages.ModelInfo,
    source: Source,
    options: messages.PredictOptions,
    report: Report,
) -> Generator[messages.PredictResponse, None, None]:
    """Makes one attempt, and yields the replies."""
    start = messages.PredictRequest(model=reference(model), options=options)
    if isinstance(source, TextFile):
        requests = _upload(start, source, [], lambda share: report("predicting", share))
        stream = _wrapped(messages.PredictStreamRequest, requests)
        with closing(connection.stream("PredictStream", stream)) as replies:
            yield from (reply.response for reply in replies)
        return
    source.require(column.name for column in model.schema.inputs)
    if source.rows == 0:
        return
    tables = _input_tables(model, source, options, _LENT_CELLS if connection.lends else 0)
    if _fits_one_reply(model, source, options) and not connection.lends:
        first, second = next(tables), next(tables, None)
        if second is None:
            yield connection.call("Predict", b"".join(next(_with_tables(start, [first]))))
            return
        tables = chain([first, second], tables)
    stream = _wrapped(messages.PredictStreamRequest, _with_tables(start, tables))
    answered = 0
    with closing(connection.stream("PredictStream", stream)) as replies:
        for reply in replies:
            answered += reply.response.row_count
            report("predicting", answered / source.rows)
            yield reply.response


def only_request(
    start: messages.PredictRequest, model: messages.ModelInfo, source: Source
) -> bytes | None:
    """`start` with all the rows, if one unary call can carry them and the answer."""
    if not _fits_one_reply(model, source, start.options):
        return None
    sent = {column.name for column in chain(model.schema.inputs, model.also_wanted)}
    start.unsent_columns.extend(name for name in source.names if name not in sent)
    first, *others = islice(_with_tables(start, _input_tables(model, source, start.options)), 2)
    return None if others else b"".join(first)


def _input_tables(
    model: messages.ModelInfo, source: Source, options: messages.PredictOptions, lend: int = 0
) -> Iterator[_wire.Pieces]:
    source.any_cells = [c.name for c in model.also_wanted if source.names.count(c.name) == 1]
    names = [*(column.name for column in model.schema.inputs), *source.any_cells]
    if (
        options.HasField("interval_level")
        and model.spec.inference.weights_are == messages.WEIGHT_MEANING_PRECISION
    ):
        names += {model.spec.weight_column}.intersection(source.names).difference(names)
    # A model of the intercept alone still needs to know how many rows there are.
    tables = source.tables(names, lend=lend) if names else source.tables(["rows"], blank=["rows"])
    return (table for table, _ in tables)


def _fits_one_reply(
    model: messages.ModelInfo, source: Source, options: messages.PredictOptions
) -> bool:
    width = max(len(model.schema.classes), len(model.schema.outputs))
    wordy = options.contributions or options.top_k or options.reasons
    return source.rows * width <= _UNARY_NUMBERS and not wordy


def open_with_targets(
    data: Any, y: Any, models: Sequence[messages.ModelInfo], file: Mapping[str, Any]
) -> Source:
    """Rows for all of the models, with the first one's targets in the data or in `y`."""
    source = open_text_file(data, file) or open_for_model(data, *models)
    if y is not None:
        for target, column in target_columns(y, models[0].spec.targets).items():
            source.add(target, column)
    if source.rows == 0 and not isinstance(source, TextFile):
        raise InvalidArgumentError("the data has no rows")
    return source


def measure(
    connection: Connection,
    models: Sequence[messages.ModelInfo],
    source: Source | None,
    start: messages.EvaluateRequest
    | messages.CompareRequest
    | messages.PromoteRequest
    | messages.MeasureDriftRequest
    | messages.EditRequest,
    report: Report,
) -> Any:
    """Makes one attempt at the stream of the call that `start` belongs to. Returns its response.

    Without a source, `start` names the log.
    """
    method = start.DESCRIPTOR.name.removesuffix("Request") + "Stream"
    names = [column.name for model in models for column in model.schema.inputs]
    if not isinstance(start, messages.MeasureDriftRequest):
        # With other targets, the server's refusal says more than a column's absence would.
        if len({frozenset(model.spec.targets) for model in models}) == 1:
            names += models[0].spec.targets
        names += filter(None, [getattr(start, "weight_column", ""), getattr(start, "by", "")])
        present = [] if source is None or getattr(start, "plain_rows", False) else source.names
        for spec in (model.spec for model in models):
            clusters = spec.inference.cluster_column, spec.inference.second_cluster_column
            roles = spec.weight_column, *clusters, spec.validation.group_column
            names += [name for name in roles if name and name in present]

    requests = _upload(
        start, source, list(dict.fromkeys(names)), lambda share: report("evaluating", share)
    )
    stream = _wrapped(message_class(method + "Request"), requests)
    *_, reply = connection.stream(method, stream)
    return reply.response


def label(
    connection: Connection, model: messages.ModelInfo, source: Source, ids: str, report: Report
) -> messages.LabelResponse:
    """Makes one attempt. `ids` is the log's id column."""
    source.any_cells = [ids]
    start = messages.LabelRequest(model=reference(model))
    requests = _upload(
        start, source, [ids, *model.spec.targets], lambda share: report("labelling", share)
    )
    *_, reply = connection.stream("LabelStream", _wrapped(messages.LabelStreamRequest, requests))
    response: messages.LabelResponse = reply.response
    return response


def _upload(
    start: Any, source: Source | None, names: Sequence[str], report: Callable[[float], object]
) -> Iterator[_wire.Pieces]:
    """The requests that carry the columns `names`, or a file. Only the first has `start`."""
    head = start.SerializeToString()
    if source is None:
        yield [head]
        return
    if isinstance(source, TextFile):
        yield [
            head,
            type(start)(file=messages.FilePart(options=source.options)).SerializeToString(),
        ]
        head = b""
    for field, pieces, share in pieces_of(source, names):
        yield [head, *_wire.nest(type(start), field, pieces)]
        head = b""
        report(share)


def _with_tables(start: Message, tables: Iterable[_wire.Pieces]) -> Iterator[_wire.Pieces]:
    """One request a table. Only the first has the fields of `start`."""
    head = start.SerializeToString()
    for table in tables:
        yield [head, *_wire.nest(type(start), "table", table)]
        head = b""


def _wrapped(kind: Any, requests: Iterable[_wire.Pieces]) -> Iterator[bytes]:
    """The messages of a stream, each of which holds a request."""
    return (_wire.join(_wire.nest(kind, "request", request)) for request in requests)
