"""An alias moves only on evidence: new rows, like aims, enough rows and some skill."""

import json

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import ROOT
from linserve import messages

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

DECLINED = messages.PROMOTION_OUTCOME_DECLINED


def wide(count, seed, columns=80):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(count, columns))).add_prefix("x")
    return frame.assign(y=frame.x0 + random.normal(size=count))


@pytest.fixture
def overfitted(client, name):
    """A good version in service, and a candidate that is better only on its own 150 rows."""
    client.train(name, wide(2000, 0), target="y", only="x0")
    return client.train(name, wide(150, 1), target="y", lambda_=0, no_promote=True)


@pytest.mark.parametrize(("own", "new"), [(150, 0), (110, 0), (30, 0), (110, 10), (150, 2000)])
def test_a_candidate_is_declined_on_its_training_rows(client, overfitted, own, new):
    rows = pd.concat([wide(150, 1)[:own], wide(new, 2)]).sample(frac=1, random_state=0)
    result = client.promote(overfitted, rows, allow_tie=True)
    assert result.outcome == DECLINED
    assert result.result.comparison.verdict == messages.VERDICT_INCONCLUSIVE
    assert f"{overfitted.name}@2 was trained on" in result.result.comparison.doubt


def test_training_rows_are_known_however_they_travel(server, client, overfitted, tmp_path):
    rows = wide(150, 1)[:110]
    rows.iloc[:, ::-1].astype("float32").astype(float).to_csv(tmp_path / "rows.csv", index=False)
    client.export_model(overfitted, tmp_path / "model")
    client.import_model(overfitted.name, tmp_path / "model", no_promote=True)
    result = server.attempt("promote", f"{overfitted.name}@3", "--on", tmp_path / "rows.csv")
    assert result.returncode == 3
    assert "@3 was trained on these rows" in result.stdout


def test_the_served_versions_training_rows_give_no_verdict_either(client, overfitted):
    result = client.compare(overfitted.name, overfitted, wide(2000, 0)[500:700]).comparison
    assert result.doubt == f"{overfitted.name}@1 was trained on these rows"
    assert client.compare(overfitted.name, overfitted, wide(500, 3)).comparison.doubt == ""


def test_a_part_of_a_large_table_is_known_from_a_sample(client, name):
    rows = wide(100_000, 0, columns=3)
    first, second = (client.train(name, rows, target="y", lambda_=one) for one in (1, 0))
    assert "was trained on" in client.compare(first, second, rows[-2000:]).comparison.doubt


def test_a_version_without_hashes_is_known_by_its_error(client, name, tmp_path):
    client.train(name, wide(2000, 0), target="y", only="x0")
    fitted = client.train(name, wide(150, 1), target="y", lambda_=[1e-5, 1e-4], no_promote=True)
    client.export_model(fitted, tmp_path / "model.json", json=True)
    assert "row_hashes" not in (tmp_path / "model.json").read_text()
    copy = client.import_model(name, tmp_path / "model.json", no_promote=True)
    assert client.promote(copy, wide(150, 1)[:130]).outcome == DECLINED


@pytest.mark.parametrize("levels", [2, 6, 15, 40])
def test_new_rows_that_equal_training_rows_by_chance_still_count(client, name, levels):
    def rows(count, seed):
        random = np.random.default_rng([seed, levels])
        a, b = random.zipf(1.3, (2, count)) % levels
        return pd.DataFrame(
            {"a": a, "b": b, "y": np.where(b % 2 + random.normal(size=count) > 0.5, "p", "q")}
        )

    first = client.train(name, rows(1000, 0), target="y", only="a", lambda_=0.01)
    second = client.train(name, rows(1000, 0), target="y", categorical="b", lambda_=0.01)
    for seed, count in enumerate([300, 1000, 20_000] * 3, 1):
        assert "trained" not in client.compare(first, second, rows(count, seed)).comparison.doubt
    assert client.compare(first, second, rows(1000, 0)).comparison.doubt


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("y", {"loss": "quantile", "quantile": 0.9}, {"loss": "quantile"}),
        ("y", {"loss": "quantile", "quantile": 0.9}, {}),
        ("y", {}, {"loss": "quantile"}),
        ("high", {"class_weight": "balanced"}, {}),
        ("high", {"class_weight": {"yes": 9}}, {"class_weight": {"yes": 2}}),
    ],
)
def test_versions_that_estimate_different_things_are_refused(client, name, target, before, after):
    rows = wide(600, 0, columns=1).assign(high=lambda f: np.where(f.y > 1.5, "yes", "no"))
    client.train(name, rows[:300], target=target, only="x0", **before)
    candidate = client.train(name, rows[:300], target=target, only="x0", no_promote=True, **after)
    with pytest.raises(linserve.InvalidArgumentError, match="their aims differ"):
        client.promote(candidate, rows[300:])


def test_one_quantile_is_judged_by_its_own_loss_on_any_scale(client, name):
    rows = wide(900, 0, columns=1).assign(y=lambda f: np.exp(f.y))
    options = {"target": "y", "loss": "quantile", "quantile": 0.9}
    first = client.train(name, rows[:400], **options)
    second = client.train(name, rows[:400], log_target=True, **options)
    miss = rows.y[400:] - client.predict(second, rows[400:])
    result = client.compare(first, second, rows[400:]).comparison
    assert result.candidate_error == pytest.approx(np.maximum(0.9 * miss, -0.1 * miss).mean())


def test_a_tie_needs_evidence(server, client, name, tmp_path):
    client.train(name, wide(3000, 0, columns=2), target="y", only="x0")
    candidate = client.train(name, wide(3000, 1, columns=2), target="y", no_promote=True)
    test = wide(500, 3, columns=2)
    wild = test.assign(x1=np.where(test.index == 7, 1e6, test.x1))
    for rows in (wild, test[:5], test[:20]):
        result = client.promote(candidate, rows, allow_tie=True)
        assert result.outcome == DECLINED
        assert result.result.comparison.verdict == messages.VERDICT_INCONCLUSIVE
    assert client.promote(candidate, test, allow_tie=True, tie_margin=0).outcome == DECLINED
    test.to_csv(path := tmp_path / "test.csv", index=False)
    assert "inconclusive" in server.cli("compare", name, f"{name}@2", path, "--tie-margin", "0")
    assert "verdict: tie" in server.cli("promote", f"{name}@2", "--on", path, "--allow-tie")
    assert client.get_model(name).version == 2


def test_a_wild_target_does_not_widen_the_margin(client, name):
    rows = wide(1000, 0, columns=2)
    good = client.train(name, rows[:500], target="y", only="x0")
    bad = client.train(name, rows[:500], target="y", only="x1", no_promote=True)
    test = rows[500:].assign(y=np.where(rows.index[500:] == 507, 1e4, rows.y[500:]))
    assert client.compare(good, bad, test).comparison.verdict == messages.VERDICT_INCONCLUSIVE


def test_a_model_without_skill_is_stored_and_not_served(server, client, name, tmp_path):
    client.train(name, wide(500, 0, columns=3), target="y", alias="live")
    noise = wide(63, 1, columns=3).assign(y=np.random.default_rng(6).normal(size=63))
    for version, rows in enumerate([noise, wide(6, 1, columns=3)], 2):
        rows.to_csv(path := tmp_path / "day.csv", index=False)
        flags = ["--like", f"{name}@1", "--alias", "live", "--alias", f"new{version}"]
        flags += ["--request-id", f"{name}{version}"]
        for _ in range(2):  # a retry says the same
            result = server.attempt("train", name, path, *flags, "--json")
            assert result.returncode == 3, result.stderr
            assert json.loads(result.stdout)["held_aliases"] == ["live", "default"]
        targets = {alias: one.version for alias, one in client.list_aliases(name).items()}
        assert (targets["default"], targets["live"], targets[f"new{version}"]) == (1, 1, version)
    with pytest.warns(linserve.ModelWarning) as caught:
        assert not client.train(name, noise, target="y").aliases
    assert "NOT_SERVED" in [getattr(one.message, "reason", "") for one in caught]
    client.set_alias(name, "default", 2)
    assert client.train(name, noise, target="y").aliases == ["default"]


def rewritten(client, name, source, path, edit):
    """The model after another program has read its JSON, made the edit and written it."""
    document = json.loads(source.read_text())
    edit(document["model"])
    path.write_text(json.dumps(document, indent=1, sort_keys=True))
    return client.import_model(name, path)


def flip_weights(model):
    model["weights"] = [-weight for weight in model["weights"]]
    del model["intercepts"]


def move_a_knot(model):
    model["features"]["maps"][-1]["tables"]["axes"][0]["points"][0] -= 1


@pytest.mark.parametrize("edit", [flip_weights, move_a_knot])
def test_an_edited_model_keeps_no_record_of_its_fit(server, client, name, tmp_path, edit):
    rows = wide(300, 0, columns=2).assign(y=lambda f: -f.y)
    fitted = client.train(name, rows, target="y", decreasing="x0", spline="x1", tag={"by": "me"})
    client.export_model(fitted, source := tmp_path / "model.json", json=True)
    same = rewritten(client, name, source, tmp_path / "same.json", lambda model: None)
    for field in ("summary", "spec", "create_time", "data_fingerprint"):
        assert getattr(same, field) == getattr(fitted, field)

    edited = rewritten(client, name, source, tmp_path / "edited.json", edit)
    assert not edited.summary.HasField("validation")
    assert not edited.summary.training_metrics
    assert not edited.data_fingerprint
    assert not edited.spec.features.decreasing
    assert edited.create_time.ToDatetime() > fitted.create_time.ToDatetime()
    assert edited.tags == {"by": "me"}
    assert not client.list_models(name)[-1].HasField("validation")
    assert "decreasing" not in server.cli("show", name)
    assert len(client.predict(edited, rows)) == 300


def test_a_document_of_the_last_release_keeps_its_record_unless_it_is_edited(
    client, name, tmp_path
):
    def raise_a_weight(model):
        model["weights"][-1] += 1

    source = ROOT / "tests/e2e/format-2/curves.json"
    for edit, kept in [(lambda model: None, True), (raise_a_weight, False), (flip_weights, False)]:
        model = rewritten(client, name, source, tmp_path / "model.json", edit)
        assert model.summary.HasField("validation") == kept
