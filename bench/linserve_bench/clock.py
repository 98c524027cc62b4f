"""What a Python user waits for: from an array in memory to a stored model, or to predictions."""

import os
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

import linserve
from linserve.sklearn import LinserveClassifier, LinserveRegressor

from . import datasets, python_server
from .contender import in_turn
from .fits import timed
from .server import Server, linserve_server
from .settings import Settings

# With a client of an engine in this process, and one of a server.
Sides = tuple[Settings, linserve.Client, linserve.Client]


def _times(repeats: int, *works: Callable[[], object]) -> list[float]:
    """The median seconds of each."""
    seconds: list[list[float]] = [[] for _ in works]
    for turn in range(repeats):
        for work, times in in_turn(list(zip(works, seconds, strict=True)), turn):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return [median(times) for times in seconds]


def _compare(title: str, settings: Settings, works: dict[str, Callable[[], object]]) -> None:
    """The first work is the peer's."""
    seconds = _times(settings.repeats, *works.values())
    print(f"\n{title}")
    for name, own in zip(works, seconds, strict=True):
        print(f"  {name:32} {own:7.3f} s, {own / seconds[0]:.2f} of the peer's time", flush=True)


def _train(
    title: str, peer: Any, estimator: Any, x: np.ndarray, y: np.ndarray, sides: Sides
) -> None:
    """Both sides are at their defaults, but that linserve is first given the peer's penalty."""
    settings, local, served = sides
    given = 1 / len(y)
    works: dict[str, Callable[[], object]] = {
        type(peer).__name__: lambda: peer.fit(x, y),
        "local()": lambda: local.train("model", x, y, lambda_=given),
        "an estimator": lambda: estimator(lambda_=given).fit(x, y),
        "a server": lambda: served.train("model", x, y, lambda_=given),
        "local(), with lambda chosen": lambda: local.train("model", x, y),
    }
    _compare(title, settings, works)
    added = timed(works["local()"])[2]
    print(f"  local() adds {added / x.nbytes:.2f} of the table's memory", flush=True)


def _one_row(server: Server, settings: Settings) -> None:
    x, y = python_server.training_rows()
    frame = pd.DataFrame(x.astype(float)).add_prefix("x")
    server.client.train("small", frame, y.astype(int), task="classification", lambda_=1e-3)
    peer = LogisticRegression().fit(frame, y)
    row = frame.head(1)
    theirs, ours = _times(
        settings.size(1000) * settings.repeats,
        lambda: peer.predict_proba(row),
        lambda: server.client.predict_proba("small", row),
    )
    print(
        f"\nOne row of a frame, with 30 columns\n  {'LogisticRegression':32} {1e3 * theirs:7.3f} ms"
    )
    print(f"  {'linserve':32} {1e3 * ours:7.3f} ms\n  ratio {theirs / ours:.2f}x", flush=True)


def run(settings: Settings) -> None:
    rows = settings.size(1_000_000)
    os.environ["PATH"] = f"{settings.programs}{os.pathsep}{os.environ['PATH']}"
    with linserve_server(settings) as server, linserve.local(progress=False) as local:
        sides = settings, local, server.client
        x, y = datasets.correlated(rows, classified=False)
        _train("Ridge from NumPy, 1M x 100", Ridge(), LinserveRegressor, x, y, sides)
        x, y = datasets.correlated(rows, classified=True, correlation=0)
        peer = LogisticRegression()
        title = "Logistic from NumPy, uncorrelated"
        _train(title, peer, LinserveClassifier, x, y.astype(int), sides)
        np.testing.assert_allclose(
            local.predict_proba("model", x[:100]), peer.predict_proba(x[:100]), atol=0.05
        )
        works: dict[str, Callable[[], object]] = {
            "LogisticRegression": lambda: peer.predict_proba(x),
            "local()": lambda: local.predict_proba("model", x),
            "a server": lambda: server.client.predict_proba("model", x),
        }
        _compare("predict_proba of those rows", settings, works)
        _one_row(server, settings)
