"""Runs one fit on either side, and judges it by an objective computed here."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from scipy.special import logsumexp

from .contender import Outcome
from .process import memory, reset_peak
from .server import Columns, Server, bytes_of

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float, float]:
    """The result, the seconds taken and the most memory added to this process."""
    before = reset_peak()
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start, memory("VmHWM") - before


@dataclass
class Problem:
    """A mean loss plus an L2 penalty on the raw scale, which needs no scaling by the peers."""

    server: Server
    x: Any
    y: np.ndarray
    columns: Columns
    loss: str
    strength: float
    # Fields of the spec that replace or add to the usual ones.
    spec: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.table_bytes = bytes_of(self.columns)
        self._idle = memory("VmRSS", self.server.listener.pid)
        self.train(1e-5 if self.loss == "hinge" else 1e-10)
        self._best = self._objective(*self.server.weights("model"))

    def train(self, tolerance: float) -> Any:
        usual = {
            "task": "TASK_REGRESSION" if self.loss == "squared" else "TASK_CLASSIFICATION",
            "features": {"standardize": False},
            "loss": {"kind": f"LOSS_{self.loss.upper()}"},
            "penalty": {"lambdas": [self.strength]},
            "solver": {"tolerance": tolerance} if tolerance else {},
        }
        return self.server.train("model", self.columns, **(usual | self.spec))

    def ours(self, tolerance: float) -> Outcome:
        reset_peak(self.server.listener.pid)
        seconds = self.train(tolerance).fit_seconds
        return Outcome(seconds, self.server_peak(), self.gap(*self.server.weights("model")))

    def theirs(self, fit: Callable[[], Any]) -> Outcome:
        model, seconds, added = timed(fit)
        return Outcome(seconds, self.table_bytes + added, self.gap(model.coef_.T, model.intercept_))

    def server_peak(self) -> float:
        return memory("VmHWM", self.server.listener.pid) - self._idle

    def gap(self, weights: np.ndarray, intercepts: np.ndarray) -> float:
        return self._objective(weights, intercepts) / self._best - 1

    def _objective(self, weights: np.ndarray, intercepts: np.ndarray) -> float:
        scores = (self.x @ weights + intercepts).reshape(len(self.y), -1)
        margins = (2 * self.y - 1) * scores[:, 0]
        if scores.shape[1] > 1:
            losses = logsumexp(scores, axis=1) - scores[np.arange(len(self.y)), self.y.astype(int)]
        elif self.loss == "squared":
            losses = (scores[:, 0] - self.y) ** 2 / 2
        elif self.loss == "hinge":
            losses = np.maximum(0, 1 - margins)
        else:
            losses = np.logaddexp(0, -margins)
        return float(losses.mean() + self.strength * (weights**2).sum() / 2)
