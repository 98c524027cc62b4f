"""Follows the columns of a table through the transformers of a fitted pipeline."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from sklearn.feature_selection import SelectorMixin

from linserve._from_sklearn import encoders
from linserve._from_sklearn.terms import (
    Column,
    Number,
    Scaling,
    Sum,
    as_sum,
    binned,
    class_name,
    combined,
    interpolated,
    multiplied,
    refuse,
    scaled,
    uncentered,
)

_Follow: TypeAlias = Callable[[Any, Sequence[Column]], Iterable[Column]]
#: The natural logarithm of each one's base.
_LOGARITHMS: dict[Any, float] = {np.log: 1, np.log2: math.log(2), np.log10: math.log(10)}


def transform(step: Any, columns: Sequence[Column]) -> list[Column]:
    if step is None or step == "passthrough":
        return list(columns)
    kind = class_name(step)
    if isinstance(step, SelectorMixin) and kind == type(step).__name__:
        return [columns[i] for i in step.get_support(indices=True)]
    if kind not in _STEPS:
        refuse(f"it has the step {kind}, and the steps known are selectors, {', '.join(_STEPS)}")
    return list(_STEPS[kind](step, columns))


def _pipeline(pipeline: Any, columns: Sequence[Column]) -> Iterator[Column]:
    for _, step in pipeline.steps:
        columns = transform(step, columns)
    yield from columns


def _branch(whole: Any, name: str, step: Any, columns: Sequence[Column]) -> list[Column]:
    made = transform(step, columns) if step != "drop" and columns else []
    weight = (whole.transformer_weights or {}).get(name, 1)
    return made if weight == 1 else [scaled(column, Scaling(times=weight)) for column in made]


def _column_transformer(fitted: Any, columns: Sequence[Column]) -> Iterator[Column]:
    for name, step, _ in fitted.transformers_:
        # The positions that its names, masks, slices or functions selected in the fit.
        chosen = [columns[i] for i in fitted._transformer_to_input_indices[name]]
        yield from _branch(fitted, name, step, chosen)


def _union(fitted: Any, columns: Sequence[Column]) -> Iterator[Column]:
    for name, step in fitted.transformer_list:
        yield from _branch(fitted, name, step, columns)


def _function(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    """A fitted ColumnTransformer has one without a function in place of "passthrough"."""
    function = step.func
    named = f"FunctionTransformer({getattr(function, '__name__', '...')})"
    if function is not None and (step.kw_args or function not in (*_LOGARITHMS, np.square)):
        refuse(f"it has the step {named}, and the functions known are log, log2, log10 and square")
    for column in columns:
        if function is None:
            yield column
        elif function is np.square:
            yield multiplied(uncentered(column), uncentered(column))
        elif isinstance(column, Number) and not (column.logarithm or column.center):
            # log(s x) = log x + log s
            center, scale = -math.log(abs(column.scale)), 1 / _LOGARITHMS[function]
            column.input.has_logarithm = True
            yield column.after(function, logarithm=True, center=center, scale=scale)
        else:
            refuse(f"its {named} takes a column that an earlier step has shifted or computed")


def _scaler(parts: Callable[[Any], dict[str, Any]]) -> _Follow:
    """`parts` gives the fields of a Scaling, each for all columns. None leaves one out."""

    def follow(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
        fields = {name: x.tolist() for name, x in parts(step).items() if x is not None}
        for j, column in enumerate(columns):
            column = scaled(column, Scaling(**{name: x[j] for name, x in fields.items()}))
            if getattr(step, "clip", False):
                ends = np.array(getattr(step, "feature_range", (-1, 1)), np.float64)
                number = _rising_number(step, column)
                column = interpolated(number, number.unscaled(ends).tolist(), ends.tolist())
            yield column

    return follow


def _projection(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    sums = [as_sum(column) for column in columns]
    components = np.array(step.components_, np.float64)
    if getattr(step, "whiten", False):
        scales = np.sqrt(step.explained_variance_)
        components /= np.maximum(scales, np.finfo(scales.dtype).eps)[:, None]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a row without the columns' names
        (shifts,) = np.asarray(step.transform(np.zeros((1, len(sums))))).tolist()
    for weights, shift in zip(components.tolist(), shifts, strict=True):
        yield combined([*zip(sums, weights, strict=True), ({(): 1}, shift)])


def _polynomial(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    sums = [uncentered(column) for column in columns]
    one: Sum = {(): 1}
    for powers in step.powers_:
        yield reduce(multiplied, (sums[j] for j in np.repeat(range(len(sums)), powers)), one)


def _bins(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    for column, edges in zip(columns, step.bin_edges_, strict=True):
        number = _rising_number(step, column)
        if number.history and _was_fitted_on_float32(step, edges):
            # Rows lie on its edges, and which side they fall on depends on the rounding.
            refuse("its KBinsDiscretizer takes a column that was computed in float32")
        bins = binned(number, np.array(edges[1:-1], np.float64))
        if step.encode == "ordinal":
            yield combined((one, code) for code, one in enumerate(bins))
        else:
            yield from bins


def _was_fitted_on_float32(step: Any, edges: Any) -> bool:
    if step.encode != "ordinal":
        return bool(step._encoder.dtype == np.float32)
    # Nothing records it. A computed double hardly ever ends within the last 8 bits of a float32.
    singles = edges.astype(np.float32)
    return bool(((singles == edges) & (singles.view(np.uint32) % 256 != 0)).any())


def _binarizer(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    for column in columns:
        yield binned(_rising_number(step, column), np.nextafter([step.threshold], np.inf))[1]


def _splines(step: Any, columns: Sequence[Column]) -> Iterator[Column]:
    """Tables are flat beyond their knots, so no other extrapolation can be expressed."""
    for name, known in (("extrapolation", "constant"), ("handle_missing", "error")):
        if (value := getattr(step, name, known)) != known:
            refuse(f"it has the step SplineTransformer({name}={value!r})")
    for column, spline in zip(columns, step.bsplines_, strict=True):
        basis = _spline_basis(_rising_number(step, column), spline)
        yield from basis if step.include_bias else basis[:-1]


def _spline_basis(column: Number, spline: Any) -> list[Sum]:
    """Each B-spline is a polynomial between two knots: a sum of a bin times a power of x.

    Such a product is a table over a pair of axes, the bins of x and the knots of x to the power.
    """
    repeated = spline.t[spline.k : len(spline.t) - spline.k].astype(np.float64)
    breaks = np.unique(repeated)
    knots = column.unscaled(breaks)
    if spline.k == 1 and len(breaks) == len(repeated):
        column.mark(breaks.tolist())
        return [interpolated(column, knots.tolist(), row) for row in spline(breaks).T.tolist()]
    below, *bins, last, above = binned(column, np.append(breaks, np.nextafter(breaks[-1], np.inf)))
    powers: list[Sum] = [{(): 1}]
    for power in range(1, spline.k + 1):
        # An even power is least at 0.
        points = np.unique(np.append(knots, np.clip(0, knots[0], knots[-1])) ** power).tolist()
        powers.append(interpolated(column, points, points, power))
    # Beyond an end only the k outermost B-splines go on. That matters where knots repeat.
    at_start, at_end = spline(breaks[[0, -1]])
    outermost = np.arange(len(at_start)) < spline.k
    pieces, weights = [below, last, above], [at_start * outermost, at_end, at_end * outermost[::-1]]
    for within, start, knot in zip(bins, breaks, knots, strict=False):
        # Taylor's series in x - knot, multiplied out.
        series = [
            spline(start, nu=n) * column.scale**n / math.factorial(n) for n in range(len(powers))
        ]
        for p, power_of_x in enumerate(powers):
            pieces.append(multiplied(within, power_of_x))
            shares = (math.comb(n, p) * (-knot) ** (n - p) * a for n, a in enumerate(series[p:], p))
            weights.append(sum(shares))
    return [combined(zip(pieces, row, strict=True)) for row in np.transpose(weights).tolist()]


def _rising_number(step: Any, column: Column) -> Number:
    if not isinstance(column, Number) or column.scale < 0:
        refuse(f"its {class_name(step)} takes a column that is not an input, scaled or logged")
    return column


_STEPS: dict[str, _Follow] = {
    "Binarizer": _binarizer,
    "ColumnTransformer": _column_transformer,
    "FeatureUnion": _union,
    "FrozenEstimator": lambda step, columns: transform(step.estimator, columns),
    "FunctionTransformer": _function,
    "KBinsDiscretizer": _bins,
    "MaxAbsScaler": _scaler(lambda s: {"over": s.scale_}),
    "MinMaxScaler": _scaler(lambda s: {"times": s.scale_, "plus": s.min_}),
    "MissingIndicator": encoders.missing_indicator,
    "OneHotEncoder": encoders.one_hot,
    "OrdinalEncoder": encoders.ordinal,
    "PCA": _projection,
    "Pipeline": _pipeline,
    "PolynomialFeatures": _polynomial,
    "RobustScaler": _scaler(lambda s: {"less": s.center_, "over": s.scale_}),
    "SimpleImputer": encoders.imputer,
    "SplineTransformer": _splines,
    "StandardScaler": _scaler(
        lambda s: {"less": s.mean_ if s.with_mean else None, "over": s.scale_}
    ),
    "TargetEncoder": encoders.target,
    "TruncatedSVD": _projection,
}
