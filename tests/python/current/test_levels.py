"""At default settings, tests keep their level of 5% and 95% intervals cover the truth.

With LINSERVE_TEST_FITS=2000 and pytest's -s, this prints the table of docs/performance.md.
"""

import os
import warnings
import zlib

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import simulation
from linserve import messages
from simulation import DESIGNS, FAMILIES, SLOPE

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

FULL = "LINSERVE_TEST_FITS" in os.environ
FITS = int(os.environ.get("LINSERVE_TEST_FITS", "160"))
TARGETS = 20
LOG = sm.families.links.Log()
PEERS = {
    "squared": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "negative-binomial": sm.families.NegativeBinomial(alpha=0.5),
    "gamma": sm.families.Gamma(LOG),
    "tweedie": sm.families.Tweedie(LOG, var_power=1.5),
}


def our_errors(client, family, sample):
    """For each fit: whether it found the useless feature, and whether it missed the slope."""
    options = {"target": sample.targets, "loss": family.loss, "lambda_": 0, **sample.options}
    model = client.train("m", sample.rows, no_promote=True, **options)
    request = messages.GetInferenceRequest(model=f"m@{model.version}")
    estimates = client._connection.read("GetInference", request).estimates  # frames are slower
    slopes = [row.inference for row in estimates if row.feature == "x"]
    nulls = [row for row in estimates if row.feature == sample.null]
    assert len(slopes) == len(sample.targets)
    for null, slope in zip(nulls, slopes, strict=True):
        found = null.HasField("inference") and null.inference.p_value < 0.05
        yield found, not slope.lower < SLOPE < slope.upper


def peer_finds_useless(family, sample):
    """With the weights, and otherwise at statsmodels' defaults. Its Huber fit takes no weights."""
    rows = sample.rows
    x = rows[["x", "useless"]].assign(one=1.0)
    if "kind" in rows:
        x["kind=thin"] = (rows.kind == "thin") * 1.0
    weights = rows.get("w")
    if "class_weight" in sample.options:
        weights = len(rows) / 2 / rows.groupby("y0").y0.transform("size")
    kind = "freq_weights" if sample.options.get("weights_are") == "frequency" else "var_weights"
    for target in sample.targets:
        arrays = rows[target].to_numpy(), x.to_numpy()
        with warnings.catch_warnings(action="ignore"):
            if family.loss == "huber":
                fit = sm.RLM(*arrays).fit()
            else:
                fit = sm.GLM(*arrays, PEERS[family.loss], **{kind: weights}).fit()
        yield fit.pvalues[x.columns.get_loc(sample.null)] < 0.05


def simulate(client, family, design):
    random = np.random.default_rng(zlib.crc32(f"{family} {design}".encode()))
    ours, theirs = [], []
    while len(ours) < FITS:
        sample = simulation.draw(random, FAMILIES[family], design, TARGETS)
        ours.extend(our_errors(client, FAMILIES[family], sample))
        if FULL:
            theirs.extend(peer_finds_useless(FAMILIES[family], sample))
    found, missed = np.mean(ours, axis=0)
    peer = np.mean(theirs) if FULL else np.nan
    return {"family": family, "design": design, "found": found, "missed": missed, "peer": peer}


def assert_near_5_percent(rates, fits):
    """Within one and a half points, and three and a half standard errors of the simulation."""
    allowed = 0.015 + 3.5 * np.sqrt(0.05 * 0.95 / fits)
    assert (abs(rates - 0.05) < allowed).all(), f"\n{rates[abs(rates - 0.05) >= allowed]}"


def test_every_cell_keeps_its_level(client):
    cells = pd.DataFrame(
        simulate(client, family, design)
        for family in FAMILIES
        for design in DESIGNS
        if simulation.has_cell(family, design)
    ).set_index(["family", "design"])
    if FULL:
        shown = (100 * cells).apply(
            lambda c: f"{c.found:.1f}, {100 - c.missed:.1f} ({c.peer:.0f})", axis=1
        )
        print(shown.unstack(fill_value="").loc[list(FAMILIES), DESIGNS].to_csv(sep="|"))
    for rates in (cells.found, cells.missed):
        assert_near_5_percent(rates, FITS)
        for side in ("family", "design"):
            together = rates.groupby(side)
            assert_near_5_percent(together.mean(), FITS * together.size())
