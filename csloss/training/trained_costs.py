"""What a network remembers of the costs that it was trained with."""

from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor

from csloss.costs.cells import COST_NAMES
from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.rows import TensorCost


@dataclass(frozen=True)
class TrainedCosts:
    """`constants` has None for a cost that came with each row. `unit` is a typical row's stake."""

    constants: list[float | None]
    unit: float

    @classmethod
    def of(cls, costs: list[TensorCost], unit: float) -> Self:
        return cls([None if isinstance(cost, Tensor) else float(cost) for cost in costs], unit)

    def fill(self, stated: list[float | None]) -> list[float | None]:
        """The `stated` constants, and for the others those that training saw."""
        pairs = zip(stated, self.constants, strict=True)
        return [trained if cost is None else cost for cost, trained in pairs]

    def check(
        self, given: tuple[TensorCost | None, ...], costs: list[TensorCost], cost_trained: bool
    ) -> None:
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
            gap: Any = cost - trained
            same = abs(gap) <= 1e-6 * abs(trained)
            rule = (
                f"the model was trained with {name} = {trained:g} for all rows, and cannot follow "
                'a change; train again, or with loss="bce", which takes new costs when it decides'
            )
            if isinstance(same, Tensor):
                rows.require_all(same, rule)
            elif not same:
                raise InputError(rule)


def with_defaults(stated: list[float | None]) -> tuple[float, ...]:
    """The four constants, checked; one that is not stated is as in plain classification."""
    pairs = zip(stated, rows.PLAIN, strict=True)
    return rows.constant_costs(*(plain if cost is None else cost for cost, plain in pairs))
