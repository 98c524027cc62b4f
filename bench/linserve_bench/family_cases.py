"""Counts, costs and quantiles, each with the peers' fastest solvers for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor, TweedieDistribution
from sklearn.linear_model import QuantileRegressor
from statsmodels.regression.quantile_regression import QuantReg

from . import datasets
from .contender import DIRECT, LOOSE_TOLERANCES, TOLERANCES, Case, Contender, Outcome
from .fits import Problem
from .server import Server
from .settings import Settings

POWERS = {"poisson": 1.0, "tweedie": 1.5}
QUANTILE = 0.75


@dataclass
class RegressionProblem(Problem):
    row_losses: Callable[[np.ndarray], np.ndarray] = np.abs

    def _objective(self, weights: np.ndarray, intercepts: np.ndarray) -> float:
        losses = self.row_losses(np.ravel(self.x @ weights + intercepts))
        return float(losses.mean() + self.strength * (weights**2).sum() / 2)


def log_link(loss: str, server: Server, settings: Settings) -> Case:
    frame, y, exposure = datasets.claims(settings.size(1_000_000), costs=loss == "tweedie")
    family = TweedieDistribution(POWERS[loss])
    problem = RegressionProblem(
        server,
        datasets.encoder().fit_transform(frame),
        y,
        {**{name: frame[name].values for name in frame.columns}, "e": exposure, "y": y},
        loss,
        1e-5 * y.mean() ** (2 - POWERS[loss]),
        {"task": "TASK_REGRESSION", "exposure_column": "e"},
        lambda scores: family.unit_deviance(y, exposure * np.exp(scores)) / 2,
    )

    def theirs(tolerance: float) -> Outcome:
        model = GeneralizedLinearRegressor(
            family=family, link="log", alpha=problem.strength, gradient_tol=tolerance, copy_X=False
        )
        return problem.theirs(lambda: model.fit(frame, y, offset=np.log(exposure)))

    title = f"{loss.capitalize()}, 1M rows with 10 categories"
    ours = Contender("linserve", problem.ours)
    return Case(title, problem.table_bytes, ours, [Contender("glum", theirs, LOOSE_TOLERANCES)])


def quantile(server: Server, settings: Settings) -> Case:
    x, y = datasets.correlated(settings.size(100_000), classified=False, width=20)
    columns = {f"x{j}": column for j, column in enumerate(np.ascontiguousarray(x.T))}
    problem = RegressionProblem(
        server,
        x,
        y,
        {**columns, "y": y},
        "quantile",
        0,
        {"task": "TASK_REGRESSION", "loss": {"kind": "LOSS_QUANTILE", "quantile": QUANTILE}},
        lambda scores: np.maximum(QUANTILE * (y - scores), (QUANTILE - 1) * (y - scores)),
    )

    def reweighted(tolerance: float) -> Any:
        model = QuantReg(y, np.column_stack([x, np.ones(len(y))]))
        fitted = model.fit(QUANTILE, p_tol=tolerance, max_iter=10_000).params
        return SimpleNamespace(coef_=fitted[:-1], intercept_=fitted[-1])

    def statsmodels(tolerance: float) -> Outcome:
        return problem.theirs(partial(reweighted, tolerance))

    def linear_program(_: float) -> Outcome:
        model = QuantileRegressor(quantile=QUANTILE, alpha=0, solver="highs-ipm")
        return problem.theirs(lambda: model.fit(x, y))

    peers = [
        Contender("statsmodels QuantReg", statsmodels, TOLERANCES),
        Contender("QuantileRegressor", linear_program, DIRECT),
    ]
    ours = Contender("linserve", problem.ours)
    return Case("Quantile, 100k x 20", problem.table_bytes, ours, peers)
