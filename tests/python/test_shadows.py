"""A shadow scores an alias's rows, and changes no reply."""

import numpy as np
import pytest

import linserve
from harness import Server, eventually
from live import day

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


def shadowed(client, name, kind="number"):
    """Version 1 serves and lacks `z`, which its shadow needs."""
    rows = day(0, kind=kind)
    client.train(name, rows, target="y", drop=["id", "z"])
    client.train(name, rows, target="y", drop="id", refuse_unseen=True, no_promote=True)
    client.set_alias(name, "default", 1, shadow=2)


@pytest.mark.parametrize("kind", ["number", "classes"])
def test_the_report_says_how_often_and_how_far_they_differ(client, name, kind):
    shadowed(client, name, kind)
    rows = day(1, 5000, kind)
    served = client.predict_table(name, rows)
    report = client.shadows(name)["default"]
    other = client.predict_table(f"{name}@2", rows)
    if kind == "number":
        distances = (served.prediction - other.prediction).abs()
        differ = distances > 0.1 * served.prediction.abs()
    else:
        distances = (served.filter(like="p_") - other.filter(like="p_")).abs().sum(axis=1) / 2
        differ = served.prediction != other.prediction
    assert (report.rows, report.disagreements, report.failed_rows) == (5000, differ.sum(), 0)
    assert [report.mean_distance, report.max_distance] == pytest.approx(
        [distances.mean(), distances.max()]
    )
    assert client.shadows(name)["default"] == report


def test_every_client_feeds_it_and_no_reply_changes(tmp_path):
    rows = day(1, 10).drop(columns="y")
    rows.to_csv(path := tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    with (
        Server(tmp_path, "--http-listen", "127.0.0.1:0") as server,
        linserve.Client(server.address) as client,
    ):
        shadowed(client, "m")
        tensors = [
            {"name": column, "datatype": kind, "shape": [10], "data": list(rows[column])}
            for column, kind in (("x", "FP64"), ("z", "FP64"), ("g", "BYTES"))
        ]

        def replies():
            return [
                list(client.predict("m", rows)),
                list(client.predict("m", path)),
                server.cli("predict", "m", path),
                server.post_file("/csv/m/predict", path),
                server.post("Predict", {"model": "m", "rows": rows.to_dict("records")}),
                server.post("/v2/models/m/infer", {"inputs": tensors}),
            ]

        server.run("alias", "m@default", "1")
        plain = replies()
        assert "shadowed by version 2" in server.cli("alias", "m@default", "1", "--shadow", "2")
        assert replies() == plain
        report = client.shadows("m")["default"]
        distances = np.abs(client.predict("m@2", rows) - plain[0])
        assert (report.rows, report.mean_distance) == (60, pytest.approx(distances.mean()))

        bad = rows.assign(g=["unseen", *rows.g[1:]], z=[*rows.z[:-1], "oops"])
        bad.to_csv(path, index=False)
        server.run("predict", "m", path)
        client.predict("m", rows.drop(columns="z"))
        server.post("Predict", {"model": "m", "rows": rows.to_dict("records"), "trial": True})
        header, line = server.cli("alias", "m").splitlines()
        listed = dict(zip(header.split(","), line.split(","), strict=True))
        assert (listed["shadow"], listed["scored"], listed["failed"]) == ("2", "68", "12")
        server.stop(gently=True)
        server.start()
        assert eventually(
            lambda: server.metric('linserve_shadow_rows{model="m",alias="default"}') == 68
        )


def test_a_shadow_is_kept_while_it_is_needed_and_ends_with_a_move(client, name):
    shadowed(client, name)
    client.train(name, day(0), target="y", drop="id", no_promote=True)
    assert list(client.prune(name, 1).versions) == []
    with pytest.raises(linserve.FailedPreconditionError, match="the shadow of the alias"):
        client.delete_model(f"{name}@2")
    assert client.get_model(f"{name}@2").aliases == []
    client.set_alias(name, "default", 3)
    client.protect(name)
    client.set_alias(name, "default", 3, shadow=2)
    back = client.rollback_alias(name, reason="worse").target
    assert (back.version, back.shadow_version) == (1, 0)
    client.set_alias(name, "default", 1, shadow=2)
    client.delete_model(f"{name}@2", force=True)
    assert client.list_aliases(name)["default"] == linserve.messages.AliasTarget(version=1)


def test_a_shadow_must_be_another_version_of_the_same_task(client, name):
    shadowed(client, name)
    client.train(name, day(0, kind="class"), target="y", drop="id", no_promote=True)
    for shadow, why in (
        (1, "cannot be the shadow"),
        (3, "targets or task differ"),
        (9, "version 9"),
    ):
        with pytest.raises(linserve.Error, match=why):
            client.set_alias(name, "default", 1, shadow=shadow)
