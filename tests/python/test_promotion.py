"""Segments, intervals, comparison, promotion, retraining and pruning, against NumPy and SciPy."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from google.protobuf import json_format
from scipy import stats

import linserve
from harness import ROOT, Server
from linserve import messages

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


def rows(count: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, count))
    y = 2 * x + z + random.normal(size=count)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "shop": random.choice(["north", "south", "west"], count, p=[0.5, 0.3, 0.2]),
            "size": random.integers(1, 4, count),
            "y": y,
            "cost": np.exp(y / 4),
            "sold": np.where(y > 0, "yes", "no"),
        }
    )


def saved(frame: pd.DataFrame, folder: Path) -> Path:
    frame.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


def bounds(evaluation: messages.Evaluation) -> dict[str, tuple[float, float]]:
    return {one.metric: (one.lower, one.upper) for one in evaluation.intervals}


@pytest.mark.parametrize("target", ["y", "sold"])
def test_a_segment_has_the_figures_of_its_rows_alone(
    server: Server, client: linserve.Client, name: str, target: str, tmp_path: Path
) -> None:
    model = client.train(name, rows(300, 0), target=target, only=["x", "z"])
    test = rows(400, 1)
    test.loc[:19, "shop"] = None
    result = client.evaluate(model, test, by="shop", weight="size")
    assert [one.value for one in result.segments] == ["north", "south", "west", "(missing)"]
    for segment, figures in zip(result.segments, result.to_frame().to_dict("records"), strict=True):
        own = test[test.shop.isna() if segment.missing else test.shop == segment.value]
        alone = client.evaluate(model, own, weight="size")
        assert figures["rows"] == len(own)
        assert bounds(segment.evaluation) == pytest.approx(bounds(alone.evaluation))
        for metric, subject, value, *_ in alone.to_frame().itertuples(index=False):
            column = f"{metric} of {subject}" if subject in ("yes", "no") else metric
            assert figures[column] == pytest.approx(value)
    flags = ["evaluate", name, saved(test, tmp_path), "--by", "shop", "--weight", "size"]
    assert json_format.Parse(server.cli(*flags, "--json"), messages.EvaluateResponse()) == result
    assert "\n(missing) " in server.cli(*flags)


def test_gaps_span_the_segments_rates(client: linserve.Client, name: str) -> None:
    model = client.train(name, rows(300, 0), target="sold", only="x", positive="no")
    test = rows(400, 1)
    alarm = client.predict(model, test) == "no"
    gaps = client.evaluate(model, test, by="shop").gaps
    assert [(gap.metric, gap.label) for gap in gaps] == [
        ("recall", "no"),
        ("false_positive_rate", "no"),
    ]
    for gap, actual in zip(gaps, ["no", "yes"], strict=True):
        rates = alarm[test.sold == actual].groupby(test.shop).mean()
        assert gap.gap == pytest.approx(rates.max() - rates.min())
        assert (gap.lowest, gap.highest) == (rates.idxmin(), rates.idxmax())
    with pytest.raises(linserve.InvalidArgumentError, match="'z' has more than 1000 values"):
        client.evaluate(model, rows(1001, 2), by="z")


@pytest.mark.parametrize(
    ("target", "metrics"),
    [("y", ["rmse", "mae", "r2", "mean_bias"]), ("sold", ["accuracy", "log_loss", "roc_auc"])],
)
def test_intervals_cover_the_figure_of_the_whole_population(
    client: linserve.Client, name: str, target: str, metrics: list[str]
) -> None:
    model = client.train(name, rows(300, 0), target=target, only="x")
    population = rows(80_000, 1).assign(sample=np.arange(80_000) // 200)
    result = client.evaluate(model, population, by="sample")
    whole = result.evaluation
    for metric in metrics:
        truth = getattr(whole.regression[0] if target == "y" else whole.classification, metric)
        ends = np.array([bounds(segment.evaluation)[metric] for segment in result.segments])
        covered = np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))
        assert covered == pytest.approx(0.95, abs=0.033), metric  # three binomial deviations


@pytest.mark.parametrize("target", ["y", "sold"])
def test_frequency_weights_are_repeated_rows_and_other_weights_have_no_unit(
    client: linserve.Client, name: str, target: str
) -> None:
    first = client.train(name, rows(300, 0), target=target, only="x")
    second = client.train(name, rows(300, 0), target=target, only=["x", "z"])
    test = rows(100, 1)

    def ends(frame: pd.DataFrame, **options: Any) -> Any:
        paired = client.compare(first, second, frame, **options).comparison
        evaluation = client.evaluate(first, frame, **options).evaluation
        return np.array([(paired.lower, paired.upper), *bounds(evaluation).values()])

    assert ends(test, weight="size", weights_are="frequency") == pytest.approx(
        ends(test.loc[test.index.repeat(test["size"])])
    )
    for meaning in (None, "sampling", "precision"):
        assert ends(test, weight=np.full(100, 1e6), weights_are=meaning) == pytest.approx(
            ends(test)
        )


def test_the_validation_figure_is_in_an_evaluation_and_in_the_list(
    server: Server, client: linserve.Client, name: str, tmp_path: Path
) -> None:
    model = client.train(name, rows(300, 0), target="y", only="x")
    (chosen,) = (one for one in model.summary.validation.candidates if one.chosen)
    assert client.evaluate(model, rows(9, 1)).validation.error == chosen.validation_error
    text = server.cli("evaluate", name, saved(rows(9, 1), tmp_path))
    assert f"validation in training: mse {chosen.validation_error:.6g}" in text
    listed = pd.read_csv(io.StringIO(server.cli("list", name, "--validation")))
    assert listed.validation_error[0] == pytest.approx(chosen.validation_error)
    assert server.cli("list", name).startswith("name,version,aliases,task,targets,rows,created\n")


@pytest.mark.parametrize(
    ("target", "before", "after", "metric"),
    [
        ("y", {}, {}, "mse"),
        ("cost", {"loss": "gamma"}, {"loss": "gamma"}, "deviance"),
        ("cost", {"log_target": True}, {}, "mse"),
        ("y", {"loss": "huber", "delta": 1}, {"loss": "huber"}, "mean_loss"),
        ("sold", {}, {"positive": "no"}, "log_loss"),
        ("sold", {}, {"loss": "hinge"}, "zero_one_error"),
    ],
)
def test_a_comparison_is_the_paired_t_test_of_the_rows_errors(
    client: linserve.Client, name: str, target: str, before: Any, after: Any, metric: str
) -> None:
    first = client.train(name, rows(300, 0), target=target, only="x", **before)
    second = client.train(name, rows(300, 0), target=target, only=["x", "z"], **after)
    test = rows(500, 1)

    def errors(model: messages.ModelInfo) -> Any:
        actual, predicted = test[target], client.predict(model, test)
        if metric == "log_loss":
            yes = client.predict_proba(model, test)["yes"]
            return -np.log(np.where(actual == "yes", yes, 1 - yes))
        if metric == "zero_one_error":
            return (actual != predicted).astype(float)
        if metric == "deviance":
            return 2 * (actual / predicted - 1 - np.log(actual / predicted))
        size = abs(actual - predicted)
        return size**2 if metric == "mse" else np.where(size < 1, size**2 / 2, size - 0.5)

    result = client.compare(first, second, test).comparison
    differences = errors(second) - errors(first)
    expected = stats.t.interval(0.95, 499, differences.mean(), stats.sem(differences))
    assert (result.metric, result.rows) == (metric, 500)
    assert result.model_error == pytest.approx(errors(first).mean())
    assert result.difference == pytest.approx(differences.mean())
    assert (result.lower, result.upper) == pytest.approx(expected)
    assert (result.verdict == messages.VERDICT_BETTER) == (expected[1] < 0)


def test_a_comparison_says_what_changed_even_where_a_column_changed_its_type(
    server: Server, client: linserve.Client, name: str, tmp_path: Path
) -> None:
    options: Any = {"target": "y", "lambda_": 0}
    first = client.train(name, rows(300, 0), only=["x", "size"], **options)
    second = client.train(
        name, rows(300, 0), only=["x", "z", "size"], categorical="size", **options
    )
    test = rows(200, 1)
    result = client.compare(first, second, test)
    slopes = [client.coefficients(one).set_index("feature").coefficient for one in (first, second)]
    effects = result.to_frame().set_index("term")
    assert effects.index[0] == "z"
    assert np.isnan(effects.before["z"])
    assert effects.after["z"] == pytest.approx(abs(slopes[1].z) * test.z.std(ddof=0))
    assert effects.change["x"] == pytest.approx(abs(slopes[1].x - slopes[0].x) * test.x.std(ddof=0))
    changes = {one.field: (one.before, one.after) for one in result.spec_changes}
    assert changes["inputs.drop"] == ('"z"', "")
    assert "penalty.lambdas" not in changes
    printed = server.cli("compare", f"{name}@1", f"{name}@2", saved(test, tmp_path), "--json")
    assert json_format.Parse(printed, messages.CompareResponse()) == result
    assert "better" in result._repr_html_()  # type: ignore[attr-defined]


@pytest.mark.parametrize("target", ["y", "sold"])
def test_a_comparison_on_a_versions_training_rows_says_so(
    client: linserve.Client, name: str, target: str
) -> None:
    first, second = (client.train(name, rows(99, seed), target=target, only="x") for seed in (0, 1))
    (warning,) = client.compare(first, second, rows(99, 1)).warnings
    assert warning.message.startswith(f"{name}@2: these are the rows that it was trained on")
    assert not client.compare(first, second, rows(99, 2)).warnings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"target": ["y", "cost"]}, {"target": ["cost", "y"]}),
        ({"target": "sold"}, {"target": "sold", "positive": "no"}),
    ],
)
def test_the_same_fit_with_its_outputs_in_another_order_ties(
    client: linserve.Client, name: str, before: Any, after: Any
) -> None:
    first, second = (
        client.train(name, rows(300, 0), only=["x", "shop"], lambda_=0.1, **options)
        for options in (before, after)
    )
    result = client.compare(first, second, rows(150_000, 1))  # several messages
    assert (result.comparison.verdict, result.comparison.rows) == (messages.VERDICT_TIE, 150_000)
    assert result.to_frame().change.max() < 1e-6 < result.to_frame().before.min()


def test_other_targets_tasks_or_classes_are_refused_by_name(
    server: Server, client: linserve.Client, name: str, tmp_path: Path
) -> None:
    frame = rows(100, 0)
    client.train(name, frame, target="size", only="x", task="classification")
    client.train(name, frame[frame["size"] < 3], target="size", only="x", task="classification")
    client.train(name, frame, target="size", only="x", task="regression")
    client.train(name, frame, target="y", only="x")
    test = frame.drop(columns="y")
    for version, cause in [(2, "classes"), (3, "tasks"), (4, "targets")]:
        message = f"{name}@1 and {name}@{version} cannot be compared, because their {cause} differ"
        with pytest.raises(linserve.InvalidArgumentError, match=message):
            client.compare(f"{name}@1", f"{name}@{version}", test)
        failed = server.attempt("compare", f"{name}@1", f"{name}@{version}", saved(test, tmp_path))
        assert message in failed.stderr


def test_promote_moves_an_alias_only_for_a_better_version(
    server: Server, client: linserve.Client, name: str, tmp_path: Path
) -> None:
    client.train(name, rows(300, 0), target="y", only="x")
    for columns in (["z"], ["x"], ["x", "z"]):
        client.train(name, rows(300, 0), target="y", only=columns, no_promote=True)
    test = saved(rows(200, 1), tmp_path)
    for version, flags, code, serves in [
        (2, [], 3, 1),
        (2, ["--allow-tie"], 3, 1),
        (3, [], 3, 1),
        (3, ["--allow-tie"], 0, 3),
        (4, ["--expect", "1"], 1, 3),
        (4, [], 0, 4),
        (4, [], 0, 4),
    ]:
        result = server.attempt("promote", f"{name}@{version}", "--on", test, *flags)
        assert (result.returncode, client.get_model(name).version) == (code, serves), result.stderr
    history = pd.read_csv(io.StringIO(server.cli("history", name, "--evidence"))).fillna("")
    assert history.version[history.alias == ""].tolist() == [4, 3, 2]
    history = history[history.alias == "default"]
    assert history.cause.tolist() == ["promote", "promote", "train"]
    assert history.verdict.tolist() == ["better", "tie", ""]
    assert history.against.tolist() == [f"{name}@3", f"{name}@1", ""]

    assert client.promote(f"{name}@1", test).outcome == messages.PROMOTION_OUTCOME_DECLINED
    created = client.model(f"{name}@1").promote(test, alias="live")
    assert (created.outcome, created.change.target.version) == (
        messages.PROMOTION_OUTCOME_PROMOTED,
        1,
    )
    assert not created.result.comparison.HasField("difference")
    assert "Promoted" in created._repr_html_()  # type: ignore[attr-defined]
    client.set_alias(name, "live", 1, candidate=4, share=0.1)
    moved = client.promote(f"{name}@4", test, alias="live")
    assert moved.change.target == messages.AliasTarget(version=4)
    assert client.list_alias_moves(name, "live")[0].evidence == moved.result.comparison


def test_like_repeats_what_was_asked_for_and_chooses_afresh(
    server: Server, client: linserve.Client, name: str, tmp_path: Path
) -> None:
    flags = ["--target", "y", "--drop", "cost,sold", "--derive", "xz=x*z", "--interact", "x:shop"]
    server.cli("train", name, saved(rows(40, 0), tmp_path), *flags)
    later = saved(rows(900, 1), tmp_path)
    server.cli("train", name, later, *flags)
    assert f"{name}@1" in server.cli("train", name, later, "--like", f"{name}@1")
    client.train(name, later, like=f"{name}@1")
    server.cli("train", name, later, "--like", name, *flags)  # which must not add them again
    client.train(name, later, like=name, drop="cost", derive={"xz": "x*z"}, interact="x:shop")
    first, fresh, *copies = (client.get_model(f"{name}@{i}") for i in range(1, 7))
    assert copies[0].like == copies[1].like == f"{name}@1"
    assert first.summary.lambda_ != fresh.summary.lambda_
    for copy in copies:
        assert copy.summary.lambda_ == fresh.summary.lambda_
        assert copy.given_spec == fresh.given_spec
        assert copy.schema == fresh.schema

    server.cli("train", name, later, "--like", name, "--drop", "size", "--lambda", "2")
    changed = client.get_model(name)
    assert (changed.summary.lambda_, changed.like) == (2, f"{name}@6")
    assert changed.given_spec.inputs.drop == ["cost", "sold", "size"]
    server.cli("train", name, later, "--like", name, "--lambda", "auto")
    assert not client.get_model(name).given_spec.penalty.lambdas
    client.export_model(changed, tmp_path / "model")
    assert client.import_model(name, tmp_path / "model").given_spec == changed.given_spec


def test_like_refuses_a_version_that_recorded_no_options(
    server: Server, client: linserve.Client, name: str, tmp_path: Path
) -> None:
    client.import_model(name, min((ROOT / "tests/e2e/format-1").glob("*.model")))
    with pytest.raises(linserve.FailedPreconditionError, match="does not record the options"):
        client.train(name, rows(9, 0), like=name)
    failed = server.attempt("train", name, saved(rows(9, 0), tmp_path), "--like", name)
    assert "does not record the options" in failed.stderr


def test_prune_spares_what_aliases_and_their_rollbacks_need(
    server: Server, client: linserve.Client, name: str
) -> None:
    for version in range(1, 9):
        client.train(name, rows(20, 0), target="y", only="x", no_promote=version > 3)
    client.set_alias(name, "canary", 3, candidate=5, share=0.5)
    planned = client.prune(name, 2, dry_run=True)
    assert (planned.versions, planned.needed_versions) == ([1, 4, 6], [2, 3, 5])
    assert planned.to_frame().pruned.sum() == 3
    assert len(client.list_models(name)) == 8
    assert "--keep" in server.attempt("prune", name).stderr
    assert f"Deleted {name}@4." in server.cli("prune", name, "--keep", "2")
    assert [one.version for one in client.list_models(name)] == [2, 3, 5, 7, 8]
    assert client.rollback_alias(name).target.version == 2
