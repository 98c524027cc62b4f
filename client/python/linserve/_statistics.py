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
    rows = [row for page in connection.pages("GetRatingTable", request) for row in page.ratings]
    names = ["column", "level", "relativity", "lower", "upper", "exposure", "claims"]
    return frame_of(rows, names).join([_further_levels(rows, "level"), frame_of(rows, ["reading"])])


def points(connection: Connection, model: str, scale: messages.PointScale) -> pd.DataFrame:
    request = messages.GetRatingTableRequest(model=model, scale=scale)
    rows = [row for page in connection.pages("GetRatingTable", request) for row in page.ratings]
    frame = frame_of(rows, ["column", "level", "points"]).join(_further_levels(rows, "value"))
    frame.insert(2, "value2", frame.pop("value2"))
    frame = frame.join(frame_of(rows, ["reading"]))
    return frame.rename(columns={"column": "term", "level": "value"})


def _further_levels(rows: Sequence[messages.Rating], stem: str) -> pd.DataFrame:
    """A column for each axis after the first, and at least one."""
    count = max(1, *(len(row.further_levels) for row in rows))
    cells = [[*row.further_levels, *[""] * count][:count] for row in rows]
    return pd.DataFrame(cells, columns=[f"{stem}{a + 2}" for a in range(count)])


def path(connection: Connection, model: str) -> pd.DataFrame:
    pages = connection.pages("GetPath", messages.GetPathRequest(model=model))
    rows = (row for page in pages for row in page.coefficients)
    return frame_of(rows, ["lambda", "output", "feature", "coefficient", "effect"])


def effects(connection: Connection, model: str) -> pd.DataFrame:
    pages = list(connection.pages("ListEffects", messages.ListEffectsRequest(model=model)))
    outputs, terms = pages[0].outputs, [effect for page in pages for effect in page.effects]
    axes = max(2, *(len(effect.axes) for effect in terms))
    rows = []
    for k, output in enumerate(outputs):
        for effect in terms:
            sides = [_slots(axis) for axis in effect.axes] + [[None]] * (axes - len(effect.axes))
            for cell, slots in enumerate(product(*sides)):
                at = cell * len(outputs) + k
                error = effect.errors[at] if effect.errors else np.nan
                share = effect.shares[cell] if effect.shares else np.nan
                figures = effect.values[at], error, share
                rows.append((output, effect.term, *slots[:2], *figures, *slots[2:]))
    names = ["output", "term", "value", "value2", "effect", "std_error", "share"]
    return pd.DataFrame(rows, columns=names + [f"value{a + 1}" for a in range(2, axes)])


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
