"""Absorbed columns beside fixest, and what the default errors add to a fit."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from . import datasets
from .process import MEGABYTE, memory, reset_peak
from .server import Columns, bytes_of, linserve_server
from .settings import RSCRIPT, Settings

# The loss, and the share of rows that are not at their worker's own firm.
ABSORBING = {
    "absorb": ("squared", 1.0),
    "absorb-nested": ("squared", 0.01),
    "absorb-poisson": ("poisson", 1.0),
}
PARTS = [*ABSORBING, "errors"]
LEVELS = ["worker", "firm"]
PEER_SECONDS = 900  # for all of its runs


def _panel(settings: Settings, loss: str, movers: float) -> dict[str, np.ndarray]:
    """Where few rows move, they go to one of the twenty nearest firms, as in a labour market."""
    random = np.random.default_rng(0)
    rows, workers, firms = map(settings.size, (5_000_000, 500_000, 20_000))
    worker = random.integers(workers, size=rows)
    reach = firms if movers == 1 else 10
    moves = random.integers(-reach, reach + 1, rows) * (random.random(rows) < movers)
    firm = (worker * firms // workers + moves) % firms
    effect = random.normal(size=workers)[worker] + random.normal(size=firms)[firm]
    x = random.normal(size=(3, rows)) + effect / 2
    score = np.array([0.3, -0.2, 0.1]) @ x + effect / 2
    y = random.poisson(np.exp(score)) if loss == "poisson" else random.normal(score)
    return {"y": 1.0 * y, "x1": x[0], "x2": x[1], "x3": x[2], "worker": worker, "firm": firm}


def _fixest(settings: Settings, loss: str, arrays: dict[str, np.ndarray]) -> np.ndarray:
    for name, values in arrays.items():
        values.astype(float).tofile(settings.scratch / name)
    function = "fepois" if loss == "poisson" else "feols"
    arguments = settings.scratch, function, len(os.sched_getaffinity(0)), settings.repeats
    command = [*map(str, (RSCRIPT, Path(__file__).with_name("fixest.R"), *arguments))]
    return np.array(subprocess.check_output(command, timeout=PEER_SECONDS).split(), float)


def _absorb(settings: Settings, loss: Any, movers: float) -> None:
    arrays = _panel(settings, loss, movers)
    print(f"\nAbsorbing two columns, {loss}, with {movers:.0%} of the rows moved", flush=True)
    columns = {**arrays, **{name: pd.Categorical(arrays[name]) for name in LEVELS}}
    fits, walls, peaks = [], [], []
    for _ in range(settings.repeats):
        with linserve_server(settings) as server:
            before, start = reset_peak(server.listener.pid), time.perf_counter()
            model = server.client.train(
                "model", columns, target="y", loss=loss, absorb=LEVELS, cluster=LEVELS
            )
            walls.append(time.perf_counter() - start)
            fits.append(model.summary.fit_seconds)
            peaks.append(memory("VmHWM", server.listener.pid) - before)
            ours = server.client.inference("model")[["estimate", "std_error"]].to_numpy().T.ravel()
    table = bytes_of(columns)
    print(f"  linserve {median(fits):7.2f} s, with the upload and storing {median(walls):.2f} s")
    print(f"  peak {max(peaks) / MEGABYTE:.0f} MB, {max(peaks) / table:.1f}x the table", flush=True)
    if not RSCRIPT.exists():
        print(f"  Not compared: {RSCRIPT} is absent")
        return
    try:
        seconds, *theirs = _fixest(settings, loss, arrays)
    except subprocess.TimeoutExpired:
        print(f"  Not compared: fixest was stopped after {PEER_SECONDS} s")
        return
    gap = np.abs(ours / theirs - 1).max()
    print(f"  fixest   {seconds:7.2f} s; estimates and errors differ by at most {gap:.1e}")
    if not gap < 1e-5:
        raise RuntimeError("linserve and fixest disagree")
    print(f"  ratio {seconds / median(fits):.1f}x", flush=True)


def _errors(settings: Settings, title: str, columns: Columns, **options: Any) -> None:
    seconds: dict[Any, list[float]] = {"classical": [], "auto": []}
    with linserve_server(settings) as server:
        for _ in range(settings.repeats):
            for errors, times in seconds.items():
                model = server.client.train(
                    "model", columns, target="y", lambda_=0, errors=errors, **options
                )
                times.append(model.summary.fit_seconds)
    classical, auto = map(median, seconds.values())
    print(f"  {title:44} {classical:6.2f} s {auto:6.2f} s  {auto / classical - 1:+.0%}", flush=True)


def run(part: str, settings: Settings) -> None:
    if part in ABSORBING:
        _absorb(settings, *ABSORBING[part])
        return
    print("\nAn unpenalised fit with classical errors, and with the default ones")
    rows = settings.size(1_000_000)
    x, y = datasets.correlated(rows, classified=False)
    _errors(settings, "Least squares, 1M x 100", {"x": x, "y": y})
    weights = np.random.default_rng(0).uniform(200, 2000, rows)
    weighted = {"x": x, "y": y > np.median(y), "w": weights}
    _errors(settings, "Logistic with sampling weights, 1M x 100", weighted, weight="w")
    frame, y, exposure = datasets.claims(rows, costs=False)
    claims = {**{str(name): cells.array for name, cells in frame.items()}, "y": y, "t": exposure}
    _errors(settings, "Poisson, 10 numbers and 10 categories", claims, loss="poisson", exposure="t")
    _errors(settings, "Least squares, the same columns", claims)
