"""Problems with far more columns than rows, with a thousand classes, and with many monomials."""

from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from sklearn.preprocessing import PolynomialFeatures

from . import datasets
from .contender import DIRECT, MANY, TOLERANCES, Case, Contender, Outcome
from .fits import Problem, timed
from .server import Server, bytes_of
from .settings import Settings


def wide(classes: int, width: int, server: Server, settings: Settings) -> Case:
    """Each side chooses its own penalty at its defaults, so no objectives are compared."""
    x, y = datasets.few_causes(200, settings.size(width), classes)
    columns = {"x": x, "y": y}
    peer = LogisticRegressionCV(scoring="neg_log_loss") if classes else RidgeCV()
    task = "TASK_CLASSIFICATION" if classes else "TASK_REGRESSION"

    def ours(_: float) -> Outcome:
        return Outcome(server.train("model", columns, task=task).fit_seconds, None, 0)

    def theirs(_: float) -> Outcome:
        return Outcome(timed(lambda: peer.fit(x, y))[1], None, 0)

    title = f"{'Logistic' if classes else 'Ridge'} with lambda chosen, 200 x {width:,}"
    peers = [Contender(type(peer).__name__, theirs, DIRECT)]
    return Case(title, bytes_of(columns), Contender("linserve", ours, DIRECT), peers)


def many_classes(server: Server, settings: Settings) -> Case:
    x, y = datasets.clusters(settings.size(20_000), 20, settings.size(1000))
    problem = Problem(server, x, y, {"x": x, "y": y}, "logistic", 1 / len(y))

    def peer(solver: str) -> Contender:
        def fit(tolerance: float) -> Outcome:
            model = LogisticRegression(solver=solver, tol=tolerance, max_iter=MANY)
            return problem.theirs(lambda: model.fit(x, y))

        return Contender(f"scikit-learn {solver}", fit, TOLERANCES[3:])

    ours = Contender("linserve", problem.ours, TOLERANCES[3:])
    return Case(
        "Softmax, 1,000 classes, 20,000 x 20", problem.table_bytes, ours, [peer("newton-cg")]
    )


def monomials(server: Server, settings: Settings) -> Case:
    random = np.random.default_rng(0)
    x = random.standard_normal((settings.size(20_000), 5 if settings.quick else 30))
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] * x[:, 3] + random.standard_normal(len(x))
    expand = partial(PolynomialFeatures(3, include_bias=False).fit_transform, x)
    columns = {**{f"x{j}": column for j, column in enumerate(x.T)}, "y": y}
    features = {"standardize": False, "maps": [{"polynomial": {"degrees": [3]}}]}
    problem = Problem(server, expand(), y, columns, "squared", 1e-2, {"features": features})

    def peer(solver: str) -> Contender:
        def fit(tolerance: float) -> Outcome:
            model = Ridge(problem.strength * len(y), solver=solver, tol=tolerance, copy_X=False)
            return problem.theirs(lambda: model.fit(expand(), y))

        return Contender(
            f"Ridge, {solver}", fit, DIRECT if solver == "cholesky" else TOLERANCES[2:]
        )

    ours = Contender("linserve", problem.ours, TOLERANCES[1:])
    peers = [peer("lsqr"), peer("cholesky")]
    return Case("Ridge on the monomials of degree 3, 20,000 x 30", problem.table_bytes, ours, peers)
