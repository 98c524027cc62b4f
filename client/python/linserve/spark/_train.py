"""Drives a distributed fit: each pass that the server asks for becomes a Spark job."""

import queue
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd
from pyspark import StorageLevel
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType

from linserve import _training, _wire, messages
from linserve._api import Connection, Request
from linserve._errors import Error, InvalidArgumentError, warn
from linserve._options import Names, SpecOptions
from linserve._predictions import BOOLEAN_TARGET_TAG
from linserve._references import ModelLike
from linserve._settings import FilePath, Settings
from linserve._spec import as_list, build_spec, columns_with_roles
from linserve._tables import Source
from linserve.spark import _tasks
from linserve.spark._batches import numbered, packed

if TYPE_CHECKING:
    from pyspark import RDD

# The most sums that one process merges.
_FAN_IN = 16
_HEARTBEAT_SECONDS = 0.5


def train(
    frame: DataFrame,
    name: str,
    *,
    server: str | None = None,
    workers: Names = (),
    token: str | None = None,
    tls: bool | None = None,
    ca_cert: FilePath | None = None,
    client_cert: FilePath | None = None,
    client_key: FilePath | None = None,
    like: ModelLike | None = None,
    weight: str | None = None,
    vectors: pd.DataFrame | Mapping[str, Any] | None = None,
    no_promote: bool = False,
    alias: Names = (),
    tag: Mapping[str, str] | None = None,
    request_id: str | None = None,
    reason: str = "",
    **options: Unpack[SpecOptions],
) -> messages.ModelInfo:
    """Fits a model on `server` and stores it there as a new version.

    `workers` are the servers that tasks send their rows to, by default `server` itself. The other
    options are those of `linserve.Client` and its `train`.
    """
    if not hasattr(frame, "_jdf"):
        raise InvalidArgumentError(
            "training needs a DataFrame of a classic Spark session, since Spark Connect has no RDDs"
        )
    settings = Settings.resolve(
        server,
        token=token,
        tls=tls,
        ca_cert=ca_cert,
        client_cert=client_cert,
        client_key=client_key,
    )
    given = {**options, "weight": weight}
    with Connection(settings) as connection:
        like = _training.start_from(connection, like, given)
    spec = build_spec(given, frame.columns)
    if not spec.targets:
        raise InvalidArgumentError("name the column to predict with target=")
    Source(frame.columns, 0, lambda _: []).require([*spec.targets, *spec.inputs.drop])
    word_vectors = _training.add_word_vectors(spec, vectors)
    start = messages.TrainRequest(
        name=name,
        spec=spec,
        request_id=request_id or uuid.uuid4().hex,
        no_promote=no_promote,
        aliases=as_list(alias),
        tags=tag,
        reason=reason,
        like=like,
        whole_spec=bool(like),
    )
    if isinstance(frame.schema[spec.targets[0]].dataType, BooleanType):
        start.tags[BOOLEAN_TARGET_TAG] = "true"
    pool = [replace(settings, server=worker) for worker in as_list(workers)] or [settings]
    rows = _encoded(frame, sorted(set(spec.inputs.drop) - columns_with_roles(spec)))
    try:
        with Connection(settings) as connection:
            run = partial(_run_pass, rows, pool)
            result = connection.retrying(lambda: _drive(connection, start, word_vectors, run))
    finally:
        rows.unpersist()
    warn(result.model.warnings, stacklevel=2)
    return result.model


def _encoded(frame: DataFrame, unread: list[str]) -> "RDD[bytes]":
    """The rows as messages, which the first pass makes and Spark keeps for the others."""
    from pyspark import RDD  # which PySpark without a JVM lacks

    plain, names = numbered(frame, without=unread)
    plain, places = packed(plain)
    encode = partial(_tasks.encode, names=names, packed_places=places, blank=unread)
    encoded = plain.mapInArrow(encode, "request binary")
    # `encoded.rdd` would pickle every byte, which slows the first pass by about half.
    context = frame.sparkSession.sparkContext
    java: Any = context._jvm
    arrays = getattr(encoded._jdf, "as")(java.org.apache.spark.sql.Encoders.BINARY()).javaRDD()
    rows: RDD[bytes] = RDD(arrays, context, NoOpSerializer())
    return rows.persist(StorageLevel.MEMORY_AND_DISK)


def _run_pass(rows: "RDD[bytes]", workers: Sequence[Settings], data: bytes) -> bytes:
    """One job. Spark keeps one result for each partition, however often its task has run."""
    work = _tasks.Pass(data, workers)
    sums = rows.mapPartitionsWithIndex(work.over_partition)
    while (count := sums.getNumPartitions()) > _FAN_IN:
        groups = sums.keyBy(lambda pair: pair[0] // _FAN_IN)
        sums = groups.groupByKey(-(-count // _FAN_IN)).mapValues(work.merge)
    parts = sums.collect()
    for _ in workers[1:]:
        try:
            return _raise_or_return(work.merge(parts))
        except ConnectionError:
            continue
    return _raise_or_return(work.merge(parts))


def _raise_or_return(total: _tasks.Sum) -> bytes:
    if isinstance(total, Error):
        raise total
    return total


def _drive(
    connection: Connection,
    start: messages.TrainRequest,
    word_vectors: Iterable[bytes],
    run_pass: Callable[[bytes], bytes],
) -> messages.TrainResponse:
    """Makes one attempt."""
    kind = messages.TrainDistributedRequest
    sums: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def requests() -> Iterator[Request]:
        yield kind(start=start)
        for chunk in word_vectors:
            yield _wire.field(kind, "word_vectors", chunk)
        while True:  # gRPC stops asking once the call has ended
            try:
                total = sums.get(timeout=_HEARTBEAT_SECONDS)
            except queue.Empty:
                yield kind(sum=messages.Piece())
            else:
                yield from (kind(sum=piece) for piece in _tasks.pieces(total))

    received: list[bytes] = []
    result: messages.TrainResponse | None = None
    with closing(connection.stream("TrainDistributed", requests())) as replies:
        for reply in replies:
            if reply.HasField("result"):
                result = reply.result
            elif reply.HasField("plan"):
                received.append(reply.plan.data)
                if reply.plan.last:
                    sums.put(run_pass(b"".join(received)))
                    received.clear()
    if result is None:
        raise Error("the server ended the call without a result")
    return result
