"""A large CSV file becomes a model by each route, beside the command line."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pyarrow
import pyarrow.csv

from . import datasets
from .process import MEGABYTE, memory, reset_peak
from .server import Server, linserve_server
from .settings import Settings


def _routes(settings: Settings, server: Server, path: Path) -> dict[str, Callable[[], object]]:
    # A child of this process would start with this process's peak as its own.
    timed = ["time", "--format", "%M", "--output", str(settings.scratch / "peak.txt")]
    cli = [*timed, *server.train_command(settings, path)]
    curl = ["curl", "--silent", "--fail", "--noproxy", "*", "--request", "POST"]
    curl += ["--upload-file", str(path), f"{server.url}/csv/model/train?target=y"]
    return {
        "command line": lambda: subprocess.run(cli, check=True, capture_output=True),
        "Python": lambda: server.client.train("model", path, target="y"),
        "curl": lambda: subprocess.run(curl, check=True, capture_output=True),
    }


def _one_size(settings: Settings, rows: int) -> None:
    x, y = datasets.correlated(rows, classified=True)
    table = pyarrow.table({**{f"x{j}": column.round(6) for j, column in enumerate(x.T)}, "y": y})
    path = settings.scratch / "large.csv"
    pyarrow.csv.write_csv(table, path)
    seconds: dict[str, list[float]] = {}
    peaks: dict[str, float] = {}
    fingerprints = set()
    with linserve_server(settings) as server:
        idle = memory("VmRSS", server.listener.pid)
        # The routes take turns, so that a change in the machine's load falls on all of them.
        for _ in range(settings.repeats):
            for route, train in _routes(settings, server, path).items():
                reset_peak(server.listener.pid)
                start = time.perf_counter()
                train()
                seconds.setdefault(route, []).append(time.perf_counter() - start)
                peaks[route] = max(peaks.get(route, 0), memory("VmHWM", server.listener.pid) - idle)
                fingerprints.add(server.client.get_model("model").data_fingerprint)
    if len(fingerprints) != 1:
        raise RuntimeError("the routes read the file differently")
    own_peak = 1024 * float((settings.scratch / "peak.txt").read_text()) / MEGABYTE
    print(f"  {path.stat().st_size / MEGABYTE:.0f} MB; the CLI's own peak is {own_peak:.0f} MB")
    for route, runs in seconds.items():
        ratio = median(runs) / median(seconds["command line"])
        peak = f"the server's peak {peaks[route] / MEGABYTE:.0f} MB"
        print(f"    {route:13}{median(runs):6.2f} s {ratio:5.2f}x  {peak}", flush=True)
    path.unlink()


def run(settings: Settings) -> None:
    print("\nFrom a CSV file to a logistic model, with lambda auto")
    for rows in (275_000, 550_000, 1_100_000):
        _one_size(settings, settings.size(rows))
