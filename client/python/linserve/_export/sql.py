"""Translates a formula to one SELECT. NULL is a missing number.

A value that is used more than once becomes a column of a subquery, and each subquery reads the one
before it. There is no join, so a row costs the same however many rows there are.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

from linserve._errors import InvalidArgumentError
from linserve._export import sql_cells
from linserve._export.dialects import Dialect, DuckDB, PostgreSQL, SQLite
from linserve._export.formula import Formula
from linserve._export.known import refuse
from linserve._export.nodes import Node, in_order

DialectName: TypeAlias = Literal["postgresql", "postgres", "sqlite", "duckdb"]

_DIALECTS = {"postgresql": PostgreSQL(), "postgres": PostgreSQL(), "sqlite": SQLite()}
_DIALECTS |= {"duckdb": DuckDB()}
# PostgreSQL allows 1,664 columns in a result, and SQLite 2,000.
_MOST_COLUMNS = 1600
# SQLite and DuckDB allow an expression to be 1,000 deep, and old SQLite a function 127 arguments.
_MOST_OPERANDS = 100
# SQLite's parser has a stack of 100 entries before release 3.46. An operation takes up to 12.
_MOST_NESTING = 3
_LARGEST_EXPONENT = 709.78
_REPEATS_ITS_ARGUMENTS = ("native", "dot", "exp", "search", "find", "argmax", "label")


def translate(formula: Formula, name: str, table: Sequence[str], keep: Sequence[str]) -> str:
    if name not in _DIALECTS:
        raise InvalidArgumentError(f"the dialects are postgresql, sqlite and duckdb, not {name!r}")
    dialect = _DIALECTS[name]
    formula = formula.read_by(partial(sql_cells.read, dialect))
    several = len(formula.predictions) > 1
    outputs = [
        (f"prediction_{t}" if several else "prediction", x) for t, x in formula.predictions.items()
    ]
    outputs += [(f"p_{label}", x) for label, x in formula.probabilities.items()]
    outputs += formula.reasons.items()
    _check_distinct(dialect, [column.name for column in formula.inputs])
    _check_distinct(dialect, [*keep, *(title for title, _ in outputs)])
    query = _Query(dialect, [*(node for _, node in outputs), *[formula.refused] * len(outputs)])
    selected = [(query.column(_Term(dialect.cell(title))), title) for title in keep]
    refused = query.terms[formula.refused]
    for title, node in outputs:
        term = query.terms[node]
        text = f"CASE WHEN {refused.text} THEN NULL ELSE {term.text} END"
        selected.append((_Term(text, term.columns | refused.columns), title))
    return query.select(selected, ".".join(map(dialect.identifier, table)))


def _check_distinct(dialect: Dialect, names: Iterable[str]) -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        if (key := dialect.identity(name)) in seen:
            refuse(f"the columns {seen[key]!r} and {name!r} are one to {type(dialect).__name__}")
        seen[key] = name


@dataclass(frozen=True)
class _Term:
    text: str
    #: The columns of earlier steps that it reads.
    columns: frozenset[int] = frozenset()
    nesting: int = 0


def _combined(text: str, parts: Sequence[_Term]) -> _Term:
    columns = frozenset[int]().union(*(part.columns for part in parts))
    return _Term(text, columns, max((part.nesting + 1 for part in parts), default=0))


class _Query:
    def __init__(self, dialect: Dialect, roots: Sequence[Node]) -> None:
        self._dialect = dialect
        self._columns: list[tuple[_Term, int]] = []  # each with the step that computes it
        self.terms: dict[Node, _Term] = {}
        nodes = in_order(roots)
        uses = Counter(roots)
        for node in nodes:
            uses.update(node.arguments * (2 if node.operation in _REPEATS_ITS_ARGUMENTS else 1))
        for node in nodes:
            arguments = [self.terms[x] for x in node.arguments]
            if node.operation == "or":
                arguments = self._gathered(arguments)
            term = _combined(self._spell(node, [x.text for x in arguments]), arguments)
            shared = uses[node] > 1 and node.operation != "constant"
            # These may read the table, or leave no room on the parser's stack.
            deep = node.operation in ("native", "dot", "find") or term.nesting > _MOST_NESTING
            self.terms[node] = self.column(term) if shared or deep else term

    def _gathered(self, conditions: Sequence[_Term]) -> list[_Term]:
        """Joins the conditions that one step can decide, so that no later one needs their cells."""
        by_step: dict[int, list[_Term]] = {}
        for term in conditions:
            by_step.setdefault(self._step_after([term]), []).append(term)
        if len(by_step) == 1:
            return list(conditions)
        return [
            self.column(_combined(_joined([term.text for term in terms], " OR "), terms))
            for terms in by_step.values()
        ]

    def column(self, term: _Term) -> _Term:
        """Computes the term in the first step that can."""
        self._columns.append((term, self._step_after([term])))
        position = len(self._columns) - 1
        return _Term(f"v{position}", frozenset([position]))

    def select(self, selected: Sequence[tuple[_Term, str]], table: str) -> str:
        last = max(self._step_after(term for term, _ in selected), 1)
        needed = set().union(*(term.columns for term, _ in selected))
        steps: list[str] = []
        for step in reversed(range(last)):
            items = []
            for position in sorted(needed):
                term, own_step = self._columns[position]
                items.append(f"{term.text} AS v{position}" if own_step == step else f"v{position}")
                if own_step == step:
                    needed = needed - {position} | term.columns
            if max(len(items), len(selected)) > _MOST_COLUMNS:
                refuse(f"its query would need more than {_MOST_COLUMNS} columns at once")
            source = f"linserve_step{step - 1}" if step > 0 else f"{table} AS t"
            body = ",\n    ".join(items or ["1 AS one"])
            steps.append(
                f"linserve_step{step} AS (\n  SELECT\n    {body}\n"
                f"  FROM {source} {self._dialect.fence})"
            )
        titled = [f"{term.text} AS {self._dialect.identifier(title)}" for term, title in selected]
        return (
            "SELECT\n  "
            + ",\n  ".join(titled)
            + "\nFROM (WITH "
            + ",\n".join(reversed(steps))
            + f"\nSELECT * FROM linserve_step{last - 1}) AS scored"
        )

    def _step_after(self, terms: Iterable[_Term]) -> int:
        return max((self._columns[i][1] + 1 for term in terms for i in term.columns), default=0)

    def _spell(self, node: Node, x: list[str]) -> str:
        dialect, data = self._dialect, node.data
        match node.operation:
            case "constant":
                return dialect.double(data)
            case "native":
                return str(data(*x))
            case "dot":
                return self._dot(x[0], *data)
            case "+" | "-" | "*" | "/" | "<" | "<=" | "=" | "or" | "and":
                return _joined(x, f" {node.operation.upper()} ")
            case "not":
                return f"(NOT coalesce({x[0]}, 1 = 0))"
            case "first":
                return _joined(x, ", ", "coalesce")
            case "max":
                return _joined(x, ", ", dialect.greatest)
            case "min":
                return _joined(x, ", ", dialect.least)
            case "argmax":
                return _case(_joined(x, ", ", dialect.greatest), zip(x, range(len(x)), strict=True))
            case "exp":
                # PostgreSQL fails where a result, or a later product, does not fit a double.
                return (
                    f"CASE WHEN {x[0]} < -500 THEN 0 WHEN {x[0]} > {_LARGEST_EXPONENT}"
                    f" THEN {dialect.infinity} ELSE exp({x[0]}) END"
                )
            case "missing":
                return f"({x[0]} IS NULL)"
            case "where":
                return f"CASE WHEN {x[0]} THEN {x[1]} ELSE {x[2]} END"
            case "search":
                return self._search(x[0], data, 0, len(data))
            case "find":
                return self._find(x[0], list(data.items()))
            case "take":
                return dialect.take(data, x[0])
            case "label":
                return _case(x[0], enumerate(map(self._literal, data.tolist())))
            case function:
                return f"{function}({x[0]})"

    def _literal(self, label: Any) -> str:
        if isinstance(label, str):
            return self._dialect.text(label)
        return self._dialect.double(label) if isinstance(label, float) else str(label).upper()

    def _dot(self, vector: str, *numbers: Sequence[float]) -> str:
        dialect, terms = self._dialect, []
        for j, (fill, center, weight) in enumerate(zip(*numbers, strict=True)):
            x = dialect.element(vector, j)
            if not math.isnan(fill):
                x = f"coalesce({x}, {dialect.double(float(fill))})"
            if weight != 0:
                centred = f"({x} - {dialect.double(float(center))})"
                terms.append(f"{centred} * {dialect.double(float(weight))}")
        return _joined(terms, " + ")

    def _find(self, x: str, entries: Sequence[tuple[float, float]]) -> str:
        """A search among rising keys, sixteen ways at a time."""
        key, value = self._dialect.exact_double, self._dialect.double
        if len(entries) <= 16:
            return _case(x, ((key(k), value(float(v))) for k, v in entries))
        step = -(-len(entries) // 16)
        runs = [entries[i : i + step] for i in range(0, len(entries), step)]
        branches = (f"WHEN {x} <= {key(run[-1][0])} THEN {self._find(x, run)}" for run in runs)
        return f"CASE {' '.join(branches)} END"

    def _search(self, x: str, points: Sequence[float], low: int, high: int) -> str:
        """A search among points[low:high], sixteen ways at a time to stay shallow."""
        if low == high:
            return str(low)
        step = -(-(high - low) // 16)
        branches = []
        for cut in range(low + step - 1, high, step):
            below = self._search(x, points, low, cut)
            branches.append(f"WHEN {x} < {self._dialect.exact_double(points[cut])} THEN {below}")
            low = cut + 1
        return f"CASE {' '.join(branches)} ELSE {self._search(x, points, low, high)} END"


def _joined(operands: Sequence[str], sign: str, function: str = "") -> str:
    if len(operands) == 1:
        return f"({operands[0]})"
    if len(operands) > _MOST_OPERANDS:
        runs = [operands[i : i + _MOST_OPERANDS] for i in range(0, len(operands), _MOST_OPERANDS)]
        return _joined([_joined(run, sign, function) for run in runs], sign, function)
    return f"{function}({sign.join(operands)})"


def _case(subject: str, branches: Iterable[tuple[object, object]]) -> str:
    return f"CASE {subject} {' '.join(f'WHEN {key} THEN {value}' for key, value in branches)} END"
