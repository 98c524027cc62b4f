"""What each feature map adds to the scores. docs/json-models.md defines the maps."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from linserve._cells import Array
from linserve._export.cells import Json, Row
from linserve._export.known import refuse, unknown
from linserve._export.nodes import Node, apply, constant, search, take, where

_DAY = 86_400
_YEAR = 31_556_952  # 365.2425 days


@dataclass(frozen=True)
class Block:
    """A run of features."""

    width: int
    #: From one output's weights and the centres, sum_j weight_j * (feature_j - centre_j).
    score: Callable[[Array, Array], Node]
    #: The positions of the columns that it reads.
    columns: Sequence[int] = ()


def blocks_of(fitted: Json, row: Row) -> Iterator[Block]:
    for block in _blocks(fitted, row):
        yield replace(block, columns=block.columns or fitted["columns"])


def _blocks(fitted: Json, row: Row) -> Iterator[Block]:
    columns, means = fitted.get("columns", []), fitted.get("means", [])
    match fitted:
        case {"number": _}:
            yield _each([row.number(columns[0], means[0])])
        case {"missing": _}:
            yield _each([_missing(row, columns[0])])
        case {"one_hot": kind}:
            yield _table([_level_axis(row, columns[0], kind, kind.get("missing_level", False))])
        case {"polynomial": kind}:
            yield from _monomials(kind, columns, list(map(row.number, columns, means)))
        case {"gaussian": {"centers": centers}}:
            x = list(map(row.number, columns, means))
            yield _each([_gaussian(center, x) for center in centers])
        case {"timestamp": kind}:
            yield _each(_time_features(kind, row, columns[0], means))
        case {"dense_vector": _}:
            yield _vector(row.vector(columns[0]), means)
        case {"sparse_vector": {"width": width}}:
            yield _vector(row.vector(columns[0]), [0.0] * width)
        case {"tables": kind}:
            axes = [_axis(row, axis) for axis in kind.get("axes", [])]
            for term in kind.get("terms", []):
                later = [term["second"], *term.get("further", [])] if "second" in term else []
                own = [term.get("first", 0), *later]
                read = [kind["axes"][a].get("column", 0) for a in own]
                yield replace(_table([axes[a] for a in own]), columns=read)
        case {"bag_of_words": kind} | {"word_vectors": kind}:
            name = "word_vectors" if "word_vectors" in fitted else "bag_of_words"
            name = "char_ngrams" if "char_ngrams" in kind else name
            stemmer = f" with the {kind['stemmer']} stemmer" if "stemmer" in kind else ""
            refuse(
                f"the text column {row.names[columns[0]]!r} has a {name} map{stemmer}, and neither"
                " ONNX nor SQL can fold and cut Unicode text exactly as linserve does"
            )
        case _:
            unknown(f"the feature map {', '.join(fitted.keys() - {'columns', 'means'})}")


def _each(features: Sequence[Node]) -> Block:
    def score(weights: Array, centers: Array) -> Node:
        terms = zip(features, weights.tolist(), centers.tolist(), strict=True)
        return apply("+", *((x - center) * weight for x, weight, center in terms))

    return Block(len(features), score)


def _vector(x: Node, fills: Sequence[float]) -> Block:
    return Block(
        len(fills), lambda weights, centers: apply("dot", x, data=(fills, centers, weights))
    )


def _missing(row: Row, column: int) -> Node:
    if row.holds_strings(column):
        refuse(f"it has a missing map on the strings of {row.names[column]!r}")
    return where(row.missing(column), 1, 0)


def _monomials(kind: Json, columns: Sequence[int], x: Sequence[Node]) -> Iterator[Block]:
    made: list[tuple[Node, list[int]]] = []
    for parent, factor in zip(kind["parents"], kind["factors"], strict=True):
        value, read = (x[factor], []) if parent < 0 else made[parent]
        made.append((value if parent < 0 else value * x[factor], [*read, columns[factor]]))
        yield replace(_each([made[-1][0]]), columns=made[-1][1])


def _gaussian(center: Json, x: Sequence[Node]) -> Node:
    steps = [(one - at) / center["width"] for one, at in zip(x, center["position"], strict=True)]
    return apply("exp", apply("+", *(step * step for step in steps)) * -1)


def _remainder(x: Node, period: float) -> Node:
    return x - apply("floor", x / period) * period


def _time_features(kind: Json, row: Row, column: int, means: Sequence[float]) -> list[Node]:
    values = [row.number(column, 0) / _DAY]
    for wave in kind.get("waves", []):
        period = int(wave["period_micros"]) / 1e6
        angle = _remainder(row.clock(column), period) * (
            math.tau * wave.get("harmonic", 0) / period
        )
        # ONNX Runtime has long had a sine of doubles, but no cosine.
        values += [apply("sin", angle), apply("sin", angle + math.pi / 2)]
    missing = apply("missing", row.number(column))
    return [where(missing, mean, value) for mean, value in zip(means, values, strict=True)]


@dataclass(frozen=True)
class _Axis:
    slots: int
    #: The row's slots, each with its weight. Up to two positions past the last slot add nothing.
    shares: Sequence[tuple[Node, Node | float]]
    spare: int = 0


def _table(axes: Sequence[_Axis]) -> Block:
    """The weights of the slots are the values of a table, the last axis running fastest."""
    shape = [axis.slots for axis in axes]
    corners = []
    for corner in product(*(axis.shares for axis in axes)):
        position, share = corner[0]
        for axis, (slot, weight) in zip(axes[1:], corner[1:], strict=True):
            position = position * (axis.slots + axis.spare) + slot
            share = weight * share if isinstance(weight, Node) else share
        corners.append((position, share))

    def score(weights: Array, centers: Array) -> Node:
        values = np.pad(weights.reshape(shape), [(0, axis.spare) for axis in axes]).ravel()
        total = apply("+", *(take(values, position) * share for position, share in corners))
        return total - math.fsum(weights * centers)

    return Block(math.prod(shape), score)


def _level_axis(row: Row, column: int, kind: Json, missing_slot: bool) -> _Axis:
    slot, slots = row.level(column, kind), len(kind.get("levels", []))
    if listed := kind.get("listed"):
        places = np.full(slots + 2, len(listed))
        places[[*listed, -2, -1]] = [*range(len(listed)), len(listed) + 1, len(listed) + 2]
        slot, slots = take(places, slot), len(listed) + 1
    return _Axis(slots + missing_slot, [(slot, 1)], 2 - missing_slot)


def _axis(row: Row, axis: Json) -> _Axis:
    column, missing_slot = axis.get("column", 0), axis.get("missing_slot", False)
    if axis["kind"] == "AXIS_KIND_LEVELS":
        return _level_axis(row, column, axis, missing_slot)
    points = axis.get("points", [])
    missing = apply("missing", row.number(column))
    x = where(missing, axis.get("fill", 0), _axis_number(row, column, axis.get("part")))
    shares: list[tuple[Node, Node | float]]
    if axis["kind"] == "AXIS_KIND_BINS":
        slots, shares = len(points) + 1, [(search(points, x), 1)]
    elif axis["kind"] != "AXIS_KIND_KNOTS":
        unknown(f"the kind of axis {axis['kind']}")
    elif (slots := len(points)) == 1:
        shares = [(constant(0), 1)]
    else:
        lower = search(points[1:-1], x)
        along = (x - take(points, lower)) / take(np.diff(points), lower)
        share = apply("min", apply("max", along, 0), 1)
        shares = [(lower, constant(1) - share), (lower + 1, share)]
    skips = axis.get("skip_missing", False) and not missing_slot
    if missing_slot or skips:
        shares = [(where(missing, slots, slot), weight) for slot, weight in shares]
    return _Axis(slots + missing_slot, shares, skips)


def _axis_number(row: Row, column: int, part: str | None) -> Node:
    if row.type_of(column) != "COLUMN_TYPE_TIMESTAMP":
        return row.number(column)
    x = row.clock(column)
    match part:
        case None:
            return row.number(column) / _DAY
        case "TIME_PART_HOUR":
            return _remainder(x, _DAY) / 3600
        case "TIME_PART_WEEKDAY":  # 1970 began on a Thursday
            return _remainder(apply("floor", x / _DAY) + 3, 7)
        case "TIME_PART_DAY_OF_YEAR":
            return _remainder(x, _YEAR) / _DAY
    unknown(f"the part of a time {part}")
