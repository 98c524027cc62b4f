"""Takes a fitted model apart: its transformers, its coefficients, and what its scores mean."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from linserve._cells import Array
from linserve._from_sklearn.steps import transform
from linserve._from_sklearn.terms import Input, Number, class_name, refuse

_REGRESSORS = """ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor HuberRegressor
    Lars LarsCV Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression LinearSVR
    MultiTaskElasticNet MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV
    OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV PassiveAggressiveRegressor
    PoissonRegressor QuantileRegressor Ridge RidgeCV SGDRegressor TheilSenRegressor
    TweedieRegressor"""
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
#: Each passes its rows on to the estimator in this attribute.
_WRAPPERS = {
    "FrozenEstimator": "estimator",
    "GridSearchCV": "best_estimator_",
    "HalvingGridSearchCV": "best_estimator_",
    "HalvingRandomSearchCV": "best_estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "RANSACRegressor": "estimator_",
    "RFE": "estimator_",
    "RFECV": "estimator_",
    "TransformedTargetRegressor": "regressor_",
}
#: Each has one estimator an output.
_STACKS = ("MultiOutputRegressor", "OneVsRestClassifier")


@dataclass
class Parts:
    """score = steps(row) @ weights + offsets"""

    #: The columns that it was fitted on. A matrix has no names.
    width: int
    names: list[str]
    steps: list[Any]
    weights: Array
    offsets: Array
    #: The LossSpec, as JSON.
    loss: dict[str, Any]
    classes: list[Any]

    @property
    def has_log_link(self) -> bool:
        linked = ("LOSS_POISSON", "LOSS_GAMMA", "LOSS_TWEEDIE")
        return self.loss["kind"] in linked or "log_target" in self.loss


def take_apart(fitted: Any) -> Parts:
    steps: list[Any] = []
    readers: list[Any] = []  # All that the rows pass through, in order.
    target_steps: list[Any] = []
    while (kind := class_name(fitted)) == "Pipeline" or kind in _WRAPPERS:
        if kind == "Pipeline":
            *first, fitted = (step for _, step in fitted.steps)
            steps += first
            readers += first
            continue
        if kind.startswith(("RANSAC", "RFE")):
            readers.append(fitted)  # These pass a matrix on, without the columns' names.
        inner = _fitted_part(fitted, _WRAPPERS[kind])
        if kind.startswith("RFE"):
            steps.append(fitted)
        if kind == "TransformedTargetRegressor":
            target_steps.append(fitted.transformer_)
        fitted = inner
    members = _fitted_part(fitted, "estimators_") if kind in _STACKS else [fitted]
    weights, offsets = map(np.hstack, zip(*map(_coefficients, members), strict=True))
    reader = _first_reader([*readers, members[0]])
    classifies = class_name(members[0]) in _CLASSIFIERS
    parts = Parts(
        width=getattr(reader, "n_features_in_", len(weights)),
        names=list(getattr(reader, "feature_names_in_", [])),
        steps=steps,
        weights=weights,
        offsets=offsets,
        loss=_class_loss(fitted, members[0]) if classifies else _regression_loss(members[0]),
        classes=np.asarray(fitted.classes_).tolist() if classifies else [],
    )
    if parts.loss.get("multiclass") == "MULTICLASS_SOFTMAX" and len(offsets) == 1:
        parts.weights, parts.offsets = np.hstack([-weights, weights]), np.r_[-offsets, offsets]
    if target_steps:
        _undo_target_steps(parts, target_steps)
    return parts


def _first_reader(steps: list[Any]) -> Any:
    """The first of these, or within them, that has recorded its columns."""
    for step in steps:
        inner = getattr(step, "steps", getattr(step, "transformer_list", None))
        reader = step if inner is None else _first_reader([part for _, part in inner])
        if hasattr(reader, "n_features_in_"):
            return reader
    return None


def _fitted_part(estimator: Any, name: str) -> Any:
    if not hasattr(estimator, name):
        refuse(f"the {class_name(estimator)} is not fitted: it has no {name}")
    return getattr(estimator, name)


def _coefficients(estimator: Any) -> tuple[Array, Array]:
    if (kind := class_name(estimator)) not in [*_REGRESSORS.split(), *_CLASSIFIERS]:
        refuse(f"{kind} is not one of scikit-learn's linear estimators")
    coef = _fitted_part(estimator, "coef_")
    coef = coef.toarray() if hasattr(coef, "toarray") else coef
    weights = np.atleast_2d(np.array(coef, np.float64)).T
    return weights, np.zeros(weights.shape[1]) + estimator.intercept_


def _regression_loss(estimator: Any) -> dict[str, Any]:
    kind = class_name(estimator)
    if kind == "QuantileRegressor":
        return {"kind": "LOSS_QUANTILE", "quantile": float(estimator.quantile)}
    power = {"PoissonRegressor": 1, "GammaRegressor": 2}.get(kind, getattr(estimator, "power", 0))
    link = getattr(estimator, "link", "auto")
    if link == "identity" or (link == "auto" and power <= 0):
        return {"kind": "LOSS_SQUARED"}
    # Predictions follow from the link alone. The power decides what evaluation reports.
    if not 1 <= power <= 2:
        refuse(f"linserve has no equivalent of TweedieRegressor(power={power}) with a log")
    named = {1: "LOSS_POISSON", 2: "LOSS_GAMMA"}.get(power)
    return {"kind": named} if named else {"kind": "LOSS_TWEEDIE", "power": float(power)}


def _class_loss(whole: Any, member: Any) -> dict[str, Any]:
    kind = class_name(member)
    own_loss = _CLASSIFIERS[kind] or member.loss
    if own_loss not in _LOSSES:
        refuse(f"linserve has no equivalent of {kind}(loss={own_loss!r})")
    binarizer = getattr(whole, "_label_binarizer", getattr(whole, "label_binarizer_", None))
    if getattr(binarizer, "y_type_", "").startswith("multilabel"):
        refuse(f"the {class_name(whole)} has several labels a row")
    loss = {"kind": _LOSSES[own_loss]}
    if whole is member and loss["kind"] == "LOSS_LOGISTIC" and _uses_softmax(member):
        loss["multiclass"] = "MULTICLASS_SOFTMAX"
    elif len(whole.classes_) > 2:
        loss["multiclass"] = "MULTICLASS_ONE_VS_ALL"
    return loss


def _uses_softmax(classifier: Any) -> bool:
    """Asks a copy whose scores are 1, 2, ..., since each release has its own rule."""
    blank = copy.copy(classifier)
    blank.coef_ = np.zeros(classifier.coef_.shape)
    blank.intercept_ = np.arange(1.0, len(blank.coef_) + 1)
    scores = blank.intercept_ if len(blank.coef_) > 1 else np.array([-1.0, 1.0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a row without the columns' names
        (probabilities,) = blank.predict_proba(blank.coef_[:1])
    return bool(np.allclose(probabilities, np.exp(scores - np.logaddexp.reduce(scores))))


def _undo_target_steps(parts: Parts, steps: list[Any]) -> None:
    """The estimator predicts (t - center) * scale, where t is the target or its logarithm."""
    columns: list[Any] = [Number(Input(k, "target")) for k in range(len(parts.offsets))]
    for step in steps:
        columns = transform(step, columns)
    if parts.has_log_link or not all(isinstance(column, Number) for column in columns):
        refuse("its TransformedTargetRegressor does more than scale a line or exponentiate it")
    scales = np.array([column.scale for column in columns])
    parts.weights = parts.weights / scales
    parts.offsets = parts.offsets / scales + [column.center for column in columns]
    if columns[0].logarithm:
        parts.loss["log_target"] = True
