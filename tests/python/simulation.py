"""Tables whose true coefficients are known, for each family under each way of drawing rows.

In each, `x` has the coefficient SLOPE, and `useless` and the level `kind=thin` have none.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

ROWS = 320
SLOPE = 0.3
TRIALS = 12
THIN_ROWS = 6


@dataclass(frozen=True)
class Family:
    loss: str
    link: str
    draw: Callable[[Generator, np.ndarray], np.ndarray]  # targets with these means

    def mean(self, x: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The noise, from -1 to 1 with the mean 0, leaves the true coefficients as they are."""
        if self.link == "log":
            return np.asarray(np.exp(1 + SLOPE * x) * (1 + noise))
        if self.link == "logit":
            share = expit(-1 + SLOPE * x)
            return np.asarray(share + share * (1 - share) * noise)
        return SLOPE * x + 3 * noise


def _overdispersed(dispersion: float) -> Family:
    excess = dispersion - 1
    return Family("poisson", "log", lambda r, mean: r.poisson(r.gamma(mean / excess, excess)))


FAMILIES = {
    "least squares": Family("squared", "identity", lambda r, mean: r.normal(mean)),
    "Huber": Family("huber", "identity", lambda r, mean: mean + r.standard_t(3, mean.shape)),
    "logistic": Family("logistic", "logit", lambda r, mean: r.binomial(1, mean)),
    "binomial": Family("binomial", "logit", lambda r, mean: r.binomial(TRIALS, mean) / TRIALS),
    "Poisson": Family("poisson", "log", lambda r, mean: r.poisson(mean)),
    "Poisson, dispersion 1.35": _overdispersed(1.35),
    "Poisson, dispersion 4": _overdispersed(4),
    "negative binomial": Family(
        "negative-binomial", "log", lambda r, mean: r.poisson(r.gamma(2, mean / 2))
    ),
    "gamma": Family("gamma", "log", lambda r, mean: r.gamma(2, mean / 2)),
    "Tweedie": Family(
        "tweedie", "log", lambda r, mean: r.gamma(r.poisson(2 * mean**0.5), mean**0.5 / 2)
    ),
}


@dataclass(frozen=True)
class Sample:
    rows: pd.DataFrame
    targets: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    null: str = "useless"  # the feature whose test is counted


def has_cell(family: str, design: str) -> bool:
    loss = FAMILIES[family].loss
    if design == "frequencies":  # only whole targets repeat
        return loss in ("logistic", "poisson", "negative-binomial")
    if design == "balanced":
        return loss == "logistic"
    return loss != "logistic" or design not in ("precisions", "unequal spread")


DESIGNS = [
    "plain",
    "survey weights",
    "precisions",
    "frequencies",
    "balanced",
    "unequal spread",
    "40 groups",
    "8 groups",
    "thin level",
]


def draw(random: Generator, family: Family, design: str, most_targets: int) -> Sample:
    """Each target is a fit of its own. A classifier has one, and so have rows that are merged."""
    count = 1 if family.loss == "logistic" or design == "frequencies" else most_targets
    inputs = random.normal(size=(ROWS, 2))
    noise = np.zeros((ROWS, count))
    others: dict[str, Any] = {}
    options: dict[str, Any] = {}
    if design.endswith("groups"):
        groups = int(design.split()[0])
        group = others["group"] = np.arange(ROWS) % groups
        inputs = (inputs + random.normal(size=(groups, 2))[group]) / np.sqrt(2)
        noise = random.uniform(-0.7, 0.7, (groups, count))[group]
        options = {"group_by" if groups == 40 else "cluster": "group"}
    elif design == "unequal spread":
        noise = 0.95 * np.tanh(inputs[:, 1:] ** 2) * random.choice([-1, 1], noise.shape)
    elif design == "frequencies":
        inputs = inputs.round()
    elif design == "thin level":
        others["kind"] = np.where(np.arange(ROWS) < THIN_ROWS, "thin", "common")
    elif design == "balanced":
        options = {"class_weight": "balanced"}

    mean = family.mean(inputs[:, :1], noise)
    targets = family.draw(random, mean)
    if design == "survey weights":
        others["w"], options = random.uniform(200, 2000, ROWS), {"weight": "w"}
    elif design == "precisions":  # each row is the mean of 1 or 8 draws
        many = random.random(ROWS) < 0.5
        means = np.mean([family.draw(random, mean) for _ in range(8)], axis=0)
        targets = np.where(many[:, None], means, targets)
        others["w"], options = np.where(many, 8, 1), {"weight": "w"}
    if family.loss == "binomial":
        if design == "survey weights":
            options["weights_are"] = "sampling"
        else:
            others["w"], options["weight"] = TRIALS * others.get("w", 1), "w"

    names = [f"y{k}" for k in range(count)]
    columns = {
        "x": inputs[:, 0],
        "useless": inputs[:, 1],
        **dict(zip(names, targets.T, strict=True)),
    }
    rows = pd.DataFrame({**columns, **others})
    if design == "frequencies":
        rows = rows.value_counts().rename("w").reset_index()
        options = {"weight": "w", "weights_are": "frequency"}
    return Sample(rows, names, options, "kind=thin" if design == "thin level" else "useless")
