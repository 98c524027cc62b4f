"""From texts to a model, with lambda chosen by cross-validation."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss

from .contender import TOLERANCES, Case, Contender, Outcome
from .fits import timed
from .process import memory, reset_peak
from .server import Server, bytes_of
from .settings import Settings

LAMBDAS = [1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7]


def text_search(server: Server, settings: Settings) -> Case | None:
    """The sides split words a little differently, so each is held to its own optimum.

    Only the final fit is held to it. Both sides fit the folds more loosely.
    """
    path = settings.data / "text" / "banking77_train.csv"
    if not path.exists():
        print(f"\nSkipped: {path} is absent")
        return None
    rows = pd.read_csv(path, nrows=600 if settings.quick else None)
    texts, labels = rows["text"].tolist(), rows["category"].tolist()
    columns = {"text": texts, "y": labels}
    words = TfidfVectorizer(token_pattern=r"\w+")
    idle = memory("VmRSS", server.listener.pid)

    def train(lambdas: list[float], tolerance: float) -> Any:
        solver = {"tolerance": tolerance}
        return server.train("model", columns, penalty={"lambdas": lambdas}, solver=solver)

    def ours(tolerance: float) -> Outcome:
        reset_peak(server.listener.pid)
        summary = train(LAMBDAS, tolerance)
        peak = memory("VmHWM", server.listener.pid) - idle
        best = train([getattr(summary, "lambda")], 1e-10).objective
        return Outcome(summary.fit_seconds, peak, summary.objective / best - 1)

    def objective(model: Any) -> float:
        loss = log_loss(labels, model.predict_proba(words.transform(texts)))
        return float(loss + (model.coef_**2).sum() / (2 * model.C * len(labels)))

    @cache
    def their_best(c: float) -> float:
        model = LogisticRegression(C=c, solver="newton-cg", tol=1e-10)
        return objective(model.fit(words.transform(texts), labels))

    def theirs(solver: str) -> Contender:
        @cache
        def search() -> tuple[Any, float, float]:
            cs = 1 / (np.array(LAMBDAS) * len(labels))
            model = LogisticRegressionCV(Cs=cs, cv=5, solver=solver, scoring="neg_log_loss")
            return timed(lambda: model.fit(words.fit_transform(texts), labels))

        def fit(tolerance: float) -> Outcome:
            """The search is timed once. Its own refit is then carried on to the tolerance."""
            found, seconds, added = search()
            c = float(np.ravel(found.C_)[0])
            model = LogisticRegression(C=c, solver="newton-cg", tol=tolerance, warm_start=True)
            model.coef_, model.intercept_ = found.coef_.copy(), found.intercept_.copy()
            x = words.transform(texts)
            seconds += timed(lambda: model.fit(x, labels))[1]
            return Outcome(seconds, bytes_of(columns) + added, objective(model) / their_best(c) - 1)

        return Contender(f"LogisticRegressionCV {solver}", fit, TOLERANCES[3:])

    title = "banking77, TF-IDF, 5 folds x 6 lambdas"
    peers = [theirs("newton-cg"), theirs("lbfgs")]
    return Case(title, bytes_of(columns), Contender("linserve", ours, TOLERANCES[2:]), peers)
