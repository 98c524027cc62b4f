"""What runs on the executors: a pass over one partition, and the merging of sums."""

import functools
import random
import socket
import sys
import threading
import time
import zipimport
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import pyarrow as pa
from pyspark.taskcontext import TaskContext

from linserve import _wire, messages
from linserve._api import Connection, Request
from linserve._errors import (
    DeadlineExceededError,
    Error,
    InvalidArgumentError,
    UnavailableError,
)
from linserve._settings import Settings
from linserve.spark._batches import source_of

#: An error that no retry would cure travels as a value, so that it reaches the driver whole.
Sum: TypeAlias = bytes | Error

_PIECE_BYTES = 2 << 20
# Begins the text of a fault in the data. No protobuf message begins so.
_FAULT = b"\0"
_SHUN_SECONDS = 60.0
_LONGEST_BUSY_SECONDS = 600.0
_MOST_REPLAYED_BYTES = 64 << 20
# When a call to each worker last failed, as this process saw it.
_failures: dict[str, float] = {}


@functools.cache
def connection_to(settings: Settings) -> Connection:
    """Spark keeps its Python processes between tasks, and so their connections."""
    return Connection(settings)


def _forget_archives() -> None:
    """Before each task PySpark has every zip importer list its archive again, which takes 0.15 s.

    An import that needs one of them makes it anew.
    """
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimport.zipimporter):
            del sys.path_importer_cache[path]


def pieces(whole: bytes) -> Iterator[messages.Piece]:
    for start in range(0, len(whole), _PIECE_BYTES):
        end = start + _PIECE_BYTES
        yield messages.Piece(data=whole[start:end], last=end >= len(whole))


def encode(
    batches: Iterable[Any], names: list[str], packed_places: list[int], blank: list[str]
) -> Iterator[Any]:
    """For mapInArrow: rows of a serialized ComputePassRequest, or of a fault in the data."""
    _forget_archives()
    for batch in batches:
        try:
            for table, _ in source_of(batch, names, packed_places).tables(names + blank, blank):
                request = b"".join(_wire.nest(messages.ComputePassRequest, "table", table))
                yield pa.RecordBatch.from_pydict({"request": [request]})
        except InvalidArgumentError as error:
            yield pa.RecordBatch.from_pydict({"request": [_FAULT + str(error).encode()]})
            return


class _Replay:
    """Requests that can be drawn again from the start, until too many have been drawn."""

    def __init__(self, requests: Iterable[Request]) -> None:
        self._rest = iter(requests)
        self._kept: list[Request] = []
        self._bytes = 0
        self._failure: Exception | None = None
        # The thread that drew for the last attempt may still be at it.
        self._lock = threading.Lock()
        self._attempt = 0

    def again(self) -> Iterator[Request] | None:
        with self._lock:
            self._attempt += 1
            if self._bytes > _MOST_REPLAYED_BYTES:
                return None
            return chain(list(self._kept), iter(functools.partial(self._draw, self._attempt), None))

    def _draw(self, attempt: int) -> Request | None:
        with self._lock:
            # A source that has failed must not seem to the next attempt to have ended.
            if self._failure is not None:
                raise self._failure
            try:
                request = next(self._rest, None) if attempt == self._attempt else None
            except Exception as failure:
                self._failure = failure
                raise
            if request is not None:
                self._kept.append(request)
                self._bytes += len(request) if isinstance(request, bytes) else request.ByteSize()
            if self._bytes > _MOST_REPLAYED_BYTES:
                self._kept.clear()
            return request


def _sum_of(connection: Connection, requests: Iterable[Request]) -> bytes:
    """Waits for a worker that is busy with other tasks."""
    replay = _Replay(requests)
    attempt = replay.again()
    deadline = time.monotonic() + _LONGEST_BUSY_SECONDS
    pause = 0.05
    while True:
        try:
            replies = connection.stream("ComputePass", attempt or ())
            return b"".join(reply.sum.data for reply in replies)
        except Error as error:
            if not error.busy or time.monotonic() > deadline or not (attempt := replay.again()):
                raise
        time.sleep(pause * random.uniform(0.5, 1.5))
        pause = min(2 * pause, 2.0)


@dataclass(frozen=True)
class Pass:
    data: bytes
    workers: Sequence[Settings]

    def over_partition(
        self, partition: int, requests: Iterable[bytes]
    ) -> Iterator[tuple[int, Sum]]:
        def tables() -> Iterator[Request]:
            for request in requests:
                if request.startswith(_FAULT):
                    raise InvalidArgumentError(request.removeprefix(_FAULT).decode())
                yield request

        _forget_archives()
        total = self._compute(partition, tables())
        if isinstance(total, InvalidArgumentError):
            total.args = (f"partition {partition}: {total}",)
        yield partition, total

    def merge(self, numbered_sums: Iterable[tuple[int, Sum]]) -> Sum:
        """In the order of their numbers, so that rounding is the same in every run."""
        sums = []
        for _, part in sorted(numbered_sums, key=lambda pair: pair[0]):
            if isinstance(part, Error):
                return part
            sums.append(part)
        if len(sums) == 1:
            return sums[0]
        parts = chain.from_iterable(map(pieces, sums))
        return self._compute(0, (messages.ComputePassRequest(sum=piece) for piece in parts))

    def _compute(self, partition: int, requests: Iterable[Request]) -> Sum:
        """Raises, for Spark to retry, where another attempt could succeed."""
        worker = self._choose_worker(partition)
        kind = messages.ComputePassRequest
        start = (kind(plan=piece, partition=partition) for piece in pieces(self.data))
        try:
            return _sum_of(connection_to(worker), chain(start, requests))
        except Error as error:
            # A server that is stopping cancels what it cannot finish.
            lost = isinstance(error, UnavailableError | DeadlineExceededError)
            if not lost and not error.busy and error.code != "CANCELLED":
                return error.with_traceback(None)
            _failures[worker.server] = time.monotonic()
            raise

    def _choose_worker(self, partition: int) -> Settings:
        """One on this host at first, and another with each retry."""
        task = TaskContext.get()
        attempt = task.attemptNumber() if task else 0
        since = time.monotonic() - _SHUN_SECONDS
        sound = [w for w in self.workers if _failures.get(w.server, since) <= since]
        nearby = [w for w in sound if _is_on_this_host(w.server)] if attempt == 0 else []
        choices = nearby or sound or self.workers
        return choices[(partition + attempt) % len(choices)]


@functools.cache
def _is_on_this_host(server: str) -> bool:
    """Only this host's own addresses can be bound."""
    host = server.rpartition(":")[0].strip("[]")
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.bind(address)
    except OSError:
        return False
    return True
