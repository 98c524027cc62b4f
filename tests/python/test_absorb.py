"""Absorbed columns give the model of a coefficient for each level, and name what they set aside."""

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import ROOT
from linserve import messages

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

ROWS = pd.read_csv(ROOT / "tests/python/from_r/panel.csv")
BOTH = ["worker", "firm"]


def told(model, reason):
    return " ".join(warning.message for warning in model.warnings if warning.reason == reason)


def least_squares(rows, levels):
    """The slope of x and the fitted values, from a column for each level."""
    x = np.column_stack([rows.x, pd.get_dummies(rows[levels].astype(str))]).astype(float)
    coefficients = np.linalg.lstsq(x, rows.y, rcond=None)[0]
    return coefficients[0], x @ coefficients


def test_raw_rows_are_predicted_with_their_levels_effects(client, server, name):
    client.train(name, ROWS, target="y", only="x", absorb=BOTH)
    np.testing.assert_allclose(client.predict(name, ROWS), least_squares(ROWS, BOTH)[1], atol=1e-7)
    assert list(client.inference(name).feature) == ["x"]
    assert "firm=" not in server.cli("show", name)


def test_an_unseen_level_gets_the_mean_effect(client, name):
    rows = ROWS[ROWS.worker.duplicated(keep=False)]
    client.train(name, rows, target="y", only="x", absorb="worker")
    with pytest.warns(linserve.ModelWarning, match="worker"):
        predicted = client.predict(name, rows.assign(worker="new"))
    assert predicted.mean() == pytest.approx(rows.y.mean())


def test_poisson_keeps_the_total_of_each_level(client, name):
    options = {"loss": "poisson", "only": "x", "exposure": "years"}
    client.train(name, ROWS, target="count", absorb=BOTH, **options)
    rows = ROWS.assign(expected=client.predict(name, ROWS))
    for column in BOTH:
        totals = rows.groupby(column)[["count", "expected"]].sum()
        np.testing.assert_allclose(totals.expected, totals["count"], atol=1e-6)


def test_singletons_zero_levels_and_explained_columns_are_named(client, name):
    model = client.train(
        name, ROWS, target="count", loss="poisson", only=["born", "x"], absorb="worker"
    )
    workers = ROWS.groupby("worker")["count"].agg(["size", "sum"])
    zero = workers.index[workers["sum"] == 0]
    alone = workers.index[(workers["size"] == 1) & (workers["sum"] > 0)]
    levels = told(model, messages.WARNING_REASON_UNINFORMATIVE_LEVELS)
    assert f"{len(zero)} levels whose counts are all zero, such as 'worker={zero[0]}'" in levels
    assert f"{len(alone)} levels left with a single row" in levels
    assert alone[0] in levels
    assert "'born'" in told(model, messages.WARNING_REASON_DEPENDENT_COLUMNS)
    both = client.inference(name).set_index("feature")
    assert both.loc["born", ["estimate", "std_error"]].isna().all()
    client.train(name, ROWS, target="count", loss="poisson", only="x", absorb="worker")
    assert both.std_error["x"] == pytest.approx(client.inference(name).std_error[0])


def test_nearly_nested_levels_in_a_chain_are_solved_exactly(client, name):
    random = np.random.default_rng(0)
    worker = np.arange(2400) // 4
    firm = worker // 3 + (np.arange(2400) % 12 == 0)  # one row in twelve is at the next firm
    x = random.normal(size=2400) + firm / 20
    y = x + np.sin(firm / 9) + random.normal(size=2400)
    rows = pd.DataFrame({"worker": worker, "firm": firm, "x": x, "y": y})
    assert client.train(name, rows, target="y", absorb=BOTH).summary.converged
    slope, fitted = least_squares(rows, BOTH)
    assert client.inference(name).estimate[0] == pytest.approx(slope, rel=1e-8)
    np.testing.assert_allclose(client.predict(name, rows), fitted, atol=1e-5)


def test_frequencies_are_repeated_rows_and_missing_cells_are_a_level(client, name):
    rows = ROWS.assign(w=1 + ROWS.index % 3, worker=ROWS.worker.mask(ROWS.index % 40 == 0))
    options = {"target": "y", "only": "x", "absorb": BOTH}
    client.train(name, rows, weight="w", weights_are="frequency", **options)
    weighted = client.inference(name)
    client.train(name, rows.loc[rows.index.repeat(rows.w)].fillna("nobody"), **options)
    pd.testing.assert_frame_equal(weighted, client.inference(name), rtol=1e-7)


def test_an_update_is_refused_by_name(client, name):
    client.train(name, ROWS, target="y", only="x", absorb="worker")
    with pytest.raises(linserve.Error, match="absorbed"):
        client.train(name, ROWS, update=name)


def test_intervals_cover_new_rows_of_known_levels(client, name):
    random = np.random.default_rng(0)
    worker, x = np.arange(8000) % 1000, random.normal(size=8000)
    y = x + 3 * random.normal(size=1000)[worker] + random.normal(size=8000)
    rows = pd.DataFrame({"worker": worker, "x": x, "y": y})
    client.train(name, rows[:4000], target="y", absorb="worker")
    covered = client.evaluate(name, rows[4000:]).evaluation.regression[0].interval_coverage
    assert covered == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"loss": "gamma"}, "gamma loss"),
        ({"lambda_": 1}, "a penalty"),
        ({"features": "auto"}, "automatic features"),
        ({"increasing": "x"}, "monotone"),
        ({"errors": "hc3"}, "HC3"),
        ({"folds": 3}, "validation"),
        ({"target": ["y", "z"]}, "several targets"),
        ({"target": "kind"}, "kind"),
        ({"absorb": "y"}, "target and absorbed"),
        ({"absorb": "nobody"}, "nobody"),
    ],
)
def test_what_cannot_go_with_absorbing_is_refused_by_name(client, name, options, named):
    with pytest.raises(linserve.InvalidArgumentError, match=named):
        client.train(name, ROWS, **{"target": "y", "only": "x", "absorb": "worker", **options})
