"""Models from elsewhere: the JSON form, and a folder of files."""

import copy
import json
import math
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import BIN, ROOT, Server, code_blocks

WRITTEN = json.loads(code_blocks("json-models.md", "json")[0])
ROWS = pd.DataFrame({"age": [30, None, 50], "plan": ["basic", "gold", "other"]})


def test_the_manuals_model_scores_as_written(
    server: Server, client: linserve.Client, name: str, tmp_path: Path
) -> None:
    (tmp_path / "m.json").write_text(json.dumps(WRITTEN, indent=1), encoding="utf-8-sig")
    server.cli("import", name, tmp_path / "m.json")
    scores = [1 - 0.05 * 30 + 0.5, 1 - 0.05 * 40 - 0.5, 1 - 0.05 * 50]
    expected = [1 / (1 + math.exp(-score)) for score in scores]
    np.testing.assert_allclose(client.predict_proba(name, ROWS)["yes"], expected, rtol=1e-14)
    assert "plan=gold" in server.cli("show", name, "--coefficients")
    assert "imported" in server.cli("show", name)


@pytest.mark.parametrize(
    "file", sorted((ROOT / "tests/e2e").glob("format-*/*.model")), ids=lambda file: file.stem
)
def test_exported_json_imports_as_the_same_model(
    client: linserve.Client, name: str, tmp_path: Path, file: Path
) -> None:
    client.export_model(client.import_model(name, file), tmp_path / "a.json", json=True)
    client.export_model(client.import_model(name, tmp_path / "a.json"), tmp_path / "b", json=True)
    assert json.loads((tmp_path / "b").read_text()) == json.loads((tmp_path / "a.json").read_text())


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("format", 99, "format is 99"),
        ("model.wieghts", [], "wieghts"),
        ("model.weights", [1, 2], "weights has 2 entries, but 3 features and 1 offsets need 3"),
        ("model.weights", [1, 2, "NaN"], "weights has an entry that is not finite"),
        ("model.offsets", [], "offsets is empty"),
        ("model.centers", [1], "centers has 1 entries, but needs 3"),
        ("model.intercepts", [7], "intercepts does not follow"),
        ("model.info.spec.loss", {}, "needs targets, task and loss.kind"),
        ("model.info.spec.loss.kind", 77, "77"),
        ("model.info.spec.decision", {"threshold": 2}, "threshold"),
        ("model.info.schema.classes", ["yes", "no"], "sorted by bytes"),
        ("model.info.schema.classes", ["no", "no"], "has 'no' twice"),
        ("model.info.schema.classes", ["a", "b", "c"], "do not agree"),
        ("model.info.schema.numeric_classes", True, "numeric, but has 'no'"),
        ("model.info.schema.outputs", ["no"], "outputs must be 'yes'"),
        ("model.info.schema.inputs.1.name", "age", "has 'age' twice"),
        ("model.features.maps.1.one_hot.levels", ["a", "a"], "has 'a' twice"),
        ("model.features.maps.1.columns", [0], "map 2 is damaged"),
        ("model.features.maps.0.columns", [9], "map 1 is damaged"),
        ("model.features.required_columns", [2], "a column that it lacks"),
        ("model.features.closed_columns", [2], "a column that it lacks"),
        ("feature_names", ["age"], "the maps make 3"),
    ],
)
def test_a_faulty_document_is_refused_and_stores_nothing(
    client: linserve.Client, name: str, tmp_path: Path, path: str, value: Any, message: str
) -> None:
    part = document = copy.deepcopy(WRITTEN)
    *steps, last = path.split(".")
    for step in steps:
        part = part[int(step) if step.isdigit() else step]
    part[last] = value
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(linserve.InvalidArgumentError, match=message):
        client.import_model(name, tmp_path / "m.json")
    assert name not in [model.name for model in client.list_models()]


def test_a_document_is_held_to_the_limits(tmp_path: Path) -> None:
    (tmp_path / "m.json").write_text(json.dumps(WRITTEN))
    (tmp_path / "deep.json").write_text('{"model":' + "[" * 100_000)
    with linserve.local(max_features=2) as client:
        with pytest.raises(linserve.ResourceExhaustedError, match="--max-features allows 2"):
            client.import_model("m", tmp_path / "m.json")
        with pytest.raises(linserve.InvalidArgumentError):
            client.import_model("m", tmp_path / "deep.json")


def test_a_folder_is_served_read_only(
    client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    (folder := tmp_path / "models").mkdir()
    trained = client.train(name, penguins, target="species", lambda_=0.01)
    client.export_model(trained, folder / "penguins.model")
    (folder / "churn.v2.json").write_text(json.dumps(WRITTEN))
    (folder / "README").write_text("not a model")
    before = sorted(folder.iterdir())
    with Server(tmp_path, "--models", folder) as server, linserve.Client(server.address) as served:
        assert [model.name for model in served.list_models()] == ["churn.v2", "penguins"]
        expected = client.predict_proba(trained, penguins)
        assert served.predict_proba("penguins", penguins).equals(expected)
        served.export_model("penguins", tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == (folder / "penguins.model").read_bytes()
        changes: list[Any] = [
            lambda: served.train("new", penguins, target="species"),
            lambda: served.import_model("new", tmp_path / "again"),
            lambda: served.set_alias("penguins", "other", 1),
            lambda: served.delete_model("penguins", all_versions=True),
        ]
        for change in changes:
            with pytest.raises(linserve.FailedPreconditionError, match="read-only"):
                change()
    assert sorted(folder.iterdir()) == before
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no file named NAME.model"),
        ({"a.model": "LINSERVE"}, "a.model is damaged"),
        ({"a.json": "{}"}, "a.json cannot be used as a model"),
        ({"a b.json": ""}, "is not a model name"),
        ({"a.json": "", "a.model": ""}, "name the same model"),
    ],
)
def test_a_faulty_folder_stops_the_start(tmp_path: Path, files: Any, message: str) -> None:
    for file, content in files.items():
        (tmp_path / file).write_text(content)
    command: Any = [BIN / "linserve-server", "--listen", "127.0.0.1:0", "--models", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert result.returncode != 0
    assert message in result.stderr


def test_the_arguments_of_the_serving_runtime_serve_kserves_routes(tmp_path: Path) -> None:
    manifest = (ROOT / "docker/kserve.yaml").read_text()
    arguments = [line.strip()[2:] for line in manifest.splitlines() if "  - --" in line]
    assert "--models=/mnt/models" in arguments
    (tmp_path / "churn.json").write_text(json.dumps(WRITTEN))
    here = {"--models": tmp_path, "--http-listen": "127.0.0.1:0", "--listen": "127.0.0.1:0"}
    flags = dict(argument.partition("=")[::2] for argument in arguments)
    assert here.keys() <= flags.keys()
    del here["--listen"], flags["--listen"]  # the harness gives it
    local = [f"{flag}={value}" if value else flag for flag, value in (flags | here).items()]
    tensors = [
        {"name": "age", "datatype": "FP64", "shape": [1], "data": [30]},
        {"name": "plan", "datatype": "BYTES", "shape": [1], "data": ["gold"]},
    ]
    with Server(tmp_path, *local) as server:
        url = f"http://{server.logged('http_address')}/v2"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for probe in ("health/live", "health/ready", "models/churn/ready"):
            assert direct.open(f"{url}/{probe}").status == 200
        body, kind = json.dumps({"inputs": tensors}).encode(), {"Content-Type": "application/json"}
        reply = json.load(
            direct.open(urllib.request.Request(f"{url}/models/churn/infer", body, kind))
        )
    assert reply["outputs"][0]["data"] == ["no"]
