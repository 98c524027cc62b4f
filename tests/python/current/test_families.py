"""Fits of counts, costs and quantiles, their evaluation and their intervals, against peers."""

import io
import json
import os
import urllib.request

import numpy as np
import pandas as pd
import pytest
from glum import GeneralizedLinearRegressor, TweedieDistribution
from sklearn import metrics
from sklearn.linear_model import Lasso, QuantileRegressor

import linserve
from glm_data import policies, read
from harness import BIN, ROOT, Server, data_file, run

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--http-listen", "127.0.0.1:0") as started:
        yield started


def amounts(rows, seed):
    """Positive amounts whose spread grows with their mean."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.uniform(0, 3, rows),
            "z": random.normal(size=rows),
            "g": random.choice(list("abc"), rows),
            "t": np.arange(rows) * 3.5,
        }
    )
    mean = 10 + 30 * frame.x + 10 * (frame.g == "b")
    return frame.assign(y=mean * random.gamma(16, 1 / 16, rows))


@pytest.mark.parametrize("loss", POWERS)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_penalised_fits_match_glum(client, loss, l1_ratio):
    rows = read("doctor_visits")
    x = rows[["chronic", "age", "school", "income", "hospital"]].astype(float)
    y, exposure = rows.visits + (loss == "gamma"), 1 + rows.index % 4 / 2
    options = {"loss": loss, "lambda_": 0.05, "l1_ratio": l1_ratio, "no_standardize": True}
    client.train("m", x.assign(e=exposure), y, exposure="e", **options)
    theirs = GeneralizedLinearRegressor(
        family=TweedieDistribution(POWERS[loss]),
        link="log",
        alpha=0.05,
        l1_ratio=l1_ratio,
        gradient_tol=1e-10,
    )
    theirs.fit(x, y, offset=np.log(exposure))
    ours = client.coefficients("m").coefficient
    np.testing.assert_allclose(ours, [theirs.intercept_, *theirs.coef_], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", ["engel", "stackloss", "doctor_visits"])
@pytest.mark.parametrize(("quantile", "strength"), [(0.1, 0), (0.5, 0), (0.9, 0), (0.75, 0.02)])
def test_quantile_fits_reach_the_linear_programs_objective(client, name, quantile, strength):
    rows = read(name).select_dtypes("number").head(1500)
    x, y = (
        (rows.iloc[:, 1:], rows.visits)
        if "visits" in rows
        else (rows.iloc[:, :-1], rows.iloc[:, -1])
    )
    options = {"quantile": quantile, "lambda_": strength, "l1_ratio": 1, "no_standardize": True}
    summary = client.train("m", x, y, loss="quantile", **options).summary
    theirs = QuantileRegressor(quantile=quantile, alpha=strength).fit(x, y)
    best = metrics.mean_pinball_loss(y, theirs.predict(x), alpha=quantile)
    reached = metrics.mean_pinball_loss(y, client.predict("m", x), alpha=quantile)
    reached += strength * client.coefficients("m").coefficient[1:].abs().sum()
    assert summary.converged
    assert reached == pytest.approx(best + strength * np.abs(theirs.coef_).sum(), rel=2e-8)


@pytest.mark.parametrize("loss", [*POWERS, "quantile", "huber", "log"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratio": 1, "holdout": 0.3},
        {"l1_ratio": 0.5, "order_by": "t"},
        {"poly": [1, 2], "group_by": "t"},
        {"solver": "gd", "folds": 3, "lambda_": 1e-3, "tolerance": 1e-4},
    ],
    ids=["default", "lasso", "time", "poly", "gd"],
)
def test_each_family_works_with_each_scheme_in_any_unit(client, loss, options):
    family = {"log_target": True} if loss == "log" else {"loss": loss}
    rows, fresh = amounts(300, 0), amounts(300, 1)
    for unit in (1e-4, 1e6) if not options else (1,):
        model = client.train("m", rows.assign(y=unit * rows.y), target="y", **family, **options)
        assert model.summary.converged
        assert model.summary.validation.metric == (
            "mean_loss" if loss in ("quantile", "huber") else "deviance"
        )
        assert (
            client.evaluate("m", fresh.assign(y=unit * fresh.y)).evaluation.regression[0].r2 > 0.6
        )
        own = client.evaluate("m", rows.assign(y=unit * rows.y)).evaluation.regression[0]
        assert own.deviance_explained == pytest.approx(
            model.summary.training_metrics["deviance_explained"]
        )


def test_evaluation_of_a_frequency_model(client):
    rows = policies().drop(columns="skadkost")
    client.train(
        "m",
        rows[::2],
        target="antskad",
        loss="poisson",
        exposure="duration",
        categorical=["zon", "mcklass"],
    )
    fresh = rows[1::2]
    ours = client.evaluate("m", fresh).evaluation.regression[0]
    y, exposure, mean = fresh.antskad, fresh.duration, np.asarray(client.predict("m", fresh))
    assert ours.deviance == pytest.approx(metrics.mean_poisson_deviance(y, mean))
    explained = metrics.d2_tweedie_score(
        y / exposure, mean / exposure, sample_weight=exposure, power=1
    )
    assert ours.deviance_explained == pytest.approx(explained)
    assert ours.mean_bias == pytest.approx((mean - y).mean())
    curve = fresh[["duration", "antskad"]].groupby(np.log(mean / exposure).round(10)).sum().cumsum()
    curve = np.vstack([[0, 0], curve / curve.iloc[-1]])
    assert ours.gini == pytest.approx(1 - 2 * metrics.auc(*curve.T))
    actual = np.diff(np.interp(np.linspace(0, 1, 11), *curve.T)) * y.sum()
    np.testing.assert_allclose([tenth.actual for tenth in ours.tenths], actual, atol=1e-6)
    assert sum(tenth.expected for tenth in ours.tenths) == pytest.approx(mean.sum())


@pytest.mark.parametrize("loss", ["gamma", "quantile"])
def test_evaluation_holds_its_figures_on_more_rows_than_it_keeps(client, loss):
    client.train("m", amounts(500, 0), target="y", drop="t", loss=loss, lambda_=0)
    fresh = amounts(300_000, 1)
    ours = client.evaluate("m", fresh).evaluation.regression[0]
    value = np.asarray(client.predict("m", fresh))
    theirs = (
        metrics.d2_pinball_score(fresh.y, value)
        if loss == "quantile"
        else metrics.d2_tweedie_score(fresh.y, value, power=2)
    )
    assert ours.deviance_explained == pytest.approx(theirs, abs=1e-7)
    lorenz = np.r_[0, np.cumsum(fresh.y.to_numpy()[np.argsort(value)])] / fresh.y.sum()
    assert ours.gini == pytest.approx(
        1 - 2 * metrics.auc(np.linspace(0, 1, len(lorenz)), lorenz), abs=1e-6
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lambda_": 1e-3, "l1_ratio": 1},
        {"loss": "gamma"},
        {"loss": "huber"},
        {"loss": "quantile", "quantile": 0.8},
        {"log_target": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("width", [0, 60], ids=["tall", "refitted"])
def test_intervals_cover_each_fifth_where_the_spread_grows(client, options, width):
    def widened(rows, seed):
        noise = np.random.default_rng(seed).normal(size=(rows, width))
        return amounts(rows, seed + 10).drop(columns="t").join(pd.DataFrame(noise).add_prefix("n"))

    client.train("m", widened(2500, 0), target="y", **options)
    fresh = widened(10_000, 1)
    ours = client.predict_table("m", fresh, interval=0.9)
    covered = fresh.y.between(ours.lower, ours.upper)
    assert (
        covered.groupby(pd.qcut(ours.prediction, 5), observed=True).mean().between(0.85, 0.95).all()
    )
    evaluated = client.evaluate("m", fresh).evaluation.regression[0]
    assert evaluated.interval_coverage == pytest.approx(covered.mean())
    assert evaluated.interval_width == pytest.approx((ours.upper - ours.lower).mean())


def test_intervals_of_hotel_prices_cover_the_dearest_fifth(client):
    rows = pd.read_csv(data_file("tabular/hotel_rates.csv")).drop(columns="arrival_date")
    fresh = rows[4::5]
    client.train("m", rows.drop(fresh.index), target="avg_price_per_room")
    ours = client.predict_table("m", fresh, interval=0.9)
    covered = fresh.avg_price_per_room.between(ours.lower, ours.upper)
    assert (
        covered.groupby(pd.qcut(ours.prediction, 5), observed=True).mean().between(0.85, 0.95).all()
    )


@pytest.mark.parametrize(
    ("options", "y", "exposure", "message"),
    [
        ({"loss": "poisson"}, -1, 1, "row 3: the value is -1.*zero or more"),
        ({"loss": "gamma"}, 0, 1, "row 3: the value is 0.*above zero"),
        ({"log_target": True}, 0, 1, "row 3: the value is 0.*above zero"),
        ({"loss": "tweedie"}, 2, 0, "row 3: the exposure is 0"),
        ({"loss": "poisson"}, 2, -1, "row 3: the exposure is negative"),
        ({"loss": "poisson"}, 2, np.nan, "row 3: the exposure is missing"),
        ({"loss": "huber"}, 2, 1, "log link"),
        ({"loss": "poisson", "power": 1.2}, 2, 1, "only with the tweedie"),
        ({"loss": "tweedie", "power": 2}, 2, 1, "between 1 and 2"),
        ({"loss": "poisson", "task": "classification"}, 2, 1, "needs a regression"),
    ],
)
def test_bad_responses_are_refused_by_row(client, options, y, exposure, message):
    rows = pd.DataFrame({"x": [1, 2, 3, 5.0], "y": [1, 2, y, 4], "e": [1, 2, exposure, 1]})
    with pytest.raises(linserve.InvalidArgumentError, match=message):
        client.train("m", rows, target="y", exposure="e", **options)


def test_every_client_gives_one_answer_and_never_infinity(client, server, tmp_path):
    # The rates are 2 and 6.
    rows = pd.DataFrame({"x": [0, 0, 1, 1, 1], "y": [1, 5, 3, 9, 0], "e": [1, 2, 0.5, 1.5, 0]})
    with pytest.warns(linserve.ModelWarning, match="1 row was left out.*row 5"):
        model = client.train("m", rows, target="y", exposure="e", loss="poisson", lambda_=0)
    roles = [
        (column.name, linserve.messages.ColumnRole.Name(column.role))
        for column in model.schema.roles
    ]
    assert roles == [("y", "COLUMN_ROLE_TARGET"), ("e", "COLUMN_ROLE_EXPOSURE")]
    ours = list(client.predict("m", rows))
    assert ours == pytest.approx([2, 4, 3, 9, 0])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    printed = server.cli("predict", "m", tmp_path / "rows.csv")
    assert list(pd.read_csv(io.StringIO(printed), float_precision="round_trip").prediction) == ours
    request = urllib.request.Request(
        f"http://{server.logged('http_address')}/linserve.v1.ModelService/Predict",
        json.dumps({"model": "m", "rows": rows.to_dict("records")}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert json.load(reply)["values"] == ours
    with pytest.raises(linserve.InvalidArgumentError, match="row 2: the score overflows"):
        client.predict("m", pd.DataFrame({"x": [1, 1000], "e": [1, 1]}))


def test_a_level_without_claims_is_separation(client):
    rows = pd.DataFrame({"g": list("aabbcc"), "y": [1, 3, 0, 0, 5, 7]})
    with pytest.warns(linserve.ModelWarning, match="separation: 'g=b'"):
        client.train("m", rows, target="y", loss="poisson", lambda_=0)
    ours = client.inference("m").set_index("feature")
    assert np.isnan(ours.estimate["g=b"])
    assert ours.ratio["g=c"] == pytest.approx(3)


@pytest.mark.parametrize(
    "options", [{"loss": "squared"}, {"loss": "quantile"}, {"loss": "huber"}], ids=str
)
def test_an_offset_is_subtracted_from_the_target(client, options):
    rows = amounts(200, 0).drop(columns="t")
    client.train("m", rows, target="y", offset="z", **options)
    client.train("less", rows.assign(y=rows.y - rows.z), target="y", drop="z", **options)
    np.testing.assert_allclose(
        client.predict("m", rows), client.predict("less", rows) + rows.z, rtol=1e-12
    )


@pytest.mark.parametrize("options", [{}, {"loss": "hinge"}, {"solver": "sgd"}], ids=str)
def test_a_constant_offset_moves_a_classifiers_intercept(client, options):
    rows = amounts(300, 0).assign(y=lambda frame: frame.y > 55, o=0.5)[["x", "y", "o"]]
    client.train("m", rows, target="y", offset="o", lambda_=0.01, **options)
    client.train("plain", rows, target="y", drop="o", lambda_=0.01, **options)
    shift = client.coefficients("plain").coefficient - client.coefficients("m").coefficient
    np.testing.assert_allclose(shift, [0.5, 0], atol=0.1 if "solver" in options else 1e-3)
    assert (client.predict("m", rows) == client.predict("plain", rows)).mean() > 0.98


def test_the_lasso_chooses_columns_and_shows_its_path(client, server):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(200, 2000))).add_prefix("x")
    y = x.iloc[:, :10].sum(axis=1) + random.normal(size=200)
    best = client.train("best", x, y, l1_ratio=1, no_standardize=True).summary
    summary = client.train("m", x, y, l1_ratio=1, no_standardize=True, select="one-se").summary
    assert len(summary.validation.candidates) > 15
    assert 10 <= summary.nonzero_count < best.nonzero_count < 100
    assert summary.nonzero_count < 50
    assert (client.coefficients("m").coefficient[1:11] > 0.4).all()

    path = client.path("m")
    counts = path[path.feature != "(intercept)"].groupby("lambda").size()
    for candidate in summary.validation.candidates:
        assert candidate.nonzero_count == counts.get(getattr(candidate, "lambda"), 0)
    strength = counts.index[len(counts) // 2]
    theirs = Lasso(strength, tol=1e-12, max_iter=100_000).fit(x, y)
    ours = path[path["lambda"] == strength].set_index("feature").coefficient
    np.testing.assert_allclose(ours.reindex(x.columns, fill_value=0), theirs.coef_, atol=1e-4)
    printed = pd.read_csv(io.StringIO(server.cli("show", "m", "--path")))
    pd.testing.assert_frame_equal(printed, path.drop(columns="effect"), check_dtype=False)


def test_the_pricing_example_serves_frequency_times_severity(client, server):
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}", "LINSERVE_SERVER": server.address}
    printed = run(
        ROOT / "examples/insurance-pricing.sh", data_file("glm/motorcycles.csv"), env=environment
    )
    assert "column,level,relativity,lower,upper,exposure,claims" in printed
    quote = pd.read_csv(io.StringIO(printed[printed.index("rider,claims") :]))
    np.testing.assert_allclose(quote.premium, quote.claims * quote.cost, rtol=1e-2)
    assert quote.premium[0] > 10 * quote.premium[1] > 0
    assert client.rating_table("frequency").query("column == 'kon'").claims.sum() == 693
