"""Makes up rows that reach every part of a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from linserve import messages
from linserve._cells import Array
from linserve._from_sklearn.document import Translation
from linserve._from_sklearn.terms import Input
from linserve._sklearn_cells import NAN, NONE

_LEAST_ROWS = 64
#: A wider matrix is probed with fewer rows, or with sparse ones.
_MOST_CELLS = 1 << 20
#: A row that must be refused takes a call of its own on each side, so wide models get a sample.
_MOST_REFUSALS = 32


class Probes:
    def __init__(self, translation: Translation, model: messages.ModelInfo) -> None:
        self._translation = translation
        self._used = set(translation.used)
        self._random = np.random.default_rng(0)
        first = model.schema.inputs[0]
        self._is_vector = first.type == messages.COLUMN_TYPE_VECTOR
        self._is_sparse = first.sparse and first.width * _LEAST_ROWS > _MOST_CELLS

    def answered(self) -> Iterator[tuple[str, Any]]:
        """Tables that both sides must predict, each with what is in it."""
        kinds = "ordinary cells", "missing cells or unseen levels", "numbers beyond the range"
        return zip(kinds, self._matrices() if self._is_vector else self._frames(), strict=False)

    def refused(self) -> Iterator[tuple[str, Any]]:
        """Rows that both sides must refuse, each for one cell."""
        faults = [(source, cell) for source in self._translation.used for cell in _refused(source)]
        inputs = self._translation.inputs
        most = 2 if self._is_vector else _MOST_REFUSALS
        row = [] if self._is_vector else [self._ordinary(source)[:1] for source in inputs]
        for choice in self._random.permutation(len(faults))[:most]:
            source, cell = faults[choice]
            if self._is_vector:
                table: Any = np.zeros((1, len(inputs)))
                table[0, source.position] = cell
                table = scipy.sparse.csr_matrix(table) if self._is_sparse else table
            else:
                table = self._frame([[cell] if x is source else row[x.position] for x in inputs])
            yield f"{cell!r} in the column {source.name!r}", table

    def _frames(self) -> Iterator[pd.DataFrame]:
        for cells_of in (self._ordinary, self._unusual, self._far):
            cells = [cells_of(source) for source in self._translation.inputs]
            rows = max(_LEAST_ROWS, *map(len, cells))
            yield self._frame([self._spread(some, rows) for some in cells])

    def _ordinary(self, source: Input) -> list[Any]:
        """Every level, or numbers within the range and on both sides of every landmark."""
        if source.levels:
            levels = [cell for level, cell in source.levels.items() if level not in (NAN, NONE)]
            return levels or list(source.levels.values())
        low, high = _range(source)
        marks = np.array(source.landmarks)
        numbers = np.r_[self._random.uniform(low, high, 32), marks, np.nextafter(marks, -np.inf)]
        return _in_domain(source, numbers)

    def _unusual(self, source: Input) -> list[Any]:
        cells = self._ordinary(source)[:2]
        if source not in self._used:
            return cells
        gaps = (
            {NAN: np.nan, NONE: None}
            if source.holds_strings
            else {source.missing: _missing(source)}
        )
        cells += [cell for gap, cell in gaps.items() if gap not in source.refused]
        return cells + (_unseen(source) if source.levels and not source.closed else [])

    def _far(self, source: Input) -> list[Any]:
        if source.levels:
            return self._ordinary(source)[:_LEAST_ROWS]
        low, high = _range(source)
        steps = (high - low) * np.array([0.5, 10, 1000])
        cells = self._ordinary(source)[:16]
        return cells + _in_domain(source, np.r_[low - steps, high + steps, 0, low / 1000])

    def _spread(self, cells: Sequence[Any], rows: int) -> list[Any]:
        """Each of the cells at least once, in random order."""
        return [cells[i % len(cells)] for i in self._random.permutation(rows)]

    def _frame(self, columns: Sequence[Sequence[Any]]) -> pd.DataFrame:
        series = {}
        for source, cells in zip(self._translation.inputs, columns, strict=True):
            floats = not source.levels or bool(pd.isna(list(cells)).any())
            dtype = object if source.holds_objects else np.float64 if floats else None
            label = source.name if self._translation.has_names else source.position
            series[label] = pd.Series(cells, dtype=dtype)
        return pd.DataFrame(series)

    def _matrices(self) -> Iterator[Any]:
        inputs = self._translation.inputs
        if self._is_sparse:
            columns = self._random.integers(len(inputs), size=(_LEAST_ROWS, 1000))
            at = np.indices(columns.shape)[0].ravel(), columns.ravel()
            values = self._random.normal(size=columns.size)
            yield scipy.sparse.csr_matrix((values, at), (_LEAST_ROWS, len(inputs)))
            return
        low, high = np.array([_range(source) for source in inputs]).T
        rows = int(np.clip(_MOST_CELLS // len(inputs), 4, _LEAST_ROWS))
        matrix: Array = self._random.uniform(low, high, (rows, len(inputs)))
        some = self._random.random(matrix.shape) < 0.25
        yield matrix
        yield np.where(some & [x in self._used and not x.required for x in inputs], np.nan, matrix)
        yield matrix + some * (high - low) * self._random.normal(0, 100, matrix.shape)


def _range(source: Input) -> tuple[float, float]:
    marks = source.landmarks or ((0.1, 10) if source.has_logarithm else (-1, 1))
    low, high = min(marks), max(marks)
    return (low, high) if low < high else (low - 1, high + 1)


def _in_domain(source: Input, numbers: Array) -> list[float]:
    kept: list[float] = (numbers[numbers > 1e-300] if source.has_logarithm else numbers).tolist()
    return kept or [1.0]


def _missing(source: Input) -> Any:
    return source.levels.get(source.missing, None if source.missing == NONE else np.nan)


def _unseen(source: Input) -> list[Any]:
    known = [cell for cell in source.levels.values() if not pd.isna(cell)]
    if source.holds_booleans:
        return [cell for cell in (False, True) if cell not in known]
    if not source.holds_strings:
        return [2.0 * max(map(abs, known), default=0) + 2]
    near = ["?", "NA", "", known[0].swapcase(), f" {known[0]}", f"{known[0]} (unseen)"]
    return [cell for cell in near if cell not in source.levels]


def _refused(source: Input) -> list[Any]:
    cells = [_missing(source)] * source.required + [0.0, -1.0] * source.has_logarithm
    return cells + (_unseen(source)[:2] if source.closed else [])
