"""A small builder of ONNX graphs."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10


class Graph:
    """`graph("Add", name, array)` adds a node and gives its output's name."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operation}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def serialized(self, widths: dict[str, int], result: str) -> bytes:
        """A model from float `(N, width)` inputs to `result`, `(N, 1)`."""

        def rows(name: str, width: int) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])

        nodes = [*self._nodes, helper.make_node("Identity", [result], ["logit"])]
        inputs = [rows(name, width) for name, width in widths.items()]
        graph = helper.make_graph(nodes, "policy", inputs, [rows("logit", 1)], self._constants)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, name))
        return name
