"""The data of the benchmark. What is made up is seeded."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, normalize

FASHION = Path("/usr/share/datasets/fashion-mnist")


def _labels(signal: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """0 or 1, from log odds that are the signal with a deviation of 2."""
    log_odds = 2 * (signal - signal.mean()) / signal.std()
    return np.asarray(random.random(len(signal)) < expit(log_odds), dtype=float)


def _chain(width: int, rows: int, correlation: float, random: np.random.Generator) -> np.ndarray:
    """width x rows unit normals that correlate by `correlation` to the power of their distance."""
    columns = random.standard_normal((width, rows))
    for j in range(1, width):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    return columns


def correlated(
    rows: int, classified: bool, width: int = 100, correlation: float = 0.9
) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    columns = _chain(width, rows, correlation, random)
    signal = random.standard_normal(width) @ columns
    noisy = 2 * signal / signal.std() + random.standard_normal(rows)
    return np.ascontiguousarray(columns.T), _labels(signal, random) if classified else noisy


def few_causes(rows: int, width: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns of which 20 move each score. Without classes the target is a number."""
    random = np.random.default_rng(0)
    columns = _chain(width, rows, 0.5, random)
    causes = (random.choice(width, 20, replace=False) for _ in range(max(classes, 1)))
    scores = np.stack([random.standard_normal(20) @ columns[chosen] / 2 for chosen in causes])
    x = np.ascontiguousarray(columns.T)
    if classes == 0:
        return x, scores[0] + random.standard_normal(rows)
    return x, (scores + random.gumbel(size=scores.shape)).argmax(axis=0).astype(float)


def clusters(rows: int, width: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Classes of one size, each a unit normal around a centre that is one too."""
    random = np.random.default_rng(0)
    y = random.permutation(rows) % classes
    centres = random.standard_normal((classes, width))
    return centres[y] + random.standard_normal((rows, width)), y.astype(float)


def _mixed(rows: int, random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten numbers, ten categories of 3 to 500 levels with Zipf frequencies, and their signal."""
    frame = pd.DataFrame(random.standard_normal((rows, 10)).round(6)).add_prefix("x")
    signal = frame.to_numpy() @ random.standard_normal(10)
    for j, levels in enumerate(np.geomspace(3, 500, 10).round().astype(int)):
        codes = _zipf(levels, rows, random)
        signal += random.standard_normal(levels)[codes]
        names = pd.Index([f"level{code:03}" for code in range(levels)])
        frame[f"c{j}"] = pd.Categorical.from_codes(codes, names).remove_unused_categories()
    return frame, signal


def encoder() -> Any:
    """Turns such a frame into linserve's features, in their order."""
    return make_column_transformer(
        ("passthrough", slice(0, 10)), (OneHotEncoder(), slice(10, 20)), sparse_threshold=1
    )


def categorical(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    frame, signal = _mixed(rows, random)
    return frame, _labels(signal, random)


def claims(rows: int, costs: bool) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The same frame, with about 0.1 claims a year or their cost, and the years insured."""
    random = np.random.default_rng(0)
    frame, signal = _mixed(rows, random)
    years = random.uniform(0.1, 1, rows)
    counts = random.poisson(years * 0.1 * np.exp(0.7 * (signal - signal.mean()) / signal.std()))
    return frame, random.gamma(2 * counts, 500) if costs else counts.astype(float), years


def words(rows: int, width: int) -> tuple[Any, np.ndarray]:
    """Counts of 60 Zipf words a row, in rows of unit length."""
    random = np.random.default_rng(0)
    entries = (np.ones(60 * rows), _zipf(width, 60 * rows, random), 60 * np.arange(rows + 1))
    counts = scipy.sparse.csr_matrix(entries, shape=(rows, width))
    counts.sum_duplicates()
    x = normalize(counts)
    return x, _labels(x @ random.standard_normal(width), random)


def fashion(rows: int) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8)[header:]

    pixels = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    return pixels[:rows] / 255, read("train-labels-idx1-ubyte.gz", 8)[:rows].astype(float)


def _zipf(count: int, size: int, random: np.random.Generator) -> np.ndarray:
    frequencies = 1 / np.arange(1, count + 1)
    return random.choice(count, size, p=frequencies / frequencies.sum())
