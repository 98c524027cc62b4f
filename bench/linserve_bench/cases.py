"""The training problems, each with the peers' fastest solvers for it."""

import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from . import datasets, family_cases, shapes
from .contender import DIRECT, LOOSE_TOLERANCES, MANY, TOLERANCES, Case, Contender, Outcome
from .fits import Problem, timed
from .process import reset_peak
from .server import Server
from .settings import Settings
from .text_case import text_search


def _case(title: str, problem: Problem, *peers: Contender, allowed_gap: float = 1e-6) -> Case:
    ours = Contender("linserve", problem.ours, DIRECT if problem.loss == "squared" else TOLERANCES)
    return Case(title, problem.table_bytes, ours, peers, allowed_gap)


def _logistic(problem: Problem, solver: str, tolerance: float) -> Any:
    c = 1 / (problem.strength * len(problem.y))
    return LogisticRegression(C=c, solver=solver, tol=tolerance, max_iter=MANY)


def _sklearn(problem: Problem, solver: str) -> Contender:
    def fit(tolerance: float) -> Outcome:
        model = _logistic(problem, solver, tolerance)
        return problem.theirs(lambda: model.fit(problem.x, problem.y))

    return Contender(f"scikit-learn {solver}", fit, TOLERANCES[1:])


def _liblinear(problem: Problem) -> Contender:
    """Stopped by its passes: a tolerance ends it either far short of the accuracy or far past."""

    def fit(passes: float) -> Outcome:
        model = _logistic(problem, "liblinear", 1e-9)
        model.set_params(dual=True, max_iter=int(passes), random_state=0)
        return problem.theirs(lambda: model.fit(problem.x, problem.y))

    return Contender("scikit-learn liblinear", fit, range(1, 100), knob="passes")


def _glum(problem: Problem, table: Callable[[], tuple[Any, Any]], name: str = "glum") -> Contender:
    def fit(tolerance: float) -> Outcome:
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=problem.strength, gradient_tol=tolerance, copy_X=False
        )
        return problem.theirs(lambda: model.fit(*table()))

    return Contender(name, fit, LOOSE_TOLERANCES)


def dense_problem(server: Server, rows: int, loss: str) -> Problem:
    x, y = datasets.correlated(rows, classified=loss != "squared")
    columns = {f"x{j}": column for j, column in enumerate(np.ascontiguousarray(x.T))}
    return Problem(server, x, y, {**columns, "y": y}, loss, 1e-5)


def ridge(server: Server, settings: Settings) -> Case:
    problem = dense_problem(server, settings.size(1_000_000), "squared")
    model = Ridge(alpha=problem.strength * len(problem.y), solver="cholesky")

    def theirs(_: float) -> Outcome:
        return problem.theirs(lambda: model.fit(problem.x, problem.y))

    return _case("Ridge, 1M x 100", problem, Contender("Ridge, Cholesky", theirs, DIRECT))


def leave_one_out(server: Server, settings: Settings) -> Case:
    """The sides are compared by their least leave-one-out error."""
    problem = dense_problem(server, settings.size(1_000_000), "squared")
    lambdas = np.geomspace(1e-8, 10, 20)

    def search() -> tuple[float, float]:
        penalty = {"lambdas": lambdas.tolist()}
        raw = {"standardize": False}
        summary = server.train("model", problem.columns, features=raw, penalty=penalty)
        return summary.fit_seconds, min(c.validation_error for c in summary.validation.candidates)

    _, best = search()

    def ours(_: float) -> Outcome:
        reset_peak(server.listener.pid)
        seconds, error = search()
        return Outcome(seconds, problem.server_peak(), error / best - 1)

    def theirs(_: float) -> Outcome:
        model = RidgeCV(alphas=lambdas * len(problem.y))
        _, seconds, added = timed(lambda: model.fit(problem.x, problem.y))
        return Outcome(seconds, problem.table_bytes + added, -model.best_score_ / best - 1)

    title = "Ridge, leave-one-out over 20 lambdas"
    peers = [Contender("RidgeCV", theirs, DIRECT)]
    return Case(title, problem.table_bytes, Contender("linserve", ours, DIRECT), peers)


def logistic(server: Server, settings: Settings) -> Case:
    problem = dense_problem(server, settings.size(1_000_000), "logistic")
    peers = [_sklearn(problem, solver) for solver in ("newton-cholesky", "newton-cg", "lbfgs")]
    glum = _glum(problem, lambda: (problem.x, problem.y))
    return _case("Logistic, 1M x 100", problem, glum, *peers)


def softmax(server: Server, settings: Settings) -> Case:
    x, y = datasets.fashion(settings.size(60_000))
    problem = Problem(server, x, y, {"x": x, "y": y}, "logistic", 1e-2 if settings.quick else 1e-4)
    return _case("Softmax, Fashion-MNIST", problem, _sklearn(problem, "newton-cg"))


def _categorical_problem(server: Server, settings: Settings) -> tuple[Problem, pd.DataFrame, Any]:
    frame, y = datasets.categorical(settings.size(1_000_000))
    encoder = datasets.encoder()
    columns = {**{name: frame[name].values for name in frame.columns}, "y": y}
    return (
        Problem(server, encoder.fit_transform(frame), y, columns, "logistic", 1e-5),
        frame,
        encoder,
    )


def categories(server: Server, settings: Settings) -> Case:
    problem, frame, encoder = _categorical_problem(server, settings)

    def encoded(tolerance: float) -> Outcome:
        pipeline = make_pipeline(encoder, _logistic(problem, "newton-cholesky", tolerance))
        return problem.theirs(lambda: pipeline.fit(frame, problem.y)[-1])

    sklearn = Contender("scikit-learn newton-cholesky", encoded, TOLERANCES[1:])
    glum = _glum(problem, lambda: (frame, problem.y))
    return _case("Logistic, 1M rows with 10 categories", problem, glum, sklearn)


def _sparse_problem(server: Server, settings: Settings, loss: str) -> Problem:
    x, y = datasets.words(settings.size(500_000), settings.size(200_000))
    return Problem(server, x, y, {"x": x, "y": y}, loss, 1e-6 * 500_000 / len(y))


def sparse(server: Server, settings: Settings) -> Case:
    problem = _sparse_problem(server, settings, "logistic")
    peers = [_sklearn(problem, solver) for solver in ("newton-cg", "lbfgs")]
    return _case("Logistic, sparse 500k x 200k", problem, _liblinear(problem), *peers)


def hinge(server: Server, settings: Settings) -> Case:
    problem = _sparse_problem(server, settings, "hinge")

    def theirs(tolerance: float) -> Outcome:
        c = 1 / (problem.strength * len(problem.y))
        model = LinearSVC(C=c, loss="hinge", tol=tolerance, max_iter=MANY, random_state=0)
        return problem.theirs(lambda: model.fit(problem.x, problem.y))

    peer = Contender("LinearSVC", theirs, LOOSE_TOLERANCES)
    return _case("Hinge, sparse 500k x 200k", problem, peer, allowed_gap=1e-3)


def csv_file(server: Server, settings: Settings) -> Case:
    """Wall time from a file to a model, which on linserve's side is stored and served."""
    problem, frame, _ = _categorical_problem(server, settings)
    path = settings.scratch / "categorical.csv"
    table = pyarrow.table(frame.assign(y=problem.y.astype(int)))
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))

    def ours(tolerance: float) -> Outcome:
        command = [*server.train_command(settings, path), "--no-standardize"]
        command += ["--lambda", str(problem.strength), "--tolerance", str(tolerance)]
        reset_peak(server.listener.pid)
        _, seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
        return Outcome(seconds, problem.server_peak(), problem.gap(*server.weights("model")))

    def read() -> tuple[pd.DataFrame, pd.Series]:
        options = pyarrow.csv.ConvertOptions(auto_dict_encode=True, auto_dict_max_cardinality=1000)
        rows = pyarrow.csv.read_csv(path, convert_options=options).to_pandas()
        for name in rows.select_dtypes("category"):
            rows[name] = rows[name].cat.reorder_categories(sorted(rows[name].cat.categories))
        target = rows.pop("y")
        return rows, target

    peers = [_glum(problem, read, "pyarrow and glum")]
    return Case("CSV file to model", problem.table_bytes, Contender("linserve", ours), peers)


CASES: dict[str, Callable[[Server, Settings], Case | None]] = {
    "ridge": ridge,
    "leave-one-out": leave_one_out,
    "logistic": logistic,
    "softmax": softmax,
    "categories": categories,
    "sparse": sparse,
    "hinge": hinge,
    "poisson": partial(family_cases.log_link, "poisson"),
    "tweedie": partial(family_cases.log_link, "tweedie"),
    "quantile": family_cases.quantile,
    "wide-ridge": partial(shapes.wide, 0, 20_000),
    "wide-logistic": partial(shapes.wide, 2, 20_000),
    "wider-ridge": partial(shapes.wide, 0, 80_000),
    "many-classes": shapes.many_classes,
    "monomials": shapes.monomials,
    "text": text_search,
    "csv": csv_file,
}
