"""Runs the commands of examples/clients/README.md, with nothing of linserve but its protos."""

import json
import re
import shutil
from pathlib import Path

import pytest

import linserve
from harness import ROOT, Server, run

SECTIONS = dict(
    re.findall(
        r"^## ([^\n]+)\n(?:(?!^## ).)*?^```sh\n(.*?)^```$",
        (ROOT / "examples/clients/README.md").read_text(),
        re.MULTILINE | re.DOTALL,
    )
)


def printed_probabilities(output: str) -> dict[str, float]:
    """From lines such as "apple 0.25", or from the last of several JSON replies."""
    if lines := re.findall(r"^(apple|lemon) ([\d.]+)$", output, re.MULTILINE):
        return {label: float(number) for label, number in lines}
    _, end = json.JSONDecoder().raw_decode(output)
    reply = json.loads(output[end:])
    return dict(zip(reply["classes"], reply["probabilities"], strict=True))


@pytest.mark.parametrize("language", ["Go", "Node.js", "C++", "grpcurl", "curl"])
def test_the_example_prints_the_models_probabilities(language: str, tmp_path: Path) -> None:
    for folder in ("proto/linserve/v1", "examples/clients"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("node_modules")
        )
    flags = ["--http-listen", "127.0.0.1:0"] if language == "curl" else []
    with Server(tmp_path, *flags) as server, linserve.Client(server.address) as client:
        commands = SECTIONS[language].replace("localhost:50051", server.address)
        if flags:
            commands = commands.replace("localhost:8080", server.logged("http_address"))
        printed = printed_probabilities(run("bash", "-ec", commands, cwd=tmp_path))

        rows = json.loads((ROOT / "examples/clients/train.json").read_text())["rows"]
        client.train(
            "expected", {key: [row[key] for row in rows] for key in rows[0]}, target="kind"
        )
        expected = client.predict_proba("expected", {"grams": [105]}).iloc[0].to_dict()
    assert printed == pytest.approx(expected, abs=1e-4)
    assert printed["lemon"] > printed["apple"]
