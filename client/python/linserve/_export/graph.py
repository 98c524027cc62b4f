"""Translates a formula to ONNX. Each node becomes an [N, 1] tensor, and NaN is a missing number."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from linserve._export.formula import Formula
from linserve._export.known import refuse
from linserve._export.nodes import Node, in_order

# Old enough for most runtimes. The second domain has the only lookup of strings.
_OPSETS = {"": 15, "ai.onnx.ml": 2}
_IR_VERSION = 8
_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "max": "Max",
    "min": "Min",
    "or": "Or",
    "<": "Less",
    "<=": "LessOrEqual",
    "=": "Equal",
}
_FUNCTIONS = {"abs": "Abs", "exp": "Exp", "floor": "Floor", "ln": "Log", "sin": "Sin"}
_FUNCTIONS |= {"missing": "IsNaN", "where": "Where"}


def translate(formula: Formula, name: str) -> onnx.ModelProto:
    names = [column.name for column in formula.inputs]
    for taken in {"prediction", "probabilities"}.intersection(names):
        refuse(f"its input {taken!r} has the name of an ONNX output")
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
    return helper.make_model(
        helper.make_graph(graph.nodes, name, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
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
        if formula.refused is not None:
            # A position past the end fails the run, as the server fails the call.
            refused = self._add("Cast", self._tensor(formula.refused), to=TensorProto.INT64)
            zero = self._add("Gather", self._constant([0]), refused)
            self.nodes[-1].name = "linserve would refuse one of these rows"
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
            case "number" | "seconds":
                return str(node.data[0])
            case "level":
                name, levels = node.data
                positions = {"": len(levels)} | {level: i for i, level in enumerate(levels)}
                found = self._add(
                    "LabelEncoder",
                    name,
                    domain="ai.onnx.ml",
                    keys_strings=list(positions),
                    values_int64s=list(positions.values()),
                    default_int64=len(levels) + 1,
                )
                return self._double(found)
            case "dot":
                name, fills, centers, weights = node.data
                filled = self._add("Where", self._add("IsNaN", name), self._constant(fills), name)
                centred = self._add("Sub", filled, self._constant(centers))
                return self._add("MatMul", centred, self._constant(np.reshape(weights, (-1, 1))))
            case "search":
                passed = self._add("LessOrEqual", self._constant(node.data), x[0])
                return self._add("ReduceSum", self._double(passed), self._constant([1], np.int64))
            case "find":
                # A match at position i takes count + 1 - i away from count + 1.
                count = len(node.data)
                matches = self._double(self._add("Equal", self._constant(node.data), x[0]))
                steps = self._constant(np.arange(count + 1, 1, -1).reshape(-1, 1))
                return self._add(
                    "Sub", self._constant(count + 1), self._add("MatMul", matches, steps)
                )
            case "take":
                return self._take(np.array(node.data, np.float64), x[0])
            case "argmax":
                side_by_side = self._add("Concat", *map(self._rows, node.arguments), axis=1)
                return self._double(self._add("ArgMax", side_by_side, axis=1))
            case operation if operation in _FUNCTIONS:
                return self._add(_FUNCTIONS[operation], *x)
            case operation:
                return reduce(lambda a, b: self._add(_OPERATORS[operation], a, b), x)

    def _take(self, values: Any, position: str) -> str:
        whole = self._add("Cast", position, to=TensorProto.INT64)
        return self._add("Gather", self._constant(values, values.dtype), whole)

    def _double(self, tensor: str) -> str:
        return self._add("Cast", tensor, to=TensorProto.DOUBLE)

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{self._prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, values: Any, dtype: Any = np.float64) -> str:
        tensor = numpy_helper.from_array(np.array(values, dtype))
        key = tensor.SerializeToString()
        if key not in self._constant_names:
            tensor.name = self._constant_names[key] = f"{self._prefix}c{len(self.constants)}"
            self.constants.append(tensor)
        return self._constant_names[key]
