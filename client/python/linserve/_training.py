"""Uploads a training set and follows the fit."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from linserve import _polars, _wire, messages
from linserve._api import Connection, Request
from linserve._errors import Error, FailedPreconditionError, InvalidArgumentError
from linserve._predictions import BOOLEAN_TARGET_TAG
from linserve._progress import Report
from linserve._references import ModelLike, label, reference
from linserve._spec import build_spec, columns_with_roles, declare_categories
from linserve._tables import Source
from linserve._text_file import TextFile

_STAGES = {
    messages.STAGE_QUEUED: "queued",
    messages.STAGE_PREPARING: "preparing",
    messages.STAGE_VALIDATING: "validating",
}
_VECTOR_ELEMENTS_A_MESSAGE = 1 << 19


def start_from(connection: Connection, like: ModelLike | None, options: dict[str, Any]) -> str:
    """Makes `options` start from the spec that `like` was given, and returns that version."""
    if like is None:
        return ""
    if options.get("spec") is not None:
        raise InvalidArgumentError("like and spec each give a whole spec; pass only one")
    model = connection.read("GetModel", messages.GetModelRequest(model=reference(like))).model
    if not model.HasField("given_spec"):
        raise FailedPreconditionError(
            f"{label(model)} does not record the options that it was trained with, because an"
            " earlier release or another library fitted it; train once with the options themselves"
        )
    options["spec"] = model.given_spec
    return reference(model)


def describe_fit(
    source: Source, y: Any, options: dict[str, Any], start: messages.TrainRequest
) -> None:
    """Gives the request the spec that the options and the data's own types ask for."""
    if isinstance(source, TextFile) and (formulas := options.pop("derive", None)):
        build_spec({"derive": formulas})  # checks their form; only the header can split them
        source.options.derive.extend(f"{new}={formula}" for new, formula in formulas.items())
    spec = start.spec
    spec.CopyFrom(build_spec(options, source.names))
    if y is not None:
        targets = target_columns(y, spec.targets)
        spec.targets[:] = list(targets)
        for target, column in targets.items():
            source.add(target, column)
    if not spec.targets:
        raise InvalidArgumentError("name the column to predict with target=, or give y")
    source.require([*spec.targets, *spec.inputs.drop])
    declare_categories(
        spec,
        {name: source.categorical[name] for name in source.names if name in source.categorical},
    )
    if source.holds_booleans(spec.targets[0]):
        start.tags[BOOLEAN_TARGET_TAG] = "true"


def columns_to_update(model: messages.ModelInfo, source: Source) -> list[str]:
    """What an update of the model reads: its inputs, targets and weights, and any groups."""
    spec = model.spec
    names = [*(column.name for column in model.schema.inputs), *spec.targets, spec.weight_column]
    names += {spec.validation.group_column} & set(source.names)
    return list(dict.fromkeys(filter(None, names)))


def target_columns(y: Any, names: Sequence[str]) -> dict[str, Any]:
    """The columns of targets that came beside the data, under `names` or else their own."""
    if _polars.is_a(y, "DataFrame"):
        columns = dict(y.to_dict())
    elif isinstance(y, pd.DataFrame):
        columns = {str(name): column for name, column in y.items()}
    elif np.ndim(y) == 2:
        columns = {f"target{i}": column for i, column in enumerate(np.asarray(y).T)}
    else:
        own_name = getattr(y, "name", None)
        columns = {own_name if isinstance(own_name, str) and own_name else "target": y}
    if not names or set(names) == set(columns):
        return columns
    if len(names) != len(columns):
        raise InvalidArgumentError(f"y has {len(columns)} columns, but the targets are {names}")
    return dict(zip(names, columns.values(), strict=True))


def add_word_vectors(spec: messages.Spec, vectors: Any) -> list[bytes]:
    """Gives the spec a map for the vectors, if there are any, and returns their chunks."""
    chunks = [] if vectors is None else _word_vector_chunks(vectors)
    if chunks and not any(known.HasField("word_vectors") for known in spec.features.maps):
        spec.features.maps.add().word_vectors.SetInParent()
    return chunks


def _word_vector_chunks(vectors: Any) -> list[bytes]:
    """Serialized WordVectorChunks, from a frame indexed by word or a mapping from words."""
    try:
        if isinstance(vectors, pd.DataFrame):
            words, values = vectors.index.tolist(), vectors.to_numpy("<f4")
        else:
            words, values = list(vectors.keys()), np.array(list(vectors.values()), "<f4")
        kind, (count, dimension) = messages.WordVectorChunk, values.shape
        step = max(_VECTOR_ELEMENTS_A_MESSAGE // max(dimension, 1), 1)
        return [
            kind(dimension=dimension, words=words[at : at + step]).SerializeToString()
            + _wire.field(kind, "values", values[at : at + step].tobytes())
            for at in range(0, count, step)
        ]
    except (TypeError, ValueError, AttributeError) as error:
        raise InvalidArgumentError(
            "vectors must be a frame of numbers indexed by word, or a dict from words to vectors of"
            f" one length: {error}"
        ) from None


def pieces_of(
    source: Source,
    names: Sequence[str] | None = None,
    blank: Collection[str] = (),
    lend: int = 0,
) -> Iterator[tuple[str, _wire.Pieces, float]]:
    """For each message of an upload: the request's field, its content, and the share now sent."""
    if isinstance(source, TextFile):
        yield from (("file", part, share) for part, share in source.parts())
        return
    sent = 0
    for table, rows in source.tables(names, blank, lend):
        sent += rows
        yield "table", table, sent / source.rows


def train(
    connection: Connection,
    start: messages.TrainRequest,
    source: Source | None,
    word_vectors: Iterable[bytes],
    report: Report,
    names: Sequence[str] | None = None,
) -> messages.TrainResponse:
    """Makes one attempt. Without a source the rows are the log's. `names` are those to send."""
    unread = set(start.spec.inputs.drop) - columns_with_roles(start.spec)
    lend = sys.maxsize if connection.lends else 0

    def requests() -> Iterator[Request]:
        yield messages.TrainStreamRequest(start=start)
        for field, pieces, share in pieces_of(source, names, unread, lend) if source else ():
            yield _wire.join(_wire.nest(messages.TrainStreamRequest, field, pieces))
            report("uploading", share)
        for chunk in word_vectors:
            yield _wire.field(messages.TrainStreamRequest, "word_vectors", chunk)

    result: messages.TrainResponse | None = None
    with closing(connection.stream("TrainStream", requests())) as replies:
        for reply in replies:
            if reply.HasField("result"):
                result = reply.result
            elif reply.HasField("progress"):
                report(_STAGES.get(reply.progress.stage, "fitting"), reply.progress.fraction)
    if result is None:
        raise Error("the server ended the call without a result")
    return result
