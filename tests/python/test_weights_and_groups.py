"""What weights, groups and thin levels mean for errors, evaluations and verdicts."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import INPUTS
from linserve import messages

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

DIFFER = (messages.VERDICT_BETTER, messages.VERDICT_WORSE)


def survey(seed, rows=1200, groups=40, shared=0.0):
    """`a` and `b` tell as much of `y` as each other. A group has the share `shared` of each."""
    random = np.random.default_rng(seed)
    group = np.arange(rows) % groups
    own, common = random.normal(size=(3, rows)), random.normal(size=(3, groups))[:, group]
    a, b, noise = np.sqrt(1 - shared) * own + np.sqrt(shared) * common
    weights = random.uniform(200, 2000, rows)
    return pd.DataFrame({"a": a, "b": b, "y": a + b + noise, "w": weights, "group": group})


def train_equal_models(client, name, **options):
    """Each row comes with its mirror image, so that the two fits are exactly as good."""
    rows = survey(0)
    rows = pd.concat([rows, rows.rename(columns={"a": "b", "b": "a"})])
    return [client.train(name, rows, target="y", only=x, lambda_=0, **options) for x in "ab"]


def shown(server, name, flag):
    return pd.read_csv(io.StringIO(server.cli("show", name, flag)))


@pytest.mark.parametrize(
    ("options", "shared"), [({"weight": "w"}, 0), ({"group_by": "group"}, 0.8), ({}, 0)]
)
def test_equal_models_differ_in_5_comparisons_of_100(client, name, options, shared):
    models = train_equal_models(client, name, **options)
    verdicts = [
        client.compare(*models, survey(seed, shared=shared)).comparison.verdict
        for seed in range(1, 201)
    ]
    assert 3 <= sum(verdict in DIFFER for verdict in verdicts) <= 18


@pytest.mark.parametrize(("options", "shared"), [({"weight": "w"}, 0), ({"cluster": "group"}, 0.8)])
def test_an_evaluations_intervals_cover_the_true_bias(client, name, options, shared):
    model, _ = train_equal_models(client, name, **options)
    truth = client.predict(model, pd.DataFrame({"a": [0.0]}))[0]
    covered = 0
    for seed in range(1, 201):
        intervals = client.evaluate(model, survey(seed, shared=shared)).evaluation.intervals
        (bias,) = (interval for interval in intervals if interval.metric == "mean_bias")
        covered += bias.lower < truth < bias.upper
    assert 182 <= covered <= 197


def test_every_client_takes_the_weights_and_groups_of_training(client, server, name, tmp_path):
    models = train_equal_models(client, name, weight="w", group_by="group")
    rows = survey(1, shared=0.8)
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    errors = [(client.predict(model, rows) - rows.y) ** 2 for model in models]
    mean = np.average(errors[1] - errors[0], weights=rows.w)
    sums = (rows.w * (errors[1] - errors[0] - mean)).groupby(rows.group).sum()
    reach = 2.0226909200367604 * np.sqrt((sums**2).sum() * 40 / 39) / rows.w.sum()  # t of 39
    pair = f"{name}@1", f"{name}@2"
    printed = json.loads(server.cli("compare", *pair, path, "--json"))["comparison"]
    promoted = client.promote(models[0], on=rows).result.comparison
    uppers = [client.compare(*pair, data).comparison.upper for data in (rows, path)]
    for upper in (*uppers, printed["upper"], -promoted.lower):
        assert upper == pytest.approx(mean + reach)
    plain = json.loads(server.cli("compare", *pair, path, "--plain-rows", "--json"))["comparison"]
    assert plain["difference"] == pytest.approx(np.mean(errors[1] - errors[0]))
    with pytest.warns(linserve.ModelWarning, match="lack column 'group'"):
        client.evaluate(name, rows.drop(columns="group"))


def test_an_evaluation_heeds_both_columns_of_clusters(client, server, name, tmp_path):
    rows = survey(1, shared=0.5).assign(month=lambda rows: rows.index // 100)
    rows = rows.assign(y=rows.y + np.sin(rows.month))
    client.train(name, rows, target="y", only="a", lambda_=0, cluster=["group", "month"])
    errors = client.predict(name, rows) - rows.y
    ways = [rows.group], [rows.month], [rows.group, rows.month]
    first, second, both = ((errors.groupby(way).sum() ** 2).sum() for way in ways)
    reach = 2.200985160082949 * np.sqrt((first + second - both) * 12 / 11) / len(rows)  # t of 11
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    printed = json.loads(server.cli("evaluate", name, path, "--json"))["evaluation"]["intervals"]
    uppers = [x["upper"] for x in printed if x["metric"] == "mean_bias"]
    intervals = client.evaluate(name, rows).evaluation.intervals
    uppers += [x.upper for x in intervals if x.metric == "mean_bias"]
    assert uppers == pytest.approx([reach, reach])


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({}, "robust (HC2)"),
        ({"errors": "classical"}, "classical"),
        ({"group_by": "group"}, "clustered by group"),
        ({"target": "sign"}, "classical"),
        ({"target": "sign", "class_weight": "balanced"}, "robust (HC2)"),
        ({"target": "sign", "weight": "w"}, "robust (HC2)"),
        ({"absorb": "group"}, "robust (HC1)"),
    ],
)
def test_the_summary_names_the_errors_that_were_picked(client, server, name, options, kind):
    rows = survey(0).assign(sign=lambda rows: rows.y > 0)
    model = client.train(name, rows, **{"target": "y", "only": "a", "lambda_": 0, **options})
    assert model.summary.standard_errors == kind
    assert kind in server.cli("show", name)


@pytest.mark.parametrize("loss", ["squared", "poisson", "negative-binomial"])
def test_the_unit_of_sampling_weights_changes_no_test(client, name, loss):
    rows = survey(0, 200).assign(y=lambda rows: np.exp(rows.y / 2).round())
    tables = []
    for unit in (1, 1e-5):
        client.train(
            name, rows.assign(w=unit * rows.w), target="y", weight="w", loss=loss, lambda_=0
        )
        tables.append(client.inference(name))
    pd.testing.assert_frame_equal(*tables, rtol=1e-5)


@pytest.mark.parametrize("errors", ["auto", "hc1", "hc3"])
def test_a_level_of_one_row_has_no_test_and_says_why(client, server, name, errors):
    rows = survey(0, 200).assign(kind=["alone"] + ["common"] * 199)
    client.train(name, rows, target="y", only=["a", "kind"], lambda_=0, errors=errors)
    table = client.inference(name).set_index("feature")
    assert list(table.p_value.isna()) == [False, False, True]
    assert np.isfinite(table.estimate["kind=alone"])
    assert "no test of kind=alone: it rests on too few" in server.warnings(
        "show", name, "--inference"
    )


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"errors": "hc3"}, "penalised.*lambda_=0"),
        ({"cluster": "group"}, "penalised.*lambda_=0"),
        ({"errors": "hc1", "features": "auto"}, "automatic features"),
        ({"errors": "hc1", "lambda_": 0, "loss": "quantile"}, "quantile"),
        ({"weights_are": "precision"}, "weights"),
        ({"theta": 2}, "theta"),
        ({"power": 1.5}, "power"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(client, name, options, named):
    with pytest.raises(linserve.InvalidArgumentError, match=named):
        client.train(name, survey(0, 200), target="y", **options)


@pytest.mark.parametrize("role", ["--cluster", "--group-by"])
def test_a_column_that_is_named_as_an_input_is_one_whatever_its_other_role(server, name, role):
    path = INPUTS / "cluster-drops-input.csv"
    server.cli("train", name, path, "--target=y", "--lambda=0", "--only=x,g", role, "g")
    slope = shown(server, name, "--inference").set_index("feature").loc["x"]
    assert (slope.estimate, slope.std_error) == pytest.approx((0.964, 0.038), abs=5e-4)


@pytest.mark.parametrize("role", ["weight", "offset"])
def test_so_is_a_weight_or_an_offset(client, name, role):
    client.train(name, survey(0, 200), target="y", only=["a", "w"], lambda_=0, **{role: "w"})
    assert list(client.inference(name).feature) == ["(intercept)", "a", "w"]


def test_proportions_under_the_logistic_loss_are_a_binomial_fit(server, name):
    path = INPUTS / "proportion-becomes-classes.csv"
    server.cli(
        "train", name, path, "--target=y", "--loss=logistic", "--weight=trials", "--lambda=0"
    )
    np.testing.assert_allclose(
        shown(server, name, "--inference").estimate, [-1.008, 2.036], atol=5e-4
    )


def test_a_thin_level_is_shrunk_and_is_no_base(client, server, name):
    command = "train", name, INPUTS / "level-without-claims.csv", "--target=y", "--loss=poisson"
    server.cli(*command)
    assert 0.07 < client.predict(name, pd.DataFrame({"g": ["a"]}))[0] < 0.3
    relativities = shown(server, name, "--rating-table").set_index("level").relativity
    assert relativities["a"] < 1
    assert relativities.max() < 3
    (warning,) = (
        line
        for line in server.warnings(*command, "--lambda=0").splitlines()
        if "separation" in line
    )
    assert "'g=a'" in warning
    assert "g=b" not in warning


def test_a_treatment_of_three_clusters_among_eight_is_tested_at_its_level(client, name):
    random, group = np.random.default_rng(0), np.arange(32) % 8
    targets = [f"y{k}" for k in range(250)]
    found = []
    for _ in range(32):
        noise = random.normal(size=(8, 250))[group] + random.normal(size=(32, 250))
        rows = pd.DataFrame(noise, columns=targets).assign(group=group, treated=(group < 3) * 1.0)
        client.train(name, rows, target=targets, only="treated", cluster="group", lambda_=0)
        found.extend(client.inference(name).query("feature == 'treated'").p_value < 0.05)
    assert np.mean(found) == pytest.approx(0.05, abs=0.0075)
