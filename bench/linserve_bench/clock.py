"""What a Python user waits for: from an array in memory to a stored model, or to predictions."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

from . import datasets, python_server
from .server import Server, linserve_server
from .settings import Settings


def _in_turn(repeats: int, *works: Callable[[], object]) -> list[float]:
    """The median seconds of each."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(repeats):
        for work, times in zip(works, seconds, strict=True):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return [median(times) for times in seconds]


def _train(
    title: str, peer: Any, x: np.ndarray, y: np.ndarray, server: Server, settings: Settings
) -> None:
    """Both sides are at their defaults, but that linserve is first given the peer's penalty."""
    fits: dict[str, list[float]] = {"given": [], "auto": []}

    def ours(kind: str, **options: Any) -> None:
        fits[kind].append(server.client.train("model", x, y, **options).summary.fit_seconds)

    theirs, given, auto = _in_turn(
        settings.repeats,
        lambda: peer.fit(x, y),
        lambda: ours("given", lambda_=1 / len(y)),
        lambda: ours("auto"),
    )
    print(f"\n{title}\n  {type(peer).__name__:32} {theirs:7.3f} s")
    for name, seconds, kind in (("linserve", given, "given"), ("with lambda chosen", auto, "auto")):
        print(f"  {name:32} {seconds:7.3f} s, of which the fit is {median(fits[kind]):.3f}")
    print(f"  ratio {theirs / given:.2f}x", flush=True)


def _one_row(server: Server, settings: Settings) -> None:
    x, y = python_server.training_rows()
    frame = pd.DataFrame(x.astype(float)).add_prefix("x")
    server.client.train("small", frame, y.astype(int), task="classification", lambda_=1e-3)
    peer = LogisticRegression().fit(frame, y)
    row = frame.head(1)
    theirs, ours = _in_turn(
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
    with linserve_server(settings) as server:
        x, y = datasets.correlated(rows, classified=False)
        _train("Ridge from NumPy, 1M x 100", Ridge(), x, y, server, settings)
        x, y = datasets.correlated(rows, classified=True, correlation=0)
        peer = LogisticRegression()
        _train("Logistic from NumPy, uncorrelated", peer, x, y.astype(int), server, settings)
        np.testing.assert_allclose(
            server.client.predict_proba("model", x[:100]), peer.predict_proba(x[:100]), atol=0.05
        )
        theirs, ours = _in_turn(
            settings.repeats,
            lambda: peer.predict_proba(x),
            lambda: server.client.predict_proba("model", x),
        )
        print(f"\npredict_proba of those rows\n  {'LogisticRegression':32} {theirs:7.3f} s")
        print(f"  {'linserve':32} {ours:7.3f} s\n  ratio {theirs / ours:.2f}x", flush=True)
        _one_row(server, settings)
