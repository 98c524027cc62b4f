"""The real programs, and where the tests' files are."""

import json
import os
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("LINSERVE_TEST_BIN", ROOT / "build/bin")).resolve()
PENGUINS = ROOT / "examples/penguins.csv"
INPUTS = ROOT / "tests/python/inputs"  # made-up tables, each of which invites one mistake


def data_file(name: str) -> Path:
    """A public data set. Skips the test where it is absent."""
    path = Path(os.environ.get("LINSERVE_TEST_DATA", ROOT.parent / "shared/data")) / name
    if not path.exists():
        pytest.skip(f"{path} is absent; LINSERVE_TEST_DATA names the folder of reference data")
    return path


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """The output of a command that must succeed. `env` adds to the environment."""
    result = subprocess.run(
        command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}\n{result.stderr}"
    return result.stdout


def eventually(holds: Callable[[], object]) -> bool:
    """Whether the condition comes to hold within half a minute."""
    deadline = time.monotonic() + 30
    while not (held := holds()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(held)


def code_blocks(page: str, language: str, section: str | None = None) -> list[str]:
    """The fenced blocks of one language in a page of docs/, or under one of its ## headings."""
    text = (ROOT / "docs" / page).read_text()
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    blocks = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert blocks
    return blocks


class Server:
    """linserve-server on a free loopback port, with its files in `folder`."""

    def __init__(self, folder: Path, *flags: str | Path) -> None:
        self.address = "127.0.0.1:0"
        self._folder, self._flags = folder, flags
        self.start()

    def start(self) -> None:
        """Starts again on the same port, after `stop`."""
        flags = ["--listen", self.address, "--data-dir", str(self._folder / "data")]
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [BIN / "linserve-server", *flags, *self._flags], stderr=log
            )
        self.address = self.logged("address")

    def logged(self, key: str) -> str:
        """Waits for the first line of the log with this key, and gives its value."""
        for _ in range(3000):
            log = (self._folder / "log").read_text()
            for line in log.splitlines(keepends=True):
                if f'"{key}":' in line and line.endswith("\n"):
                    return str(json.loads(line)[key])
            if self._process.poll() is not None:
                break
            time.sleep(0.01)
        self.stop()
        raise RuntimeError(f"linserve-server logged no {key}: {log}")

    def cli(self, *arguments: str | Path) -> str:
        return run(BIN / "linserve", "--server", self.address, *arguments)

    def run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """Both outputs of a command that must succeed."""
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return result

    def attempt(self, *arguments: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        """The exit code and both outputs of a command that may fail."""
        command = [BIN / "linserve", "--server", self.address, *arguments]
        return subprocess.run(command, capture_output=True, text=True, **options)

    def warnings(self, *arguments: str | Path) -> str:
        return self.run(*arguments).stderr

    def post(self, path: str, body: object) -> Any:
        """The JSON reply or error of a method, or of a whole path. It needs --http-listen."""
        path = path if path.startswith("/") else f"/linserve.v1.ModelService/{path}"
        url, headers = (
            f"http://{self.logged('http_address')}{path}",
            {"Content-Type": "application/json"},
        )
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(request) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            with error:
                return json.load(error)

    def post_file(self, path: str, file: Path) -> str:
        """The reply of a route under /csv, which must succeed."""
        url = f"http://{self.logged('http_address')}{path}"
        request = urllib.request.Request(url, file.read_bytes(), {"Content-Type": "text/csv"})
        with urllib.request.urlopen(request) as reply:
            return str(reply.read().decode())

    def metric(self, series: str) -> float | None:
        """The value of a series, as /metrics spells it with its labels."""
        with urllib.request.urlopen(f"http://{self.logged('http_address')}/metrics") as reply:
            lines = dict(line.rsplit(" ", 1) for line in reply.read().decode().splitlines())
        return float(lines[series]) if series in lines else None

    def stop(self, gently: bool = False) -> None:
        self._process.send_signal(signal.SIGTERM if gently else signal.SIGKILL)
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
