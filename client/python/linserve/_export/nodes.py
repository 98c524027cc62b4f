"""Arithmetic on one row, as a graph. Every number is a double, positions included."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Operation: TypeAlias = Literal[
    "constant",  # data: the value
    # These four read the column data[0].
    "number",  # the cell, which may be missing
    "seconds",  # a time since 1970, which may be missing
    "level",  # the position among the strings data[1]; past them, missing and then unseen
    "dot",  # of a vector: sum_j (element_j or else data[1][j], less data[2][j]) * data[3][j]
    "+",  # of any number of arguments, as are the next four
    "max",
    "min",
    "argmax",  # the position of the first largest
    "or",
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
    "find",  # the argument's position among the numbers in data, or one more than their count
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
    if len(arguments) == 1 and operation in ("+", "max", "min", "or"):
        return arguments[0]
    return Node(operation, arguments, data)


def where(condition: Node, then: Operand, otherwise: Operand) -> Node:
    return apply("where", condition, then, otherwise)


def take(values: Iterable[float], position: Node) -> Node:
    return apply("take", position, data=tuple(map(float, values)))


def search(points: Sequence[float], x: Node) -> Node:
    return apply("search", x, data=tuple(map(float, points))) if len(points) else constant(0)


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
