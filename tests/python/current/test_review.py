"""Rating tables, scorecards, edits, controls, products, reasons and balances."""

import base64
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import engines
import linserve
from harness import Server

ZONES = ["=1+1", "-far", "TRUE", "north, east"]


def policies(seed, count=3000):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": random.uniform(18, 80, count).round(1),
            "power": random.lognormal(4, 0.3, count).round(),
            "zone": random.choice(ZONES, count, p=[0.1, 0.1, 0.2, 0.6]),
            "sex": random.choice(["f", "m"], count),
            "years": random.uniform(0.5, 2, count),
        }
    )
    rows["power"] += 10 * (rows.sex == "m")
    risk = ((rows.age - 50) / 30) ** 2 + 0.01 * (rows.power - 60) + 0.5 * (rows.sex == "m")
    risk += (rows.zone == ZONES[0]) * (rows.age - 40) / 25 - 0.4 * (rows.zone == ZONES[3])
    rows["claims"] = random.poisson(rows.years * np.exp(risk))
    rows["cost"] = random.gamma(4, 200 * np.exp(rows.power / 100 + rows.age / 200))
    rows["bad"] = np.where(random.logistic(size=count) < 2 * risk - 1.5, "yes", "no")
    rows.loc[::40, "power"] = np.nan
    return rows


ROWS, NEW = policies(0), policies(1, 300)
INPUTS = ["age", "power", "zone", "sex"]
COUNTS = {"target": "claims", "loss": "poisson", "exposure": "years", "only": INPUTS}
COSTS = {"target": "cost", "loss": "gamma", "only": INPUTS}
CLASSES = {"target": "bad", "only": INPUTS}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("review"), "--http-listen", "127.0.0.1:0") as started:
        yield started


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    ROWS.to_csv(path := tmp_path_factory.mktemp("rows") / "rows.csv", index=False)
    return path


def printed(server, *arguments):
    text = server.cli("show", *arguments, "--raw")
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def weights_of(labels, cells, continues):
    """rows x labels: how much of each entry a row takes, from the labels alone."""
    known = [label for label in labels if label != "(missing)"]
    weights = np.zeros((len(cells), len(labels)))
    if not pd.api.types.is_numeric_dtype(cells):
        other = labels.index("(other)") if "(other)" in labels else None
        weights[range(len(cells)), [labels.index(c) if c in labels else other for c in cells]] = 1
        return weights
    x = cells.to_numpy()
    for j, label in enumerate(known):
        if label.startswith("["):
            low, high = map(float, label[1:-1].split(","))
            weights[:, j] = (low <= x) & (x < high)
            continue
        knots, unit = np.array(known, float), np.eye(len(known))[j]
        weights[:, j] = np.interp(x, knots, unit)
        for end, near, beyond in ((0, 1, x < knots[0]), (-1, -2, x > knots[-1])) * continues:
            slope = (unit[end] - unit[near]) / (knots[end] - knots[near])
            weights[beyond, j] += slope * (x[beyond] - knots[end])
    weights[np.isnan(x)] = [label == "(missing)" for label in labels]
    return weights


def total_from(table, rows):
    """Each row's sum of the entries in a table of term, reading, effect and the slots."""
    total = np.zeros(len(rows))
    for (term, reading), own in table.groupby(["term", "reading"]):
        axes = [] if term == "(base)" else term.split(":")
        slots = [own.iloc[:, 3 + a].tolist() for a in range(len(axes))]
        product = np.ones((len(rows), len(own)))
        for name, cells in zip(axes, slots, strict=True):
            labels = list(dict.fromkeys(cells))
            weights = weights_of(
                labels, rows[name] if name in rows else rows.eval(name), "straight on" in reading
            )
            product *= weights[:, [labels.index(cell) for cell in cells]]
        total += product @ own.effect.to_numpy()
    return total


def rated(server, name, rows):
    table = printed(server, name, "--rating-table")
    logs = table[["column", "reading"]].assign(effect=np.log(table.relativity.astype(float)))
    logs = logs.join(table.filter(regex="^level")).rename(columns={"column": "term"})
    return np.exp(total_from(logs, rows))


def random_options(seed):
    random = np.random.default_rng(seed)
    choices = [
        {},
        {"features": "auto"},
        {"features": "curves", "increasing": "power"},
        {"spline": "age", "interact": ("age", "zone")},
        {"bins": {"age": [25, 40, 60]}, "interact": ("zone", "sex", "power"), "lambda_": 0.01},
        {"bins": ["age", "power"], "lambda_": 0},
    ]
    return choices[seed % len(choices)] | {"seed": int(random.integers(100))}


@pytest.mark.parametrize("seed", range(12))
def test_the_printed_tables_alone_give_the_predictions(client, server, name, seed):
    rows, options = policies(seed + 10), random_options(seed)
    kind = [COUNTS, COSTS | {"loss": "squared", "log_target": True}][seed // 6]
    client.train(name, rows, **kind, **options)
    exposure = NEW.years if "exposure" in kind else 1
    np.testing.assert_allclose(rated(server, name, NEW) * exposure, client.predict(name, NEW), 1e-9)

    kind = [{}, {"positive": "no"}][seed // 6]
    client.train(name, rows, **CLASSES, **kind, **options)
    card = printed(server, name, "--points", "600:50:20")
    assert list(card.columns[:4]) == ["term", "value", "value2", "points"]
    notes = server.warnings("show", name, "--points", "600:50:20")
    readings = {t: how for ts, how in re.findall(r"for (.*): (.*)", notes) for t in ts.split(", ")}
    card.insert(1, "reading", card.term.map(readings).fillna(""))
    card.insert(2, "effect", card.pop("points").astype(float))
    p = client.predict_proba(name, NEW)[kind.get("positive", "yes")]
    expected = 600 + 20 * np.log2((1 - p) / p / 50)
    np.testing.assert_allclose(total_from(card, NEW), expected)
    np.testing.assert_allclose(client.points(name).points, card.effect)


def test_the_base_level_is_the_largest_and_has_the_intervals_of_a_fit_on_it(client, name):
    options = COUNTS | {"only": ["zone", "age"], "lambda_": 0, "errors": "classical"}
    client.train(name, ROWS, **options)
    table = client.rating_table(name).query("column == 'zone'").set_index("level")
    assert table.relativity.eq(1).idxmax() == table.exposure.idxmax() == ZONES[3]
    theirs = smf.glm(
        f"claims ~ C(zone, Treatment('{ZONES[3]}')) + age",
        ROWS,
        family=sm.families.Poisson(),
        exposure=ROWS.years,
    ).fit(tol=1e-13)
    ours = table.drop(ZONES[3]).sort_index()[["lower", "upper"]]
    np.testing.assert_allclose(ours, np.exp(theirs.conf_int()[1:4]), 1e-6)
    client.train(name, ROWS, **options, reference={"zone": "TRUE"})
    assert client.rating_table(name).set_index("level").relativity["TRUE"] == 1


def test_tables_are_refused_for_a_model_that_is_no_such_product_or_sum(client, name):
    client.train(name, ROWS, target="cost", only="age")
    with pytest.raises(linserve.InvalidArgumentError, match="no rating table"):
        client.rating_table(name)
    with pytest.raises(linserve.InvalidArgumentError, match="no scorecard"):
        client.points(name)


def as_a_spreadsheet_saves(text):
    """Ten digits, decimal commas, semicolons, a byte order mark and Windows's line ends."""
    table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)

    def saved(cell):
        number = re.fullmatch(r"-?[\d.]+(e-?\d+)?", cell)
        return f"{float(cell):.10g}".replace(".", ",") if number else cell

    return table.map(saved).to_csv(sep=";", index=False, lineterminator="\r\n").encode("utf-8-sig")


@pytest.mark.parametrize("options", [COUNTS | {"features": "auto"}, {"target": "zone"}, CLASSES])
def test_effects_come_back_unchanged_through_a_spreadsheet(
    client, server, name, file, tmp_path, options
):
    source = client.train(name, ROWS, **options)
    text = server.cli("show", name, "--effects")
    assert "'=1+1" in text
    (tmp_path / "effects.csv").write_bytes(as_a_spreadsheet_saves(text))
    reply = server.cli("edit", name, file, "--effects", tmp_path / "effects.csv", "--json")
    assert json.loads(reply)["model"]["edits"][0]["change_count"] == "0"
    assert client.get_model(name).version == source.version
    pd.testing.assert_frame_equal(
        client.predict_table(f"{name}@2", NEW), client.predict_table(name, NEW), atol=1e-12
    )


def test_an_override_keeps_the_total_and_is_the_same_from_every_client(
    client, server, name, file, tmp_path
):
    client.train(name, ROWS, **COUNTS, lambda_=0)
    effects = client.effects(name)
    chosen = (effects.term == "zone") & (effects.value == ZONES[0])
    before = effects.effect[chosen].item()
    effects.loc[chosen, "effect"] += 0.3
    effects.to_csv(path := tmp_path / "effects.csv", index=False)
    edited = client.edit(name, ROWS, effects=effects, reason="judgement")
    server.cli("edit", name, file, "--effects", path)
    rows = json.loads(ROWS.to_json(orient="records", double_precision=15))
    body = {"model": name, "rows": rows, "effects": base64.b64encode(path.read_bytes()).decode()}
    assert server.post("Edit", body)["model"]["version"] == "4"
    old, new = client.predict(name, ROWS), client.predict(edited, ROWS)
    for version in (3, 4):
        np.testing.assert_allclose(client.predict(f"{name}@{version}", ROWS), new, 1e-9)
    assert new.sum() == pytest.approx(old.sum(), rel=1e-10)

    (edit,) = edited.edits
    np.testing.assert_allclose(
        np.log(new / old), edit.intercept_shifts[0] + 0.3 * (ROWS.zone == ZONES[0]), atol=1e-10
    )
    assert (edit.source, edit.reason, edit.rows) == (f"{name}@1", "judgement", len(ROWS))
    (change,) = edit.changes
    assert (change.term, change.slots, change.before) == ("zone", [ZONES[0]], before)
    for model, error in ((name, edit.error_before), (edited, edit.error_after)):
        assert client.evaluate(model, ROWS).evaluation.regression[0].deviance == pytest.approx(
            error
        )
    assert not edited.aliases
    assert client.rating_table(edited).lower.isna().all()
    for lacks in (client.inference, lambda m: client.predict_table(m, NEW, interval=0.9)):
        with pytest.raises(linserve.InvalidArgumentError, match="edited"):
            lacks(edited)


@pytest.mark.parametrize(
    "options",
    [
        CLASSES | {"features": "auto", "no_interact": "sex", "weight": "years"},
        {"target": "zone", "only": ["age", "sex", "claims"]},
        {"target": "zone", "only": ["age", "sex", "claims"], "multiclass": "one-vs-all"},
    ],
)
def test_a_dropped_column_is_no_input_and_the_classes_keep_their_totals(client, name, options):
    client.train(name, ROWS, **options)
    edited = client.edit(name, ROWS, drop_term="sex")
    weights = ROWS.years if "weight" in options else np.ones(len(ROWS))
    np.testing.assert_allclose(
        weights @ client.predict_proba(edited, ROWS.drop(columns="sex")),
        weights @ client.predict_proba(name, ROWS),
    )
    assert "sex" not in [column.name for column in edited.schema.inputs]


def test_a_line_takes_a_new_slope_and_a_given_intercept_stands(client, name):
    client.train(name, ROWS, target="cost", only="age")
    effects = client.effects(name)
    line = effects.term == "age"
    effects.loc[line, "effect"] = 2 * effects.value[line].astype(float) + 5
    effects.loc[~line, "effect"] = 100
    edited = client.edit(name, ROWS, effects=effects)
    np.testing.assert_allclose(client.predict(edited, NEW), 105 + 2 * NEW.age)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["zone,TRUE,0.1", "zone,south,1"], "line 3: the term 'zone' has no value 'south'"),
        (["zones,TRUE,1"], "line 2: the model has no term 'zones'"),
        (["zone,TRUE,much"], "line 2: the effect 'much' is not a number"),
        (["zone,TRUE,"], "line 2: the effect '' is not a number"),
        (["zone,TRUE,1", "zone,true,2"], "line 3: it repeats the effect of line 2"),
        (["zone,TRUE,1", "zone,TRUE,1,1", "sex,f,0"], "line 3"),
        (["sex,f,0", 'age,"[40,inf)",-9'], "line 3: the model is monotone.*'age'.*fall"),
        (["power,{power},9"], "line 2: 'power' has a straight line"),
        ([], "no rows"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line_and_stores_nothing(
    client, name, tmp_path, lines, message
):
    client.train(name, ROWS, **COUNTS, bins={"age": [25, 40]}, increasing="age")
    power = client.effects(name).query("term == 'power'").value.iloc[0]
    (path := tmp_path / "effects.csv").write_text(
        "\n".join(["term,value,effect", *lines, ""]).format(power=power)
    )
    with pytest.raises(linserve.InvalidArgumentError, match=message):
        client.edit(name, ROWS, effects=path)
    assert len(client.list_models(name)) == 1


def test_a_control_leaves_the_other_effects_and_the_total_as_they_were(client, server, name, file):
    whole = client.train(name, ROWS, **COUNTS, lambda_=0)
    flags = ["--target", "claims", "--loss", "poisson", "--exposure", "years", "--lambda", "0"]
    server.cli("train", name, file, *flags, "--only", "age,power,zone", "--control", "sex")
    ours, theirs = (client.inference(model).set_index("feature") for model in (name, whole))
    kept = ours.index.drop("(intercept)")
    assert not any("sex" in feature for feature in kept)
    pd.testing.assert_frame_equal(ours.loc[kept], theirs.loc[kept])
    assert client.predict(name, ROWS.drop(columns="sex")).sum() == pytest.approx(ROWS.claims.sum())
    np.testing.assert_allclose(rated(server, name, NEW) * NEW.years, client.predict(name, NEW))


@pytest.mark.parametrize("options", [COUNTS, CLASSES, COSTS | {"absorb": "zone", "loss": None}])
def test_a_control_is_in_no_term_and_exports_need_none(client, name, databases, options):
    extra = {} if "absorb" in options else {"features": "auto"}
    model = client.model(client.train(name, ROWS, **options, **extra, control="zone"))
    assert not any("zone" in term for term in model.effects().term)
    rows = NEW.drop(columns="zone")
    found = databases["sqlite"](model.to_sql("sqlite", engines.TABLE), rows)
    np.testing.assert_allclose(found.iloc[:, -1], model.predict_table(rows).iloc[:, -1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interact": ("sex", "age")}, "shares a term with 'age'"),
        ({"drop": "sex"}, "not an input"),
        ({"no_intercept": True}, "need an intercept"),
    ],
)
def test_a_control_that_no_constant_can_replace_is_refused(client, name, options, message):
    with pytest.raises(linserve.InvalidArgumentError, match=message):
        client.train(name, ROWS, target="cost", control="sex", **options)


@pytest.mark.parametrize("seed", range(6))
def test_a_product_is_served_explained_and_exported(client, server, name, databases, seed):
    client.train(f"{name}-n", ROWS, **COUNTS, **random_options(seed))
    some = ROWS[ROWS.zone != ZONES[1]]
    logged = {"loss": "squared", "log_target": True} if seed % 2 else {}
    client.train(f"{name}-c", some, **COSTS | logged, **random_options(seed + seed // 3))
    with pytest.warns(match="never saw '-far'"):
        model = client.model(client.combine(name, f"{name}-n", f"{name}-c", target="cost"))
    rows = NEW.assign(age=NEW.age.mask(NEW.index % 9 == 0) * 1.3)
    expected = client.predict(f"{name}-n", rows) * client.predict(f"{name}-c", rows)
    table = model.predict_table(rows, contributions=True)
    np.testing.assert_allclose(table.prediction, expected, 1e-10)
    np.testing.assert_allclose(np.exp(table.iloc[:, 1:].sum(axis=1)) * rows.years, expected, 1e-10)
    np.testing.assert_allclose(
        databases["duckdb"](model.to_sql("duckdb", engines.TABLE), rows).prediction, expected
    )
    np.testing.assert_allclose(engines.in_onnx(model.to_onnx(), rows)[0].ravel(), expected)
    assert list(model.info.combined_from) == [f"{name}-n@1", f"{name}-c@1"]
    assert model.evaluate(NEW).evaluation.rows == len(NEW)
    rows = NEW[NEW.zone != ZONES[1]]
    np.testing.assert_allclose(rated(server, name, rows) * rows.years, model.predict(rows), 1e-9)


def test_models_that_do_not_multiply_are_not_combined(client, server, name):
    client.train(name, ROWS, **COUNTS)
    client.train(name, ROWS, target="cost", only="age")
    for second, why in ((1, "both have an exposure"), (2, "the second needs one target")):
        assert why in server.attempt("combine", "no", f"{name}@1", f"{name}@{second}").stderr


@pytest.mark.parametrize(
    ("options", "toward", "sign"),
    [
        (CLASSES | {"features": "auto"}, "yes", 1),
        (CLASSES | {"interact": ("age", "zone")}, "no", -1),
        (COUNTS | {"poly": 2, "derive": {"ratio": "power/age"}}, "lower", -1),
        ({"target": "zone", "only": ["age", "sex", "claims"]}, ZONES[0], 1),
    ],
)
def test_reasons_push_one_way_on_the_server_and_in_sql(
    client, name, databases, options, toward, sign
):
    model = client.model(client.train(name, ROWS, **options))
    table = model.predict_table(NEW, reasons=3, toward=toward, contributions=True)
    stem = f"contribution_{toward}_" if options["target"] == "zone" else "contribution_"
    pushes = sign * table.loc[:, table.columns.str.startswith(stem)]
    strongest = -np.sort(-pushes.where(pushes > 0).to_numpy(), axis=1)[:, :3]
    reasons = table.filter(regex="^reason")
    np.testing.assert_allclose(sign * reasons.filter(like="_value"), strongest)
    assert 0 < reasons.reason3.eq("").sum() < len(NEW)
    for dialect, run in databases.items():
        found = run(model.to_sql(dialect, engines.TABLE, reasons=3, toward=toward), NEW)[
            reasons.columns
        ]
        assert found.reason2.fillna("").tolist() == reasons.reason2.tolist()
        np.testing.assert_allclose(sign * found.filter(like="_value").astype(float), strongest)
    for wrong in ({"reasons": 1, "toward": "sideways"}, {"toward": toward}):
        with pytest.raises(linserve.InvalidArgumentError):
            model.predict_table(NEW, **wrong)
        with pytest.raises(linserve.InvalidArgumentError):
            model.to_sql("sqlite", **wrong)


def test_a_classifiers_segments_have_their_rates_and_ratios(client, name):
    client.train(name, ROWS, **CLASSES, threshold=0.4)
    table = client.predict_table(name, ROWS).assign(bad=ROWS.bad == "yes")
    table["said"] = table.prediction == "yes"
    segments = client.evaluate(name, ROWS, by="zone").segments
    largest = table[ROWS.zone == ZONES[3]]
    for segment in segments:
        own, (balance,) = table[ROWS.zone == segment.value], segment.balances
        assert balance.actual_over_expected == pytest.approx(own.bad.sum() / own.p_yes.sum())
        assert balance.positive_rate == pytest.approx(own.said.mean())
        assert balance.false_positive_rate == pytest.approx(own.said[~own.bad].mean())
        assert balance.false_negative_rate == pytest.approx(1 - own.said[own.bad].mean())
        assert balance.positive_rate_ratio == pytest.approx(own.said.mean() / largest.said.mean())


def test_a_number_is_cut_into_bands_whose_intervals_hold(client, name):
    client.train(name, policies(2, 60_000), **COUNTS, features="auto")
    balances = []
    for seed in range(20, 40):
        rows = policies(seed, 1500)
        segments = client.evaluate(name, rows, by="age").segments
        edges = [float(segment.value[1:-1].split(",")[1]) for segment in segments]
        assert edges == sorted(edges)
        balances += [segment.balances[0] for segment in segments]
        assert balances[-len(segments)].actual == rows.claims[rows.age < edges[0]].sum()
    assert 0.9 < np.mean([balance.lower < 1 < balance.upper for balance in balances]) < 0.995

    client.train(name, ROWS, **COUNTS, bins={"power": [50, 70]})
    segments = client.evaluate(name, NEW, by="power", bands=True).segments
    assert [one.value for one in segments] == ["[-inf,50)", "[50,70)", "[70,inf)", "(missing)"]


def test_the_dossier_is_one_page_from_every_client(client, server, name, tmp_path):
    rows = ROWS.assign(sex=ROWS.sex.replace("f", "</script><b>"))
    model = client.train(name, rows, **COUNTS, features="auto")
    client.report(name, tmp_path / "python.html")
    server.cli("show", name, "--report", tmp_path / "cli.html")
    page = (tmp_path / "python.html").read_text()
    assert page == (tmp_path / "cli.html").read_text()
    first = server.post("GetDossier", {"model": name, "pageSize": 2})
    assert page.startswith("".join(first["pieces"]))
    assert first["nextPageToken"]
    assert model.data_fingerprint in page
    assert "</script><b>" not in page


def test_a_limit_on_terms_neither_counts_nor_drops_a_control(client, name):
    options = COUNTS | {"features": "curves", "control": "sex"}
    slopes = []
    for limit in (None, 3):
        model = client.train(name, ROWS, **options, max_terms=limit)
        assert len(model.summary.terms) == 3
        slopes.append(client.effects(name).query("term == 'power'").effect.to_numpy())
    np.testing.assert_allclose(*slopes)
