"""scikit-learn estimators that fit and predict on a linserve server.

    search = GridSearchCV(LinserveClassifier(), {"l1_ratio": [0, 1]}).fit(frame, y)
    search.best_estimator_.publish("churn", client)

A fitted estimator holds its model's file. The model is on a server only during a call.
"""

import inspect
import io
import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils import validation as sklearn_validation
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from linserve import _polars, messages
from linserve._cells import Array
from linserve._client import Client
from linserve._columns import is_sparse
from linserve._local import LocalClient, local
from linserve._options import Names, SpecOptions
from linserve._predictions import class_labels
from linserve._registry_calls import SCRATCH_NAME
from linserve._spec import build_spec
from linserve._tables import MATRIX_COLUMN, matrix_name

__all__ = ["EXPECTED_FAILED_CHECKS", "LinserveClassifier", "LinserveRegressor"]

#: For `check_estimator(estimator, expected_failed_checks=...)`. With one `lambda_`, these pass too.
EXPECTED_FAILED_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "validation holds a weighted row out whole,"
    " but parts the copies of a repeated row, so it may choose another lambda"
    for kind in ("dense", "sparse")
}

_OPTIONS = [name for name in SpecOptions.__annotations__ if name not in ("target", "task")]
#: scikit-learn's names for some of them.
_SYNONYMS = {
    "fit_intercept": "no_intercept",
    "max_iter": "max_iterations",
    "random_state": "seed",
    "tol": "tolerance",
}
_PARAMETERS = [*_OPTIONS, *_SYNONYMS]
_SINCE_1_6 = hasattr(sklearn_validation, "validate_data")

_local_lock = threading.Lock()
_local_client: LocalClient | None = None


@contextmanager
def _client_of(server: str | None) -> Iterator[Client]:
    """Without an address, the one local server that this process's estimators share."""
    global _local_client
    if server is not None:
        with Client(server, progress=False) as client:
            yield client
        return
    with _local_lock:
        if _local_client is None or not _local_client.running:
            _local_client = local(progress=False)
    yield _local_client


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _task: str

    def __init__(self, server: str | None = None, **options: Any) -> None:
        build_spec(dict.fromkeys(options.keys() - _SYNONYMS))  # suggests a name for a misspelt one
        for name in options.keys() - _PARAMETERS:
            raise TypeError(f"{name!r} is not an option of an estimator")
        self.server = server
        for name in _PARAMETERS:
            setattr(self, name, options.get(name))

    # scikit-learn finds the parameters in the signature.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD),
            inspect.Parameter("server", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None),
            *(
                inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None)
                for n in _PARAMETERS
            ),
        ]
    )

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        """A pickle from an earlier release lacks the later options."""
        super().__setstate__({**dict.fromkeys(_PARAMETERS), **state})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")  # the parameter `lambda_` looks like a fitted attribute

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._task == "regression"
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The same, before scikit-learn 1.6."""
        return {"allow_nan": True, "multioutput": self._task == "regression"}

    def publish(
        self,
        name: str,
        client: Client | None = None,
        *,
        no_promote: bool = False,
        alias: Names = (),
    ) -> messages.ModelInfo:
        """Stores the model as a new version, through `client` or else on `server`."""
        sklearn_validation.check_is_fitted(self)
        if client is not None:
            return client._upload(name, io.BytesIO(self._file), no_promote, alias)
        with Client(self.server) as own:
            return self.publish(name, own, no_promote=no_promote, alias=alias)

    def coefficients(self, **options: Any) -> pd.DataFrame:
        """As `Client.coefficients`: one row for each output and each feature that linserve made."""
        with self._served() as (client, model):
            return client.coefficients(model, **options)

    @property
    def coef_(self) -> Array:
        """As in scikit-learn, for a model whose features are just the columns of X."""
        table = self.coefficients()
        table = table[table["feature"] != "(intercept)"]
        features = table["feature"].unique().tolist()
        values = table["coefficient"].to_numpy().reshape(-1, len(features))
        by_name = dict(zip(features, values.T, strict=True))
        if offset := self.model_.spec.offset_column:
            by_name[offset] = np.ones(len(values))
        names = self._columns or [f"{MATRIX_COLUMN}[{j}]" for j in range(self.n_features_in_)]
        if by_name.keys() != set(names):
            raise AttributeError("the features are not the columns of X; see coefficients()")
        values = self._as_decisions(np.array([by_name[name] for name in names]), slopes=True).T
        return values[0] if self._flat else values

    @property
    def intercept_(self) -> Any:
        table = self.coefficients()
        values = table["coefficient"][table["feature"] == "(intercept)"].to_numpy()
        values = values if len(values) > 0 else np.zeros(len(self.model_.schema.outputs))
        (values,) = self._as_decisions(values[None])
        return values[0] if self._flat else values

    @property
    def n_iter_(self) -> int:
        """The solver's iterations in the final fit. A direct solution counts as one."""
        sklearn_validation.check_is_fitted(self)
        return max(self.model_.summary.iterations, 1)

    def _as_decisions(self, scores: Array, slopes: bool = False) -> Array:
        """From a column for each of the model's outputs to one for each of scikit-learn's.

        With `slopes` the numbers are changes in the scores, to which no constant is added.
        """
        return scores

    def _options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _OPTIONS}
        for synonym, name in _SYNONYMS.items():
            value = getattr(self, synonym)
            # Ensembles set the random_state of their members, whatever seed those have.
            if value is None or (name == "seed" and options[name] is not None):
                continue
            if options[name] is not None:
                raise ValueError(f"{synonym} and {name} set the same thing; give only one")
            if isinstance(value, np.random.RandomState):
                value = value.randint(np.iinfo(np.int32).max)
            options[name] = not value if name == "no_intercept" else value
        return options

    def _fit(self, X: Any, y: Array, names: list[str], sample_weight: Any) -> None:
        data = self._inputs(X, reset=True)
        check_consistent_length(next(iter(data.values())), y)
        if sample_weight is not None:
            sample_weight = sklearn_validation._check_sample_weight(sample_weight, y)
        targets = pd.DataFrame(y.reshape(len(y), -1))
        targets.columns = pd.Index([_unused(name, data) for name in names])
        options = self._options() | {"task": self._task}
        with _client_of(self.server) as client:
            model = client.train(
                SCRATCH_NAME, data, targets, weight=sample_weight, no_promote=True, **options
            )
            try:
                self._file = client._exported(model, messages.EXPORT_FORMAT_BINARY)
            finally:
                client.delete_model(model)
        self.model_ = model
        self._flat = self._task == "regression" and y.ndim == 1

    @contextmanager
    def _served(self) -> Iterator[tuple[Client, messages.ModelInfo]]:
        sklearn_validation.check_is_fitted(self)
        with _client_of(self.server) as client, client._scratch(self._file) as model:
            yield client, model

    def _ask(self, method: str, X: Any, **options: Any) -> Any:
        with self._served() as (client, model):
            return getattr(client, method)(model, self._inputs(X, reset=False), **options)

    def _inputs(self, X: Any, reset: bool) -> dict[str, Any]:
        """A frame's columns keep their types. Anything else must be a matrix of numbers."""
        is_frame = isinstance(X, pd.DataFrame) or _polars.is_a(X, "DataFrame")
        matrix = None if is_frame else _numbers(X, self)
        self._check_columns(X if is_frame else matrix, reset)
        if reset:
            own = list(map(str, X.columns)) if hasattr(self, "feature_names_in_") else []
            own = own or list(map(matrix_name, range(self.n_features_in_)))
            #: The names that the model knows the columns by, or none for a sparse matrix.
            self._columns = [] if is_sparse(X) else own
            if len(set(self._columns)) < len(self._columns):
                raise ValueError("X has several columns of the same name")
        if not self._columns:
            return {MATRIX_COLUMN: _numbers(X, self)}
        if isinstance(X, pd.DataFrame):
            cells = [column.reset_index(drop=True) for _, column in X.items()]
        elif matrix is None:
            cells = X.get_columns()
        else:
            cells = list((matrix.toarray() if is_sparse(matrix) else matrix).T)
        return dict(zip(self._columns, cells, strict=True))

    def _check_columns(self, X: Any, reset: bool) -> None:
        if _SINCE_1_6:
            sklearn_validation.validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            self._check_feature_names(X, reset=reset)
            self._check_n_features(X, reset=reset)


class LinserveClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A linear classifier. The options are those of `linserve.Client.train`.

    `server` is the HOST:PORT to work on. Without it, a private local server is started.
    """

    _task = "classification"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = column_or_1d(_targets(y, self, dtype=None), warn=True)
        check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) == 1:
            raise ValueError("y has only one class, and a classifier needs two")
        self._fit(X, labels, _target_names(y, 1), sample_weight)
        self.classes_: Array = classes
        return self

    def predict(self, X: Any) -> Array:
        labels = self._ask("predict", X)
        return self.classes_[self._positions(labels)]

    def _has_probabilities(self) -> bool:
        if hasattr(self, "model_"):
            return self.model_.schema.has_probabilities
        loss = build_spec(
            {name: getattr(self, name) for name in ("spec", "loss", "calibrate")}
        ).loss
        own = (messages.LOSS_UNSPECIFIED, messages.LOSS_LOGISTIC, messages.LOSS_EXPONENTIAL)
        return loss.calibrate or loss.kind in own

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return self._by_class(self._ask("predict_proba", X).to_numpy(), 0)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            logs: Array = np.log(self.predict_proba(X))
        return logs

    def decision_function(self, X: Any) -> Array:
        """The predicted class has the largest score. Of two, a positive one means the second."""
        sklearn_validation.check_is_fitted(self)
        if self.model_.spec.decision.costs and len(self.classes_) > 2:
            gains = -self._ask("predict_proba", X).to_numpy() @ self._costs()
            return self._by_class(gains, -np.inf)
        table = self._ask("predict_table", X, scores=True)
        scores = table.iloc[:, -len(self.model_.schema.outputs) :].to_numpy(np.float64)
        if offset := self.model_.spec.offset_column:
            scores = scores + np.asarray(self._inputs(X, reset=False)[offset], np.float64)[:, None]
        scores = self._as_decisions(scores)
        return scores[:, 0] - self._cut() if len(self.classes_) == 2 else scores

    def _as_decisions(self, scores: Array, slopes: bool = False) -> Array:
        schema = self.model_.schema
        if self.model_.spec.loss.calibrate:
            with self._served() as (client, model):
                stored = json.loads(client._exported(model, messages.EXPORT_FORMAT_JSON))["model"]
            lines = stored.get("calibration", [{"slope": 1}])
            scores = scores * [line.get("slope", 0) for line in lines]
            scores += [0 if slopes else line.get("shift", 0) for line in lines]
        if len(schema.outputs) == 1:
            scores = scores * [label == schema.outputs[0] for label in schema.classes]
        scores = self._by_class(scores, 0 if slopes else -np.inf)
        return scores[:, 1:] - scores[:, :1] if len(self.classes_) == 2 else scores

    def _cut(self) -> float:
        """Of two classes: the score above which a threshold or costs choose the second."""
        spec, classes = self.model_.spec, self.model_.schema.classes
        if spec.decision.HasField("threshold"):
            log_odds = float(logit(spec.decision.threshold))
            first = spec.loss.HasField("positive_class") and spec.loss.positive_class == classes[0]
            log_odds *= -1 if first else 1
        else:
            costs = self._costs()
            with np.errstate(divide="ignore"):
                log_odds = np.log((costs[0, 1] - costs[0, 0]) / (costs[1, 0] - costs[1, 1]))
        # The exponential loss's score is half the log odds.
        halved = spec.loss.kind == messages.LOSS_EXPONENTIAL and not spec.loss.calibrate
        return log_odds / 2 if halved else log_odds

    def _costs(self) -> Array:
        """By the actual class and then the predicted one, in the model's order."""
        classes = list(self.model_.schema.classes)
        costs: Array = 1 - np.eye(len(classes))
        for cost in self.model_.spec.decision.costs:
            costs[classes.index(cost.actual), classes.index(cost.predicted)] = cost.cost
        return costs

    def _positions(self, labels: Any) -> Array:
        position_of = {label: i for i, label in enumerate(self.classes_.tolist())}
        return np.array([position_of[label] for label in labels.tolist()], np.intp)

    def _by_class(self, values: Array, absent: float) -> Array:
        """In the order of `classes_`. The model lacks a class whose rows all have weight 0."""
        whole = np.full((len(values), len(self.classes_)), absent, np.float64)
        whole[:, self._positions(class_labels(self.model_))] = values
        return whole


class LinserveRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A linear regression of one target or several. See LinserveClassifier for the parameters."""

    _task = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        values = _targets(y, self, dtype=np.float64)
        self._fit(X, values, _target_names(y, values[0].size), sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        values: Array = np.array(self._ask("predict", X))
        return values if self._flat else values.reshape(len(values), -1)


def _numbers(X: Any, estimator: _Estimator) -> Any:
    finite = "ensure_all_finite" if _SINCE_1_6 else "force_all_finite"
    return check_array(X, "csr", dtype=np.float64, estimator=estimator, **{finite: "allow-nan"})


def _targets(y: Any, estimator: _Estimator, dtype: Any) -> Array:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )
    values: Array = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    return values


def _target_names(y: Any, count: int) -> list[str]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(set(names)) == count and all(isinstance(name, str) and name for name in names):
        return names
    return ["target"] if count == 1 else [f"target{k}" for k in range(count)]


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
