"""Drift of files and of traffic, from every client."""

import io
import json
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import PENGUINS, Server, code_blocks, data_file, run

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

CSV_COLUMNS = ["column", "drifted", "psi", "p_value", "score_shift", "out_of_range"]


def exit_code(server: Server, *arguments: str | Path) -> int:
    return server.attempt("drift", *arguments).returncode


def over_http(address: str, path: str, body: Any = None) -> str:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(
        f"http://{address}{path}", data, {"content-type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return str(reply.read().decode())


def test_a_file_gives_one_answer_everywhere(
    server: Server, client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    model = client.train(name, penguins, target="species")
    assert model.summary.has_drift_baseline
    assert exit_code(server, name, PENGUINS, "--check") == 0
    grams = penguins.assign(bill_length_mm=penguins.bill_length_mm * 1000).drop(columns="species")
    grams.to_csv(path := tmp_path / "new.csv", index=False)
    assert [exit_code(server, name, path, *flag) for flag in ([], ["--check"])] == [0, 3]
    assert exit_code(server, name, path, "--minutes", "5") == 1

    drift = client.model(name).drift(grams)
    frame = drift.to_frame()
    printed = pd.read_csv(io.StringIO(server.cli("drift", name, path)))
    pd.testing.assert_frame_equal(printed, frame[CSV_COLUMNS])
    assert list(frame.column[frame.drifted]) == [frame.column[0]] == ["bill_length_mm"]
    assert frame.out_of_range[0] == grams.bill_length_mm.notna().mean()
    assert frame.score_shift.sum() == pytest.approx(drift.score_shift)
    assert drift.expected_accuracy == pytest.approx(
        client.predict_proba(name, grams).max(axis=1).mean()
    )
    assert json.loads(server.cli("drift", name, path, "--json"))["drift"]["drifted"] is True
    assert "bill_length_mm" in drift._repr_html_()


def test_traffic_of_every_route_is_counted_and_outlasts_a_restart(tmp_path: Path) -> None:
    x = np.linspace(0, 1, 500)
    flags = ["--http-listen", "127.0.0.1:0"]
    with Server(tmp_path, *flags) as server, linserve.Client(server.address) as client:
        http = server.logged("http_address")
        client.train("m", {"x": x, "y": 2 * x}, target="y", lambda_=0)
        assert client.drift("m").rows == 0
        assert "no rows" in server.warnings("drift", "m", "--check")
        client.evaluate("m", {"x": x, "y": x})
        client.drift("m", {"x": x})
        assert not client.list_models("m")[0].HasField("traffic")

        client.predict("m", {"x": [3.0] * 10})
        (tmp_path / "rows.csv").write_text("x\n" + "3\n" * 20)
        server.cli("predict", "m", tmp_path / "rows.csv")
        rows = {"model": "m", "rows": [{"x": 3}] * 30}
        over_http(http, "/linserve.v1.ModelService/Predict", rows)
        tensor = {"name": "x", "shape": [40], "datatype": "FP64", "data": [3] * 40}
        over_http(http, "/v2/models/m/infer", {"inputs": [tensor]})

        live = client.drift("m", minutes=5)
        assert (live.rows, live.effective_rows, live.replicas, live.drifted) == (100, 100, 1, True)
        assert live.score_shift == pytest.approx(2 * (3 - 0.5))
        assert live.to_frame().equals(client.drift("m", {"x": [3.0] * 100}).to_frame())
        measured = json.loads(over_http(http, "/linserve.v1.ModelService/MeasureDrift", rows))
        assert measured["drift"]["columns"][0]["outOfRange"] == 1
        assert exit_code(server, "m", "--check") == 3
        assert client.list_models("m")[0].traffic.drifted_columns == 1
        metrics = over_http(http, "/metrics")
        assert 'linserve_drifted_columns{model="m",version="1"} 1\n' in metrics
        assert 'linserve_drift_psi{model="m",version="1",column="x"}' in metrics
        assert "linserve_drifted_columns" in code_blocks("live.md", "yaml", "Drift")[0]

        server.stop(gently=True)
        server.start()
        assert client.drift("m").rows == 100
        assert client.list_models("m")[0].traffic.drifted_columns == 1
        metrics = over_http(server.logged("http_address"), "/metrics")
        assert 'linserve_drifted_columns{model="m",version="1"} 1\n' in metrics


@pytest.mark.parametrize("values", [[0.1, 0.2, 0.3, 0.7], np.arange(-20, 20) / 10, [0.3]])
def test_values_that_passed_through_floats_keep_their_bins(client, name, values):
    x, z = np.random.default_rng(0).choice(values, 3000), np.arange(3000.0) % 5
    client.train(name, {"x": x[:2000], "z": z[:2000], "y": x[:2000] + z[:2000]}, target="y")
    exact, rounded = (
        client.drift(name, {"x": x[2000:].astype(kind), "z": z[2000:]})
        .to_frame()
        .set_index("column")
        for kind in ("float64", "float32")
    )
    assert not rounded.drifted.any()
    assert (rounded.psi.x, rounded.out_of_range.x) == (exact.psi.x, 0)


@pytest.mark.parametrize(("share", "drifted"), [(0, False), (0.25, True), (1, True)])
def test_a_rare_level_that_takes_over_is_drift(client, name, share, drifted):
    random = np.random.default_rng(0)
    levels = np.char.add("c", random.integers(500, size=5000).astype(str))
    client.train(name, {"c": levels[:4000], "y": random.normal(size=4000)}, target="y")
    new = np.where(random.random(1000) < share, "c437", levels[4000:])
    assert client.drift(name, {"c": new}).drifted == drifted


def test_a_handful_of_rows_is_too_few_to_say(server, client, name, penguins, tmp_path):
    client.train(name, penguins, target="species")
    rows = penguins[penguins.island == "Torgersen"]
    few = client.drift(name, rows[:5])
    assert (few.too_few_rows, few.drifted, client.drift(name, rows).drifted) == (True, False, True)
    rows[:5].to_csv(path := tmp_path / "five.csv", index=False)
    assert "too few rows to say" in server.warnings("drift", name, path, "--check")


def test_a_report_is_no_traffic(server, client, name, penguins, tmp_path):
    client.train(name, penguins, target="body_mass_g", only=["bill_length_mm", "bill_depth_mm"])
    server.cli("evaluate", name, PENGUINS, "--report", tmp_path / "report.html")
    assert '"grid":{' in (tmp_path / "report.html").read_text()
    assert client.drift(name).rows == 0


def test_a_version_that_is_not_counted_fails_the_check_until_deletions_make_room(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 500))).add_prefix("x")
    with (
        Server(tmp_path, "--max-memory", "96MiB") as server,
        linserve.Client(server.address) as client,
    ):
        client.train("live", rows.assign(y=rows.x0), target="y", lambda_=1)
        client.export_model("live", tmp_path / "model")
        for _ in range(90):
            version = client.import_model("spare", tmp_path / "model")
            client.predict(version, rows[:1])
        client.predict("live", rows)
        failed = server.attempt("drift", "live", "--check")
        assert (failed.returncode, "is not being counted" in failed.stderr) == (3, True)
        assert client.list_models("live")[0].traffic.uncounted_rows == 30
        client.delete_model("spare", all_versions=True)
        client.predict("live", rows)
        assert (client.drift("live").rows, exit_code(server, "live", "--check")) == (30, 0)


def test_a_server_can_be_told_to_count_nothing(tmp_path: Path, penguins: pd.DataFrame) -> None:
    flags = ["--drift-window-seconds", "0"]
    with Server(tmp_path, *flags) as server, linserve.Client(server.address) as client:
        client.train("m", penguins, target="species")
        client.predict("m", penguins)
        assert not client.list_models()[0].HasField("traffic")
        assert not client.drift("m", penguins).drifted
        with pytest.raises(linserve.FailedPreconditionError, match="--drift-window-seconds"):
            client.drift("m")


def test_a_baseline_travels_in_json_and_is_checked_on_import(
    client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    client.train(name, penguins, target="species")
    expected = client.drift(name, penguins[:99]).to_frame()
    client.export_model(name, path := tmp_path / "model.json", json=True)
    document = json.loads(path.read_text())
    assert client.drift(client.import_model(name, path), penguins[:99]).to_frame().equals(expected)

    document["model"]["drift_baseline"]["columns"][0]["counts"].pop()
    path.write_text(json.dumps(document))
    with pytest.raises(linserve.InvalidArgumentError, match="drift_baseline"):
        client.import_model(name, path)

    del document["model"]["drift_baseline"]
    path.write_text(json.dumps(document))
    assert not client.import_model(name, path).summary.has_drift_baseline
    client.predict(name, penguins)
    for data in (None, penguins):
        with pytest.raises(linserve.FailedPreconditionError, match=r"no baseline.*train it again"):
            client.drift(name, data)


def test_half_of_a_real_table_has_not_drifted_from_the_other(
    client: linserve.Client, name: str
) -> None:
    rows = pd.read_csv(data_file("tabular/hotel_rates.csv")).sample(6000, random_state=1)
    client.train(name, rows[:3000], target="avg_price_per_room", lambda_=0.01)
    assert not client.drift(name, rows[3000:]).drifted
    frame = client.drift(name, rows[3000:].assign(lead_time=rows.lead_time * 1000)).to_frame()
    assert list(frame.column[frame.drifted]) == ["lead_time"]


def test_the_page_runs(server: Server, tmp_path: Path) -> None:
    (tmp_path / "examples").symlink_to(PENGUINS.parent)
    for block in code_blocks("live.md", "sh", "Drift"):
        printed = run("bash", "-ec", block, cwd=tmp_path, env={"LINSERVE_SERVER": server.address})
        assert "body_mass_g,true" in printed
