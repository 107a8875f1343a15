"""The costs that a module knows: those that were stated, and what training showed of them."""

from collections.abc import Sequence
from typing import Any

import torch
from lightning.pytorch.strategies import Strategy
from torch import Tensor

from csloss.costs.cells import COST_NAMES
from csloss.costs.fixed import FixedCosts
from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.loss import LossKind, priced_losses
from csloss.nn.rows import TensorCost
from csloss.training.objectives import Objective
from csloss.training.tensor_batch import TensorBatch

Given = tuple[TensorCost | None, ...]


class Pricing:
    """`fixed` is None before training. `unit` is a typical row's stake, which frees the loss of
    the currency. A constant that came with the data holds in calls that do not give it."""

    def __init__(self, stated: Sequence[float | None], objective: Objective) -> None:
        self.stated, self.objective = stated, objective
        self._extremes: Tensor | None = None
        self._first_pass = False
        self.settle(None, 1.0)

    def settle(self, fixed: FixedCosts | None, unit: float) -> None:
        self.fixed, self.unit = fixed, unit
        choices = zip(self.stated, fixed.four if fixed else self.stated, rows.PLAIN, strict=True)
        first = (next(cost for cost in costs if cost is not None) for costs in choices)
        self.constants = rows.constant_costs(*first)

    def matrices(self, given: Given, like: Tensor) -> Tensor:
        """`(N, 2, 2)` to decide by. Refuses costs that the trained model lacks or cannot follow."""
        matrices = rows.row_matrices(given, self.constants, None, like)
        if self.fixed is not None:
            for name, trained, cost in zip(COST_NAMES, self.fixed.four, given, strict=True):
                if trained is None and not rows.is_given(cost):
                    raise InputError(
                        f"the model was trained with {name} by row, so it needs it here too"
                    )
            self.objective.require_followed(self.fixed, matrices)
        return matrices

    def stakes(self, batch: TensorBatch) -> tuple[Tensor, Tensor]:
        """What the loss charges each label if passed and if flagged."""
        costs = rows.row_costs(batch.costs, self.constants, rows.tensor("y", batch.y))
        to_pass, to_flag = self.objective.stakes(batch.y.flatten(), costs)
        if batch.weight is None:
            return to_pass, to_flag
        return to_pass * batch.weight.flatten(), to_flag * batch.weight.flatten()

    def losses(self, logits: Tensor, to_pass: Tensor, to_flag: Tensor, kind: LossKind) -> Tensor:
        logits = logits if logits.dtype == torch.float64 else logits.float()
        if self.objective.cost_trained:
            to_pass, to_flag = to_pass / self.unit, to_flag / self.unit
        return priced_losses(logits, to_pass.to(logits), to_flag.to(logits), kind)

    def start(
        self, batch: TensorBatch, to_pass: Tensor, to_flag: Tensor, strategy: Strategy
    ) -> float:
        """Learns from the first batch which costs come by row. Gives the base rate's logit."""
        stake = float(batch.mean(to_pass + to_flag)) or 1.0
        odds = (to_pass.sum() + stake) / (to_flag.sum() + stake)
        costs = rows.row_costs(batch.costs, self.constants, batch.y)
        fixed = FixedCosts.of_four([None if isinstance(cost, Tensor) else cost for cost in costs])
        fixed, unit, logit = strategy.broadcast((fixed, stake, float(odds.log())))
        self.settle(fixed, unit)
        self._first_pass = True
        return logit - batch.logit_shift

    def watch(self, matrices: Tensor) -> None:
        """A `DataLoader` gives a constant by row too, so only a whole pass shows it."""
        if self._first_pass:
            seen = matrices if self._extremes is None else torch.cat([self._extremes, matrices])
            self._extremes = torch.stack(seen.detach().aminmax(dim=0))

    def end_watch(self, strategy: Strategy) -> None:
        if self._extremes is not None:
            everywhere = strategy.all_gather(self._extremes).reshape(-1, 2, 2)
            self.settle(FixedCosts.of(everywhere.cpu().numpy()), self.unit)
        self._extremes, self._first_pass = None, False

    def state(self) -> dict[str, Any] | None:
        return {"constants": self.fixed.four, "unit": self.unit} if self.fixed else None

    def load(self, state: dict[str, Any] | None) -> None:
        if state is not None:
            self.settle(FixedCosts.of_four(state["constants"]), state["unit"])
