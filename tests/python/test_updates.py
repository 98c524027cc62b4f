"""Updates: a model goes on learning from new rows alone."""

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import Server
from live import day

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


def after_updates(client, name, days, forget=0, **options):
    client.train(name, days[0], target="y", drop="id", **options)
    for rows in days[1:]:
        model = client.train(name, rows, update=name, forget=forget, no_promote=True)
        client.set_alias(model, "default")
    return model


@pytest.mark.parametrize(
    "options",
    [
        {"lambda_": 0},
        {"lambda_": 0.3},
        {"lambda_": 0.1, "no_standardize": True},
        {"lambda_": 0.1, "no_intercept": True},
        {"lambda_": 0.01, "weight": "w", "offset": "o"},
    ],
    ids=str,
)
def test_thirty_updates_of_least_squares_equal_one_fit(client, name, options):
    days = [day(seed, 60) for seed in range(31)]
    for i, rows in enumerate(days):
        rows["z"] += 1e4 + i
        rows["w"], rows["o"] = 1 + rows.index % 4, rows.index % 3
        rows.loc[: i // 10 * 5, "g"] = f"new{i // 10}"
    updated = after_updates(client, name, days, **options)
    whole = client.train(f"{name[:90]}-all", pd.concat(days), target="y", drop="id", **options)
    assert (updated.summary.rows, updated.updated_from) == (31 * 60, f"{name}@30")
    np.testing.assert_allclose(
        client.predict(updated, days[-1]), client.predict(whole, days[-1]), rtol=0, atol=1e-8
    )
    ours, theirs = (
        client.coefficients(model).set_index("feature").coefficient.sort_index()
        for model in (updated, whole)
    )
    pd.testing.assert_series_equal(ours, theirs, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("class", {}),
        ("class", {"class_weight": "balanced"}),
        ("classes", {}),
        ("classes", {"multiclass": "one-vs-all"}),
        ("count", {"loss": "poisson"}),
    ],
    ids=str,
)
def test_thirty_updates_of_other_losses_come_within_a_percent(client, name, kind, options):
    days = [day(seed, 100, kind) for seed in range(31)]
    updated = after_updates(client, name, days, **options)
    whole = client.train(f"{name[:90]}-all", pd.concat(days), target="y", drop="id", **options)
    held_out = day(99, 5000, kind)
    losses = [client.evaluate(m, held_out).evaluation.mean_loss for m in (updated, whole)]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


def test_a_wide_model_updates_by_its_diagonal(client, name):
    effects = np.random.default_rng(0).normal(size=1500)

    def rows(seed):
        frame = day(seed, 3000)
        levels = np.random.default_rng(seed).integers(0, 1500, 3000)
        return frame.assign(h=[f"h{k}" for k in levels], y=frame.y + effects[levels])

    days = [rows(seed) for seed in range(8)]
    updated = after_updates(client, name, days, categorical="h")
    whole = client.train(f"{name}-all", pd.concat(days), target="y", drop="id", categorical="h")
    losses = [client.evaluate(m, rows(99)).evaluation.mean_loss for m in (updated, whole)]
    assert losses[0] < 1.05 * losses[1]


def test_forgetting_is_a_fit_with_faded_weights(client, name):
    days = [day(seed).assign(y=lambda rows, seed=seed: rows.y + seed) for seed in range(4)]
    updated = after_updates(client, name, days, forget=0.5, lambda_=0)
    faded = pd.concat(rows.assign(w=0.5 ** (3 - i)) for i, rows in enumerate(days))
    whole = client.train(f"{name}-all", faded, target="y", drop="id", weight="w", lambda_=0)
    np.testing.assert_allclose(
        client.predict(updated, days[0]), client.predict(whole, days[0]), atol=1e-8
    )


@pytest.mark.parametrize("kind", ["number", "class"])
def test_an_automatic_model_keeps_its_terms_and_learns_a_new_level(client, name, kind):
    def rows(seed, levels):
        frame = day(seed, 3000).assign(g=np.random.default_rng(seed).choice(levels, 3000))
        y = 2 * np.sin(2 * frame.x) + frame.g.map({"a": 0, "b": 1, "new": -2})
        y += np.random.default_rng(seed + 50).logistic(size=3000) * 0.5
        return frame.assign(y=y if kind == "number" else y > 0)

    first = client.train(name, rows(0, ["a", "b"]), target="y", drop="id", features="auto")
    levels = ["a", "b", "new"]
    updated = client.train(name, rows(1, levels), update=name)
    both = pd.concat([rows(0, ["a", "b"]), rows(1, levels)])
    whole = client.train(f"{name}-all", both, like=first)
    before, after, best = (
        client.evaluate(model, rows(2, levels)).evaluation.mean_loss
        for model in (first, updated, whole)
    )
    assert after < 1.03 * best < before
    assert {t.term for t in updated.summary.terms} == {t.term for t in first.summary.terms}
    assert list(updated.aliases) == ["default"]
    assert "new" in client.model(updated).to_sql("sqlite")


def test_every_client_makes_the_same_update(tmp_path):
    rows = day(1, kind="class")
    rows.to_csv(path := tmp_path / "new.csv", index=False)
    with (
        Server(tmp_path, "--http-listen", "127.0.0.1:0") as server,
        linserve.Client(server.address) as client,
    ):
        client.train("m", day(0, kind="class"), target="y", drop="id")
        client.export_model("m", tmp_path / "model")
        client.import_model("m", tmp_path / "model")
        client.train("m", rows, update="m@1", forget=0.25)
        client.train("m", path, update="m@2", forget=0.25)
        server.run("train", "m", path, "--update", "m@1", "--forget", "0.25", "--target", "y")
        request = {"name": "m", "update": "m@1", "forget": 0.25, "rows": rows.to_dict("records")}
        server.post("Train", request)
        server.post_file("/csv/m/train?update=m@1&forget=0.25", path)
        answers = [client.predict_proba(f"m@{version}", rows) for version in range(3, 8)]
        assert not answers[0].equals(client.predict_proba("m@1", rows))
        for answer in answers[1:]:
            np.testing.assert_allclose(answer, answers[0], atol=1e-12)
        assert "m@1, forgetting 25%" in server.cli("show", "m")


def test_an_update_that_spoils_the_model_is_not_served(client, name):
    client.train(name, day(0), target="y", drop="id")
    noise = day(1).assign(y=np.random.default_rng(0).normal(size=200))
    for forget in (0, 1):
        model = client.train(name, noise, update=name, forget=forget)
        assert (list(model.aliases), client.get_model(name).version) == ([], 1)


def test_rows_do_not_count_twice(client, name):
    client.train(name, day(0), target="y", drop="id")
    made = [client.train(name, day(1), update=name, request_id=name) for _ in range(2)]
    assert [model.version for model in made] == [2, 2]
    with pytest.raises(linserve.FailedPreconditionError, match="would count twice"):
        client.train(name, day(1), update=name)


@pytest.mark.parametrize(
    ("kind", "options", "why"),
    [
        ("number", {"l1_ratio": 1}, "L1 penalty"),
        ("number", {"loss": "quantile"}, "quantile loss has no curvature"),
        ("class", {"loss": "squared-hinge", "calibrate": True}, "calibration"),
        ("number", {"features": "auto", "increasing": "x"}, "monotone"),
    ],
)
def test_a_model_that_cannot_be_updated_says_why(client, name, kind, options, why):
    client.train(name, day(0, kind=kind), target="y", drop="id", **options)
    with pytest.raises(linserve.Error, match=why):
        client.train(name, day(1, kind=kind), update=name)


def test_what_an_update_cannot_take_is_refused(client, name, tmp_path):
    client.train(name, day(0), target="y", drop="id")
    for options, why in (
        ({"update": name, "lambda_": 123}, "keeps the options"),
        ({"update": name, "like": name}, "either like or update"),
        ({"update": name, "forget": 1.5}, "from 0 to 1"),
        ({"target": "y", "forget": 0.5}, "only an update can forget"),
    ):
        with pytest.raises(linserve.InvalidArgumentError, match=why):
            client.train(name, day(1), **options)
    client.export_model(name, tmp_path / "model.json", json=True)
    assert "curvature" not in (tmp_path / "model.json").read_text()
    client.import_model(name, tmp_path / "model.json")
    with pytest.raises(linserve.Error, match="holds no curvature"):
        client.train(name, day(1), update=name)
