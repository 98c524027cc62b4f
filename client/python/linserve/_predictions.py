"""Gathers the replies to a prediction, and presents them as pandas objects."""

import copy
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from linserve import messages
from linserve._cells import Array

#: Marks a model whose labels "false" and "true" were booleans, and not strings.
BOOLEAN_TARGET_TAG = "linserve.boolean-target"

Result = TypeVar("Result", "pd.Series[Any]", pd.DataFrame)


def class_labels(model: messages.ModelInfo) -> Array:
    """A classifier's labels, in the type that they were sent in."""
    schema = model.schema
    return _typed_labels(schema.classes, schema.numeric_classes, BOOLEAN_TARGET_TAG in model.tags)


@lru_cache(maxsize=16)  # Making one takes a tenth of the time that predicting a row does.
def _label_index(classes: tuple[str, ...], numeric: bool, booleans: bool) -> Any:
    return pd.Index(_typed_labels(classes, numeric, booleans))


def _typed_labels(classes: Sequence[str], numeric: bool, booleans: bool) -> Array:
    if booleans and not numeric:
        return np.array([label == "true" for label in classes])
    if not numeric:
        return np.array(list(classes), object)
    try:
        return np.array([int(label) for label in classes], np.int64)
    except (ValueError, OverflowError):
        return np.array([float(label) for label in classes])


class Predictions:
    def __init__(
        self,
        model: messages.ModelInfo,
        options: messages.PredictOptions,
        index: Any,
        replies: Iterable[Any],
    ) -> None:
        """The replies are packed ones. Only the fields that are asked for are decoded.

        Without an index, the rows are numbered.
        """
        self._model, self._options, self._index = model, options, index
        self._replies = list(replies)
        if index is None:
            self._index = pd.RangeIndex(sum(reply.row_count for reply in self._replies))
        # Copies, since a part of a reply would keep all of it in memory.
        self.warnings: list[messages.Warning] = [
            copy.deepcopy(warning) for reply in self._replies for warning in reply.warnings
        ]

    def predictions(self) -> "pd.Series[Any] | pd.DataFrame":
        targets = list(self._model.spec.targets)
        if len(targets) > 1:
            return self._frame(self._matrix("values", len(targets)), targets)
        cells = (
            self._labels("labels", 1) if self._model.schema.classes else self._matrix("values", 1)
        )
        return self._signed(pd.Series(cells[:, 0], self._index, name=targets[0]))

    def probabilities(self) -> pd.DataFrame:
        schema = self._model.schema
        booleans = BOOLEAN_TARGET_TAG in self._model.tags
        # Each frame gets an index of its own, since a user may rename it.
        labels = _label_index(tuple(schema.classes), schema.numeric_classes, booleans).view()
        return self._frame(self._matrix("probabilities", len(labels)), labels)

    def table(self) -> pd.DataFrame:
        """The columns that `linserve predict` prints."""
        schema, options, targets = self._model.schema, self._options, self._model.spec.targets
        columns: list[tuple[str, Array]] = []

        def add(stem: str, names: Sequence[str], field: str) -> None:
            cells = self._matrix(field, len(names)).T
            columns.extend(zip(_column_names(stem, names), cells, strict=True))

        if schema.classes:
            labels = self._labels("labels", 1)[:, 0]
            if options.HasField("abstain_below"):
                labels = labels.astype(object)
                labels[np.array(self._cells("abstained"), bool)] = None
            columns.append(("prediction", labels))
        else:
            add("prediction", targets, "values")
        if schema.has_probabilities and not options.omit_probabilities:
            add("p", schema.classes, "probabilities")
        if options.HasField("interval_level"):
            add("lower", targets, "lower")
            add("upper", targets, "upper")
        columns += self._top_columns(min(options.top_k, len(schema.classes)))
        if options.scores:
            add("score", schema.outputs, "scores")
        if options.distances:
            add("distance", schema.outputs, "distances")
        if options.contributions:
            columns += self._contribution_columns()
        columns += self._reason_columns(options.reasons)
        columns[:0] = self._kept_columns({name for name, _ in columns})
        frame = pd.DataFrame(dict(enumerate(cells for _, cells in columns)), self._index)
        frame.columns = pd.Index([name for name, _ in columns])
        return self._signed(frame)

    def _kept_columns(self, taken: set[str]) -> Iterable[tuple[str, Array]]:
        names = self._replies[0].kept_columns if self._replies else ()
        cells = np.array(self._cells("kept"), object)
        for i, name in enumerate(names):
            while name in taken:
                name = "input_" + name
            taken.add(name)
            yield name, cells[i :: len(names)]

    def _top_columns(self, ranks: int) -> Iterable[tuple[str, Array]]:
        if ranks == 0:
            return
        labels = self._labels("top_labels", ranks)
        has_probabilities = self._model.schema.has_probabilities
        probabilities = self._matrix("top_probabilities", ranks if has_probabilities else 0)
        for rank in range(ranks):
            yield f"top{rank + 1}", labels[:, rank]
            if has_probabilities:
                yield f"top{rank + 1}_p", probabilities[:, rank]

    def _reason_columns(self, count: int) -> Iterable[tuple[str, Array]]:
        names = np.array(self._cells("reasons"), object).reshape(len(self._index), count)
        values = self._matrix("reason_values", count)
        for rank in range(count):
            yield f"reason{rank + 1}", names[:, rank]
            yield f"reason{rank + 1}_value", np.where(names[:, rank] == "", np.nan, values[:, rank])

    def _contribution_columns(self) -> Iterable[tuple[str, Array]]:
        outputs, inputs = self._model.schema.outputs, self._model.schema.inputs
        parts = iter(self._matrix("contributions.values", len(outputs) * len(inputs)).T)
        baselines = np.frombuffer(b"".join(self._cells("contributions.baselines")), "<f8")
        stems = _column_names("contribution", outputs)
        for i, name in enumerate(_column_names("baseline", outputs)):
            yield name, np.repeat(baselines[i : i + 1], len(self._index))
            for column in inputs:
                yield f"{stems[i]}_{column.name}", next(parts)

    def _cells(self, field: str) -> list[Any]:
        cells: list[Any] = []
        for part in map(attrgetter(field), self._replies):
            cells += part[:]
        return cells

    def _matrix(self, field: str, width: int) -> Array:
        numbers = np.frombuffer(bytearray().join(self._cells(field)), "<f8")
        return numbers.reshape(len(self._index), width)

    def _labels(self, field: str, width: int) -> Array:
        position_of = {label: i for i, label in enumerate(self._model.schema.classes)}
        positions = np.fromiter(map(position_of.__getitem__, self._cells(field)), np.intp)
        return class_labels(self._model)[positions.reshape(len(self._index), width)]

    def _frame(self, cells: Array, columns: Any) -> pd.DataFrame:
        return self._signed(pd.DataFrame(cells, self._index, columns, copy=False))

    def _signed(self, result: Result) -> Result:
        result.attrs.update({"name": self._model.name, "version": self._model.version})
        return result


def _column_names(stem: str, names: Sequence[str]) -> list[str]:
    return [stem] if len(names) == 1 else [f"{stem}_{name}" for name in names]
