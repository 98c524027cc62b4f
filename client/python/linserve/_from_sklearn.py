"""Writes a fitted scikit-learn model in the JSON form of docs/json-models.md."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from linserve._cells import Array
from linserve._errors import InvalidArgumentError
from linserve._predictions import BOOLEAN_TARGET_TAG
from linserve._sklearn_steps import Column, Levels, Number, class_name, refuse, spell, transform
from linserve._tables import MATRIX_COLUMN, matrix_name

_REGRESSORS = """ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LarsCV
    Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression LinearSVR MultiTaskElasticNet
    MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit
    OrthogonalMatchingPursuitCV PassiveAggressiveRegressor QuantileRegressor Ridge RidgeCV
    SGDRegressor TheilSenRegressor"""
_LINKED_REGRESSORS = "GammaRegressor PoissonRegressor TweedieRegressor"
#: None stands for the estimator's own parameter `loss`.
_CLASSIFIERS = {
    "LinearDiscriminantAnalysis": "log_loss",
    "LinearSVC": None,
    "LogisticRegression": "log_loss",
    "LogisticRegressionCV": "log_loss",
    "PassiveAggressiveClassifier": None,
    "Perceptron": "perceptron",
    "RidgeClassifier": "squared_error",
    "RidgeClassifierCV": "squared_error",
    "SGDClassifier": None,
}
_LOSSES = {
    "hinge": "LOSS_HINGE",
    "log": "LOSS_LOGISTIC",
    "log_loss": "LOSS_LOGISTIC",
    "perceptron": "LOSS_PERCEPTRON",
    "squared_error": "LOSS_SQUARED",
    "squared_hinge": "LOSS_SQUARED_HINGE",
}


def to_document(fitted: Any, targets: Sequence[str]) -> dict[str, Any]:
    steps, estimator = _split(fitted)
    kind = class_name(estimator)
    if kind not in [*_REGRESSORS.split(), *_LINKED_REGRESSORS.split(), *_CLASSIFIERS]:
        refuse(f"{kind} is not one of scikit-learn's linear estimators")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        refuse(f"the {kind} is not fitted")
    coef = estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
    weights = np.atleast_2d(np.array(coef, np.float64)).T
    offsets = np.zeros(weights.shape[1]) + estimator.intercept_

    first = next((step for step in steps if step not in (None, "passthrough")), estimator)
    names = list(getattr(first, "feature_names_in_", []))
    count = getattr(first, "n_features_in_", len(weights))
    columns: list[Column] = [Number(name) for name in names or map(matrix_name, range(count))]
    order = [column.name for column in columns]
    for step in steps:
        columns = transform(step, columns)
    if len(columns) != len(weights):
        refuse(f"its steps make {len(columns)} columns, but the {kind} has {len(weights)}")

    info = _classifier(estimator) if kind in _CLASSIFIERS else _regression(estimator)
    if info["spec"]["loss"].get("multiclass") == "MULTICLASS_SOFTMAX" and len(offsets) == 1:
        weights, offsets = np.hstack([-weights, weights]), np.hstack([-offsets, offsets])
    info["spec"]["targets"] = _targets(targets, 1 if kind in _CLASSIFIERS else len(offsets))
    features = _Features(offsets)
    numbers = [column for column in columns if isinstance(column, Number)]
    if not names and [column.name for column in numbers] == order and len(columns) == count:
        features.add_vector(numbers, weights)
    else:
        features.add_columns(columns, weights, order)
    info["schema"]["inputs"] = features.inputs
    strict = {column.strict for column in columns if isinstance(column, Levels)}
    if True in strict and False not in strict:
        info["spec"]["inputs"] = {"unseen_levels": "UNSEEN_LEVELS_REFUSE"}
    model = {
        "info": info,
        "features": {"maps": features.maps, "complete_columns": features.complete},
        "weights": np.concatenate(features.weights).ravel().tolist(),
        "centers": features.centers,
        "deviations": features.deviations,
        "offsets": features.offsets.tolist(),
    }
    return {"format": 2 if kind in _LINKED_REGRESSORS.split() else 1, "model": model}


def _split(fitted: Any) -> tuple[list[Any], Any]:
    if class_name(fitted) != "Pipeline":
        return [], fitted
    *steps, last = (step for _, step in fitted.steps)
    more, estimator = _split(last)
    return [*steps, *more], estimator


def _targets(given: Sequence[str], count: int) -> list[str]:
    if given and len(given) != count:
        raise InvalidArgumentError(f"the estimator has {count} targets, not {len(given)}")
    return list(given) or (["target"] if count == 1 else [f"target{k}" for k in range(count)])


def _regression(estimator: Any) -> dict[str, Any]:
    loss: dict[str, Any] = {"kind": "LOSS_SQUARED"}
    if class_name(estimator) in _LINKED_REGRESSORS.split():
        power = {"PoissonRegressor": 1, "GammaRegressor": 2}.get(class_name(estimator))
        power, link = power or estimator.power, getattr(estimator, "link", "log")
        if link == "log" or (link == "auto" and power > 0):
            # Predictions follow from the link alone. The power decides what evaluation reports.
            if not 1 <= power <= 2:
                refuse(f"linserve has no equivalent of TweedieRegressor(power={power}) with a log")
            kind = {1: "LOSS_POISSON", 2: "LOSS_GAMMA"}.get(power)
            loss = {"kind": kind} if kind else {"kind": "LOSS_TWEEDIE", "power": float(power)}
    return {"spec": {"task": "TASK_REGRESSION", "loss": loss}, "schema": {}}


def _classifier(estimator: Any) -> dict[str, Any]:
    kind, classes = class_name(estimator), np.asarray(estimator.classes_).tolist()
    own_loss = _CLASSIFIERS[kind] or estimator.loss
    if own_loss not in _LOSSES:
        refuse(f"linserve has no equivalent of {kind}(loss={own_loss!r})")
    if getattr(getattr(estimator, "_label_binarizer", None), "y_type_", "").startswith(
        "multilabel"
    ):
        refuse(f"the {kind} has several labels a row")
    loss = {"kind": _LOSSES[own_loss]}
    scheme = getattr(estimator, "multi_class", "auto")
    joint = kind.startswith(("Logistic", "LinearDiscriminant"))
    joint &= scheme != "ovr" and getattr(estimator, "solver", "") != "liblinear"
    if joint and (len(classes) > 2 or scheme == "multinomial"):
        loss["multiclass"] = "MULTICLASS_SOFTMAX"
    elif len(classes) > 2:
        loss["multiclass"] = "MULTICLASS_ONE_VS_ALL"
    boolean = isinstance(classes[0], bool)
    return {
        "spec": {"task": "TASK_CLASSIFICATION", "loss": loss},
        "schema": {
            "classes": [spell(label) for label in classes],
            "numeric_classes": not boolean and not isinstance(classes[0], str),
        },
        "tags": {BOOLEAN_TARGET_TAG: "true"} if boolean else {},
    }


@dataclass
class _Features:
    """The maps and their weights, in the units of the inputs."""

    offsets: Array
    inputs: list[dict[str, Any]] = field(default_factory=list)
    complete: list[int] = field(default_factory=list)
    maps: list[dict[str, Any]] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)
    centers: list[float] = field(default_factory=list)
    deviations: list[float] = field(default_factory=list)

    def add_vector(self, numbers: Sequence[Number], weights: Array) -> None:
        """A matrix that stays sparse, unless a step fills or shifts its cells."""
        sparse = all(number.center == 0 and not number.fill for number in numbers)
        self.inputs.append(
            {"name": MATRIX_COLUMN, "type": "COLUMN_TYPE_VECTOR", "width": len(numbers)}
            | {"sparse": sparse}
        )
        if all(number.fill is None for number in numbers):
            self.complete.append(0)
        dense = {"dense_vector": {}, "means": [number.stand_in for number in numbers]}
        self._add(
            0, {"sparse_vector": {"width": len(numbers)}} if sparse else dense, numbers, weights
        )

    def add_columns(self, columns: Sequence[Column], weights: Array, order: Sequence[str]) -> None:
        uses: dict[str, list[tuple[Column, Array]]] = defaultdict(list)
        for column, row in zip(columns, weights, strict=True):
            uses[column.name].append((column, row))
        for name in filter(uses.__contains__, order):
            numbers = [(c, row) for c, row in uses[name] if isinstance(c, Number)]
            tables = [(c, row) for c, row in uses[name] if isinstance(c, Levels)]
            if numbers and any(table.values for table, _ in tables):
                refuse(f"the column {name!r} is used both as a number and as a category")
            position = len(self.inputs)
            if any(table.values for table, _ in tables):
                self._add_category(position, name, tables)
                continue
            self.inputs.append({"name": name, "type": "COLUMN_TYPE_NUMBER"})
            if any(number.fill is None for number, _ in numbers):
                self.complete.append(position)
            for number, row in numbers:
                self._add(position, {"number": {}, "means": [number.stand_in]}, [number], row[None])
            for table, row in tables:
                self.offsets = self.offsets + row * table.other
                step = row[None] * (table.missing - table.other)
                self._add(position, {"missing": {}}, [Number(name)], step)

    def _add_category(self, position: int, name: str, tables: list[tuple[Levels, Array]]) -> None:
        """An unseen level has no feature, so the others are measured from it."""
        levels = list(dict.fromkeys(level for table, _ in tables for level in table.values))
        slots = {level: i for i, level in enumerate(levels)}
        weights = np.zeros((len(levels) + 1, len(self.offsets)))
        for table, row in tables:
            self.offsets = self.offsets + row * table.other
            for level, value in table.values.items():
                weights[slots[level]] += row * (value - table.other)
            weights[-1] += row * (table.missing - table.other)
        numeric = not any(isinstance(level, str | bool) for level in levels)
        self.inputs.append(
            {"name": name, "type": "COLUMN_TYPE_CATEGORY", "numeric_levels": numeric}
        )
        one_hot = {"levels": [spell(level) for level in levels], "missing_level": True}
        self._add(position, {"one_hot": one_hot}, [Number(name)] * len(weights), weights)

    def _add(
        self, position: int, kind: dict[str, Any], numbers: Sequence[Number], weights: Array
    ) -> None:
        self.maps.append({"columns": [position], **kind})
        self.weights.append(weights * np.array([[number.scale] for number in numbers]))
        self.centers += [number.center for number in numbers]
        self.deviations += [1 / abs(number.scale) for number in numbers]
