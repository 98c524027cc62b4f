"""Daily updates beside Vowpal Wabbit: the loss on each next day, and the time of each."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from .server import Server, linserve_server
from .settings import Settings

PEER = [
    "build/envs/vowpalwabbit/bin/python",
    "-P",
    str(Path(__file__).with_name("vowpal_wabbit.py")),
]
# The peer's best rate counts, which it could not know beforehand.
PEER_RATES = (0.05, 0.1, 0.25, 0.5, 1, 2)
NUMBERS = 10


def run(settings: Settings) -> None:
    for levels in (300, 5000):
        days = _stream(4 if settings.quick else 31, settings.size(50_000), levels)
        print(f"\n{len(days)} days of {len(days[0])} rows, with up to {levels} levels in a column")
        with linserve_server(settings) as server:
            losses, seconds = _ours(settings, server, days)
        third = max(len(seconds) // 3, 1)
        early, late = np.median(seconds[:third]), np.median(seconds[-third:])
        print(f"  linserve: loss {losses.mean():.4f}; an update {np.median(seconds):.3f} s")
        print(f"    the last third's updates take {late / early:.2f}x the first third's time")
        if settings.quick:
            continue
        for i, day in enumerate(days):
            _write_for_peer(day, settings.scratch / f"{i}.vw")
        runs = {rate: _peer(settings.scratch, days, rate) for rate in PEER_RATES}
        rate = min(runs, key=lambda rate: runs[rate][0].mean())
        theirs, their_seconds = runs[rate]
        print(f"  Vowpal Wabbit at the rate {rate}: loss {theirs.mean():.4f}")
        print(
            f"    ours is lower on {(losses < theirs).sum()} of {len(losses)} days, by a ratio of"
        )
        print(f"    {losses.mean() / theirs.mean():.4f}", end="; ")
        print(f"time ratio {np.median(seconds) / np.median(their_seconds):.2f}", flush=True)


def _stream(days: int, rows: int, levels: int) -> list[pd.DataFrame]:
    """Correlated numbers, and five categories of which one has a long tail of late levels."""
    rng = np.random.default_rng(0)
    mixing = np.eye(NUMBERS) + rng.normal(size=(NUMBERS, NUMBERS)) / 4
    slopes = rng.normal(size=NUMBERS) / 3
    effects = [rng.normal(size=size) / 2 for size in (3, 10, 30, 100, levels)]

    def day() -> pd.DataFrame:
        x = (rng.normal(size=(rows, NUMBERS)) @ mixing).round(4)
        frame = pd.DataFrame({f"x{j}": column for j, column in enumerate(x.T)})
        score = x @ slopes - 1
        for j, effect in enumerate(effects):
            shares = 1 / np.arange(1, len(effect) + 1)
            codes = rng.choice(len(effect), rows, p=shares / shares.sum())
            frame[f"c{j}"] = [f"v{code}" for code in codes]
            score += effect[codes]
        return frame.assign(y=(rng.random(rows) < expit(score)).astype(int))

    return [day() for _ in range(days)]


def _timed(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def _log_loss(chances: np.ndarray, day: pd.DataFrame) -> float:
    return float(-np.log(np.where(day.y == 1, chances, 1 - chances)).mean())


def _ours(
    settings: Settings, server: Server, days: list[pd.DataFrame]
) -> tuple[np.ndarray, np.ndarray]:
    """The loss on each next day, and the seconds of each update."""
    losses, seconds = [], []
    path = settings.scratch / "day.csv"
    for i, day in enumerate(days[:-1]):
        day.to_csv(path, index=False)
        flags = ["--update", "model"] if i else ["--task", "classification", "--categorical", "c4"]
        seconds.append(_timed(server.train_command(settings, path) + flags))
        chances = server.client.predict_proba("model", days[i + 1]).to_numpy()[:, 1]
        losses.append(_log_loss(chances, days[i + 1]))
    return np.array(losses), np.array(seconds[1:])


def _write_for_peer(day: pd.DataFrame, path: Path) -> None:
    lines = (2 * day.y - 1).astype(str) + " |"
    for name in day.columns.drop("y"):
        lines += f" {name}{':' if name.startswith('x') else '='}" + day[name].astype(str)
    path.write_text("\n".join(lines) + "\n")


def _peer(folder: Path, days: list[pd.DataFrame], rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The same. Its times leave out the start of its process."""
    command = [*PEER, str(folder), str(len(days)), str(rate)]
    seconds = subprocess.run(command, check=True, capture_output=True).stdout.split()
    losses = [
        _log_loss(expit(np.loadtxt(folder / f"{i}.scores")), days[i]) for i in range(1, len(days))
    ]
    return np.array(losses), np.array(seconds[1:], float)
