"""Prediction intervals cover their share in each kind of row, and wild predictions are named."""

import io

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import INPUTS, Server

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("intervals"), "--http-listen", "127.0.0.1:0") as started:
        yield started


def read(stem):
    return pd.read_csv(INPUTS / f"{stem}.csv"), pd.read_csv(INPUTS / f"{stem}-new.csv")


def covered(table, rows):
    return pd.Series(rows.y.between(table.lower.to_numpy(), table.upper.to_numpy()), rows.index)


@pytest.mark.parametrize("unit", [1, 1e-4])
@pytest.mark.parametrize("errors", ["auto", "classical"])
def test_intervals_follow_precisions_in_any_unit(client, server, name, tmp_path, unit, errors):
    old, new = (rows.assign(w=unit * rows.w) for rows in read("interval-ignores-weights"))
    client.train(
        name, old, target="y", lambda_=0, weight="w", weights_are="precision", errors=errors
    )
    table = client.predict_table(name, new, interval=0.9)
    by_weight = covered(table, new).groupby(pd.qcut(new.w, 3), observed=True).mean()
    np.testing.assert_allclose(by_weight, 0.9, atol=0.04)
    new.to_csv(tmp_path / "new.csv", index=False)
    printed = server.cli("predict", name, tmp_path / "new.csv", "--interval", "0.9")
    np.testing.assert_allclose(pd.read_csv(io.StringIO(printed)), table)
    from_file = client.predict_table(name, tmp_path / "new.csv", interval=0.9)
    np.testing.assert_allclose(from_file, table)
    request = {
        "model": name,
        "rows": new[:5].to_dict("records"),
        "options": {"interval_level": 0.9},
    }
    np.testing.assert_allclose(server.post("Predict", request)["upper"], table.upper[:5])
    unweighted = client.predict_table(name, new[["x"]], interval=0.9)
    assert covered(unweighted, new).mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    "options", [{}, {"lambda_": 0}, {"features": "auto"}, {"loss": "huber"}, {"absorb": "g"}]
)
def test_intervals_hold_in_each_level(client, name, options):
    old, new = read("interval-misses-group")
    client.train(name, old, target="y", **options)
    by_level = covered(client.predict_table(name, new, interval=0.9), new).groupby(new.g).mean()
    np.testing.assert_allclose(by_level, 0.9, atol=0.04)


def test_intervals_follow_a_number_that_tells_nothing_of_the_mean(client, name):
    random = np.random.default_rng(0)
    x, z = random.uniform(size=(2, 8000))
    rows = pd.DataFrame({"x": x, "z": z, "y": 5 * x + np.exp(3 * z) * random.normal(size=8000) / 5})
    old, new = rows[:3000], rows[3000:]
    client.train(name, old, target="y")
    inside = covered(client.predict_table(name, new, interval=0.9), new)
    np.testing.assert_allclose(inside.groupby(new.z // 0.25).mean(), 0.9, atol=0.04)


@pytest.mark.parametrize("options", [{}, {"lambda_": 0}, {"features": "auto"}])
def test_intervals_hold_on_rows_later_than_training(client, name, options):
    """The level wanders, so that a fit knows it better within its own days than after them."""
    shares = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        x, steps, noise = random.normal(size=(3, 1000))
        days = pd.date_range("2020-01-01", periods=1000)
        rows = pd.DataFrame({"day": days, "x": x, "y": x + steps.cumsum() / 7 + noise})
        client.train(name, rows[:800], target="y", **options)
        shares.append(
            covered(client.predict_table(name, rows[800:], interval=0.9), rows[800:]).mean()
        )
    assert 0.85 < np.mean(shares) < 0.96


def test_a_prediction_far_beyond_training_names_its_column(client, server, name):
    old, _ = read("log-link-explodes")
    client.train(name, old.assign(other=old.index % 7), target="y", loss="gamma")
    assert not client.evaluate(name, old[old.x < 300].assign(other=1)).warnings
    with pytest.warns(linserve.ModelWarning, match="column 'x' takes the prediction of row 2"):
        client.predict(name, pd.DataFrame({"x": [old.x.mean(), 2 * old.x.max()], "other": 3}))
    server.cli("train", name, INPUTS / "log-link-explodes.csv", "--target=y", "--loss=gamma")
    assert "column 'x'" in server.warnings("predict", name, INPUTS / "log-link-explodes-new.csv")


def test_a_tweedie_fit_says_how_far_its_total_is_off(client, name):
    random = np.random.default_rng(0)
    years, x = random.uniform(0.02, 1, 3000), random.normal(size=3000)
    claims = random.poisson(np.exp(x / 3) * np.sqrt(years) / 2)  # short policies claim more a year
    rows = pd.DataFrame({"x": x, "years": years, "y": random.gamma(2 * claims, 50)})
    with pytest.warns(linserve.ModelWarning, match="add up to 1.1"):
        model = client.train(name, rows, target="y", loss="tweedie", exposure="years")
    ratio = client.predict(name, rows).sum() / rows.y.sum()
    assert model.summary.training_metrics["total_ratio"] == pytest.approx(ratio)


def test_a_curves_band_allows_for_a_correlated_column(client, name):
    inside = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        a, own, noise = random.normal(size=(3, 1000))
        b = 0.95 * a + np.sqrt(1 - 0.95**2) * own
        rows = pd.DataFrame({"a": a, "b": b, "y": np.sin(1.5 * a) + b**2 / 3 + b + noise})
        client.train(name, rows, target="y", features="auto")
        curve = client.effects(name).query("term == 'a' and std_error > 0")
        curve = curve[pd.to_numeric(curve.value, errors="coerce").notna()]
        truth = np.sin(1.5 * curve.value.astype(float)) - np.sin(1.5 * a).mean()
        inside.append((abs(curve.effect - truth) < 2 * curve.std_error).mean())
    assert np.mean(inside) == pytest.approx(0.95, abs=0.035)
