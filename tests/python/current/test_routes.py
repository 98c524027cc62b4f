"""One answer by every route, for generated specs and untidy files.

LINSERVE_TEST_SEEDS=50 tries 300 cases in place of 24.
"""

import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import engines
import untidy
from harness import ROOT, Server

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

SEEDS = 6 * int(os.environ.get("LINSERVE_TEST_SEEDS", "4"))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("routes"), "--http-listen", "127.0.0.1:0") as started:
        yield started


def records(case):
    return json.loads(case.tidy.to_json(orient="records", date_format="iso", double_precision=15))


def by_example_script(model, case):
    model.export(document := case.path.with_name("model.json"), json=True)
    command = [sys.executable, ROOT / "examples/score.py", document]
    lines = "\n".join(map(json.dumps, records(case)))
    return pd.read_csv(io.StringIO(subprocess.check_output(command, input=lines, text=True)))


def over_http(server, name, case):
    rows = records(case)
    reply = server.post("Predict", {"model": name, "rows": rows})
    if "values" in reply:
        return pd.DataFrame(reply["values"])
    shares = pd.DataFrame(np.reshape(reply["probabilities"], (len(rows), -1)))
    return pd.concat([pd.Series(reply["labels"]), shares], axis=1)


def in_onnx(model, case):
    """Strings go as the file has them. A number or a time must be parsed to fit its tensor."""
    graph = model.to_onnx()
    session = engines.onnx_session(graph)
    strings = {x.name for x in session.get_inputs() if x.type == "tensor(string)"}
    rows = case.tidy.assign(**{name: case.written[name] for name in strings})
    for name in rows.select_dtypes("datetimetz"):
        rows[name] = rows[name].dt.tz_convert(None)
    return pd.concat(map(pd.DataFrame, engines.in_onnx(graph, rows)), axis=1)


def in_databases(model, case, postgres):
    def query(dialect):
        return model.to_sql(dialect, engines.TABLE, keep="key")

    loading = case.path, case.separator, case.types
    results = {
        "SQLite": engines.file_in_sqlite(query("sqlite"), *loading),
        "DuckDB": engines.file_in_duckdb(query("duckdb"), case.path),
        "PostgreSQL": postgres.file(query("postgresql"), *loading),
    }
    return {
        engine: rows.astype({"key": int}).sort_values("key").drop(columns="key")
        for engine, rows in results.items()
    }


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_route_scores_the_training_file_alike(
    server, client, name, databases, tmp_path, seed
):
    case = untidy.Case(seed, tmp_path / "rows.csv")
    server.cli("train", name, case.path, *case.flags)
    expected = pd.read_csv(io.StringIO(server.cli("predict", name, case.path)))
    model = client.model(name)
    routes = {
        "Python": model.predict_table(case.tidy),
        "HTTP": over_http(server, name, case),
        "ONNX": in_onnx(model, case),
        **in_databases(model, case, databases["postgresql"]),
    }
    for route, found in routes.items():
        found = found.set_axis(expected.columns, axis=1).reset_index(drop=True)
        pd.testing.assert_frame_equal(
            found, expected, check_dtype=False, rtol=1e-9, atol=1e-9, obj=f"{route} {case.flags}"
        )
    scored = by_example_script(model, case)
    pd.testing.assert_frame_equal(scored, expected.select_dtypes(float), rtol=1e-9, atol=1e-9)
