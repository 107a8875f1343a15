"""Several small networks of one shape, run together as batched matrix products."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

COST_INPUTS = 4
# `cost_inputs` tells apart costs up to about this many times each other, on a log scale.
COST_RANGE, COST_CENTER, COST_SPREAD = 2_000.0, 5.0, 2.0


class StackedMLP(nn.Module):
    """`members` independent ReLU networks: `(N, in_features)` to `(members, N)` logits.

    Dropout follows every hidden layer but the last. `offset` is added to each logit.
    """

    offset: Tensor

    def __init__(
        self,
        in_features: int,
        hidden: Sequence[int] = (50, 25, 15),
        members: int = 1,
        dropout: float = 0.0,
        glorot: bool = False,
    ) -> None:
        super().__init__()
        self.members, self.dropout = members, dropout
        self.layers = nn.ModuleList(
            _StackedLinear(members, n_in, n_out, glorot)
            for n_in, n_out in pairwise([in_features, *hidden, 1])
        )
        self.register_buffer("offset", torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        # With the rows last, each product runs along the one long side, a third faster.
        x = x.T.expand(self.members, -1, -1)
        *hidden, output = self.layers
        for layer in hidden:
            x = layer.forward(x).relu_()
            if self.dropout and layer is not hidden[-1]:
                x = nn.functional.dropout(x, self.dropout, self.training)
        return output.forward(x).squeeze(1) + self.offset


class _StackedLinear(nn.Module):
    def __init__(self, members: int, n_in: int, n_out: int, glorot: bool) -> None:
        super().__init__()
        bound = (6 / (n_in + n_out)) ** 0.5 if glorot else n_in**-0.5
        self.weight = nn.Parameter(torch.empty(members, n_out, n_in).uniform_(-bound, bound))
        bias = torch.zeros(members, n_out, 1)
        self.bias = nn.Parameter(bias if glorot else bias.uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, self.weight, x)


def cost_inputs(costs: Tensor) -> Tensor:
    """`(N, 4)` inputs from `(N, 2, 2)` costs: each as a share of the row's, so free of any unit."""
    flat = costs.flatten(1)
    shares = flat / flat.abs().sum(1, keepdim=True).clamp_min(1e-30)
    return (torch.asinh(COST_RANGE * shares) - COST_CENTER) / COST_SPREAD
