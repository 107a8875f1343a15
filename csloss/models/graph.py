"""A small builder of ONNX graphs."""

import json
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from csloss.preparation.scaling import LARGEST_INPUT, Scaler

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10


class Graph:
    """`graph("Add", name, array)` adds a node and gives its output's name.

    The encoded rows, `(N, width)`, are named "x".
    """

    def __init__(self, width: int) -> None:
        self._inputs, self._scaled = {"x": width}, dict[str, str]()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operation}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def costs(self) -> str:
        """Each row's `(2, 2)` costs as `(N, 4)`, which the graph then takes as an input too."""
        self._inputs["costs"] = 4
        return "costs"

    def scaled(self, scaler: Scaler) -> str:
        """`scaler(x)`. Families that scale alike share the nodes."""
        key = repr(scaler.to_dict())
        if key not in self._scaled:
            self._scaled[key] = (_with_ramps if len(scaler.ramped) else _scaled)(self, scaler)
        return self._scaled[key]

    def serialized(self, result: str) -> bytes:
        """A model from the inputs to `result`, `(N, 1)`."""

        def rows(name: str, width: int) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])

        nodes = [*self._nodes, helper.make_node("Identity", [result], ["logit"])]
        inputs = [rows(name, width) for name, width in self._inputs.items()]
        graph = helper.make_graph(nodes, "policy", inputs, [rows("logit", 1)], self._constants)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        helper.set_model_props(model, {"unread": json.dumps(self._unread(nodes))})
        return model.SerializeToString()

    def _unread(self, nodes: list[NodeProto]) -> list[int]:
        """The columns of "x" that no result depends on, and that therefore need no encoding."""
        unread, constants = set(range(self._inputs["x"])), {c.name: c for c in self._constants}
        for node in (node for node in nodes if "x" in node.input):
            if node.op_type == "Gather":
                unread -= set(numpy_helper.to_array(constants[node.input[1]]).tolist())
            elif node.op_type == "TreeEnsemble":
                unread -= set(helper.get_node_attr_value(node, "nodes_featureids"))
            else:
                return []
        return sorted(unread)

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def _scaled(graph: Graph, scaler: Scaler) -> str:
    x = z = "x" if scaler.kept is None else _columns(graph, "x", scaler.kept)
    if scaler.robust:
        with np.errstate(over="ignore"):
            ends = (np.array([scaler.low, scaler.high]) - scaler.center) / scaler.spread
        low, high = ends.clip(-LARGEST_INPUT, LARGEST_INPUT)
        z = graph("Div", graph("Sub", z, scaler.center), scaler.spread)
        z = _asinh(graph, graph("Min", graph("Max", z, low), high))
    missing = graph("IsNaN", x)
    z = graph("Where", missing, 0.0, graph("Mul", graph("Sub", z, scaler.mean), scaler.gain))
    if not len(scaler.flagged):
        return z
    flags = _columns(graph, missing, scaler.flagged)
    return graph("Concat", z, graph("Cast", flags, to=TensorProto.FLOAT), axis=1)


def _with_ramps(graph: Graph, scaler: Scaler) -> str:
    z = graph.scaled(scaler.without_ramps())
    # A product picks and stretches columns faster than Gather and Mul do.
    picks = np.zeros((scaler.width - len(scaler.ramped), len(scaler.ramped)), np.float32)
    slope = 1 / (scaler.ramp_high - scaler.ramp_low)
    picks[scaler.ramped, np.arange(len(slope))] = slope
    ramps = graph("Clip", graph("Gemm", z, picks, -scaler.ramp_low * slope), 0.0, 1.0)
    ramps = graph("Sub", ramps, (scaler.ramp_mean - scaler.ramp_low) * slope)
    return graph("Concat", z, ramps, axis=1)


def _columns(graph: Graph, rows: str, places: np.ndarray) -> str:
    return graph("Gather", rows, places.astype(np.int64), axis=1)


def _asinh(graph: Graph, z: str) -> str:
    """From vectorised operators, which together take less time than ONNX Runtime's Asinh."""
    size = graph("Abs", z)
    root = graph("Sqrt", graph("Add", graph("Mul", size, size), 1.0))
    return graph("Mul", graph("Sign", z), graph("Log", graph("Add", size, root)))
