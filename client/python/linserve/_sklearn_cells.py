"""Reads a frame's cells as scikit-learn does, for a model that was imported from it.

scikit-learn takes a time or a duration for the count of its column's own unit, and tells None, NaN
and "" apart. The API has no durations and one missing cell, so the client settles both.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from linserve import _arrow, _polars, messages
from linserve._cells import Numbers
from linserve._errors import InvalidArgumentError
from linserve._tables import Batch, Source

ORIGIN_TAG = "linserve.imported-from"
ORIGIN = "scikit-learn"
#: A JSON object: for some categories, whether a missing cell stands for "None", for "None only",
#: which refuses NaN, or for "either". In other categories of strings it stands for NaN.
MISSING_CELLS_TAG = "linserve.missing-cells"
#: The levels that these cells are sent as, where they are not the missing cell.
NAN, NONE, EMPTY = "(NaN)", "(None)", "(empty)"

_Reading: TypeAlias = Literal["either", "NaN", "None", "None only", "counts"]


def is_from_sklearn(model: messages.ModelInfo) -> bool:
    return model.tags.get(ORIGIN_TAG) == ORIGIN


def readings(model: messages.ModelInfo) -> dict[str, _Reading]:
    """For each input: which cells are missing, or that it is a number and reads counts of time."""
    if not is_from_sklearn(model):
        return {column.name: "either" for column in model.schema.inputs}
    listed: dict[str, _Reading] = json.loads(model.tags.get(MISSING_CELLS_TAG, "{}"))

    def reading(column: messages.InputColumn) -> _Reading:
        if column.type != messages.COLUMN_TYPE_CATEGORY:
            return "counts"
        return listed.get(column.name, "either" if column.numeric_levels else "NaN")

    return {column.name: reading(column) for column in model.schema.inputs}


def read_for(source: Source, models: Sequence[messages.ModelInfo]) -> None:
    """Makes the source give its cells as the models read them, which must be in one way."""
    if not any(map(is_from_sklearn, models)):
        return
    read, all_readings = source.read, [readings(model) for model in models]

    def converted(name: str, column: Any) -> Any:
        ways = {some[name] for some in all_readings if name in some}
        changed = [x for way in ways if (x := _convert(name, column, way)) is not column]
        if changed and len(ways) > 1:
            raise InvalidArgumentError(
                f"column {name!r} has times, durations, None or empty strings, which a version from"
                " scikit-learn reads differently from the other; evaluate each version on its own"
            )
        return changed[0] if changed else column

    def read_converted(names: Sequence[str]) -> Iterator[Batch]:
        for rows, batch in read(names):
            yield rows, {name: converted(name, batch[name]) for name in names}

    source.read = read_converted


def _convert(name: str, column: Any, reading: _Reading) -> Any:
    """The column itself where nothing changes."""
    if reading == "counts":
        return _counts(name, column)
    # The missing cells of an Arrow table are neither None nor NaN.
    if reading == "either" or _arrow.is_array(column):
        return column
    return _levels(name, column, reading)


def _counts(name: str, column: Any) -> Any:
    if _arrow.is_array(column):
        if not str(column.type).startswith(("duration", "timestamp")):
            return column
        cells = np.asarray(column)
    elif _polars.is_a(getattr(column, "dtype", None), "Duration", "Datetime"):
        cells = column.to_numpy()
    elif getattr(getattr(column, "dtype", None), "kind", "") in ("m", "M"):
        cells = np.asarray(getattr(column, "values", column))
    else:
        return column
    if cells.dtype.kind not in "mM" or np.isnat(cells).any():
        raise InvalidArgumentError(
            f"column {name!r} has a missing time or duration, which scikit-learn reads as -9.2e18;"
            " convert the column to numbers, for fitting too"
        )
    return cells.astype(np.int64).astype(np.float64)


def _levels(name: str, column: Any, reading: _Reading) -> Any:
    if isinstance(column, Numbers):  # a short frame of floats
        column = column.values
    cells = np.array(column.to_list() if _polars.is_a(column, "Series") else column, object)
    if cells.ndim != 1 or pd.api.types.infer_dtype(cells[~pd.isna(cells)]) not in (
        "string",
        "empty",
    ):
        return column
    gaps, missing = pd.isna(cells), NAN if reading == "NaN" else NONE
    changes = {i: NONE if cells[i] is None else NAN for i in np.flatnonzero(gaps).tolist()}
    changes = {i: level for i, level in changes.items() if level != missing}
    if changes and reading == "None only":
        raise InvalidArgumentError(f"column {name!r} has NaN, and the model knows only None")
    changes |= dict.fromkeys(np.flatnonzero(np.where(gaps, NAN, cells) == "").tolist(), EMPTY)
    cells[list(changes)] = list(changes.values())
    return cells if changes else column
