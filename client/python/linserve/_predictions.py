"""Gathers the replies to a prediction, and presents them as pandas objects."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from linserve import messages
from linserve._cells import Array

#: Marks a model whose labels "false" and "true" were booleans, and not strings.
BOOLEAN_TARGET_TAG = "linserve.boolean-target"

_NUMBER_FIELDS = (
    "probabilities",
    "values",
    "lower",
    "upper",
    "top_probabilities",
    "scores",
    "distances",
    "reason_values",
    "abstained",
)
Result = TypeVar("Result", "pd.Series[Any]", pd.DataFrame)


def class_labels(model: messages.ModelInfo) -> Array:
    """A classifier's labels, in the type that they were sent in."""
    classes = list(model.schema.classes)
    if BOOLEAN_TARGET_TAG in model.tags and not model.schema.numeric_classes:
        return np.array([label == "true" for label in classes])
    if not model.schema.numeric_classes:
        return np.array(classes, object)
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
        replies: Iterable[messages.PredictResponse],
    ) -> None:
        self.warnings: list[messages.Warning] = []
        self._model, self._options, self._index = model, options, index
        self._baselines: Sequence[float] = [np.nan] * len(model.schema.outputs)
        self._parts: dict[str, list[Array]] = defaultdict(list)
        position_of = {label: i for i, label in enumerate(model.schema.classes)}.__getitem__
        for reply in replies:
            # Copies, since a part of a reply would keep all of it in memory.
            self.warnings += map(copy.deepcopy, reply.warnings)
            self._baselines = list(reply.contributions.baselines)
            self._parts["contributions"].append(_numbers(reply.contributions.values))
            self._parts["reasons"].append(np.array(reply.reasons[:], object))
            for name in _NUMBER_FIELDS:
                self._parts[name].append(_numbers(getattr(reply, name)))
            for name in ("labels", "top_labels"):
                labels = getattr(reply, name)[:]
                self._parts[name].append(np.fromiter(map(position_of, labels), np.intp))

    def predictions(self) -> "pd.Series[Any] | pd.DataFrame":
        targets = list(self._model.spec.targets)
        if len(targets) > 1:
            return self._frame(self._matrix("values", len(targets)), targets)
        cells = (
            self._labels("labels", 1) if self._model.schema.classes else self._matrix("values", 1)
        )
        return self._signed(pd.Series(cells[:, 0], self._index, name=targets[0]))

    def probabilities(self) -> pd.DataFrame:
        labels = class_labels(self._model)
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
                labels[self._matrix("abstained", 1)[:, 0] > 0] = None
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
        frame = pd.DataFrame(dict(enumerate(cells for _, cells in columns)), self._index)
        frame.columns = pd.Index([name for name, _ in columns])
        return self._signed(frame)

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
        names, values = self._matrix("reasons", count), self._matrix("reason_values", count)
        for rank in range(count):
            yield f"reason{rank + 1}", names[:, rank]
            yield f"reason{rank + 1}_value", np.where(names[:, rank] == "", np.nan, values[:, rank])

    def _contribution_columns(self) -> Iterable[tuple[str, Array]]:
        outputs, inputs = self._model.schema.outputs, self._model.schema.inputs
        parts = iter(self._matrix("contributions", len(outputs) * len(inputs)).T)
        stems = _column_names("contribution", outputs)
        for i, name in enumerate(_column_names("baseline", outputs)):
            yield name, np.full(len(self._index), self._baselines[i])
            for column in inputs:
                yield f"{stems[i]}_{column.name}", next(parts)

    def _matrix(self, field: str, width: int) -> Array:
        return np.concatenate(self._parts[field] or [np.empty(0)]).reshape(len(self._index), width)

    def _labels(self, field: str, width: int) -> Array:
        return class_labels(self._model)[self._matrix(field, width).astype(np.intp, copy=False)]

    def _frame(self, cells: Array, columns: Any) -> pd.DataFrame:
        return self._signed(pd.DataFrame(cells, self._index, columns))

    def _signed(self, result: Result) -> Result:
        result.attrs.update({"name": self._model.name, "version": self._model.version})
        return result


def _numbers(values: Any) -> Array:
    return np.array(values[:], np.float64)


def _column_names(stem: str, names: Sequence[str]) -> list[str]:
    return [stem] if len(names) == 1 else [f"{stem}_{name}" for name in names]
