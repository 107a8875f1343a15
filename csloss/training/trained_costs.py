"""What a network remembers of the costs that it was trained with."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from csloss.costs.cells import COST_NAMES
from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.rows import Cost


@dataclass(frozen=True)
class TrainedCosts:
    """`constants` has None for a cost that came with each row. `unit` is a typical row's stake."""

    constants: list[float | None]
    unit: float

    @classmethod
    def of(cls, costs: list[Cost], unit: float) -> Self:
        return cls([None if isinstance(cost, Tensor) else float(cost) for cost in costs], unit)

    def check(self, given: tuple[Cost | None, ...], costs: list[Cost], cost_trained: bool) -> None:
        """`given` is what came with the call; `costs` has the model's constants filled in."""
        for name, trained, passed, cost in zip(
            COST_NAMES, self.constants, given, costs, strict=True
        ):
            if trained is None and not rows.is_given(passed):
                raise InputError(
                    f"the model was trained with {name} by row, so it needs it here too"
                )
            if trained is None or not cost_trained:
                continue
            same = abs(cost - trained) <= 1e-6 * abs(trained)
            rule = (
                f"the model was trained with {name} = {trained:g} for all rows, and cannot follow "
                'a change; train again, or with loss="bce", which takes new costs when it decides'
            )
            if isinstance(same, Tensor):
                rows.require_all(same, rule)
            elif not same:
                raise InputError(rule)
