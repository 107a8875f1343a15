"""The decision layer: from probabilities to the action with the least expected cost."""

from typing import Any

from torch import Tensor, nn

from csloss.costs.decision import cheapest_action
from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.rows import TensorCost


class ExpectedCostDecision(nn.Module):
    """Flags the rows where flagging has the lower expected cost; a tie passes.

    With the four costs, `proba` is `(N,)` or `(N, 1)` and the result is `(N,)` bool.
    With a `cost_matrix`, `proba` is `(N, K)` and the result is `(N,)` class positions.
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
    ) -> Tensor:
        matrix = self.cost_matrix if cost_matrix is None else cost_matrix
        if matrix is None or proba.ndim < 2 or proba.shape[1] == 1:
            proba = rows.as_rows("proba", proba)
        costs = rows.row_matrices((cost_fn, cost_fp, cost_tp, cost_tn), self.costs, matrix, proba)
        n_classes = 2 if proba.ndim == 1 else proba.shape[1]
        if proba.ndim > 2 or n_classes != costs.shape[1]:
            raise InputError(
                f"proba must have shape {tuple(costs.shape[:2])}; got {tuple(proba.shape)}"
            )
        rows.require_all((proba >= 0) & (proba <= 1), "proba must lie in [0, 1]; are these logits?")
        rows.require_all(costs.isfinite(), "costs must be finite numbers")
        action = cheapest_action(proba.detach().to(costs.dtype), costs)
        return action.bool() if matrix is None else action

    def extra_repr(self) -> str:
        if self.cost_matrix is None:
            return rows.describe_costs(self.costs)
        return f"cost_matrix={self.cost_matrix.tolist()}"
