"""Fitted families and their blend as one graph, from encoded rows to a logit."""

import numpy as np
from onnx import TensorProto

from csloss.export.graph import Graph
from csloss.export.trees import trees_logit
from csloss.models.blend import Blend
from csloss.models.families import Fitted, Models
from csloss.models.linear import FittedLinear
from csloss.models.trees import FittedTrees
from csloss.nn import mlp
from csloss.policy.model import Model
from csloss.preparation.examples import Examples
from csloss.preparation.scaling import LARGEST_INPUT, Scaler
from csloss.training.fitting import FittedNetwork

_TOLERANCE = 2e-3


def exported(models: Models, blend: Blend, sample: Examples) -> Model:
    """The blend as a model to serve, after checking on `sample` that it gives the same logits."""
    graph, widths = Graph(), {"x": models.encoder.width}
    inputs = _ScaledInputs(graph)
    terms = []
    for fitted, weight in zip(models.fitted.values(), blend.weights, strict=True):
        if isinstance(fitted, FittedNetwork) and fitted.module.takes_costs:
            widths["costs"] = mlp.COST_INPUTS
        # One term stays even at weight 0, to give the result its rows.
        if weight > 0 or not blend.weights.any():
            terms.append(graph("Mul", _logit(graph, inputs, fitted), weight))
    model = Model(graph.serialized(widths, graph("Sum", *terms, blend.intercept)))
    served = model.logits(models.encoder(sample.x), sample.costs)
    if not np.allclose(served, blend(models.logits(sample)), rtol=_TOLERANCE, atol=_TOLERANCE):
        raise RuntimeError("the ONNX graph differs from the trained models; please report this")
    return model


class _ScaledInputs:
    """`Scaler.__call__` as nodes. Families that scale alike share them."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._built = graph, dict[str, str]()

    def __call__(self, scaler: Scaler) -> str:
        key = repr(scaler.to_dict())
        if key not in self._built:
            self._built[key] = self._nodes(scaler)
        return self._built[key]

    def _nodes(self, scaler: Scaler) -> str:
        graph, z = self._graph, "x"
        if scaler.robust:
            z = graph("Min", graph("Max", z, scaler.low), scaler.high)
            z = _asinh(graph, graph("Div", graph("Sub", z, scaler.center), scaler.spread))
        missing = graph("IsNaN", "x")
        z = graph("Where", missing, 0.0, graph("Mul", graph("Sub", z, scaler.mean), scaler.gain))
        if not len(scaler.flagged):
            return z
        flags = graph("Gather", missing, scaler.flagged.astype(np.int64), axis=1)
        return graph("Concat", z, graph("Cast", flags, to=TensorProto.FLOAT), axis=1)


def _asinh(graph: Graph, z: str) -> str:
    """From vectorised operators, which together take less time than ONNX Runtime's Asinh."""
    size = graph("Min", graph("Abs", z), LARGEST_INPUT)
    root = graph("Sqrt", graph("Add", graph("Mul", size, size), 1.0))
    return graph("Mul", graph("Sign", z), graph("Log", graph("Add", size, root)))


def _logit(graph: Graph, inputs: _ScaledInputs, fitted: Fitted) -> str:
    if isinstance(fitted, FittedTrees):
        return trees_logit(graph, fitted)
    z = inputs(fitted.scaler)
    if isinstance(fitted, FittedLinear):
        return graph("Gemm", z, fitted.weights[:, None], [fitted.intercept])
    if fitted.module.takes_costs:
        z = graph("Concat", z, _cost_inputs(graph), axis=1)
    return _network_logit(graph, z, fitted.module.network)


def _network_logit(graph: Graph, inputs: str, network: mlp.StackedMLP) -> str:
    logits = []
    for member in range(network.members):
        z = inputs
        for layer in network.layers:
            weight, bias = (part[member].detach().numpy() for part in layer.parameters())
            z = graph("Gemm", z if z == inputs else graph("Relu", z), weight.T, bias[:, 0])
        logits.append(z)
    return graph("Add", graph("Mean", *logits), float(network.offset))


def _cost_inputs(graph: Graph) -> str:
    """`mlp.cost_inputs` as nodes."""
    shares = graph("Div", "costs", graph("Max", graph("ReduceL1", "costs", [1]), 1e-30))
    squashed = graph("Asinh", graph("Mul", shares, mlp.COST_RANGE))
    return graph("Div", graph("Sub", squashed, mlp.COST_CENTER), mlp.COST_SPREAD)
