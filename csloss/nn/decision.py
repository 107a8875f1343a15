"""The decision layer: from probabilities to the action with the least expected cost."""

from typing import Any

import torch
from torch import Tensor, nn

from csloss.costs.decision import cheapest_action
from csloss.nn import rows
from csloss.nn.rows import TensorCost


class ExpectedCostDecision(nn.Module):
    """Flags the rows where flagging has the lower expected cost; a tie passes.

    With the four costs, `proba` has any shape and the result is bool of that shape; `(N, 1)` gives
    `(N,)`. With a `cost_matrix`, `proba` is `(N, K, ...)` and the result `(N, ...)` classes.
    Where `mask` is False the result is the first action, whatever the row holds.
    A cost given in the call replaces its own cell only.
    """

    def __init__(
        self,
        *,
        cost_fn: float = 1.0,
        cost_fp: float = 1.0,
        cost_tp: float = 0.0,
        cost_tn: float = 0.0,
        cost_matrix: Any = None,
    ) -> None:
        super().__init__()
        self.costs = rows.constant_costs(cost_fn, cost_fp, cost_tp, cost_tn)
        self.cost_matrix = rows.constant_matrix(cost_matrix, self.costs)

    def forward(
        self,
        proba: Tensor,
        cost_fn: TensorCost | None = None,
        cost_fp: TensorCost | None = None,
        cost_tp: TensorCost | None = None,
        cost_tn: TensorCost | None = None,
        *,
        cost_matrix: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        matrix = self.cost_matrix if cost_matrix is None else cost_matrix
        is_column = rows.tensor("proba", proba).shape[1:] == (1,)
        like = proba.detach()[:, 0] if is_column else proba.detach()
        of_classes = matrix is not None and like.ndim > 1
        proba, like = rows.classes_last("proba", like) if of_classes else (like.reshape(-1), like)
        costs = rows.row_matrices((cost_fn, cost_fp, cost_tp, cost_tn), self.costs, matrix, like)
        rows.require_classes("proba", proba if of_classes else proba.new_empty(0, 2), like, costs)
        kept = None if mask is None else rows.as_rows("mask", mask, like, torch.bool)
        proba, costs = rows.zeroed(proba, kept), rows.zeroed(costs, kept)
        rows.require_all((proba >= 0) & (proba <= 1), "proba must lie in [0, 1]; are these logits?")
        rows.require_all(costs.isfinite(), "costs must be finite numbers")
        action = cheapest_action(proba.to(costs.dtype), costs).view(like.shape)
        return action.bool() if matrix is None else action

    def extra_repr(self) -> str:
        if self.cost_matrix is None:
            return rows.describe_costs(self.costs)
        return f"cost_matrix={self.cost_matrix.tolist()}"
