"""The steps that read levels and missing cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from linserve._cells import Array
from linserve._from_sklearn.terms import Column, Number, by_level, class_name, refuse, spell
from linserve._sklearn_cells import NAN, NONE


def imputer(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    gaps = _gaps_of(step)
    values = step.statistics_.astype(getattr(step, "_fill_dtype", object)).tolist()
    for column, value in zip(columns, values, strict=True):
        if pd.isna(value):
            continue  # It drops a column that had no values.
        if isinstance(column, Number):
            column.input.refused |= {NAN} - gaps - column.fills.keys()
            column = replace(column, fills={**dict.fromkeys(gaps, value), **column.fills})
        yield column
    if step.add_indicator:
        yield from missing_indicator(step.indicator_, columns)


def missing_indicator(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    gaps, marked = _gaps_of(step), set(step.features_.tolist())
    for position, column in enumerate(columns):
        if not isinstance(column, Number):
            yield from [{}] * (position in marked)
        elif position in marked:
            yield by_level(column.input, dict.fromkeys(gaps - column.fills.keys(), 1))
        elif step.error_on_new:
            column.input.refused |= gaps - column.fills.keys()


def one_hot(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    rare_levels = getattr(step, "infrequent_categories_", [None] * len(columns))
    # Positions among the groups of levels, which drop_idx_ was before scikit-learn 1.3.
    dropped = getattr(step, "_drop_idx_after_grouping", step.drop_idx_)
    dropped = [None] * len(columns) if dropped is None else dropped
    for column, known, rare, drop in zip(
        columns, step.categories_, rare_levels, dropped, strict=True
    ):
        category = _Category(step, column, known)
        lumped = dict.fromkeys([] if rare is None else map(category.spelling, rare.tolist()), 1)
        groups = [{level: 1} for level in category.levels if level not in lumped]
        takes_unseen = step.handle_unknown in ("infrequent_if_exist", "warn")
        for position, group in enumerate(groups + [lumped] * bool(lumped)):
            if position == drop:
                continue
            if takes_unseen and group is lumped:
                yield category.column(dict.fromkeys(category.levels, 0) | lumped, unseen=1)
            else:
                yield category.column(group)


def ordinal(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    if any(rare is not None for rare in getattr(step, "infrequent_categories_", [])):
        refuse("it has an OrdinalEncoder with infrequent levels")
    unseen = 0 if step.handle_unknown == "error" else step.unknown_value
    for column, known in zip(columns, step.categories_, strict=True):
        category = _Category(step, column, known)
        codes = {level: code for code, level in enumerate(category.levels)}
        if NAN in codes:
            codes[NAN] = step.encoded_missing_value
        if pd.isna([unseen, *codes.values()]).any():
            refuse(f"its OrdinalEncoder gives NaN for some cells of {category.input.name!r}")
        yield category.column(codes, unseen)


def target(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    means = step.target_mean_.ravel().tolist()  # one for each of three or more classes
    tables = iter(step.encodings_)
    for column, known in zip(columns, step.categories_, strict=True):
        category = _Category(step, column, known)
        for mean in means:
            values = dict(zip(category.levels, next(tables).tolist(), strict=True))
            yield category.column(values, mean)


def _gaps_of(step: Any) -> frozenset[str]:
    marker = step.missing_values
    if not pd.isna(marker):
        refuse(f"it has the step {class_name(step)}(missing_values={marker!r})")
    return frozenset([NONE, NAN] if marker is pd.NA else [NONE] if marker is None else [NAN])


class _Category:
    """One column as one encoder knows it. Making one records its levels in the input."""

    def __init__(self, step: Any, column: Column, known: Array) -> None:
        if not isinstance(column, Number) or column.history:
            refuse(f"its {class_name(step)} takes a column after a scaler or another encoder")
        self.input = source = column.input
        if known.dtype.kind in "mM":
            refuse(f"the levels of {source.name!r} are times or durations")
        cells = known.tolist()
        self._holds_strings = any(isinstance(cell, str) for cell in cells)
        self.levels = dict(zip(map(self.spelling, cells), cells, strict=True))
        if len(self.levels) < len(cells):
            refuse(f"its {class_name(step)} has two levels of {source.name!r} that are one here")
        self._fills = {gap: self.spelling(fill) for gap, fill in column.fills.items()}
        gaps: dict[str, Any] = {NAN: float("nan"), NONE: None}
        scored = {gap for gap in gaps if self._fills.get(gap, gap) in self.levels}
        source.levels |= {gap: gaps[gap] for gap in sorted(scored)} | self.levels
        source.holds_objects |= known.dtype.kind not in "biuf"
        if scored == {NONE} or self.levels.keys() & gaps == {NONE}:
            source.missing = NONE
        if getattr(step, "handle_unknown", "") == "error":
            source.closed = True
            source.refused |= gaps.keys() - scored

    def spelling(self, cell: Any) -> str:
        """Among numbers, None and NaN are one missing cell."""
        if pd.isna(cell):
            return NONE if cell is None and self._holds_strings else NAN
        return spell(cell)

    def column(self, values: Mapping[str, float], unseen: float = 0) -> Column:
        """A level that `values` lacks counts as an unseen one."""
        filled = {gap: values.get(level, unseen) for gap, level in self._fills.items()}
        return by_level(self.input, {**values, **filled}, unseen)
