"""Turns the user's data into a stream of serialized Table messages.

for table, rows in open_source(frame).tables(["x", "y"]):
    yield b"".join(_wire.nest(messages.TrainStreamRequest, "table", table))
"""

import difflib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from linserve import _polars, _wire, messages
from linserve._cells import Cells, Integers, Numbers, Strings
from linserve._columns import is_categorical, is_sparse, ordered_levels, to_cells
from linserve._errors import InvalidArgumentError

#: The name of the one column that a bare matrix makes, as for a LIBSVM file.
MATRIX_COLUMN = "features"

# Small messages stay in cache from one copy to the next, but each column of each takes time too.
_LEAST_MESSAGE_BYTES = 1 << 20
_MOST_MESSAGE_BYTES = 2 << 20
_COLUMN_BYTES = 32 << 10
_MOST_LENT_TEXT = 16 << 20
_CELL_ERRORS = (TypeError, ValueError, OverflowError)
_BATCH_ROWS = 1 << 16
_BATCH_CELLS = 1 << 22

#: Some rows: their count, and the columns that were asked for, by name.
Batch = tuple[int, Mapping[str, Any]]


@dataclass
class Source:
    """Rows that can be read any number of times."""

    names: list[str]
    rows: int
    read: Callable[[Sequence[str]], Iterable[Batch]]
    #: The columns whose own type says that they are categories, each with its levels if those
    #: have an order.
    categorical: dict[str, list[Any]] = field(default_factory=dict)
    #: A pandas frame's index.
    index: Any = None
    #: The columns that go as text if their cells are of no type that the API has, such as UUIDs.
    any_cells: Collection[str] = ()
    #: As `read`, but in one batch, where that takes no copy.
    read_whole: Callable[[Sequence[str]], Iterable[Batch]] | None = None
    _added: dict[str, Any] = field(default_factory=dict)

    def add(self, name: str, column: Any) -> None:
        """Adds a column that came beside the data, such as the targets. Rows pair by position."""
        if name in self.names:
            raise InvalidArgumentError(f"the data has a column {name!r} already")
        with _blaming(name):
            cells = to_cells(column)
        if len(cells) != self.rows:
            raise InvalidArgumentError(
                f"column {name!r} has {len(cells)} rows, but the data has {self.rows}"
            )
        if isinstance(column, pd.Series) and not (
            self.index is None or column.index.equals(self.index)
        ):
            raise InvalidArgumentError(
                f"column {name!r} has another index than the data; align the two, or pass"
                " .to_numpy() to pair the rows by position"
            )
        self.names.append(name)
        self._added[name] = cells
        if is_categorical(column):
            self.categorical[name] = ordered_levels(column)

    def row_index(self) -> Any:
        return pd.RangeIndex(self.rows) if self.index is None else self.index

    def require(self, names: Iterable[str]) -> None:
        """Refuses a name that does not belong to exactly one column."""
        counts = Counter(self.names)
        for name in names:
            if counts[name] > 1:
                raise InvalidArgumentError(f"the data has {counts[name]} columns named {name!r}")
            if counts[name] == 0:
                close = difflib.get_close_matches(name, self.names, 1)
                hint = (
                    f"Did you mean {close[0]!r}?"
                    if close
                    else f"Its columns are {', '.join(map(repr, self.names[:12]))}"
                    + (", ..." if len(self.names) > 12 else ".")
                )
                raise InvalidArgumentError(f"the data has no column {name!r}. {hint}")

    def holds_booleans(self, name: str) -> bool:
        """Judges by the column's first batch."""
        batches = [(0, self._added)] if name in self._added else self.read([name])
        for _, batch in batches:
            with _blaming(name):
                cells = to_cells(batch[name])
            return isinstance(cells, Integers) and cells.kind == "booleans"
        return False

    def tables(
        self, names: Sequence[str] | None = None, blank: Collection[str] = (), lend: int = 0
    ) -> Iterator[tuple[_wire.Pieces, int]]:
        """Serialized Tables of 1 to 2 MiB, each with its row count.

        They hold the columns `names`, or all. Those in `blank` are not read, need not exist, and
        are sent as missing cells. With `lend`, data in memory lends its arrays, in Tables of up to
        that many cells.
        """
        names = self.names if names is None else names
        wanted = [name for name in names if name not in blank]
        self.require(wanted)
        first = 0
        read = self.read_whole if lend and self.read_whole else self.read
        for rows, batch in read([name for name in wanted if name not in self._added]):
            # Each column's cells, and the place of the batch's first row among them.
            columns: dict[str, tuple[Cells, int]] = {}
            for name in names:
                try:
                    if name in blank:
                        columns[name] = Strings.blank(rows), 0
                    elif name in self._added:
                        columns[name] = self._added[name], first
                    elif name in self.any_cells:
                        columns[name] = _cells_or_text(batch[name]), 0
                    else:
                        columns[name] = to_cells(batch[name]), 0
                except _CELL_ERRORS as error:  # `_blaming` would cost as much as a short column
                    raise InvalidArgumentError(f"column {name!r}: {error}") from None
            # Lent arrays are held until the call ends, which would defeat reading in batches.
            lends = lend > 0 and rows == self.rows and _can_lend(rows, columns.values())
            step = max(lend // max(len(names), 1), 1)
            slices = ((start, min(start + step, rows)) for start in range(0, rows, step))
            for start, stop in slices if lends else _cuts(rows, columns.values()):
                parts: _wire.Pieces = []
                for name, (cells, offset) in columns.items():
                    try:
                        encode = cells.lend if lends else cells.encode
                        encoded = encode(slice(offset + start, offset + stop))
                    except ValueError as error:
                        raise InvalidArgumentError(f"column {name!r}: {error}") from None
                    parts += _wire.nest(messages.Table, "columns", [_label(name), *encoded])
                yield parts, stop - start
            first += rows


def _cells_or_text(column: Any) -> Cells:
    try:
        return to_cells(column)
    except _CELL_ERRORS:
        return to_cells([None if pd.isna(cell) is True else str(cell) for cell in column])


@lru_cache(maxsize=4096)
def _label(name: str) -> bytes:
    return _wire.field(messages.Column, "name", name.encode())


def matrix_name(position: int) -> str:
    """The name of a matrix's column where each is an input of its own, as in scikit-learn."""
    return f"x{position}"


def open_source(data: Any) -> Source:
    """Takes a frame, a mapping of columns, a matrix, Arrow data, or a path to Parquet."""
    if isinstance(data, pd.DataFrame):
        source = _from_frame(data)
        source.index = data.index
        return source
    if isinstance(data, str | os.PathLike):
        return _from_parquet(os.path.expanduser(data))
    if _polars.is_a(data, "DataFrame", "LazyFrame"):
        data = data.lazy().collect().to_dict()
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    elif isinstance(data, np.ndarray) or is_sparse(data):
        data = {MATRIX_COLUMN: data}
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if not isinstance(data, pd.Series) and hasattr(data, "__arrow_c_stream__"):
        return _from_arrow(data)
    raise InvalidArgumentError(
        f"the data is a {type(data).__name__}; give a pandas or Polars frame, a dict of columns, a"
        " NumPy or SciPy matrix, an Arrow table, or the path of CSV or Parquet data"
    )


def _from_frame(frame: pd.DataFrame) -> Source:
    """A Series takes as long to make as a thousand cells to copy, so short frames do without."""
    names, rows = [str(name) for name in frame.columns.tolist()], len(frame)
    if rows <= 1000 and set(frame.dtypes.tolist()) == {np.dtype(np.float64)}:
        columns = dict(zip(names, map(Numbers, frame.to_numpy().T), strict=True))
        return Source(names, rows, lambda _: [(rows, columns)])
    return _from_columns(list(zip(names, (cells for _, cells in frame.items()), strict=True)), rows)


def _from_columns(columns: list[tuple[str, Any]], rows: int) -> Source:
    return Source(
        names=[name for name, _ in columns],
        rows=rows,
        read=lambda _: [(rows, dict(columns))],
        categorical={
            name: ordered_levels(column) for name, column in columns if is_categorical(column)
        },
    )


def _from_mapping(data: Mapping[Any, Any]) -> Source:
    columns = [(str(name), column) for name, column in data.items()]
    rows = 0
    for position, (name, column) in enumerate(columns):
        with _blaming(name):
            count = column.shape[0] if is_sparse(column) else len(column)
        if position > 0 and count != rows:
            raise InvalidArgumentError(
                f"column {name!r} has {count} rows, but column {columns[0][0]!r} has {rows}"
            )
        rows = count
    return _from_columns(columns, rows)


def _from_arrow(data: Any) -> Source:
    import pyarrow as pa

    table = pa.table(data)

    def read(names: Sequence[str]) -> Iterator[Batch]:
        for start in range(0, table.num_rows, _BATCH_ROWS):
            part = table.slice(start, _BATCH_ROWS)
            yield part.num_rows, {name: part.column(name) for name in names}

    source = _with_schema(table.schema, table.num_rows, read)
    if all(column.num_chunks == 1 for column in table.columns):
        source.read_whole = lambda names: [(len(table), {name: table[name] for name in names})]
    return source


def is_parquet(path: str) -> bool:
    if os.path.isdir(path):
        return True
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def _from_parquet(path: str) -> Source:
    """A file, or a folder of them as Spark and Hive write it, with key=value folders as columns."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError as error:
        raise ImportError(f"reading Parquet needs pyarrow: {path}") from error

    try:
        if os.path.isdir(path):
            import pyarrow.dataset as ds

            folder = ds.dataset(path, format="parquet", partitioning="hive")
            if not folder.files:
                raise InvalidArgumentError(f"the folder {path!r} has no Parquet files")
            # The first file alone would decide, and hide a column that only later ones have.
            schemas = [folder.schema, *(part.physical_schema for part in folder.get_fragments())]
            schema = pa.unify_schemas(schemas, promote_options="permissive")
            folder = ds.dataset(path, schema, format="parquet", partitioning="hive")
            rows = folder.count_rows()
        else:
            with open(path, "rb") as file:
                parquet = pq.ParquetFile(file)
                folder, schema, rows = None, parquet.schema_arrow, parquet.metadata.num_rows
    except pa.ArrowException as error:
        raise InvalidArgumentError(f"{path!r} cannot be read as Parquet: {error}") from error

    def batches(names: Sequence[str], size: int) -> Iterator[Any]:
        if folder is not None:
            yield from folder.to_batches(columns=list(names), batch_size=size, batch_readahead=1)
            return
        with open(path, "rb") as file:
            yield from pq.ParquetFile(file).iter_batches(size, columns=names)

    def read(names: Sequence[str]) -> Iterator[Batch]:
        size = min(max(_BATCH_CELLS // max(len(names), 1), 1), _BATCH_ROWS)
        for batch in batches(names, size):
            if batch.num_rows > 0:
                yield batch.num_rows, {name: batch.column(name) for name in names}

    return _with_schema(schema, rows, read)


def _with_schema(
    schema: Any, rows: int, read: Callable[[Sequence[str]], Iterable[Batch]]
) -> Source:
    import pyarrow as pa

    # pandas stores a frame's index among the columns. It is no more an input there than here.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = [field for field in schema if field.name not in index]
    categorical: dict[str, list[Any]] = {
        field.name: [] for field in fields if pa.types.is_dictionary(field.type)
    }
    return Source([field.name for field in fields], rows, read, categorical)


def _can_lend(rows: int, columns: Iterable[tuple[Cells, int]]) -> bool:
    """Strings are still copied into the message, and a message cannot pass 2 GiB."""
    dictionaries = (cells.dictionary for cells, _ in columns if isinstance(cells, Strings))
    return rows > 0 and sum(sum(map(len, texts)) for texts in dictionaries) <= _MOST_LENT_TEXT


def _cuts(rows: int, columns: Collection[tuple[Cells, int]]) -> Iterator[tuple[int, int]]:
    """Runs of rows that each fill a message. A row that is larger goes alone."""
    sizes = np.zeros(rows, np.int64)
    fixed_size = 0
    for cells, offset in columns:
        if isinstance(size := cells.row_bytes(), int):
            fixed_size += size
        else:
            sizes += size[offset : offset + rows]
    sizes += fixed_size
    most = min(max(len(columns) * _COLUMN_BYTES, _LEAST_MESSAGE_BYTES), _MOST_MESSAGE_BYTES)
    ends = sizes.cumsum()
    start = 0
    while start < len(ends):
        room = ends[start] - sizes[start] + most
        stop = max(int(ends.searchsorted(room, side="right")), start + 1)
        yield start, stop
        start = stop


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except _CELL_ERRORS as error:
        raise InvalidArgumentError(f"column {name!r}: {error}") from None
