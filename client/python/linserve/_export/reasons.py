"""Each row's strongest columns, as `linserve predict --reasons` gives them."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from linserve import messages
from linserve._errors import InvalidArgumentError
from linserve._export.cells import Json
from linserve._export.nodes import Node, apply, constant, where

_MAX_REASONS = 100


def direction_of(info: messages.ModelInfo, count: int, toward: str) -> tuple[int, float]:
    """The output that reasons explain, and the sign that they must have, or 0 for either."""
    classes, outputs = list(info.schema.classes), list(info.schema.outputs)
    if not 0 < count <= _MAX_REASONS:
        raise InvalidArgumentError(f"reasons must be from 1 to {_MAX_REASONS}, not {count}")
    if len(outputs) > 1 and not (classes and toward):
        raise InvalidArgumentError("reasons need one score, or a label to push toward")
    if not toward:
        return 0, 0
    choices = classes or ["lower", "higher"]
    with suppress(ValueError):
        label = toward
        if info.schema.numeric_classes:
            label = classes[[float(known) for known in classes].index(float(toward))]
        if len(outputs) > 1:
            return classes.index(label), 1
        return 0, 1 if choices[choices.index(label)] == (
            outputs[0] if classes else "higher"
        ) else -1
    raise InvalidArgumentError(f"reasons push toward one of {choices}, not {toward!r}")


def inputs_behind(features: Json) -> list[set[int]]:
    """For each column, derived ones too, the inputs that it is computed from."""
    steps = features.get("derivations", [])
    behind = [{column} for column in range(len(features["columns"]) - len(steps))]
    for step in steps:
        operands = [step.get("left", 0), step.get("left" if "element" in step else "right", 0)]
        operands = [one.get("column", 0) for one in step.get("summands", [])] or operands
        behind.append(set().union(*(behind[column] for column in operands)))
    return behind


def strongest(
    names: Sequence[str], parts: Sequence[Node], count: int, sign: float
) -> dict[str, Node]:
    """The columns reason1, reason1_value and so on. Both are missing where a row has no more."""
    gone = -1.0
    sizes = [
        where(apply("<", 0, part * sign), part * sign, gone) if sign else apply("abs", part)
        for part in parts
    ]
    columns = {}
    for rank in range(1, count + 1):
        place = where(apply("<", gone, apply("max", *sizes)), apply("argmax", *sizes), len(names))
        taken = [apply("=", place, position) for position in range(len(names))]
        value = apply("+", *(where(here, x, 0) for here, x in zip(taken, parts, strict=True)))
        columns[f"reason{rank}"] = apply("label", place, data=np.array(names, object))
        none = apply("=", place, len(names))
        columns[f"reason{rank}_value"] = where(none, constant(math.nan), value)
        sizes = [where(here, gone, size) for here, size in zip(taken, sizes, strict=True)]
    return columns
