"""The example notebook runs in a new environment, on the wheels alone."""

import json
import os
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from harness import BIN, ROOT, run


def test_the_notebook_goes_from_the_wheels_to_a_served_model(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    run(ROOT / "scripts/make-wheels", "--programs", BIN, tmp_path / "dist")
    assert len(list(tmp_path.glob("dist/linserve-*-py3-none-any.whl"))) == 1
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    command = [f"{tmp_path}/venv/bin/python", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel := tmp_path / "kernels/new").mkdir(parents=True)
    (kernel / "kernel.json").write_text(json.dumps({"argv": command, "language": "python"}))
    settings = {"PATH": os.defpath, "PYTHONPATH": "", "PIP_NO_INDEX": "1"}
    settings |= {"WHEELS": f"{tmp_path}/dist", "JUPYTER_PATH": str(tmp_path), "HOME": str(tmp_path)}
    for variable, value in settings.items():
        monkeypatch.setenv(variable, value)

    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    checks = f"""assert linserve.__file__.startswith({str(tmp_path)!r})
assert linserve._local.server_program().is_relative_to({str(tmp_path)!r})
assert "{tmp_path}/venv" in next(m for m in open("/proc/self/maps") if "liblinserve-engine" in m)
assert (probabilities.idxmax(axis=1) == held_out.species).mean() > 0.95"""
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    folder = {"metadata": {"path": ROOT / "examples"}}
    nbclient.NotebookClient(notebook, kernel_name="new", resources=folder, timeout=300).execute()

    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    pages = "".join(data.get("text/html", "") for data in shown)
    assert "penguins@1: classification of species" in pages
    assert "Evaluation of penguins@1" in pages
    assert sum("image/png" in data for data in shown) == 1
    assert max(data.get("text/plain", "").count("\n") for data in shown) < 20
