"""Gives the columns of a bare matrix the names that a model knows them by."""

import re
from typing import Any

import numpy as np
import pandas as pd

from linserve import messages
from linserve._columns import is_sparse
from linserve._errors import InvalidArgumentError
from linserve._sklearn_cells import is_from_sklearn
from linserve._spec import columns_with_roles
from linserve._tables import MATRIX_COLUMN, matrix_name

_MATRIX_NAME = re.compile("x(0|[1-9][0-9]*)")


def as_columns(data: Any, model: messages.ModelInfo) -> Any:
    """A matrix stands for the inputs x0, x1, ..., or for the only input of a model.

    So does a frame whose columns are numbered, as in scikit-learn, unless the model knows them by
    those numbers. Other data is returned as it is.
    """
    is_frame = isinstance(data, pd.DataFrame)
    if is_frame:
        if any(isinstance(label, str) for label in data.columns):
            return data
    elif not (is_sparse(data) or (isinstance(data, np.ndarray) and not data.dtype.names)):
        return data
    inputs = model.schema.inputs
    vectors = [column for column in inputs if column.type == messages.COLUMN_TYPE_VECTOR]
    if data.ndim == 2 and not vectors and all(_MATRIX_NAME.fullmatch(c.name) for c in inputs):
        return _each_column(data, model) if inputs else data
    if len(inputs) != 1 or (is_frame and [column.name for column in vectors] != [MATRIX_COLUMN]):
        return data
    # A file of sparse rows does not state its width, so the server cannot check it.
    if is_sparse(data) and vectors and (is_from_sklearn(model) or not vectors[0].sparse):
        _check_width(data, vectors[0].width)
    return {inputs[0].name: _numbers(data) if is_frame else data}


def positions(model: messages.ModelInfo) -> set[int]:
    """Which of x0, x1, ... the model was fitted on, whether or not it reads them."""
    known = {column.name for column in model.schema.inputs}
    known |= {*model.spec.inputs.drop, *columns_with_roles(model.spec)} - {*model.spec.targets}
    return {int(name[1:]) for name in known if _MATRIX_NAME.fullmatch(name)}


def _each_column(matrix: Any, model: messages.ModelInfo) -> dict[str, Any]:
    known = positions(model)
    if len(known) <= max(known):
        raise InvalidArgumentError(
            "the model's columns are not x0, x1 and so on, so give them by name, in a frame"
        )
    _check_width(matrix, len(known))
    if isinstance(matrix, pd.DataFrame):
        columns = [cells for _, cells in matrix.items()]
    else:
        columns = list(np.asarray(matrix.toarray() if is_sparse(matrix) else matrix).T)
    return {matrix_name(j): cells for j, cells in enumerate(columns)}


def _numbers(frame: pd.DataFrame) -> Any:
    try:
        return frame.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"the model takes a matrix of numbers: {error}") from None


def _check_width(matrix: Any, width: int) -> None:
    if matrix.shape[1] != width:
        raise InvalidArgumentError(
            f"the matrix has {matrix.shape[1]} columns, but the model was fitted on {width}"
        )
