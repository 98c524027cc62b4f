"""Refuses an import unless the server and scikit-learn give the same answers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from linserve import messages
from linserve._cells import Array
from linserve._from_sklearn.document import Translation
from linserve._from_sklearn.probes import Probes
from linserve._from_sklearn.terms import refuse
from linserve._predictions import Predictions, class_labels
from linserve._predictor import Predictor

#: A share of the spread of the ordinary rows' answers. Fits in float32 round by about 1e-7.
_TOLERANCE = 1e-6
#: scikit-learn may make a dense column for each level, so it gets so many rows at a time.
_ROWS_AT_ONCE = 2000


def prove(
    predictor: Predictor, model: messages.ModelInfo, fitted: Any, translation: Translation
) -> None:
    """`model` is the translation on the server, under a name that nothing serves."""
    probes = Probes(translation, model)
    options = messages.PredictOptions(scores=True)

    def ours(rows: Any) -> Predictions:
        return predictor.predict(f"{model.name}@{model.version}", rows, options, None)

    spread = None
    for what, table in probes.answered():
        for first in range(0, table.shape[0], _ROWS_AT_ONCE):
            rows = table[first : first + _ROWS_AT_ONCE]
            with _refusing(f"scikit-learn refuses rows of {what} that linserve would predict"):
                theirs = _answers(fitted, rows, model)
            # Far rows may overflow, which the server refuses.
            sound = np.isfinite(np.column_stack(list(theirs.values()))).all(axis=1)
            if not sound.any():
                continue
            theirs = {name: x[sound] for name, x in theirs.items()}
            values = theirs["score" if model.schema.classes else "prediction"]
            distances = np.abs(values - np.median(values, axis=0))
            spread = np.median(distances, axis=0) if spread is None else spread
            margin = _TOLERANCE * (distances + spread) + 1e-12 * np.abs(values)
            with _refusing(f"linserve refuses rows of {what} that scikit-learn predicts"):
                answer = ours(rows[sound])
            _compare(what, model, answer, theirs, margin)
    for what, row in probes.refused():
        sides = {"scikit-learn": lambda x: _answers(fitted, x, model), "linserve": ours}
        answering = [side for side, predict in sides.items() if _gives_answer(predict, row)]
        if len(answering) == 1:
            refuse(f"only {answering[0]} predicts a row with {what}")


@contextmanager
def _refusing(why: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        refuse(f"{why}: {str(error).splitlines()[0]}")


def _gives_answer(predict: Any, row: Any) -> bool:
    try:
        predict(row)
    except (ValueError, TypeError):
        return False
    return True


def _answers(fitted: Any, rows: Any, model: messages.ModelInfo) -> dict[str, Array]:
    """Each has a row for a row. A label is its position among the classes."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        # A step with copy=False writes to its input.
        answers = {"prediction": fitted.predict(rows.copy())}
        if model.schema.classes:
            answers["label"] = pd.Index(fitted.classes_).get_indexer(answers.pop("prediction"))
            answers["score"] = fitted.decision_function(rows.copy())
        if model.schema.has_probabilities:
            answers["probability"] = fitted.predict_proba(rows.copy())
    return {name: np.asarray(x, np.float64).reshape(len(x), -1) for name, x in answers.items()}


def _compare(
    what: str,
    model: messages.ModelInfo,
    answer: Predictions,
    theirs: dict[str, Array],
    margin: Array,
) -> None:
    def check(name: str, ours: Array, allowed: Array) -> None:
        wrong = ~(np.abs(ours - theirs[name]) <= allowed)
        if wrong.any():
            refuse(
                f"on a row of {what}, the {name} is {theirs[name][wrong][0]:.10g} in scikit-learn"
                f" and {ours[wrong][0]:.10g} in linserve"
            )

    table = answer.table()
    if not model.schema.classes:
        check("prediction", table.to_numpy()[:, : margin.shape[1]], margin)
        return
    # Of two classes scikit-learn has one score, even where its softmax has two.
    scores, widest = theirs["score"], margin.max(axis=1, keepdims=True)
    check("score", table.iloc[:, -scores.shape[1] :].to_numpy(), margin)
    if "probability" in theirs:
        # Where every sigmoid underflows, scikit-learn's one-vs-rest gives equal shares.
        lost = scores.max(axis=1, keepdims=True) < -700
        check("probability", answer.probabilities().to_numpy(), np.where(lost, 1, widest + 1e-12))
    ranked = np.sort(scores if scores.shape[1] > 1 else np.c_[scores, 0 * scores])
    tied = ranked[:, -1:] - ranked[:, -2:-1] <= 2 * widest
    labels = pd.Index(class_labels(model)).get_indexer(pd.Index(answer.predictions().to_numpy()))
    check("label", labels[:, None], np.where(tied, np.inf, 0))
