"""Automatic features, effects, reasons and abstention, through the package and the CLI."""

import io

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
