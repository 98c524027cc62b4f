"""The lasso's path with cross-validation, beside cv.glmnet."""

import subprocess
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from . import datasets
from .server import Server, linserve_server
from .settings import RSCRIPT, Settings

CLASSES = {"gaussian": 0, "binomial": 2, "multinomial": 4}
PARTS = {
    f"lasso-{name}-{shape}": (family, rows, width)
    for name, family in zip(("squared", "logistic", "softmax"), CLASSES, strict=True)
    for shape, rows, width in (("wide", 500, 20_000), ("tall", 20_000, 500))
}


def _lambdas(x: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    """glmnet's own hundred."""
    targets = np.eye(classes)[y.astype(int)] if classes else y[:, None]
    largest = np.abs(x.T @ (targets - targets.mean(axis=0))).max() / len(y)
    return np.geomspace(largest, largest * (1e-2 if len(y) < x.shape[1] else 1e-4), 100)


def _objectives(x: np.ndarray, y: np.ndarray, family: str, path: np.ndarray) -> np.ndarray:
    """The mean loss and the L1 norm at each lambda. `path` is outputs x lambdas x coefficients."""
    scores = path[:, :, 1:] @ x.T + path[:, :, :1]
    if family == "gaussian":
        losses = (scores[0] - y) ** 2 / 2
    elif family == "binomial":
        losses = np.logaddexp(0, (1 - 2 * y) * scores[0])
    else:
        own = np.take_along_axis(scores, y.astype(int)[None, None, :], axis=0)[0]
        losses = logsumexp(scores, axis=0) - own
    return np.stack([losses.mean(axis=1), np.abs(path[:, :, 1:]).sum(axis=(0, 2))])


def _stored_path(server: Server, lambdas: np.ndarray, width: int) -> np.ndarray:
    table = server.client.path("model")
    outputs = pd.Categorical(table["output"]).codes
    steps = np.searchsorted(-lambdas, -table["lambda"].to_numpy() * (1 + 1e-9))
    elements = table["feature"].str.extract(r"(\d+)", expand=False).fillna("-1").astype(int) + 1
    path = np.zeros((outputs.max() + 1, len(lambdas), width + 1))
    path[outputs, steps, elements] = table["coefficient"]
    return path


def _glmnet(folder: Path, family: str, **arrays: np.ndarray) -> tuple[float, np.ndarray]:
    for name, values in arrays.items():
        values.T.tofile(folder / name)
    rows, width = arrays["x"].shape
    script = Path(__file__).with_name("cv_glmnet.R")
    command = [*map(str, (RSCRIPT, script, folder, family, rows))]
    seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    outputs = CLASSES[family] if family == "multinomial" else 1
    return seconds, np.fromfile(folder / "coefficients").reshape(outputs, -1, width + 1)


def run(part: str, settings: Settings) -> None:
    family, rows, width = PARTS[part]
    if settings.quick:
        rows, width = rows // 10, width // 10
    x, y = datasets.few_causes(rows, width, CLASSES[family])
    lambdas = _lambdas(x, y, CLASSES[family])
    print(f"\nLasso, {family}, {rows:,} x {width:,}, 100 lambdas x 5 folds", flush=True)
    fits, walls = [], []
    with linserve_server(settings) as server:
        for _ in range(settings.repeats):
            start = time.perf_counter()
            summary = server.train(
                "model",
                {"x": x, "y": y},
                task="TASK_CLASSIFICATION" if CLASSES[family] else "TASK_REGRESSION",
                features={"standardize": False},
                penalty={"lambdas": lambdas.tolist(), "l1_ratio": 1},
                validation={"folds": 5},
            )
            walls.append(time.perf_counter() - start)
            fits.append(summary.fit_seconds)
        losses, norms = _objectives(x, y, family, _stored_path(server, lambdas, width))
    print(f"  linserve  {median(fits):7.2f} s, with the upload {median(walls):.2f} s", flush=True)
    if not RSCRIPT.exists():
        print(f"  Not compared: {RSCRIPT} is absent")
        return
    seconds, path = _glmnet(settings.scratch, family, x=x, y=y, lambdas=lambdas)
    their_losses, their_norms = _objectives(x, y, family, path)
    reached = len(their_losses)  # glmnet may stop early
    theirs = their_losses + lambdas[:reached] * their_norms
    worst = ((losses + lambdas * norms)[:reached] / theirs - 1).max()
    print(f"  cv.glmnet {seconds:7.2f} s, to lambda {reached} of 100")
    print(f"  linserve's objective is at most {worst:.1e} of glmnet's above it")
    if worst > 1e-9:
        raise RuntimeError("linserve's objective is worse than glmnet's")
    print(f"  ratio {seconds / median(fits):.1f}x", flush=True)
