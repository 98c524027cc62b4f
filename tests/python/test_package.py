"""The package matches the protos and its manual, and installs outside the checkout."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from harness import BIN, PENGUINS, ROOT, Server, code_blocks, run

PACKAGE = ROOT / "client/python"
# The libraries are those of the running Python, so pip needs no network.
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
PENGUIN_JOB = f"""
import importlib.resources, linserve, pandas
assert importlib.resources.files("linserve").joinpath("py.typed").is_file()
assert importlib.resources.files("linserve").joinpath("messages.pyi").is_file()
frame = pandas.read_csv({str(PENGUINS)!r})
client = linserve.Client()
client.train("installed", frame, target="species", lambda_=0.01)
print(linserve.__file__, client.predict_proba("installed", frame).iloc[0].idxmax())
"""


def test_the_descriptors_and_types_match_the_protos(tmp_path: Path) -> None:
    run(sys.executable, PACKAGE / "generate.py", tmp_path)
    folders = dict.fromkeys(
        ("api.binpb", "messages.pyi", "_missing.py", "_options.py"), PACKAGE / "linserve"
    )
    for name, folder in (
        folders | {"spec_options.inc": PACKAGE.parents[1] / "files/flags"}
    ).items():
        same = (tmp_path / name).read_bytes() == (folder / name).read_bytes()
        assert same, f"{name} is stale: run python3 client/python/generate.py"


def test_the_version_is_the_servers() -> None:
    version = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]["version"]
    assert version in run(BIN / "linserve-server", "--version").split()


@pytest.mark.parametrize(
    ("page", "section"),
    [
        ("python.md", "The client"),
        ("python.md", "scikit-learn"),
        ("embedding.md", "ONNX and SQL"),
        ("../README.md", None),
    ],
)
def test_the_manuals_examples_run(tmp_path: Path, page: str, section: str | None) -> None:
    pytest.importorskip("pyarrow")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with Server(tmp_path) as server:
        script = "\n".join(code_blocks(page, "python", section))
        script = script.replace("localhost:50051", server.address)
        printed = run(sys.executable, "-c", script, cwd=tmp_path, env={"PYTHONPATH": str(PACKAGE)})
    assert "Adelie" in printed


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_installs_outside_the_checkout(server: Server, tmp_path: Path, origin: str) -> None:
    # A repository of the files as they are now, less those that git ignores.
    repository = tmp_path / "repository"
    listing = ["ls-files", "--cached", "--others", "--exclude-standard", "client/python", "LICENSE"]
    for name in run("git", *listing, cwd=ROOT).splitlines():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, repository / name, follow_symlinks=False)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Add all"]):
        run("git", *command, cwd=repository)

    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    requirement = f"git+{repository.as_uri()}#subdirectory=client/python"
    if origin == "wheel":
        run(
            python,
            "-m",
            "pip",
            "wheel",
            *OFFLINE,
            "--no-deps",
            repository / "client/python",
            cwd=tmp_path,
        )
        (wheel,) = tmp_path.glob("linserve-*-py3-none-any.whl")
        requirement = str(wheel)
    run(python, "-m", "pip", "install", *OFFLINE, requirement, cwd=tmp_path)
    shutil.rmtree(repository)

    # Without a PATH there is no protoc.
    environment = {"LINSERVE_SERVER": server.address, "PATH": "", "PYTHONPATH": ""}
    location, label = run(python, "-c", PENGUIN_JOB, cwd=tmp_path, env=environment).split()
    assert Path(location).is_relative_to(tmp_path / "venv")
    assert label == "Adelie"
