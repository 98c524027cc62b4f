"""A version's inference, rating table and lasso path, as frames."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from linserve import messages
from linserve._api import Connection

_TESTED = ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]
_RATIOS = ["ratio", "ratio_lower", "ratio_upper"]


def inference(connection: Connection, model: str, level: float | None) -> pd.DataFrame:
    request = messages.GetInferenceRequest(model=model, confidence_level=level)
    estimates = [
        row for page in connection.pages("GetInference", request) for row in page.estimates
    ]
    frame = frame_of(estimates, ["output", "feature"])
    determined = pd.Series([row.HasField("inference") for row in estimates], dtype=bool)
    tests = frame_of((row.inference for row in estimates), [*_TESTED, "reference"])
    frame = frame.join(tests.where(determined, axis=0))
    frame["estimate"] = frame["estimate"].fillna(frame_of(estimates, ["untested"])["untested"])
    if any(row.HasField("ratio") for row in estimates):
        frame = frame.join(frame_of(estimates, _RATIOS))
    return frame


def joint_tests(connection: Connection, model: str) -> pd.DataFrame:
    names = [field.name for field in messages.JointTest.DESCRIPTOR.fields]
    return frame_of(_first_page(connection, model).joint_tests, names)


def fit_statistics(connection: Connection, model: str) -> pd.DataFrame:
    names = [field.name for field in messages.FitStatistics.DESCRIPTOR.fields]
    return frame_of(_first_page(connection, model).statistics, names)


def rating_table(connection: Connection, model: str, level: float | None) -> pd.DataFrame:
    request = messages.GetRatingTableRequest(model=model, confidence_level=level)
    rows = (row for page in connection.pages("GetRatingTable", request) for row in page.ratings)
    return frame_of(rows, ["column", "level", "relativity", "lower", "upper", "exposure", "claims"])


def path(connection: Connection, model: str) -> pd.DataFrame:
    pages = connection.pages("GetPath", messages.GetPathRequest(model=model))
    rows = (row for page in pages for row in page.coefficients)
    return frame_of(rows, ["lambda", "output", "feature", "coefficient", "effect"])


def effects(connection: Connection, model: str) -> pd.DataFrame:
    rows = []
    for page in connection.pages("ListEffects", messages.ListEffectsRequest(model=model)):
        for effect in page.effects:
            sides = [_slots(axis) for axis in effect.axes] + [[None]] * (2 - len(effect.axes))
            cells = product(*sides, enumerate(page.outputs))
            for i, (first, second, (k, output)) in enumerate(cells):
                error = effect.errors[i] if effect.errors else np.nan
                share = effect.shares[i // len(page.outputs)] if effect.shares else np.nan
                rows.append((k, output, effect.term, first, second, effect.values[i], error, share))
    rows.sort(key=lambda row: row[0])
    names = ["output", "term", "value", "value2", "effect", "std_error", "share"]
    return pd.DataFrame([row[1:] for row in rows], columns=names)


def _slots(axis: messages.EffectAxis) -> list[Any]:
    """Numbers for knots, unless they are times, and else labels."""
    numbers = [] if axis.labels[0].endswith("Z") else list(axis.knots)
    return [*numbers, *axis.labels[len(numbers) :]]


def _first_page(connection: Connection, model: str) -> Any:
    return connection.read("GetInference", messages.GetInferenceRequest(model=model, page_size=1))


def frame_of(rows: Iterable[Any], names: Sequence[str]) -> pd.DataFrame:
    """One column for each named field. An optional one that is unset is NaN."""

    def cell(row: Any, name: str) -> Any:
        optional = row.DESCRIPTOR.fields_by_name[name].containing_oneof is not None
        return np.nan if optional and not row.HasField(name) else getattr(row, name)

    return pd.DataFrame([[cell(row, name) for name in names] for row in rows], columns=list(names))
