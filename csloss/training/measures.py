"""The loss and the money of one pass over held-out rows."""

import torch
from lightning.pytorch.strategies import Strategy
from torch import Tensor

from csloss.costs.money import savings
from csloss.nn.rows import exact_dtype
from csloss.training.metrics import TotalCost


class PassSums:
    """Sums that one process keeps. Without `with_money` it keeps the loss alone, at less cost."""

    def __init__(self, device: torch.device, with_money: bool) -> None:
        self.loss_and_weight = torch.zeros(2, device=device, dtype=exact_dtype(device))
        self.money = TotalCost().to(device) if with_money else None

    def add_losses(self, losses: Tensor, weight: Tensor | None) -> None:
        """`losses` `(N,)` are weighted already."""
        self.loss_and_weight[0] += losses.sum()
        self.loss_and_weight[1] += len(losses) if weight is None else weight.sum()

    def totals(self, strategy: Strategy) -> dict[str, Tensor]:
        """Over all processes, as float64: Lightning would log a Python number as float32."""
        sums = [self.loss_and_weight]
        if self.money is not None:
            sums += [self.money.cost[None], self.money.cost_of_one_action]
        loss, weight, *money = strategy.reduce(torch.cat(sums), reduce_op="sum")
        totals = {"loss": loss / weight}
        if money:
            cost, baseline = money[0], min(money[1:])
            share = cost.new_tensor(savings(float(cost), float(baseline)))
            totals |= {"cost": cost, "saved": baseline - cost, "savings": share}
        return totals
