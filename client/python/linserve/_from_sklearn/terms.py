"""The columns that a pipeline computes, as arithmetic on the model's inputs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np

from linserve._cells import Array
from linserve._errors import InvalidArgumentError
from linserve._sklearn_cells import NAN
from linserve._spec import spell_label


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


@dataclass(eq=False, slots=True)
class Input:
    """One column of the data, and what the steps have shown of it so far."""

    position: int
    name: str
    #: For a category: its levels, by their spelling. NAN and NONE may be among them.
    levels: dict[str, Any] = field(default_factory=dict)
    #: Whether its encoder was fitted on an array of objects.
    holds_objects: bool = False
    #: Which of NAN and NONE a missing cell stands for.
    missing: str = NAN
    #: Those of the two that some step refuses.
    refused: frozenset[str] = frozenset()
    #: Whether some step refuses an unseen level.
    closed: bool = False
    has_logarithm: bool = False
    #: Typical values, and those at which a step changes its behaviour.
    landmarks: tuple[float, ...] = ()

    @property
    def required(self) -> bool:
        return self.missing in self.refused

    @property
    def holds_strings(self) -> bool:
        return any(isinstance(level, str) for level in self.levels.values())

    @property
    def holds_booleans(self) -> bool:
        return any(isinstance(level, bool) for level in self.levels.values())


class Factor(NamedTuple):
    """An input's number less `center`, or a row's weight in one slot of an axis."""

    position: int
    kind: Literal["number", "levels", "bins", "knots"]
    #: The number is the input, or its logarithm, to this power.
    logarithm: bool = False
    power: int = 1
    #: What a missing number counts as.
    fill: float = 0
    center: float = 0
    deviation: float = 1
    points: tuple[float, ...] = ()
    slot: int = 0
    level: str = ""

    @property
    def axis(self) -> "Factor":
        return self._replace(slot=0, level="")


#: A product of factors, sorted. The empty one is 1.
Term: TypeAlias = tuple[Factor, ...]
#: A column that is never missing: the coefficient of each of its terms.
Sum: TypeAlias = Mapping[Term, float]


class Scaling(NamedTuple):
    """(x - less) / over * times + plus. In that order it rounds as each scaler does."""

    less: float = 0
    over: float = 1
    times: float = 1
    plus: float = 0

    def __call__(self, x: Any) -> Any:
        return (x - self.less) / self.over * self.times + self.plus


@dataclass(frozen=True, slots=True)
class Number:
    """(x - center) * scale, where x is an input or its logarithm. It may be missing.

    With the defaults it is the input as it came, which may hold strings.
    """

    input: Input
    logarithm: bool = False
    center: float = 0
    scale: float = 1
    #: The functions that have been applied to the input, as scikit-learn computes them.
    history: tuple[Any, ...] = ()
    #: The column's value where the input is NAN, or NONE. Without one it is missing.
    fills: Mapping[str, Any] = field(default_factory=dict)

    def after(self, function: Any, **changes: Any) -> Self:
        with np.errstate(all="ignore"):
            fills = {gap: float(function(np.float64(x))) for gap, x in self.fills.items()}
        fills = {gap: x for gap, x in fills.items() if math.isfinite(x)}
        return replace(self, history=(*self.history, function), fills=fills, **changes)

    def unscaled(self, values: Any) -> Any:
        """The x at which the column has these values."""
        return self.center + values / self.scale

    def factor(self) -> Factor:
        """For a step that cannot pass a missing cell on."""
        if NAN not in self.fills:
            self.input.refused |= {NAN}
        if self.scale != 1 or self.center != 0:
            self.mark([-1, 1])
        return Factor(
            self.input.position,
            "number",
            self.logarithm,
            fill=self.unscaled(float(self.fills.get(NAN, 0))),
            center=self.center,
            deviation=1 / abs(self.scale),
        )

    def mark(self, values: Iterable[float]) -> None:
        """Adds the inputs at which the column has these values to the landmarks."""
        marks = map(self.unscaled, values)
        self.input.landmarks += tuple(math.exp(min(x, 700)) if self.logarithm else x for x in marks)


Column: TypeAlias = Number | Sum


def as_sum(column: Column) -> Sum:
    return {(column.factor(),): column.scale} if isinstance(column, Number) else column


def scaled(column: Column, scaling: Scaling) -> Column:
    slope = scaling.times / scaling.over
    if isinstance(column, Number) and slope != 0:
        center = column.unscaled(scaling.less - scaling.plus / slope)
        return column.after(scaling, center=center, scale=column.scale * slope)
    return combined([(as_sum(column), slope), ({(): 1}, scaling(0))])


def combined(parts: Iterable[tuple[Sum, float]]) -> Sum:
    total: dict[Term, float] = defaultdict(float)
    for column, weight in parts:
        for term, coefficient in column.items():
            total[term] += coefficient * weight
    return {term: coefficient for term, coefficient in total.items() if coefficient != 0}


def uncentered(column: Column) -> Sum:
    """The same column, for `multiplied`: a polynomial map has no centres."""
    parts: list[tuple[Sum, float]] = []
    for term, coefficient in as_sum(column).items():
        if len(term) == 1 and term[0].center != 0:
            parts.append(({(term[0]._replace(center=0),): 1, (): -term[0].center}, coefficient))
        else:
            parts.append(({term: 1}, coefficient))
    return combined(parts)


def multiplied(left: Sum, right: Sum) -> Sum:
    parts = []
    for (one, a), (other, b) in product(left.items(), right.items()):
        # A row is in one level or bin of an axis: its square is itself, and another's product is 0.
        slots = {factor for factor in one + other if factor.kind in ("levels", "bins")}
        if len({factor.axis for factor in slots}) == len(slots):
            rest = [factor for factor in one + other if factor not in slots]
            parts.append(({tuple(sorted([*slots, *rest])): a}, b))
    return combined(parts)


def by_level(source: Input, values: Mapping[str, float], unseen: float = 0) -> Sum:
    """An unseen level has no feature, so the others are measured from it."""
    steps: Sum = {
        (Factor(source.position, "levels", level=level),): value - unseen
        for level, value in values.items()
    }
    return combined([(steps, 1), ({(): 1}, unseen)])


def binned(column: Number, edges: Array) -> list[Sum]:
    """For each count from 0 up: 1 where so many of the rising edges are at or below the column."""
    starts = _least_inputs_reaching(column, edges)
    points = np.unique(starts).tolist()
    fill = column.factor().fill
    if NAN in column.fills and points:
        # An imputed median often lies on an edge, so its bin is found in the column's own units.
        count = int(np.searchsorted(edges, column.fills[NAN], side="right"))
        fill = float(starts[count - 1] if count > 0 else np.nextafter(starts[0], -np.inf))
    column.input.landmarks += tuple(points)
    axis = Factor(column.input.position, "bins", fill=fill, points=tuple(points))
    bins: list[Sum] = [{} for _ in range(len(edges) + 1)]
    for slot, count in enumerate([0, *np.searchsorted(starts, points, side="right").tolist()]):
        bins[count] = {(axis._replace(slot=slot),): 1}
    return bins


def interpolated(
    column: Number, knots: Sequence[float], values: Iterable[float], power: int = 1
) -> Sum:
    """Straight between rising knots of x to the power, and flat beyond them."""
    fill = column.factor().fill ** power
    axis = Factor(
        column.input.position, "knots", column.logarithm, power, fill, points=tuple(knots)
    )
    return {(axis._replace(slot=slot),): value for slot, value in enumerate(values)}


def _least_inputs_reaching(column: Number, edges: Array) -> Array:
    """By bisection over all doubles.

    Edges are often values of the training rows, and undoing a scaler by algebra would round some
    of those into the next bin.
    """

    def double(ranks: Array) -> Array:
        doubles: Array = np.copysign(np.abs(ranks).view(np.float64), ranks)
        return doubles

    high = np.full(len(edges), np.finfo(np.float64).max).view(np.int64)
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        values = double(middle)
        with np.errstate(all="ignore"):
            for function in column.history:
                values = function(values)
        low, high = np.where(values >= edges, [low, middle], [middle, high])
    return double(high)
