"""Predict's throughput beside an empty handler and Python servers, and its tail while training."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Any

import numpy as np

from linserve import messages

from . import datasets, python_server
from .contender import in_turn
from .load import Load, http_calls_per_second
from .process import listening
from .server import SERVICE, Columns, Server, linserve_server
from .settings import Settings

RATE = 2000
# From version 128 on a reply is a byte longer, and replies are counted by their size.
MOST_SWAPS = 120


def request_for(model: str, columns: Columns, rows: int) -> Any:
    request = messages.PredictRequest(model=model)
    for name, cells in columns.items():
        column = request.table.columns.add(name=name)
        if cells.ndim == 1:
            column.numbers.values.extend(cells[:rows])
        else:
            column.dense_vectors.width = cells.shape[1]
            column.dense_vectors.floats.extend(cells[:rows].ravel())
    return request


def train_classifier(server: Server, name: str, columns: Columns) -> None:
    penalty = {"lambdas": [python_server.STRENGTH]}
    raw = {"standardize": False}
    server.train(name, columns, task="TASK_CLASSIFICATION", features=raw, penalty=penalty)


def _compare(title: str, settings: Settings, request: Any, addresses: dict[str, str]) -> None:
    loads = {name: Load(settings, address, request) for name, address in addresses.items()}
    expected = loads["linserve"].reply().probabilities
    for name, load in loads.items():
        if name.startswith("Python"):
            np.testing.assert_allclose(load.reply().probabilities, expected, atol=1e-5)
    # Many short turns, so that a slow spell of the machine falls on every side.
    seconds, turns = (0.3, 1) if settings.quick else (1, 3 * settings.repeats)
    rates: dict[str, list[float]] = {name: [] for name in loads}
    for turn in range(turns):
        for name, load in in_turn(list(loads.items()), turn):
            rates[name].append(load.calls_per_second(seconds))
    print(f"\n{title}")
    for name, values in rates.items():
        ratio = median(rates["linserve"]) / median(values)
        print(f"  {name:32} {median(values):8.0f} calls/s  ratio {ratio:.2f}x", flush=True)


def _json(server: Server, settings: Settings, named: Columns) -> None:
    body = settings.scratch / "row.json"
    row = {name: round(cells[0], 6) for name, cells in named.items()}
    body.write_text(json.dumps({"model": "named", "rows": [row]}))
    seconds, turns = (0.3, 1) if settings.quick else (1, 3 * settings.repeats)
    routes = ((f"{SERVICE}Predict", body), ("/healthz", None))
    rates: dict[str, list[float]] = {path: [] for path, _ in routes}
    for turn in range(turns):
        for path, sent in in_turn(routes, turn):
            rates[path].append(http_calls_per_second(server.url + path, sent, seconds))
    ours, health = map(median, rates.values())
    print(f"\nOne row of 30 columns, as JSON over HTTP\n  {'linserve':32} {ours:8.0f} calls/s")
    print(f"  {'/healthz':32} {health:8.0f} calls/s  ratio {ours / health:.2f}x", flush=True)


@contextmanager
def _repeating(work: Callable[[], object], pause: float, most: int) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        for _ in range(most):
            work()
            if stop.wait(pause):
                return

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


def _tail(server: Server, settings: Settings, vector: Columns) -> None:
    load = Load(settings, server.listener.address, request_for("vector", {"x": vector["x"]}, 1))
    x, y = datasets.fashion(settings.size(10_000))  # a small upload, and a fit of many seconds

    def fit() -> None:
        server.train("busy", {"x": x.astype(np.float32), "y": y}, task="TASK_CLASSIFICATION")

    seconds = 0.3 if settings.quick else 4

    def p99() -> float:
        return median(load.p99_seconds(seconds, RATE) for _ in range(settings.repeats))

    idle = p99()
    swap_pause = seconds * settings.repeats / MOST_SWAPS
    with (
        _repeating(fit, 0, 100),
        _repeating(lambda: train_classifier(server, "vector", vector), swap_pause, MOST_SWAPS),
    ):
        busy = p99()
    print(f"\np99 at {RATE} calls/s: idle {1e3 * idle:.2f} ms, while training {1e3 * busy:.2f} ms")
    print(f"  ratio {busy / idle:.1f}x", flush=True)


def run(settings: Settings) -> None:
    x, y = python_server.training_rows()
    named = {f"x{j}": column for j, column in enumerate(x.T.astype(float))}
    with ExitStack() as stack:
        server = stack.enter_context(linserve_server(settings))
        train_classifier(server, "vector", {"x": x, "y": y})
        train_classifier(server, "named", {**named, "y": y})

        def start(*command: object) -> str:
            return stack.enter_context(listening(command)).address

        python = (sys.executable, "-m", python_server.__name__)
        ours = {"linserve": server.listener.address}
        empty = {"empty gRPC handler": start(settings.programs / "linserve-empty-server")}
        onnx = {"Python, ONNX Runtime": start(*python, "onnx")}
        sklearn = {"Python, scikit-learn": start(*python, "sklearn")}
        for title, request, others in (
            ("One row, as a vector", request_for("vector", {"x": x}, 1), empty | onnx | sklearn),
            ("One row, as 30 named columns", request_for("named", named, 1), empty),
            ("1,000 rows, as vectors", request_for("vector", {"x": x}, 1000), onnx),
        ):
            _compare(title, settings, request, ours | others)
        _json(server, settings, named)
        _tail(server, settings, {"x": x, "y": y})
