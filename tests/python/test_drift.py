"""Drift of files and of traffic, from every client."""

import io
import json
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import BIN, PENGUINS, Server, code_blocks, data_file, run

CSV_COLUMNS = ["column", "drifted", "psi", "p_value", "score_shift", "out_of_range"]


def exit_code(server: Server, *arguments: str | Path) -> int:
    command = [BIN / "linserve", "--server", server.address, "drift", *arguments]
    return subprocess.run(command, capture_output=True).returncode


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
        assert "linserve_drifted_columns" in code_blocks("drift.md", "yaml")[0]

        server.stop(gently=True)
        server.start()
        assert client.drift("m").rows == 100


def test_a_server_can_be_told_to_count_nothing(tmp_path: Path, penguins: pd.DataFrame) -> None:
    flags = ["--drift-window-seconds", "0"]
    with Server(tmp_path, *flags) as server, linserve.Client(server.address) as client:
        client.train("m", penguins, target="species")
        client.predict("m", penguins)
        assert not client.list_models()[0].HasField("traffic")
        assert not client.drift("m", penguins).drifted
        with pytest.raises(linserve.FailedPreconditionError, match="--drift-window-seconds"):
            client.drift("m")


def test_a_baseline_travels_in_format_1_and_is_checked_on_import(
    client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    client.train(name, penguins, target="species")
    expected = client.drift(name, penguins[:99]).to_frame()
    client.export_model(name, path := tmp_path / "model.json", json=True)
    document = json.loads(path.read_text())
    assert document["format"] == 1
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
    for block in code_blocks("drift.md", "sh"):
        printed = run("bash", "-ec", block, cwd=tmp_path, env={"LINSERVE_SERVER": server.address})
        assert "body_mass_g,true" in printed
