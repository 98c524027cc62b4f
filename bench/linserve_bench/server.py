"""A real linserve server, and the few calls that the benchmark makes to it."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pandas as pd
import scipy.sparse
from google.protobuf.json_format import ParseDict
from linserve.v1 import registry_pb2, table_pb2, training_pb2

from .process import Listener, listening
from .settings import Settings

SERVICE = "/linserve.v1.ModelService/"

# Each value is a 1-D or 2-D array, a Categorical, a list of strings or a CSR matrix.
Columns = Mapping[str, Any]


def bytes_of(columns: Columns) -> float:
    """The size of the cells: 8 bytes a number, 4 a level or a sparse index."""

    def size(cells: Any) -> int:
        if scipy.sparse.issparse(cells):
            return int(12 * cells.nnz + 8 * cells.shape[0])
        if isinstance(cells, list):
            return sum(map(len, cells))
        return int(4 * len(cells) if isinstance(cells, pd.Categorical) else cells.nbytes)

    return sum(map(size, columns.values()))


def _pack(message: Any, field: str, values: np.ndarray) -> None:
    """Fills a repeated float or double field from its wire form, with no loop in Python."""
    number = message.DESCRIPTOR.fields_by_name[field].number
    length = bytes((values.nbytes >> 7 * i) & 0x7F | (0x80 if i < 4 else 0) for i in range(5))
    message.MergeFromString(bytes([number << 3 | 2]) + length + values.tobytes())


def table_of(columns: Columns, rows: slice = slice(None)) -> Any:
    table = table_pb2.Table()
    for name, whole in columns.items():
        column, cells = table.columns.add(name=name), whole[rows]
        if scipy.sparse.issparse(cells):
            column.sparse_vectors.width = cells.shape[1]
            column.sparse_vectors.row_starts.extend(cells.indptr.tolist())
            column.sparse_vectors.indices.extend(cells.indices.tolist())
            _pack(column.sparse_vectors, "values", cells.data)
        elif isinstance(cells, pd.Categorical):
            column.dictionary.values.extend(cells.categories)
            column.dictionary.codes.extend(cells.codes.tolist())
        elif isinstance(cells, list):
            column.strings.values.extend(cells)
        elif cells.ndim == 2:
            column.dense_vectors.width = cells.shape[1]
            _pack(column.dense_vectors, "floats" if cells.itemsize == 4 else "doubles", cells)
        else:
            _pack(column.numbers, "values", cells)
    return table


class Server:
    def __init__(self, listener: Listener, channel: Any) -> None:
        self.listener = listener
        self._channel = channel

    def train(self, name: str, columns: Columns, **spec: Any) -> Any:
        """Trains on the column "y" and returns the FitSummary."""
        rows = len(columns["y"])
        step = max(1, int(rows * 2e6 / bytes_of(columns)))

        def parts() -> Iterator[bytes]:
            start = {"start": {"name": name, "spec": {"targets": ["y"], **spec}}}
            yield ParseDict(start, training_pb2.TrainStreamRequest()).SerializeToString()
            for first in range(0, rows, step):
                table = table_of(columns, slice(first, first + step))
                yield training_pb2.TrainStreamRequest(table=table).SerializeToString()

        *_, last = self._channel.stream_stream(SERVICE + "TrainStream")(parts())
        return training_pb2.TrainStreamResponse.FromString(last).result.model.summary

    def coefficients(self, name: str) -> pd.DataFrame:
        """One row a feature, "(intercept)" first, and one column an output."""
        request = registry_pb2.ListCoefficientsRequest(model=name)
        outputs: dict[str, dict[str, float]] = {}
        while True:
            reply = self.call("ListCoefficients", request)
            page = registry_pb2.ListCoefficientsResponse.FromString(reply)
            for entry in page.coefficients:
                outputs.setdefault(entry.output, {})[entry.feature] = entry.value
            if not page.next_page_token:
                return pd.DataFrame(outputs)
            request.page_token = page.next_page_token

    def call(self, method: str, request: Any) -> bytes:
        return bytes(self._channel.unary_unary(SERVICE + method)(request.SerializeToString()))


@contextmanager
def linserve_server(settings: Settings, folder: Path | None = None) -> Iterator[Server]:
    folder = folder or Path(tempfile.mkdtemp(dir=settings.scratch))
    program = settings.programs / "linserve-server"
    with (
        listening([program, "--data-dir", folder, "--log-level", "error", "--listen"]) as listener,
        grpc.insecure_channel(listener.address) as channel,
    ):
        yield Server(listener, channel)
