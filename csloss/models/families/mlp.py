"""The 50-25-15 network, on any of its three losses."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch._dynamo  # noqa: F401  An optimizer would import it anew in each fold's process.
from scipy.linalg import block_diag

from csloss.models.blend import Blend
from csloss.models.contract import Family, Settings
from csloss.models.graph import Graph
from csloss.nn import mlp
from csloss.preparation.examples import Examples
from csloss.training.fitting import FittedNetwork, fit_network


@dataclass(frozen=True)
class FittedMLP:
    network: FittedNetwork

    @property
    def length(self) -> int:
        return self.network.length

    def logits(self, x: np.ndarray, costs: np.ndarray) -> np.ndarray:
        return self.network.logits(x, costs)

    def onnx(self, graph: Graph) -> str:
        module, z = self.network.module, graph.scaled(self.network.scaler)
        if module.takes_costs:
            z = graph("Concat", z, _cost_inputs(graph), axis=1)
        logits, members = _member_logits(graph, z, module.network), module.network.members
        if module.cost_trained:
            return graph("ReduceMean", logits, [1])
        return Blend.average(members).onnx(graph, [logits])


def _fit(
    loss: str, train: Examples, validation: Examples | None, settings: Settings, length: int | None
) -> FittedMLP:
    seed, device, recipe = settings.seed, settings.device, settings.recipe.name
    return FittedMLP(
        fit_network(
            train, validation, seed=seed, length=length, device=device, loss=loss, recipe=recipe
        )
    )


def _member_logits(graph: Graph, inputs: str, network: mlp.StackedMLP) -> str:
    """`(N, members)`. The last layers are one product."""
    *hidden, last = ([p.detach().numpy() for p in layer.parameters()] for layer in network.layers)
    ends = []
    for member in range(network.members):
        z = inputs
        for weight, bias in hidden:
            z = graph("Relu", graph("Gemm", z, weight[member].T, bias[member, :, 0]))
        ends.append(z)
    weight, bias = block_diag(*last[0]).T, last[1].ravel() + float(network.offset)
    return graph("Gemm", graph("Concat", *ends, axis=1), weight, bias)


def _cost_inputs(graph: Graph) -> str:
    """`mlp.cost_inputs` as nodes."""
    costs = graph.costs()
    shares = graph("Div", costs, graph("Max", graph("ReduceL1", costs, [1]), 1e-30))
    squashed = graph("Asinh", graph("Mul", shares, mlp.COST_RANGE))
    return graph("Div", graph("Sub", squashed, mlp.COST_CENTER), mlp.COST_SPREAD)


FAMILY = Family("mlp", "calibrated network", partial(_fit, "bce"))
# Their logit is a decision, so they are neither calibrated nor blended.
COST_TRAINED = {
    "cost": Family("cost", "cost loss", partial(_fit, "cost")),
    "expected": Family("expected", "expected-cost loss", partial(_fit, "expected")),
}
