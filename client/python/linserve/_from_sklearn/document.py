"""Writes a fitted scikit-learn model in the JSON form of docs/json-models.md."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linserve._cells import Array
from linserve._errors import InvalidArgumentError
from linserve._from_sklearn.estimators import Parts, take_apart
from linserve._from_sklearn.maps import Features
from linserve._from_sklearn.steps import transform
from linserve._from_sklearn.terms import (
    Column,
    Input,
    Number,
    Term,
    as_sum,
    class_name,
    refuse,
    spell,
)
from linserve._predictions import BOOLEAN_TARGET_TAG
from linserve._sklearn_cells import MISSING_CELLS_TAG, NAN, NONE, ORIGIN, ORIGIN_TAG
from linserve._tables import matrix_name

#: The command line reads these cells of a file as missing, as pandas.read_csv does.
_MISSING_IN_FILES_TAG = "linserve.missing-in-files"
_MISSING_IN_FILES = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None"]


@dataclass(frozen=True)
class Translation:
    file: bytes
    #: Every column that scikit-learn takes, and those that the predictions depend on.
    inputs: Sequence[Input]
    used: Sequence[Input]
    has_names: bool


def translate(fitted: Any, targets: Sequence[str]) -> Translation:
    parts = take_apart(fitted)
    names = parts.names or map(matrix_name, range(parts.width))
    inputs = [Input(position, name) for position, name in enumerate(names)]
    terms = _terms(parts, inputs)
    offsets = parts.offsets + terms.pop((), 0)
    used = [inputs[i] for i in sorted({factor.position for term in terms for factor in term})]
    if not used:
        refuse("its steps leave no column")
    features = Features(used, len(offsets))
    info = _info(parts, targets, used)
    if _is_vector(parts, terms, used):
        features.add_vector(parts.width, terms)
    else:
        features.add_columns(terms)
        unused = set(inputs).difference(used)
        info["spec"]["inputs"] = {"drop": [source.name for source in inputs if source in unused]}
    info["schema"]["inputs"] = features.schema
    model = {
        "info": info,
        "features": features.stored,
        "weights": np.concatenate(features.weights).ravel().tolist(),
        "centers": features.centers,
        "deviations": features.deviations,
        "offsets": offsets.tolist(),
    }
    if parts.has_log_link:
        model["baseline"] = np.exp(np.clip(offsets, -700, 700)).tolist()
    if "log_target" in parts.loss:
        model["smearing"] = [1] * len(offsets)
    file = json.dumps({"format": 2, "model": model}).encode()
    return Translation(file, inputs, used, bool(parts.names))


def _terms(parts: Parts, inputs: Sequence[Input]) -> dict[Term, Array]:
    """Each term's weight in each score."""
    columns: list[Column] = [Number(source) for source in inputs]
    for step in parts.steps:
        columns = transform(step, columns)
    if len(columns) != len(parts.weights):
        refuse(f"its steps make {len(columns)} columns, but it has {len(parts.weights)} weights")
    terms: dict[Term, Any] = defaultdict(float)
    for column, row in zip(columns, parts.weights, strict=True):
        for term, coefficient in as_sum(column).items():
            terms[term] += row * coefficient
    return terms


def _is_vector(parts: Parts, terms: Mapping[Term, Array], used: Sequence[Input]) -> bool:
    """Whether it takes a matrix of numbers, and treats each of them in the same way."""
    plain = all(len(t) == 1 and t[0].kind == "number" and not t[0].logarithm for t in terms)
    # The columns that a ColumnTransformer drops need not hold numbers.
    numeric = len(used) == parts.width or "ColumnTransformer" not in map(class_name, parts.steps)
    alike = len({(source.required, source.has_logarithm) for source in used}) == 1
    return not parts.names and plain and len(terms) == len(used) and numeric and alike


def _info(parts: Parts, targets: Sequence[str], used: Sequence[Input]) -> dict[str, Any]:
    count = 1 if parts.classes else len(parts.offsets)
    if targets and len(targets) != count:
        raise InvalidArgumentError(f"the estimator has {count} targets, not {len(targets)}")
    names = list(targets) or (["target"] if count == 1 else [f"target{k}" for k in range(count)])
    task = "TASK_CLASSIFICATION" if parts.classes else "TASK_REGRESSION"
    labels = [spell(label) for label in parts.classes]
    numeric = bool(labels) and not isinstance(parts.classes[0], bool | str)
    tags = {ORIGIN_TAG: ORIGIN}
    if labels and isinstance(parts.classes[0], bool):
        tags[BOOLEAN_TARGET_TAG] = "true"
    cells = {
        x.name: "None only" if NAN in x.refused else "None"
        for x in used
        if x.holds_strings and x.missing == NONE
    }
    cells |= {x.name: "either" for x in used if x.holds_booleans}
    if cells:
        tags[MISSING_CELLS_TAG] = json.dumps(cells)
    if any(source.holds_strings for source in used):
        taken = set(labels).union(*(source.levels for source in used))
        tags[_MISSING_IN_FILES_TAG] = " ".join(x for x in _MISSING_IN_FILES if x not in taken)
    return {
        "spec": {"targets": names, "task": task, "loss": parts.loss},
        "schema": {"classes": labels, "numeric_classes": numeric},
        "tags": tags,
    }
