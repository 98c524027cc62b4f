"""linserve beside itself: start-up, memory, and how cost grows."""

import time
from statistics import median
from typing import Any

import numpy as np

from . import datasets
from .process import MEGABYTE, memory, reset_peak
from .server import Columns, Server, bytes_of, linserve_server
from .settings import Settings


def _start_up(settings: Settings, models: int) -> None:
    folder = settings.scratch / f"registry-{models}"
    rows = {"x": np.array([1.0, 3, 2]), "y": np.array([0.5, 2.5, 1])}
    with linserve_server(settings, folder) as server:
        for number in range(models):
            server.train(f"model{number}", rows, penalty={"lambdas": [1]})
    seconds = []
    for _ in range(settings.repeats):
        with linserve_server(settings, folder) as server:
            start = time.perf_counter()
            server.client.predict("model0", rows)
            seconds.append(server.listener.seconds_to_listen + time.perf_counter() - start)
            resident = memory("VmRSS", server.listener.pid) / MEGABYTE
    print(
        f"  {models:6} models: first answer after {1e3 * median(seconds):.0f} ms, {resident:.0f} MB"
    )


def _fit(server: Server, settings: Settings, columns: Columns, **spec: Any) -> tuple[float, float]:
    """The median seconds, and the peak above what was resident before."""
    before = reset_peak(server.listener.pid)
    runs = [server.train("model", columns, **spec).fit_seconds for _ in range(settings.repeats)]
    return median(runs), memory("VmHWM", server.listener.pid) - before


def _growth(settings: Settings, classified: bool) -> None:
    x, y = datasets.correlated(settings.size(1_000_000), classified)
    large = {**{f"x{j}": column for j, column in enumerate(np.ascontiguousarray(x.T))}, "y": y}
    small = {name: cells[: len(y) // 10] for name, cells in large.items()}
    with linserve_server(settings) as server:
        few = _fit(server, settings, small, penalty={"lambdas": [1e-5]})
        many = _fit(server, settings, large, penalty={"lambdas": [1e-5]})
        auto = _fit(server, settings, large)
        time.sleep(0 if settings.quick else 3)  # the server keeps freed pages for two seconds
        left = memory("VmRSS", server.listener.pid) / MEGABYTE
    table = bytes_of(large)
    print(f"\n{'Logistic' if classified else 'Ridge'}, 1M x 100, at the default tolerance")
    print(f"  ten times the rows: time {many[0] / few[0]:.1f}x, memory {many[1] / few[1]:.1f}x")
    print(f"  one fit {many[0]:.2f} s, lambda auto {auto[0]:.2f} s: {auto[0] / many[0]:.1f}x")
    print(f"  peak over table: {many[1] / table:.2f}x, with lambda auto {auto[1] / table:.2f}x")
    print(f"  resident three seconds later: {left:.0f} MB", flush=True)


def run(settings: Settings) -> None:
    print("\nStart-up")
    for models in (1, settings.size(10_000)):
        _start_up(settings, models)
    for classified in (False, True):
        _growth(settings, classified)
