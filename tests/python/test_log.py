"""The log of predictions, its labels, and the calls that use them."""

import csv
import io
import time
import uuid
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import Server, eventually
from linserve import messages
from live import day, logged_model, served_and_labelled

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


def counts(reply):
    return reply.added, reply.corrected, reply.unchanged, reply.unknown


def test_the_log_is_off_until_started_and_keeps_what_was_answered(client, name):
    client.train(name, day(0, kind="class"), target="y", drop="id")
    client.train(name, day(9, kind="class"), target="y", drop="id", no_promote=True)
    rows = day(1, 50, "class")
    client.predict(name, rows)
    assert client.log(name, status=True) is None
    client.log(name, start=True, id="id")
    assert client.log(name).empty
    client.set_alias(name, "default", 1, shadow=2)
    answered = client.predict_table(name, rows.assign(secret="not an input"), threshold=0.8)
    client.log(name, stop=True)
    shadow = client.predict(f"{name}@2", rows)
    log = client.log(name)
    assert list(log.columns) == [
        *("time", "id", "version", "prediction", "probability", "shadow_version"),
        *("shadow_prediction", "shadow_probability", "label", "x", "z", "g"),
    ]
    assert log[["id", "x", "z", "g"]].values.tolist() == rows.drop(columns="y").values.tolist()
    assert list(log.prediction) == list(answered.prediction)
    assert list(log.shadow_prediction) == list(shadow)
    chances = np.where(answered.prediction == "yes", answered.p_yes, answered.p_no)
    assert list(log.probability) == list(chances)
    assert log.label.isna().all()
    assert abs(log.time[0].timestamp() - time.time()) < 600
    causes = [move.cause for move in client.history(name)]
    assert {messages.MOVE_CAUSE_START_LOG, messages.MOVE_CAUSE_STOP_LOG} < set(causes)


def test_every_client_logs_and_labels_the_same_rows(tmp_path):
    with (
        Server(tmp_path, "--http-listen", "127.0.0.1:0") as server,
        linserve.Client(server.address) as client,
    ):
        client.train("m", day(0), target="y", drop="id")
        server.run("log", "m", "--start", "--id", "id", "--keep-days", "7")
        days = [day(i, 20).assign(id=range(100 * i, 100 * i + 20)) for i in range(1, 6)]
        paths = [tmp_path / f"{i}.csv" for i in range(5)]
        for rows, path in zip(days, paths, strict=True):
            rows.to_csv(path, index=False)
        client.predict("m", days[0])
        client.predict("m", paths[1])
        server.run("predict", "m", paths[2])
        server.post_file("/csv/m/predict", paths[3])
        for row in days[4].to_dict("records"):
            server.post("Predict", {"model": "m", "rows": [row]})

        # Each client labels the rows of another.
        assert client.label("m", days[4]).added == 20
        assert client.label("m", paths[3]).added == 20
        assert "20 added" in server.cli("label", "m", paths[0])
        assert '"added":"20"' in server.post_file("/csv/m/label", paths[1]).replace(" ", "")
        assert (
            server.post("Label", {"model": "m", "rows": days[2].to_dict("records")})["added"]
            == "20"
        )

        everything = pd.concat(days, ignore_index=True)
        listed = pd.read_csv(io.StringIO(server.cli("log", "m")), float_precision="round_trip")
        listed = listed.sort_values("id", ignore_index=True)
        assert list(listed.columns) == [
            "time",
            "id",
            "version",
            "prediction",
            "label",
            "x",
            "z",
            "g",
        ]
        assert listed.rename(columns={"label": "y"})[everything.columns].equals(everything)
        assert "100%" in server.cli("evaluate", "m", "--logged", "--since", "1d")
        assert "holds 100 rows" in server.cli("log", "m", "--status")

        server.run("train", "copy", "--like", "m", "--logged", "--lambda", "0")
        client.train("whole", everything, like="m", lambda_=0)
        np.testing.assert_allclose(
            client.predict("copy", everything), client.predict("whole", everything), atol=1e-10
        )
        error = np.mean((listed.prediction - listed.label) ** 2)
        assert server.metric('linserve_live_error{model="m",metric="mse"}') == pytest.approx(error)
        assert server.metric('linserve_log_labelled_share{model="m"}') == 1


def test_labels_repeat_harmlessly_and_corrections_replace_them(client, name):
    logged_model(client, name, "class")
    rows = day(1, 10, "class")
    client.predict(name, rows)
    client.predict(name, rows[:2].assign(x=99.0))
    labels = rows[["id", "y"]][::-1]
    assert counts(client.label(name, labels)) == (10, 0, 0, 0)
    client.predict(name, rows[:1].assign(x=-99.0))
    assert counts(client.label(name, labels)) == (0, 0, 10, 0)
    log = client.log(name)
    assert (log.label.notna().sum(), log.label[log.x == 99].notna().sum()) == (10, 2)

    other = "no" if rows.y[0] == "yes" else "yes"
    late = {
        "id": [rows.id[0], "stranger", rows.id[0], None, rows.id[1]],
        "y": [rows.y[0], "no", other, "no", None],
    }
    reply = client.label(name, late)
    assert counts(reply) == (0, 1, 0, 1)
    assert (reply.unknown_ids, reply.repeated_rows, reply.empty_rows) == (["stranger"], 1, 2)
    with pytest.raises(linserve.InvalidArgumentError, match="'Yes please'"):
        client.label(name, {"id": list(rows.id[:2]), "y": [rows.y[0], "Yes please"]})
    log = client.log(name)
    assert list(log.label[log.id == rows.id[0]].dropna()) == [other]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("number", {"weight": "w"}),
        ("class", {}),
        ("classes", {}),
        ("count", {"loss": "poisson", "exposure": "w"}),
    ],
)
def test_the_live_error_is_that_of_the_served_version_even_once_it_is_gone(
    client, name, kind, options
):
    def rows(seed):
        return day(seed, kind=kind).assign(w=1 + np.arange(200) % 3)

    first = client.train(name, rows(0), target="y", drop=["id"], **options)
    client.log(name, start=True, id="id")
    client.predict(name, rows(1))
    weight = options.get("weight")
    expected = client.evaluate(name, rows(1)[:150], weight=weight)
    client.train(name, rows(2), like=name)
    client.delete_model(first)
    client.label(name, rows(1)[:150])
    logged = client.evaluate(name, logged=True, weight=weight)
    assert logged.evaluation == client.evaluate(name, rows(1)[:150], weight=weight).evaluation
    (today,) = logged.days
    figures = expected.evaluation.regression or [expected.evaluation.classification]
    assert (today.version, today.rows, today.labelled_rows) == (1, 200, 150)
    assert today.error == pytest.approx(getattr(figures[0], today.metric))
    assert (today.metric, today.validation_error) == (
        expected.validation.metric,
        expected.validation.error,
    )


def test_promote_never_counts_rows_that_a_version_was_trained_on(client, name):
    logged_model(client, name, lambda_=30)
    served_and_labelled(client, name, day(1))
    client.predict(name, day(2))
    second = client.train(name, like=name, logged=True, lambda_=0, no_promote=True)
    with pytest.raises(linserve.FailedPreconditionError, match=f"200 .* {name}@2 was trained"):
        client.promote(second, logged=True)
    assert "200 of the rows flatter" in str(client.evaluate(second, logged=True).warnings)

    # These were predicted before that training, and labelled after it.
    client.label(name, day(2))
    third = client.train(name, update=second, logged=True, no_promote=True)
    assert third.summary.rows == 400
    with pytest.raises(linserve.FailedPreconditionError, match="400 labelled rows are left out"):
        client.compare(name, third, logged=True)
    client.label(name, day(1).assign(y=0.0))
    promoted = client.promote(second, logged=True)
    assert promoted.outcome == messages.PROMOTION_OUTCOME_PROMOTED
    on_file = client.compare(f"{name}@1", second, day(2)).comparison
    assert (promoted.result.comparison.rows, promoted.result.comparison.difference) == (
        200,
        pytest.approx(on_file.difference),
    )


def test_a_range_of_time_and_a_missing_column_leave_rows_out(client, name):
    client.train(name, day(0), target="y", drop=["id", "z"])
    wider = client.train(name, day(0), target="y", drop="id", no_promote=True)
    client.log(name, start=True, id="id")
    served_and_labelled(client, name, day(1, 30))
    with pytest.raises(linserve.FailedPreconditionError, match="logged without 'z'"):
        client.evaluate(wider, logged=True)
    client.set_alias(name, "default", 1, shadow=2)
    served_and_labelled(client, name, day(2, 50))
    cut = client.log(name).time.iloc[-1]
    for times, rows in (({"since": cut}, 50), ({"until": cut}, 30), ({"since": timedelta(1)}, 80)):
        assert client.evaluate(name, logged=True, **times).evaluation.rows == rows
        assert len(client.log(name, **times)) == rows
    with pytest.warns(linserve.ModelWarning, match="30 labelled rows are left out"):
        assert client.compare(name, wider, logged=True).comparison.rows == 50
    with pytest.raises(linserve.InvalidArgumentError, match="since is 'last week'"):
        client.evaluate(name, logged=True, since="last week")


def test_training_on_the_log_keeps_weights_groups_times_text_and_vectors(client, name):
    def rows(seed):
        frame = day(seed).assign(w=1.0 + np.arange(200) % 3, shop=np.arange(200) % 20)
        frame["when"] = pd.date_range("2026-01-01", periods=200, freq="7h", tz="Europe/Paris")
        frame["note"] = [f"word{i % 7} and word{i % 5}" for i in range(200)]
        frame["code"], frame["flag"] = np.arange(200) % 4, np.arange(200) % 2 == 0
        frame.loc[::9, "x"] = np.nan
        return dict(frame.items()) | {"v": np.random.default_rng(seed).normal(size=(200, 3))}

    options = {"weight": "w", "group_by": "shop", "text": "note", "categorical": "code"}
    client.train(name, rows(0), target="y", drop="id", **options)
    client.log(name, start=True, id="id")
    client.predict(name, rows(1))
    client.label(name, rows(1))
    logged = client.train(name, like=name, logged=True, no_promote=True)
    direct = client.train(name, rows(1), like=name, no_promote=True)
    assert logged.schema.inputs == direct.schema.inputs
    np.testing.assert_allclose(client.predict(logged, rows(2)), client.predict(direct, rows(2)))
    assert client.train(name, update=name, logged=True).summary.rows == 400


def test_any_id_is_kept_as_text(server, client, name):
    logged_model(client, name)
    ids = [uuid.UUID(int=1), "=1+1", "007", "a,b\nc"]
    for one in [*ids, 2**60 + 1]:
        client.predict(name, day(1, 1).assign(id=[one]))
    client.predict(name, day(1, 1).drop(columns="id"))
    listed = [row["id"] for row in csv.DictReader(io.StringIO(server.cli("log", name)))]
    assert sorted(listed) == sorted([str(ids[0]), "'=1+1", *ids[2:], str(2**60 + 1), ""])
    assert client.label(name, {"id": [str(2**60 + 1), "7"], "y": [1, 2]}).unknown_ids == ["7"]
    assert client.log(name, forget=[ids[0], 2**60 + 1]).erased_rows == 2


def test_a_forgotten_row_is_gone_from_every_file(tmp_path):
    with Server(tmp_path) as server, linserve.Client(server.address) as client:
        logged_model(client, "m")
        rows = day(1)
        rows.loc[7, ["id", "g"]] = "person-4711", "rare-disease"
        served_and_labelled(client, "m", rows)

        def stored():
            return b"".join(path.read_bytes() for path in (tmp_path / "data").glob("registry*"))

        assert b"rare-disease" in stored()
        assert "1 rows were erased" in server.cli("log", "m", "--forget", "person-4711")
        assert b"person-4711" not in stored()
        assert b"rare-disease" not in stored()
        assert client.evaluate("m", logged=True).days[0].labelled_rows == 199
        assert client.log("m", erase=True).erased_rows == 199
        client.predict("m", rows)
        client.delete_model("m", all_versions=True)
        client.train("m", day(0), target="y", drop="id")
        assert client.log("m", status=True) is None
        assert b"rare-disease" not in stored()


def test_the_oldest_rows_go_at_either_limit(client, name):
    logged_model(client, name)
    for limit in (20_000, 2_000_000):
        client.log(name, start=True, max_bytes=limit)
        for seed in range(5):
            client.predict(name, day(seed, limit // 150))
        state, log = client.log(name, status=True), client.log(name)
        assert limit / 2 < state.bytes <= limit
        assert (state.rows, state.dropped_rows) == (len(log), 0)
        assert log.id.iloc[-1] == f"day4-{limit // 150 - 1}"
        assert not log.id.str.startswith("day0").any()
    client.log(name, start=True, keep_days=1 / 86400)
    client.predict(name, day(9))
    assert eventually(lambda: client.log(name, status=True).rows == 0)
    assert client.log(name, status=True).bytes == 0


def test_flags_that_would_be_ignored_are_refused(server, client, name):
    logged_model(client, name)
    for arguments, why in (
        (["log", name, "--id", "x"], "need --start"),
        (["log", name, "--start", "--stop"], "only one of"),
        (["log", name, "--start", "--keep-days", "0"], "keep_days must be above 0"),
        (["evaluate", name], "FILE is required"),
        (["evaluate", name, "a.csv", "--logged"], "not both"),
        (["evaluate", name, "a.csv", "--since", "3d"], "need --logged"),
        (["evaluate", name, "--logged", "--delimiter", "tab"], "reads no file"),
        (["evaluate", name, "--logged"], "no labelled rows"),
        (["train", name, "--logged", "--target", "y"], "needs a version"),
    ):
        result = server.attempt(*arguments)
        assert (result.returncode > 0, why in result.stderr) == (True, True), result.stderr
