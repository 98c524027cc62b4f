"""Turns the terms of a score into stored feature maps and their weights."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from linserve._cells import Array
from linserve._from_sklearn.terms import Factor, Input, Term, refuse
from linserve._sklearn_cells import EMPTY, NAN, NONE
from linserve._tables import MATRIX_COLUMN


class Features:
    """The parts of a stored model that describe its features. `inputs` are the ones it reads."""

    def __init__(self, inputs: Sequence[Input], outputs: int) -> None:
        self._inputs = {source.position: source for source in inputs}
        self._outputs = outputs
        #: By an input's position, whether its logarithm is taken, and the power of that.
        self._columns = {(source.position, False, 1): i for i, source in enumerate(inputs)}
        self.schema: list[dict[str, Any]] = []
        self.stored: dict[str, list[Any]] = defaultdict(list)
        self.weights: list[Array] = []
        self.centers: list[float] = []
        self.deviations: list[float] = []

    def add_vector(self, width: int, terms: Mapping[Term, Array]) -> None:
        """A matrix, each column of which is at most one term. It stays sparse if zeros do."""
        weights = np.zeros((width, self._outputs))
        numbers = [Factor(0, "number")] * width
        for (factor,), row in terms.items():
            numbers[factor.position], weights[factor.position] = factor, row
        sparse = all(number.center == number.fill == 0 for number in numbers)
        self.schema.append(
            {"name": MATRIX_COLUMN, "type": "COLUMN_TYPE_VECTOR", "width": width, "sparse": sparse}
        )
        self.stored["closed_columns"].append(0)
        if any(source.required for source in self._inputs.values()):
            self.stored["required_columns"].append(0)
        dense = {"dense_vector": {}, "means": [number.fill for number in numbers]}
        kind = {"sparse_vector": {"width": width}} if sparse else dense
        self._add({"columns": [0], **kind}, weights, numbers)

    def add_columns(self, terms: Mapping[Term, Array]) -> None:
        for source in self._inputs.values():
            self._declare(source)
        # A logarithm that only bins read is derived too, so that a number without one is refused.
        for source in self._inputs.values():
            if source.has_logarithm:
                self._column(Factor(source.position, "number", logarithm=True))
        monomials: dict[Term, Array] = {}
        # Every category has a one-hot map, since that is what finds its unseen levels.
        tables: dict[Term, dict[Term, Array]] = defaultdict(dict)
        tables |= {(Factor(i, "levels"),): {} for i, x in self._inputs.items() if x.levels}
        for term, row in sorted(terms.items()):
            numbers = [factor for factor in term if factor.kind == "number"]
            self._check(term, numbers)
            if not numbers:
                tables[tuple(factor.axis for factor in term)][term] = row
            elif len(term) > 1:
                monomials[term] = row
            else:
                number = {"columns": [self._column(term[0])], "means": [term[0].fill], "number": {}}
                self._add(number, row[None], term)
        if monomials:
            self._add_monomials(monomials)
        for axes, cells in tables.items():
            self._add_table(axes, cells)

    def _declare(self, source: Input) -> None:
        column = len(self.schema)
        self.stored["columns"].append(source.name)
        self.stored["required_columns"] += [column] * source.required
        self.stored["closed_columns"] += [column] * source.closed
        described: dict[str, Any] = {"name": source.name, "type": "COLUMN_TYPE_NUMBER"}
        if source.levels:
            numeric = not (source.holds_strings or source.holds_booleans)
            described |= {"type": "COLUMN_TYPE_CATEGORY", "numeric_levels": numeric}
        self.schema.append(described)

    def _check(self, term: Term, numbers: Sequence[Factor]) -> None:
        names = " and ".join(dict.fromkeys(repr(self._inputs[x.position].name) for x in term))
        if any(x.kind != "levels" and self._inputs[x.position].levels for x in term):
            refuse(f"it uses a column of {names} both as a number and as a category")
        if 0 < len(numbers) < len(term):
            refuse(f"its PolynomialFeatures multiplies a number by a level, bin or spline: {names}")
        if not numbers and len(term) > 8:
            refuse(f"its PolynomialFeatures needs a table of more than eight axes: {names}")

    def _column(self, factor: Factor) -> int:
        """The position of a factor's number among the columns, which derives it if need be."""
        key = position, logarithm, power = factor.position, factor.logarithm, factor.power
        if key not in self._columns:
            name = self._inputs[position].name
            name = f"log({name})" if logarithm else name
            if power > 1:
                name, operation = f"{name}^{power}", "OPERATION_PRODUCT"
                left, right = (self._column(factor._replace(power=p)) for p in (power - 1, 1))
            else:
                left = right = self._columns[position, False, 1]
                operation = "OPERATION_LOG"
            while name in self.stored["columns"]:
                name += "'"
            self._columns[key] = len(self._columns)
            self.stored["columns"].append(name)
            self.stored["derivations"].append(
                {"operation": operation, "left": left, "right": right}
            )
        return self._columns[key]

    def _add_monomials(self, monomials: Mapping[Term, Array]) -> None:
        """Each is an earlier one times a factor, so the map holds all their beginnings too."""
        beginnings = {term[:n] for term in monomials for n in range(1, len(term) + 1)}
        place = {term: i for i, term in enumerate(sorted(beginnings, key=lambda t: (len(t), t)))}
        factors = {x: i for i, x in enumerate(sorted({term[-1] for term in place}))}
        polynomial = {
            "parents": [place.get(term[:-1], -1) for term in place],
            "factors": [factors[term[-1]] for term in place],
        }
        self._add(
            {"columns": list(map(self._column, factors)), "means": [x.fill for x in factors]}
            | {"polynomial": polynomial},
            np.array([monomials.get(term, np.zeros(self._outputs)) for term in place]),
            [Factor(0, "number", deviation=math.prod(x.deviation for x in t)) for t in place],
        )

    def _add_table(self, axes: Term, cells: Mapping[Term, Array]) -> None:
        stored, slots = zip(*map(self._axis, axes), strict=True)
        sizes = [1 + max(places.values()) for places in slots]
        weights = np.zeros((*sizes, self._outputs))
        for term, row in cells.items():
            keys = [factor.level if factor.kind == "levels" else factor.slot for factor in term]
            if all(key in places for key, places in zip(keys, slots, strict=True)):
                weights[tuple(places[key] for key, places in zip(keys, slots, strict=True))] += row
        for dimension, places in enumerate(slots):
            if EMPTY in places:
                np.moveaxis(weights, dimension, 0)[places[EMPTY]] = weights.take(
                    places[""], dimension
                )
        weights, first = weights.reshape(-1, self._outputs), stored[0]
        if len(axes) > 1 or axes[0].kind != "levels":
            later = {"second": 1, "further": list(range(2, len(axes)))} if len(axes) > 1 else {}
            self._add({"tables": {"axes": stored, "terms": [{"first": 0, **later}]}}, weights)
        elif "levels" in first:
            one_hot = {
                "levels": first["levels"],
                "literal": first["literal"],
                "missing_level": True,
            }
            self._add({"columns": [first["column"]], "one_hot": one_hot}, weights)
        else:
            self._add({"columns": [first["column"]], "missing": {}}, weights[1:])

    def _axis(self, axis: Factor) -> tuple[dict[str, Any], dict[Any, int]]:
        """The stored axis, and the place of each slot or level."""
        source = self._inputs[axis.position]
        stored: dict[str, Any] = {"column": self._column(axis)}
        if axis.kind != "levels":
            stored |= {"kind": f"AXIS_KIND_{axis.kind.upper()}", "points": axis.points}
            count = len(axis.points) + (axis.kind == "bins")
            return stored | {"fill": axis.fill}, {slot: slot for slot in range(count)}
        stored["missing_slot"] = True
        if not source.levels:  # The only level of a number is its missing cells.
            return stored | {"kind": "AXIS_KIND_BINS"}, {NAN: 1}
        unlisted = {source.missing, *(source.refused if source.holds_strings else [NAN, NONE])}
        levels = [level for level in source.levels if level not in unlisted]
        levels += [EMPTY] * ("" in levels)
        stored |= {"kind": "AXIS_KIND_LEVELS", "levels": levels, "literal": source.holds_strings}
        return stored, {level: i for i, level in enumerate([*levels, source.missing])}

    def _add(self, stored: dict[str, Any], weights: Array, numbers: Sequence[Factor] = ()) -> None:
        self.stored["maps"].append(stored)
        self.weights.append(weights)
        self.centers += [number.center for number in numbers] or [0] * len(weights)
        self.deviations += [number.deviation for number in numbers] or [1] * len(weights)
