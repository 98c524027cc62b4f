"""Automatic features, effects, reasons and abstention, through the package and the CLI."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import data_file


@pytest.fixture
def mixed():
    """Columns of every type with missing cells, and a target with curves and a pair."""
    random = np.random.default_rng(0)
    count = 3000
    hours = random.integers(0, 24 * 60, count)
    rows = pd.DataFrame(
        {
            "x": random.uniform(-2, 2, count),
            "kind": random.choice(["a", "b", "c"], count),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
            "note": random.choice(["it was very good", "it was very bad", "it was a day"], count),
        }
    )
    truth = np.cos(2 * rows.x) + rows.x * (rows.kind == "a") + (hours % 24 > 17)
    rows["y"] = truth + 3 * rows.note.str.contains("good") + random.normal(0, 0.2, count)
    rows.loc[::50, ["x", "y"]] = np.nan, 5.0
    return rows


def test_automatic_features_take_every_type_of_column(client, name, mixed):
    model = client.train(name, mixed[:2400], target="y", features="auto", text="note")
    terms = [term.term for term in model.summary.terms]
    assert {"x", "x:kind", "hour(at)", "note"} <= set(terms[:6])
    later = mixed[2400:].dropna()
    assert np.std(client.predict(name, later) - later.y) < 0.25
    table = client.predict_table(name, later, contributions=True, interval=0.9)
    parts = table.filter(regex="^(baseline|contribution)").sum(axis=1)
    np.testing.assert_allclose(parts, table.prediction, atol=1e-10)
    assert 0.8 < later.y.between(table.lower, table.upper).mean() < 0.99


def test_effects_add_up_to_the_score_and_match_the_command_line(client, server, name, mixed):
    rows = mixed.dropna()
    client.train(name, rows, target="y", features="auto", only=["x", "kind"])
    effects = client.effects(name)
    printed = pd.read_csv(io.StringIO(server.cli("show", name, "--effects")))
    assert list(printed.columns) == ["output", "term", "value", "value2", "effect"]
    np.testing.assert_allclose(printed.effect, effects.effect, atol=1e-14)
    tables = dict(list(effects.groupby("term")))

    def curve(table, x):
        return np.interp(x, table.value.astype(float), table.effect)

    for x, kind in ((-9, "a"), (0.123, "a"), (1.5, "b")):
        score = tables["(intercept)"].effect.item() + curve(tables["x"], x)
        score += tables["kind"].set_index("value").effect[kind]
        score += curve(tables["x:kind"][tables["x:kind"].value2 == kind], x)
        assert client.predict(name, {"x": [x], "kind": [kind]}).item() == pytest.approx(score)


def test_reasons_are_the_strongest_columns_or_words(client, server, name, mixed, tmp_path):
    client.train(name, mixed, target="y", text="note", only=["x", "kind", "note"])
    rows = mixed[mixed.note.str.contains("good")].dropna().head(20)
    table = client.predict_table(name, rows, reasons=8, contributions=True)
    assert set(table.reason1) == {"note:good"}
    values = table.filter(like="_value").to_numpy()
    assert np.isnan(values[:, 6:]).all()  # two columns and four words
    assert (np.diff(np.abs(values[:, :6])) <= 0).all()
    names = table.filter(regex=r"^reason\d$").to_numpy()
    np.testing.assert_array_equal(values[names == "x"], table.contribution_x)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    printed = server.cli("predict", name, tmp_path / "rows.csv", "--reasons", "2")
    assert printed.startswith("prediction,reason1,reason1_value,reason2,reason2_value\n")
    assert list(pd.read_csv(io.StringIO(printed)).reason2) == list(table.reason2)


def test_a_text_of_unknown_words_is_warned_of(client, name, mixed):
    client.train(name, mixed, target="y", text="note", only="note")
    with pytest.warns(match=r"no word that training saw \(first in row 2\)"):
        client.predict(name, {"note": ["good", "völlig unbekannt"]})


def test_abstention_and_top_k_agree_with_the_probabilities(
    client, server, name, penguins, tmp_path
):
    rows = penguins[["bill_depth_mm", "species"]].dropna()
    client.train(name, rows, target="species")
    probabilities = client.predict_proba(name, rows)
    sure = probabilities.max(axis=1) >= 0.7
    table = client.predict_table(name, rows, abstain_below=0.7)
    assert list(table.prediction.notna()) == list(sure)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    printed = server.cli("predict", name, tmp_path / "rows.csv", "--abstain-below", "0.7")
    assert list(pd.read_csv(io.StringIO(printed)).prediction.notna()) == list(sure)
    metrics = client.evaluate(name, rows, top=2, abstain_below=0.7).evaluation.classification
    assert metrics.coverage == pytest.approx(sure.mean())
    assert metrics.covered_accuracy == pytest.approx(
        (table.prediction == rows.species)[sure].mean()
    )
    worst = probabilities.idxmin(axis=1)
    assert metrics.top_k_accuracy == pytest.approx((worst != rows.species).mean())


def test_an_unpenalised_spline_is_no_cause_for_a_warning(client, name, mixed):
    model = client.train(name, mixed, target="y", only="x", spline="x", lambda_=0)
    assert not model.warnings


def test_automatic_features_refuse_a_lambda_by_name(client, name, mixed):
    with pytest.raises(linserve.InvalidArgumentError, match="take no lambda"):
        client.train(name, mixed, target="y", features="auto", lambda_=1)


def test_curves_and_pairs_cut_the_error_on_concrete_by_half(client, name):
    rows = pd.read_csv(data_file("tabular/concrete.csv")).rename(
        columns={"compressive_strength": "y"}
    )
    held = rows[4::5]
    errors = {}
    for features in ("plain", "auto"):
        client.train(name, rows.drop(held.index), target="y", features=features)
        errors[features] = client.evaluate(name, held).evaluation.regression[0].rmse
    assert errors["auto"] < 0.5 * errors["plain"]


def test_an_interaction_of_three_columns_is_one_table_from_every_client(
    client, server, name, tmp_path
):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"a": random.uniform(-1, 1, 900), "b:c": random.choice(["p", "q"], 900)}
    ).assign(d=random.uniform(-1, 1, 900))
    rows["y"] = rows.a * rows.d * np.where(rows["b:c"] == "p", 1, -1)
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    client.train(name, rows, target="y", interact=("a", "b:c", "d"), lambda_=1e-12)
    np.testing.assert_allclose(client.predict(name, rows), rows.y, atol=1e-6)
    effects = client.effects(name)
    server.cli("train", name, path, "--target", "y", "--interact", "a:b:c:d", "--lambda", "1e-12")
    printed = pd.read_csv(io.StringIO(server.cli("show", name, "--effects")))
    assert list(printed.columns) == ["output", "term", "value", "value2", "effect", "value3"]
    np.testing.assert_allclose(printed.effect, effects.effect, atol=1e-7)
    table = effects[effects.term == "a:b:c:d"]
    assert len(table) == 5 * 2 * 5
    assert list(printed.value3.dropna()) == pytest.approx(list(table.value3))
    parts = client.predict_table(name, rows, contributions=True)
    np.testing.assert_allclose(parts.iloc[:, 1:].sum(axis=1), parts.prediction, atol=1e-10)


def rmse(client, model, rows):
    return np.sqrt(np.mean((client.predict(model, rows) - rows.y) ** 2))


def uniform_rows(seed, truth, count=4000, columns=6, noise=0.3):
    random = np.random.default_rng(seed)
    x = random.uniform(0.3, 2.3, (columns, count))
    return pd.DataFrame(x.T).add_prefix("x").assign(y=truth(x) + random.normal(0, noise, count))


def terms_of(model):
    return [term.term for term in model.summary.terms]


def with_triple(x):
    return np.sin(3 * x[0]) + 2 * ((x[1] > 1.3) & (x[2] > 1.3) & (x[3] < 1.3))


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_triple_and_ratio_are_found_and_neither_in_additive_data(client, name, seed):
    def terms(truth):
        return terms_of(client.train(name, uniform_rows(seed, truth), target="y", features="auto"))

    assert "x1:x2:x3" in terms(with_triple)[:3]
    assert "x1/x2" in terms(lambda x: np.sin(3 * x[0]) + 2 * np.sin(x[1] / x[2]))[:2]
    additive = terms(lambda x: np.sin(3 * x[0]) + x[1] ** 2 + (x[2] > 1.3))
    assert all(term.count("x") < 3 and "/" not in term for term in additive)


def test_a_curve_of_a_sum_is_named_by_its_formula(client, name):
    rows = uniform_rows(0, lambda x: 3 * np.tanh(2 * (x[0] + x[1] - x[2] - x[3] + x[4] - x[5])))
    model = client.train(name, rows[:3000], target="y", features="auto")
    assert rmse(client, model, rows[3000:]) < 0.45
    assert any(term.count("x") == 6 and ":" not in term for term in terms_of(model))
    effects = client.effects(name).query("term != '(intercept)'")
    term = next(term for term in effects.term if "+" in term or " - " in term)
    knots = effects[effects.term == term].value.astype(float)
    assert knots.min() <= rows[:3000].eval(term).min() < rows[:3000].eval(term).max() <= knots.max()


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"features": "curves"}, lambda terms: sorted(terms) == [f"x{j}" for j in range(6)]),
        ({"max_order": 2}, lambda terms: max(term.count("x") for term in terms) == 2),
        ({"max_terms": 5}, lambda terms: len(terms) == 5 and terms[0] == "x0"),
        ({"no_interact": "x1"}, lambda terms: [t for t in terms if "x1" in t] == ["x1"]),
        (
            {"no_interact": [("x1", "x2")]},
            lambda terms: not any("x1" in t and "x2" in t for t in terms),
        ),
    ],
)
def test_the_search_can_be_steered(client, name, options, holds):
    rows = uniform_rows(0, with_triple)
    assert holds(terms_of(client.train(name, rows, target="y", **{"features": "auto"} | options)))


def test_the_summary_says_what_each_order_gained(client, server, name):
    client.train(name, uniform_rows(0, with_triple), target="y", features="auto")
    (line,) = (line for line in server.cli("show", name).splitlines() if "by order" in line)
    assert re.search(r"plain .* curves .*\(-\d.* pairs .*\(-\d.* triples .*%, chosen\)", line)


@pytest.mark.parametrize(
    ("link", "mean"), [("LOG", np.exp), ("LOGIT", lambda z: 100 / (1 + np.exp(-4 * z)))]
)
def test_validation_chooses_a_link_and_bounds_its_predictions(client, name, link, mean):
    rows = uniform_rows(0, lambda x: mean(x[0] + x[1] + x[2] - 3.9), noise=0)
    rows["y"] *= np.random.default_rng(1).uniform(0.97, 1, len(rows))
    model = client.train(name, rows, target="y", features="curves")
    assert model.spec.loss.link == linserve.messages.LinkKind.Value(f"LINK_KIND_{link}")
    straight = client.train(name, rows, target="y", features="curves", link="identity")
    assert rmse(client, model, rows) < 0.3 * rmse(client, straight, rows)
    assert client.predict(model, 5 * rows).max() <= 1.3 * rows.y.max()


def test_a_trend_goes_on_after_the_last_day(client, name):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"day": pd.date_range("2021", periods=1095), "t": random.normal(size=1095)})
    rows["y"] = 0.1 * rows.index + 4 * rows.t**2 + random.normal(0, 2, 1095)
    model = client.train(name, rows[:730], target="y", features="auto")
    assert rmse(client, model, rows[730:]) < 2.6


def test_a_straight_end_goes_on_and_a_level_one_does_not(client, name):
    rows = uniform_rows(0, lambda x: 5 * x[0] + 3 * np.minimum(x[1], 1.3), columns=2)
    model = client.train(name, rows, target="y", features="auto")
    beyond = client.predict(model, {"x0": [8, 1, 1e2, 2e2], "x1": [2, 8, 2, 2]})
    assert list(beyond[:2]) == pytest.approx([43.9, 8.9], abs=0.4)
    assert beyond[2] == beyond[3]


def test_a_missing_cell_that_training_never_had_gets_the_mean_effect(client, name):
    rows = uniform_rows(0, lambda x: 20 * (x[0] - 1.3) ** 2, columns=1)
    client.train(name, rows, target="y", features="auto")
    with pytest.warns(match="missing"):
        assert client.predict(name, {"x0": [np.nan]}).item() == pytest.approx(rows.y.mean(), 0.01)


def test_frequencies_are_as_good_as_repeated_rows(client, name):
    cells = pd.DataFrame([(a, b) for a in range(50) for b in range(4)], columns=["a", "b"])
    truth = 1 / (1 + np.exp(-np.sin(cells.a / 5) - 0.3 * cells.b))
    hits = np.random.default_rng(0).binomial(100, truth)
    rows = pd.concat([cells.assign(y=1, w=hits), cells.assign(y=0, w=100 - hits)])
    model = client.train(
        name, rows, target="y", features="auto", weight="w", weights_are="frequency"
    )
    assert model.summary.rows == 400
    assert np.std(client.predict_proba(name, cells)[1] - truth) < 0.016


@pytest.mark.parametrize("options", [{}, {"interact": ("x0", "g")}])
def test_a_monotone_column_joins_pairs(client, name, options):
    rows = uniform_rows(0, lambda x: 6 * x[0] * (x[1] > 1.3), columns=2, noise=1)
    rows["g"] = np.where(rows.pop("x1") > 1.3, "a", "b")
    model = client.train(name, rows, target="y", features="auto", increasing="x0", **options)
    assert rmse(client, model, rows) < 1.05
    for level in "ab":
        line = client.predict(name, pd.DataFrame({"x0": np.linspace(-5, 9, 2000), "g": level}))
        assert line.diff().min() > -1e-12


def test_a_pair_is_found_among_many_stronger_columns(client, name):
    def truth(x):
        return 6 * (x[-1] - 1.3) * (x[-2] - 1.3) + 0.5 * x[:41].sum(axis=0)

    rows = uniform_rows(1, truth, count=3000, columns=45, noise=1)
    assert terms_of(client.train(name, rows, target="y", features="auto"))[0] == "x43:x44"


def test_quantiles_one_vs_all_and_matrices_get_curves(client, name):
    rows = uniform_rows(0, lambda x: 2 * np.sin(4 * x[0]), columns=2)
    client.train(name, rows, target="y", features="auto", loss="quantile", quantile=0.9)
    above = client.predict(name, rows) - 2 * np.sin(4 * rows.x0)
    assert (above - 0.3 * 1.2816).abs().mean() < 0.05
    labels = pd.cut(rows.y, [-9, -1, 1, 9], labels=list("abc"))
    client.train(name, rows[["x0"]], labels, features="auto", multiclass="one-vs-all")
    assert (client.predict(name, rows) == labels).mean() > 0.85
    matrix = rows[["x0", "x1"]].to_numpy()
    client.train(name, matrix, rows.y, features="auto")
    assert np.std(client.predict(name, matrix) - rows.y) < 0.32


def test_no_seed_drops_the_curves_of_rare_claims(client, name):
    rows = pd.read_csv(data_file("glm/motorcycles.csv")).query("duration > 0")
    options = {"target": "antskad", "exposure": "duration", "loss": "poisson", "drop": "skadkost"}
    for seed in range(4):
        model = client.train(name, rows, **options, features="auto", seed=seed)
        assert model.spec.features.automatic


def test_curves_on_many_rows_still_find_steps_between_their_knots(client, name):
    random = np.random.default_rng(0)
    x = random.uniform(size=130_000)
    rows = pd.DataFrame({"x": x, "y": np.floor(x * 60) % 2 + random.normal(0, 0.3, len(x))})
    assert "stagewise" in client.train(name, rows, target="y", features="curves").summary.solver
