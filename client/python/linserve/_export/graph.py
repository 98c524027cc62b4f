"""Translates a formula to ONNX. Each node becomes an [N, 1] tensor, and NaN is a missing number."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from linserve._export import graph_cells
from linserve._export.formula import Formula
from linserve._export.known import refuse
from linserve._export.nodes import Node, in_order

# The oldest opsets that serve, each with its IR version. Opset 20 brought regular expressions.
_FOR_NUMBERS, _FOR_STRINGS = (15, 8), (20, 9)
_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "max": "Max",
    "min": "Min",
    "or": "Or",
    "and": "And",
    "<": "Less",
    "<=": "LessOrEqual",
    "=": "Equal",
}
_FUNCTIONS = {"abs": "Abs", "exp": "Exp", "floor": "Floor", "ln": "Log", "sin": "Sin"}
_FUNCTIONS |= {"missing": "IsNaN", "not": "Not", "where": "Where"}


def translate(formula: Formula, name: str) -> onnx.ModelProto:
    names = [column.name for column in formula.inputs]
    for taken in {"prediction", "probabilities"}.intersection(names):
        refuse(f"its input {taken!r} has the name of an ONNX output")
    formula = formula.read_by(graph_cells.read)
    graph = _Graph(formula)
    predictions = list(formula.predictions.values())
    if predictions[0].operation == "label":
        outputs = [graph.labels(predictions[0])]
    else:
        outputs = [graph.matrix("prediction", predictions)]
    if formula.probabilities:
        outputs.append(graph.matrix("probabilities", list(formula.probabilities.values())))
    inputs = [
        helper.make_tensor_value_info(
            column.name,
            TensorProto.STRING if column.holds == "strings" else TensorProto.DOUBLE,
            ["N", column.width],
        )
        for column in formula.inputs
    ]
    has_strings = any(column.holds == "strings" for column in formula.inputs)
    opset, ir_version = _FOR_STRINGS if has_strings else _FOR_NUMBERS
    return helper.make_model(
        helper.make_graph(graph.nodes, name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 2)],
        ir_version=ir_version,
        producer_name="linserve",
    )


class _Graph:
    def __init__(self, formula: Formula) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._constant_names: dict[bytes, str] = {}
        self._tensors: dict[Node, str] = {}
        self._prefix = "_"  # which no input's name begins with
        while any(column.name.startswith(self._prefix) for column in formula.inputs):
            self._prefix += "_"
        # Adding these zeros gives a value its N rows, even if it reads no column.
        rows = self._add("Shape", formula.inputs[0].name, end=1)
        shape = self._add("Concat", rows, self._constant([1], np.int64), axis=0)
        self._zeros = self._add("Expand", self._constant(0), shape)
        # A position past the end fails the run, as the server fails the call.
        refused = self._add("Cast", self._tensor(formula.refused), to=TensorProto.INT64)
        zero = self._add("Gather", self._constant([0]), refused)
        self.nodes[-1].name = "linserve would refuse one of these rows, or a cell cannot be read"
        self._zeros = self._add("Add", self._zeros, zero)

    def matrix(self, name: str, columns: Sequence[Node]) -> onnx.ValueInfoProto:
        self._add("Concat", *map(self._rows, columns), axis=1)
        self.nodes[-1].output[0] = name
        return helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["N", len(columns)])

    def labels(self, node: Node) -> onnx.ValueInfoProto:
        column = self._rows(node.arguments[0])
        self._take(node.data, self._add("Reshape", column, self._constant([-1], np.int64)))
        self.nodes[-1].output[0] = "prediction"
        kind = helper.np_dtype_to_tensor_dtype(node.data.dtype)
        return helper.make_tensor_value_info("prediction", kind, ["N"])

    def _rows(self, node: Node) -> str:
        return self._add("Add", self._tensor(node), self._zeros)

    def _tensor(self, root: Node) -> str:
        for node in in_order([root]):
            if node not in self._tensors:
                self._tensors[node] = self._emit(node, [self._tensors[x] for x in node.arguments])
        return self._tensors[root]

    def _emit(self, node: Node, x: list[str]) -> str:
        match node.operation:
            case "constant":
                return self._constant([[node.data]])
            case "native":
                return self._native(node.data, x)
            case "dot":
                fills, centers, weights = node.data
                centred = self._add(
                    "Sub", self._first(x[0], self._constant(fills)), self._constant(centers)
                )
                return self._add("MatMul", centred, self._constant(np.reshape(weights, (-1, 1))))
            case "first":
                return reduce(self._first, x)
            case "search":
                return self._search(node.data, x[0])
            case "find":
                position = self._search(list(node.data), x[0])
                keys, values = np.array([(np.nan, np.nan), *node.data.items()]).T
                found = self._add("Equal", self._take(keys, position), x[0])
                nan = self._constant(np.nan)
                return self._add("Where", found, self._take(values, position), nan)
            case "take":
                return self._take(np.array(node.data, np.float64), x[0])
            case "argmax":
                side_by_side = self._add("Concat", *map(self._rows, node.arguments), axis=1)
                return self._double(self._add("ArgMax", side_by_side, axis=1))
            case operation if operation in _FUNCTIONS:
                return self._add(_FUNCTIONS[operation], *x)
            case operation:
                return reduce(lambda a, b: self._add(_OPERATORS[operation], a, b), x)

    def _native(self, data: str | np.ndarray | graph_cells.Operator, x: list[str]) -> str:
        if isinstance(data, graph_cells.Operator):
            return self._add(data.name, *x, **data.attributes)
        return data if isinstance(data, str) else self._constant(data, data.dtype)

    def _first(self, x: str, otherwise: str) -> str:
        return self._add("Where", self._add("IsNaN", x), otherwise, x)

    def _search(self, points: Sequence[float], x: str) -> str:
        """A binary search, whose memory does not grow with rows times points."""
        bits = len(points).bit_length()
        padded = np.full(2**bits, np.nan)
        padded[1 : len(points) + 1] = points
        count = self._constant([[0]])
        for bit in reversed(range(bits)):
            more = self._add("Add", count, self._constant(2**bit))
            passed = self._add("LessOrEqual", self._take(padded, more), x)
            count = self._add("Where", passed, more, count)
        return count

    def _take(self, values: Any, position: str) -> str:
        whole = self._add("Cast", position, to=TensorProto.INT64)
        return self._add("Gather", self._constant(values, values.dtype), whole)

    def _double(self, tensor: str) -> str:
        return self._add("Cast", tensor, to=TensorProto.DOUBLE)

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{self._prefix}{len(self.nodes)}"
        outputs = [output, f"{output}_counts"] if operator == "StringSplit" else [output]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return output

    def _constant(self, values: Any, dtype: Any = np.float64) -> str:
        tensor = numpy_helper.from_array(np.array(values, dtype))
        key = tensor.SerializeToString()
        if key not in self._constant_names:
            tensor.name = self._constant_names[key] = f"{self._prefix}c{len(self.constants)}"
            self.constants.append(tensor)
        return self._constant_names[key]
