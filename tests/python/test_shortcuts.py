"""Where a fit saves work, it gives what NumPy gives by the plain way."""

import itertools

import numpy as np
import pandas as pd
import pytest

import linserve


def ridge(x, y, weights, strength):
    """On standardised columns. Returns a function that predicts."""
    shares = weights / weights.sum()
    means = shares @ x
    deviations = np.sqrt(shares @ (x - means) ** 2)
    z = (x - means) / deviations
    gram = z.T @ (shares[:, None] * z) + strength * np.eye(x.shape[1])
    slopes = np.linalg.solve(gram, z.T @ (shares * y))
    return lambda rows: shares @ y + (rows - means) / deviations @ slopes


@pytest.mark.parametrize("wild", [0, 1e4])
def test_folds_that_share_their_sums_have_the_errors_of_separate_fits(client, name, wild):
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 8)) * random.uniform(0.1, 30, 8) + random.normal(0, 100, 8)
    group, weights = np.arange(600) % 4, random.uniform(0.5, 2, 600)
    x[:, 0] += 3 * group + wild * (group == 2)
    y = x[:, 1:] @ random.normal(size=7) + random.normal(size=600)
    rows = pd.DataFrame(x).add_prefix("x").assign(y=y, g=group, w=weights)
    model = client.train(
        name, rows, target="y", weight="w", group_by="g", folds=4, lambda_=[0.01, 0.3]
    )
    for candidate in model.summary.validation.candidates:
        predicted = np.zeros(600)
        for held in (group == g for g in range(4)):
            predicted[held] = ridge(x[~held], y[~held], weights[~held], candidate.lambda_)(x[held])
        expected = np.average((predicted - y) ** 2, weights=weights)
        assert candidate.validation_error == pytest.approx(expected, rel=1e-7)


def test_monomials_that_are_never_stored_give_the_ridge_of_stored_ones(client, name):
    random = np.random.default_rng(0)
    x = random.normal(0.5, 1, (900, 28))
    y = x[:, 0] * x[:, 1] * x[:, 2] + random.normal(size=900)
    terms = [t for k in (1, 2, 3) for t in itertools.combinations_with_replacement(range(28), k)]
    monomials = np.column_stack([x[:, term].prod(axis=1) for term in terms])
    rows = pd.DataFrame(x).add_prefix("x")
    client.train(name, rows, y, poly=3, lambda_=0.5)
    z = (monomials - monomials.mean(0)) / monomials.std(0)
    dual = np.linalg.solve(z @ z.T + 0.5 * len(y) * np.eye(len(y)), y - y.mean())
    np.testing.assert_allclose(client.predict(name, rows), y.mean() + z @ (z.T @ dual), atol=1e-6)


def test_a_polynomials_importance_is_the_deviation_of_its_sum(client, name):
    random = np.random.default_rng(0)
    x = random.uniform(5, 15, 1000)
    rows = pd.DataFrame({"x": x, "y": (x - 10) ** 2 + random.normal(size=1000)})
    model = client.train(name, rows, target="y", poly=3, lambda_=0)
    request = linserve.messages.ListEffectsRequest(model=model.name)
    _, effect = client._connection.read("ListEffects", request).effects
    assert effect.importance == pytest.approx(client.predict(name, rows).std(ddof=0), rel=1e-6)
