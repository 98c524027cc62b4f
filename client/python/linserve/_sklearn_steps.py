"""Follows the columns of a table through the steps of a fitted scikit-learn pipeline.

Each step that is known keeps a column a straight line in one input, or a table over its levels.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np
import pandas as pd

from linserve._errors import InvalidArgumentError
from linserve._spec import spell_label


@dataclass(frozen=True)
class Number:
    """(cell - center) * scale. With the defaults, an input as it came, which may hold strings."""

    name: str
    center: float = 0
    scale: float = 1
    #: What a missing cell counts as. None leaves it missing.
    fill: Any = None

    @property
    def stand_in(self) -> float:
        return self.center if self.fill is None else float(self.fill)

    def scaled(self, center: float, scale: float) -> Self:
        return replace(self, center=self.center + center / self.scale, scale=self.scale * scale)


@dataclass(frozen=True)
class Levels:
    """A value for some levels of an input, one for a missing cell, and one for all others."""

    name: str
    values: Mapping[Any, float] = field(default_factory=dict)
    missing: float = 0
    other: float = 0
    #: Whether scikit-learn refuses an unseen level. None for a step that knows no levels.
    strict: bool | None = None

    def scaled(self, center: float, scale: float) -> Self:
        return replace(
            self,
            values={level: (value - center) * scale for level, value in self.values.items()},
            missing=(self.missing - center) * scale,
            other=(self.other - center) * scale,
        )


Column: TypeAlias = Number | Levels


def refuse(what: str) -> NoReturn:
    raise InvalidArgumentError(f"this estimator cannot be imported: {what}")


def class_name(step: Any) -> str:
    """A class from elsewhere, even a subclass, may do anything, so it goes by its whole name."""
    kind = type(step)
    own = kind.__module__.startswith("sklearn.")
    return kind.__name__ if own else f"{kind.__module__}.{kind.__name__}"


def spell(level: Any) -> str:
    if not isinstance(level, str | int | float | np.number | np.bool_):
        refuse(f"the level or label {level!r} is not a string, a number or a boolean")
    return spell_label(level)


def transform(step: Any, columns: Sequence[Column]) -> list[Column]:
    if step is None or step == "passthrough":
        return list(columns)
    if class_name(step) not in _STEPS:
        refuse(f"it has the step {class_name(step)}, and the steps known are {', '.join(_STEPS)}")
    if getattr(step, "clip", False):
        refuse(f"it has the step {class_name(step)}(clip=True)")
    return list(_STEPS[class_name(step)](step, columns))


def _pipeline(pipeline: Any, columns: Sequence[Column]) -> Iterator[Column]:
    for _, step in pipeline.steps:
        columns = transform(step, columns)
    yield from columns


def _column_transformer(fitted: Any, columns: Sequence[Column]) -> Iterator[Column]:
    for name, step, _ in fitted.transformers_:
        # The positions that its names, masks, slices or functions selected in the fit.
        chosen = [columns[i] for i in fitted._transformer_to_input_indices[name]]
        if step == "drop" or not chosen:
            continue
        weight = (fitted.transformer_weights or {}).get(name, 1)
        if weight == 0:
            refuse(f"the transformer {name!r} has the weight 0")
        yield from (column.scaled(0, weight) for column in transform(step, chosen))


def _function(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    """A fitted ColumnTransformer has one without a function in place of "passthrough"."""
    if step.func is not None:
        refuse(f"it has the step FunctionTransformer({getattr(step.func, '__name__', '...')})")
    yield from columns


def _scaler(
    centers: Callable[[Any], Any], scales: Callable[[Any], Any]
) -> Callable[[Any, Sequence[Column]], Iterator[Column]]:
    def scale(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
        zeros = np.zeros(len(columns))
        for column, center, factor in zip(
            columns, (zeros + centers(step)).tolist(), (zeros + scales(step)).tolist(), strict=True
        ):
            yield column.scaled(center, factor)

    return scale


def _imputer(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    if not pd.isna(step.missing_values):
        refuse(f"it has the step SimpleImputer(missing_values={step.missing_values!r})")
    for column, value in zip(columns, step.statistics_.tolist(), strict=True):
        if pd.isna(value):
            continue  # it drops a column that had no values
        if not isinstance(column, Number) or column.fill is not None:
            yield column
        elif (column.center, column.scale) == (0, 1):
            yield replace(column, fill=value)
        else:
            yield replace(column, fill=column.center + value / column.scale)
    if step.add_indicator:
        yield from (Levels(columns[i].name, missing=1) for i in step.indicator_.features_)


def _one_hot(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    rare_levels = getattr(step, "infrequent_categories_", [None] * len(columns))
    # Positions among the groups of levels, which drop_idx_ was before scikit-learn 1.3.
    dropped = getattr(step, "_drop_idx_after_grouping", step.drop_idx_)
    dropped = [None] * len(columns) if dropped is None else dropped
    for column, known, rare, drop in zip(
        columns, step.categories_, rare_levels, dropped, strict=True
    ):
        if not isinstance(column, Number) or (column.center, column.scale) != (0, 1):
            refuse(f"its OneHotEncoder takes {column.name!r} after a scaler or another encoder")
        # None stands for the missing level.
        levels = [None if pd.isna(level) else level for level in known.tolist()]
        if levels.count(None) > (column.fill is None):
            refuse(f"its OneHotEncoder tells None from NaN in the column {column.name!r}")
        lumped = [] if rare is None else [None if pd.isna(x) else x for x in rare.tolist()]
        groups = [[level] for level in levels if level not in lumped] + [lumped] * bool(lumped)
        takes_unseen = bool(lumped) and step.handle_unknown in ("infrequent_if_exist", "warn")
        kept = [group for position, group in enumerate(groups) if position != drop]
        for group in kept:
            other = float(takes_unseen and group is lumped)
            # The first column lists every level, so that a dropped one is not taken for unseen.
            listed = levels if other or group is kept[0] else group
            yield Levels(
                column.name,
                {level: float(level in group) for level in listed if level is not None},
                missing=float(column.fill in group) if column.fill in levels else other,
                other=other,
                strict=step.handle_unknown == "error",
            )


_STEPS: dict[str, Callable[[Any, Sequence[Column]], Iterator[Column]]] = {
    "ColumnTransformer": _column_transformer,
    "FunctionTransformer": _function,
    "MaxAbsScaler": _scaler(lambda _: 0, lambda s: 1 / s.scale_),
    "MinMaxScaler": _scaler(lambda s: -s.min_ / s.scale_, lambda s: s.scale_),
    "OneHotEncoder": _one_hot,
    "Pipeline": _pipeline,
    "RobustScaler": _scaler(
        lambda s: s.center_ if s.with_centering else 0,
        lambda s: 1 / s.scale_ if s.with_scaling else 1,
    ),
    "SimpleImputer": _imputer,
    "StandardScaler": _scaler(
        lambda s: s.mean_ if s.with_mean else 0, lambda s: 1 / s.scale_ if s.with_std else 1
    ),
}
