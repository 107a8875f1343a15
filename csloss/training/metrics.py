"""Money as torchmetrics: summed in float64 over all batches and processes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from csloss.costs.money import savings
from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.rows import TensorCost


class _Money(Metric):
    is_differentiable = False
    full_state_update = False
    cost: Tensor
    cost_of_one_action: Tensor

    def __init__(
        self,
        *,
        cost_fn: float = 1.0,
        cost_fp: float = 1.0,
        cost_tp: float = 0.0,
        cost_tn: float = 0.0,
        cost_matrix: Any = None,
        num_classes: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.costs = rows.constant_costs(cost_fn, cost_fp, cost_tp, cost_tn)
        self.cost_matrix = rows.constant_matrix(cost_matrix, self.costs)
        n_actions = num_classes if self.cost_matrix is None else len(self.cost_matrix)
        self.add_state("cost", torch.zeros((), dtype=torch.float64), "sum")
        self.add_state("cost_of_one_action", torch.zeros(n_actions, dtype=torch.float64), "sum")
        # A MetricCollection merges metrics whose states agree, so the costs must be one.
        prices = self.costs if self.cost_matrix is None else self.cost_matrix.tolist()
        self.add_state("prices", torch.tensor(prices, dtype=torch.float64), "max")

    def update(
        self,
        flagged: Tensor,
        y: Tensor,
        cost_fn: TensorCost | None = None,
        cost_fp: TensorCost | None = None,
        cost_tp: TensorCost | None = None,
        cost_tn: TensorCost | None = None,
        *,
        cost_matrix: Tensor | None = None,
        weight: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> None:
        """Add decisions and true classes of one shape: bools or class positions.

        For two classes `y` may be a share. A row counts unless `y` is -100 or `mask` is False.
        """
        like = rows.moved(rows.tensor("flagged", flagged), self.cost.device)
        flagged, y = like.reshape(-1), rows.as_rows("y", y, like)
        matrix = self.cost_matrix if cost_matrix is None else cost_matrix
        costs = rows.row_matrices((cost_fn, cost_fp, cost_tp, cost_tn), self.costs, matrix, like)
        n_actions = costs.shape[2]
        if n_actions != len(self.cost_of_one_action):
            raise InputError(f"these costs are for {n_actions} classes; set num_classes to that")
        kept = rows.labelled(y, mask, like, n_actions - 1)
        action, y = (
            _positions("flagged", rows.zeroed(flagged, kept), n_actions),
            rows.zeroed(y, kept),
        )
        by_action = rows.action_costs(y if n_actions == 2 else _positions("y", y, n_actions), costs)
        if weight is not None:
            by_action = by_action * rows.as_rows("weight", weight, like)[:, None]
        by_action = rows.zeroed(by_action.detach(), kept)
        totals = by_action.sum(0)
        rows.require_all(totals.isfinite(), "costs must be finite numbers")
        self.cost += by_action.gather(1, action[:, None]).sum()
        self.cost_of_one_action += totals

    def _apply(self, fn: Callable[[Tensor], Tensor], exclude_state: Sequence[str] = "") -> Any:
        """Follow a parent to its device, but never to its dtype."""

        def move(state: Tensor) -> Tensor:
            device = fn(torch.empty(0, device=state.device)).device
            return state.to(device, rows.exact_dtype(device))

        return super()._apply(move, exclude_state)


class TotalCost(_Money):
    """The money that the decisions lose. Costs are as for `ExpectedCostDecision`.

    For a `cost_matrix` that comes only with each call, set `num_classes`.
    """

    higher_is_better = False

    def compute(self) -> Tensor:
        return self.cost


class Savings(_Money):
    """`(baseline - cost) / |baseline|` over all rows seen; the arguments are `TotalCost`'s."""

    higher_is_better = True

    def compute(self) -> Tensor:
        baseline = self.cost_of_one_action.min()
        return self.cost.new_tensor(savings(float(self.cost), float(baseline)))


def _positions(name: str, values: Tensor, n_classes: int) -> Tensor:
    positions = values.long()
    if values.dtype != torch.bool:
        valid = (positions == values) & (positions >= 0) & (positions < n_classes)
        rows.require_all(valid, f"{name} must hold classes from 0 to {n_classes - 1}, not scores")
    return positions
