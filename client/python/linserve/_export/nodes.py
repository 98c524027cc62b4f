"""Arithmetic on one row, as a graph. Every number is a double, positions included."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

Operation: TypeAlias = Literal[
    "constant",  # data: the value
    # These five read data, a cells.Input. Each engine substitutes its own way to do so. A cell
    # that it cannot read is infinite, since the server refuses those too.
    "number",  # the cell, which may be missing
    "seconds",  # a time since 1970, which may be missing
    "level",  # the position among data.levels; past them, missing and then unseen
    "vector",  # which only "dot" takes
    "bad_vector",  # holds unless the cell is missing, or has the width and no infinite element
    "native",  # a step of such a reading, whose data only its engine understands
    "dot",  # of a vector: sum_j (element_j or else data[0][j], less data[1][j]) * data[2][j]
    "+",  # of any number of arguments, as are the next six
    "max",
    "min",
    "argmax",  # the position of the first largest
    "or",
    "and",
    "first",  # the first argument that is not missing
    "not",  # holds where a comparison does not, as with a missing cell
    "-",
    "*",
    "/",
    "abs",
    "exp",
    "floor",
    "ln",
    "sin",
    "<",  # a comparison with a missing cell does not hold
    "<=",
    "=",
    "missing",
    "where",  # the second argument if the first holds, else the third
    "search",  # how many of the rising numbers in data are at or below the argument
    "find",  # the argument's value in the dictionary data, or missing
    "take",  # the number in data at a position
    "label",  # the label in data at a position
]
Operand: TypeAlias = "Node | float"


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    operation: Operation
    arguments: tuple["Node", ...] = ()
    data: Any = None

    def __add__(self, other: Operand) -> "Node":
        return self if other == 0 else apply("+", self, other)

    def __sub__(self, other: Operand) -> "Node":
        return self if other == 0 else apply("-", self, other)

    def __mul__(self, other: Operand) -> "Node":
        return self if other == 1 else apply("*", self, other)

    def __truediv__(self, other: Operand) -> "Node":
        return apply("/", self, other)


def constant(value: float) -> Node:
    return Node("constant", data=float(value))


def apply(operation: Operation, *operands: Operand, data: Any = None) -> Node:
    arguments = tuple(x if isinstance(x, Node) else constant(x) for x in operands)
    if len(arguments) == 1 and operation in ("+", "max", "min", "or", "and", "first"):
        return arguments[0]
    return Node(operation, arguments, data)


def where(condition: Node, then: Operand, otherwise: Operand) -> Node:
    return apply("where", condition, then, otherwise)


def take(values: Iterable[float], position: Node) -> Node:
    return apply("take", position, data=tuple(map(float, values)))


def search(points: Sequence[float], x: Node) -> Node:
    return apply("search", x, data=tuple(map(float, points))) if len(points) else constant(0)


def find(values: Mapping[float, float], x: Node) -> Node:
    return apply("find", x, data=dict(sorted(values.items()))) if values else constant(math.nan)


def is_infinite(x: Node) -> Node:
    return apply("=", apply("abs", x), math.inf)


def is_finite(x: Node) -> Node:
    return apply("<", apply("abs", x), math.inf)


def with_readings(roots: Iterable[Node], read: Callable[[Node], Node]) -> dict[Node, Node]:
    """For each node, an equal one in which `read` has replaced those that read cells."""
    new: dict[Node, Node] = {}
    for node in in_order(roots):
        if node.operation in ("number", "seconds", "level", "vector", "bad_vector"):
            new[node] = read(node)
        else:
            new[node] = replace(node, arguments=tuple(new[x] for x in node.arguments))
    return new


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Each node that the roots depend on, once, after its arguments."""
    done: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            done[node] = None
        elif node not in done:
            pending += [(node, True), *((x, False) for x in reversed(node.arguments))]
    return list(done)
