"""LinserveClassifier and LinserveRegressor among scikit-learn's tools."""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import linserve
from harness import PENGUINS, ROOT, Server, run
from linserve.sklearn import LinserveClassifier, LinserveRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
Y = X @ [1, -2, 3] + RANDOM.normal(size=200)


def test_they_agree_with_scikit_learn_on_the_same_objective() -> None:
    ridge = Ridge(alpha=0.1 * len(X)).fit(X, Y)
    for data in (X, scipy.sparse.csr_matrix(X)):
        ours = LinserveRegressor(lambda_=0.1, no_standardize=True, tolerance=1e-14).fit(data, Y)
        np.testing.assert_allclose(ours.coef_, ridge.coef_, rtol=1e-6)
        np.testing.assert_allclose(ours.intercept_, ridge.intercept_, rtol=1e-6)
        np.testing.assert_allclose(ours.predict(X), ridge.predict(X), atol=1e-6)
    for labels in (Y > 0, np.digitize(Y, [-1, 1]) * 5, np.where(Y > 0, "a", "B")):
        peer = LogisticRegression(C=1 / (0.1 * len(X)), tol=1e-12).fit(X, labels)
        own = LinserveClassifier(lambda_=0.1, no_standardize=True, tolerance=1e-14).fit(X, labels)
        np.testing.assert_array_equal(own.predict(X), peer.predict(X))
        np.testing.assert_allclose(own.predict_proba(X), peer.predict_proba(X), atol=1e-5)
        np.testing.assert_allclose(own.decision_function(X), peer.decision_function(X), atol=1e-4)


def test_the_second_class_has_the_positive_score_whichever_is_called_positive() -> None:
    fitted = LinserveClassifier(positive=False, loss="hinge", lambda_=0.01).fit(X, Y > 0)
    np.testing.assert_array_equal(fitted.decision_function(X) > 0, fitted.predict(X))
    assert not hasattr(fitted, "predict_proba")


@pytest.mark.parametrize(
    "options",
    [
        {"positive": 0},
        {"multiclass": "softmax"},
        {"offset": "x1"},
        {"offset": "x1", "positive": 0},
        {"loss": "hinge", "calibrate": True, "positive": 0, "class_weight": {0: 5}},
        {"loss": "hinge", "calibrate": True, "offset": "x1"},
    ],
    ids=str,
)
def test_the_coefficients_give_the_decision_and_that_the_label(options: Any) -> None:
    fitted = LinserveClassifier(lambda_=0.05, **options).fit(X, (Y > 1).astype(int))
    decisions = fitted.decision_function(X)
    assert fitted.coef_.shape == (1, 3)
    assert fitted.coef_[0, 2] > 0
    np.testing.assert_allclose(X @ fitted.coef_[0] + fitted.intercept_, decisions, atol=1e-9)
    np.testing.assert_array_equal(decisions > 0, fitted.predict(X))
    np.testing.assert_allclose(expit(decisions), fitted.predict_proba(X)[:, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("options", "cuts"),
    [
        ({"threshold": 0.8}, [0]),
        ({"threshold": 0.8, "positive": 0, "loss": "exponential"}, [0]),
        ({"cost": {(1, 0): 5, (1, 1): 0.5}}, [0]),
        ({"cost": {(1, 0): 5, (2, 1): 9}}, [-1, 1]),
        ({"loss": "hinge", "calibrate": True}, [-1, 1]),
    ],
    ids=str,
)
def test_the_decision_follows_the_rule(options: Any, cuts: Any) -> None:
    fitted = LinserveClassifier(lambda_=0.05, **options).fit(X, np.digitize(Y, cuts))
    decisions = fitted.decision_function(X)
    chosen = decisions > 0 if len(cuts) == 1 else decisions.argmax(axis=1)
    np.testing.assert_array_equal(chosen, fitted.predict(X))


def test_scikit_learns_names_for_options() -> None:
    estimator = LinserveRegressor(random_state=7, max_iter=50, tol=1e-5, fit_intercept=False)
    spec = clone(estimator).fit(X, Y).model_.spec
    assert (spec.solver.seed, spec.solver.max_iterations, spec.solver.tolerance) == (7, 50, 1e-5)
    assert estimator.set_params(random_state=np.random.RandomState(0)).fit(X, Y).intercept_ == 0
    assert estimator.set_params(seed=3).fit(X, Y).model_.spec.solver.seed == 3
    with pytest.raises(ValueError, match="max_iter and max_iterations"):
        estimator.set_params(max_iterations=9).fit(X, Y)


def test_searches_run_in_two_processes(
    penguins: pd.DataFrame, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "client/python"))
    inputs, y = penguins.drop(columns="species"), penguins.species
    grid = {"lambda_": [1000, 0.001]}
    search = GridSearchCV(LinserveClassifier(), grid, cv=3, n_jobs=2, error_score="raise")
    assert search.fit(inputs, y).best_params_ == {"lambda_": 0.001}
    assert search.score(inputs, y) > 0.98
    pipeline = make_pipeline(StandardScaler(), LinserveRegressor(poly=2))
    assert (
        cross_val_score(pipeline, X, X[:, 0] * X[:, 1] + np.sin(9 * Y) / 50, cv=3, n_jobs=2).min()
        > 0.99
    )


@pytest.mark.parametrize("named", [False, True])
def test_nothing_is_stored_until_it_is_published_and_a_pickle_works_elsewhere(
    penguins: pd.DataFrame, tmp_path: Path, named: bool
) -> None:
    inputs = penguins.drop(columns="species")
    with Server(tmp_path) as server, linserve.Client(server.address) as client:
        estimator = LinserveClassifier(server.address if named else None, lambda_=0.01)
        expected = estimator.fit(inputs, penguins.species).predict_proba(inputs)
        with pytest.raises(ValueError, match="year"):
            estimator.predict(inputs.assign(year="soon"))
        assert client.list_models() == []
        (tmp_path / "pickle").write_bytes(pickle.dumps(estimator))
        script = f"""if True:
            import pandas, pickle
            rows = pandas.read_csv({str(PENGUINS)!r}).drop(columns="species")
            print(pickle.load(open("pickle", "rb")).predict_proba(rows).tolist())"""
        path = {"PYTHONPATH": str(ROOT / "client/python")} | ({"PATH": ""} if named else {})
        assert run(sys.executable, "-c", script, cwd=tmp_path, env=path) == f"{expected.tolist()}\n"
        model = estimator.publish("penguins", None if named else client)
        assert list(model.spec.targets) == ["species"]
        np.testing.assert_array_equal(client.predict_proba("penguins", penguins), expected)


def test_a_published_model_takes_the_same_matrix(client: linserve.Client, name: str) -> None:
    x = np.c_[X, np.full(len(X), np.nan)]  # Training drops a column without values.
    with pytest.warns(linserve.ModelWarning, match="x3"):
        fitted = LinserveRegressor().fit(x, Y)
    model = fitted.publish(name, client)
    for rows in (x, pd.DataFrame(x)):
        np.testing.assert_array_equal(client.predict(model, rows), fitted.predict(x))
    with pytest.raises(
        linserve.InvalidArgumentError, match="5 columns, but the model was fitted on 4"
    ):
        client.predict(model, np.c_[Y, x])


def test_options_are_parameters() -> None:
    estimator = clone(LinserveRegressor(lambda_=[1, 2])).set_params(l1_ratio=1)
    assert repr(estimator) == "LinserveRegressor(l1_ratio=1, lambda_=[1, 2])"
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    with pytest.raises(TypeError, match="Did you mean 'l1_ratio'"):
        LinserveRegressor(l1ratio=1)
