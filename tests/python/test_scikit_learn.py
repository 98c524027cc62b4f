"""Probabilities, coefficients and metrics agree with scikit-learn's on real data."""

from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn import compose, datasets, linear_model, metrics, pipeline, preprocessing

import linserve
from harness import data_file

LAMBDA = 0.01


def logistic_regression(rows: int) -> Any:
    return linear_model.LogisticRegression(C=1 / (LAMBDA * rows), solver="newton-cg", tol=1e-10)


def with_preprocessing(frame: pd.DataFrame, model: Any) -> Any:
    """What linserve does by default to complete numbers and to categories."""
    numbers = frame.select_dtypes("number").columns.tolist()
    categories = [name for name in frame.columns if name not in numbers]
    columns = compose.make_column_transformer(
        (preprocessing.StandardScaler(), numbers), (preprocessing.OneHotEncoder(), categories)
    )
    return pipeline.make_pipeline(columns, model)


def compare_classifiers(client: linserve.Client, name: str, peer: Any, x: Any, y: Any) -> None:
    expected, labels = peer.predict_proba(x), peer.predict(x)
    probabilities = client.predict_proba(name, x)
    assert probabilities.columns.tolist() == peer.classes_.tolist()
    np.testing.assert_allclose(probabilities, expected, atol=1e-5)

    found = client.evaluate(name, x, y).evaluation.classification
    assert found.accuracy == pytest.approx(metrics.accuracy_score(y, labels))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(y, labels, average="macro"))
    assert found.log_loss == pytest.approx(metrics.log_loss(y, expected), abs=1e-5)
    for figures, scores, label in zip(found.classes, expected.T, peer.classes_, strict=True):
        truth = np.asarray(y) == label
        assert figures.roc_auc == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-5)
        precision = metrics.average_precision_score(truth, scores)
        assert figures.pr_auc == pytest.approx(precision, abs=1e-5)
        assert figures.recall == pytest.approx(metrics.recall_score(truth, labels == label))


def churn() -> pd.DataFrame:
    frame = pd.read_csv(data_file("tabular/telco_churn.csv"), na_values=" ")
    return frame.drop(columns="customerID")


@pytest.mark.parametrize("target", ["species", "sex", "Churn"])
def test_logistic_regression_on_mixed_columns(
    client: linserve.Client, name: str, penguins: pd.DataFrame, target: str
) -> None:
    x = (churn() if target == "Churn" else penguins).dropna().sample(frac=1, random_state=0)
    y, half = x.pop(target), len(x) // 2
    client.train(name, x.iloc[:half], y.iloc[:half], lambda_=LAMBDA, tolerance=1e-13)
    peer = with_preprocessing(x, logistic_regression(half)).fit(x.iloc[:half], y.iloc[:half])
    compare_classifiers(client, name, peer, x.iloc[half:], y.iloc[half:])


def test_logistic_regression_on_sparse_rows(client: linserve.Client, name: str) -> None:
    x, y = datasets.load_svmlight_file(str(data_file("libsvm/dna.scale")))
    client.train(name, x[:1500], y[:1500], task="classification", lambda_=LAMBDA, tolerance=1e-13)
    peer = logistic_regression(1500).fit(x[:1500].toarray(), y[:1500])
    compare_classifiers(client, name, peer, x[1500:], y[1500:])


def test_weighted_ridge_on_a_matrix(client: linserve.Client, name: str) -> None:
    x, y = datasets.load_diabetes(return_X_y=True)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    client.train(name, x, y, weight=weights, lambda_=LAMBDA)
    peer = linear_model.Ridge(alpha=LAMBDA * weights.sum()).fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(
        client.coefficients(name).coefficient, [peer.intercept_, *peer.coef_]
    )

    (found,) = client.evaluate(name, x, y, weight=weights).evaluation.regression
    for figure, metric in [
        (found.mse, metrics.mean_squared_error),
        (found.mae, metrics.mean_absolute_error),
        (found.r2, metrics.r2_score),
    ]:
        assert figure == pytest.approx(metric(y, peer.predict(x), sample_weight=weights))


def test_least_squares_with_several_targets(client: linserve.Client, name: str) -> None:
    x, y = datasets.load_linnerud(return_X_y=True, as_frame=True)
    client.train(name, x, y, lambda_=0)
    expected = pd.DataFrame(linear_model.LinearRegression().fit(x, y).predict(x), columns=y.columns)
    pd.testing.assert_frame_equal(pd.DataFrame(client.predict(name, x)), expected)
