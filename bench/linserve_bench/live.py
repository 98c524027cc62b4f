"""What shadows and the log cost a prediction, and how the use of a log grows with its rows."""

import time
from contextlib import ExitStack

import numpy as np
import pandas as pd

from . import python_server
from .load import compare_capacities
from .process import memory
from .server import linserve_server
from .serving import request_for, train_classifier
from .settings import Settings


def run(settings: Settings) -> None:
    _serving(settings)
    for rows in (settings.size(100_000), settings.size(1_000_000)):
        _evaluating(settings, rows)


def _serving(settings: Settings) -> None:
    x, y = python_server.training_rows()
    named = {f"x{j}": column for j, column in enumerate(x.T.astype(float))}
    with ExitStack() as stack:
        ours, plain = (stack.enter_context(linserve_server(settings)) for _ in range(2))
        for form, columns in (("vector", {"x": x}), ("named", named)):
            for use in ("shadow", "log"):
                name = f"{form}-{use}"
                for server in (ours, ours, plain):
                    train_classifier(server, name, {**columns, "y": y})
                request = request_for(name, columns, 1)
                if use == "shadow":
                    ours.client.set_alias(name, "default", 2, shadow=1)
                else:
                    ours.client.log(name, start=True, id="id", max_bytes=1 << 33)
                    request.table.columns.add(name="id").strings.values.append("order-1234567")
                print(f"\nOne row, {form}, with a {use} and without")
                calls = compare_capacities(settings, (ours, request), (plain, request))
                log = ours.client.log(name, status=True)
                if (log.rows if log else ours.client.shadows(name)["default"].rows) < calls:
                    raise RuntimeError(f"the {use} did not get every row")


def _evaluating(settings: Settings, rows: int) -> None:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"x{j}": rng.normal(size=rows) for j in range(10)})
    frame["y"] = frame.sum(axis=1) + rng.logistic(size=rows) > 0
    with linserve_server(settings, flags=["--max-memory", "512MiB"]) as server:
        client = server.client
        client.train("model", frame[:1000], target="y")
        client.log("model", start=True, id="id")
        frame["id"] = [f"row-{i}" for i in range(rows)]
        times = [time.perf_counter()]
        for step in (client.predict, client.label):
            step("model", frame)
            times.append(time.perf_counter())
        evaluated = client.evaluate("model", logged=True).evaluation.rows
        times.append(time.perf_counter())
        peak = memory("VmHWM", server.listener.pid)
    if evaluated != rows:
        raise RuntimeError(f"the log has {evaluated} labelled rows of {rows}")
    predict, label, evaluate = np.diff(times)
    print(f"\n{rows} logged rows, on a server of 512 MiB")
    print(f"  predict {predict:.2f} s, label {label:.2f} s, evaluate {evaluate:.2f} s")
    print(f"  the server's peak: {peak / 1e6:.0f} MB", flush=True)
