"""How a model's logit becomes an action. All that differs for a cost-trained model is here."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from csloss.costs.decision import expected_cost, expected_costs, sigmoid
from csloss.costs.fixed import FixedCosts
from csloss.errors import InputError


@dataclass(frozen=True)
class LeastExpectedCost:
    """The logit is of a probability."""

    name: ClassVar = "least expected cost"
    has_probability: ClassVar = True
    fixed: ClassVar = None

    def values(self, logits: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """`(N, A)`, least for the action to take, from `logits` `(N,)` and `costs` `(N, 2, A)`."""
        return expected_costs(sigmoid(logits), costs)

    def outputs(self, logits: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
        """What a decision shows beside its action."""
        return [sigmoid(logits), *values.T]

    def output_names(self, actions: list[str]) -> list[str]:
        return ["proba", *(f"expected_cost_{action}" for action in actions)]

    def of_one(
        self, logit: float, costs: list[tuple[float, float]]
    ) -> tuple[list[float], list[float]]:
        """One row's values and outputs, without arrays."""
        proba = 1 / (1 + math.exp(min(-logit, 700)))
        values = [expected_cost(proba, *pair) for pair in costs]
        return values, [proba, *values]

    def arithmetic(
        self, logits: np.ndarray, costs: np.ndarray, action: np.ndarray, names: list[str]
    ) -> list[str]:
        """For each row, the sums behind its action."""
        rows = (100 * sigmoid(logits), self.values(logits, costs), action)
        return [
            f"at {risk:.3g}% risk, {names[0]} is expected to cost {values[0]:,.2f} "
            f"and {names[taken]} {values[taken]:,.2f}"
            + (
                f" ({names[values.index(min(values))]} is at capacity)"
                if min(values) < values[taken]
                else ""
            )
            for risk, values, taken in zip(*(part.tolist() for part in rows), strict=True)
        ]

    def require_probability(self, wish: str) -> None:
        pass

    def trained_with(self, fixed: FixedCosts | None) -> Self:
        return self


@dataclass(frozen=True)
class AboveZero:
    """The logit is the decision itself, and holds only while the `fixed` costs do."""

    name: ClassVar = "above zero"
    has_probability: ClassVar = False
    fixed: FixedCosts | None = None

    def values(self, logits: np.ndarray, costs: np.ndarray) -> np.ndarray:
        if self.fixed:
            self.fixed.require_unchanged(costs)
        return np.column_stack([np.zeros(len(logits)), -logits])

    def outputs(self, logits: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
        return [logits]

    def output_names(self, actions: list[str]) -> list[str]:
        return ["score"]

    def of_one(
        self, logit: float, costs: list[tuple[float, float]]
    ) -> tuple[list[float], list[float]]:
        if self.fixed:
            self.fixed.require_unchanged(np.array(costs).T)
        return [0.0, -logit], [logit]

    def arithmetic(
        self, logits: np.ndarray, costs: np.ndarray, action: np.ndarray, names: list[str]
    ) -> list[str]:
        return [
            f"score {score:.2f}, where a miss costs {miss:,.2f} and a false alarm {alarm:,.2f}"
            for score, ((_, alarm), (miss, _)) in zip(logits.tolist(), costs.tolist(), strict=True)
        ]

    def require_probability(self, wish: str) -> None:
        raise InputError(
            f"a cost-trained model has no probability, so it cannot take {wish}; "
            "train without --loss, or with --loss bce"
        )

    def trained_with(self, fixed: FixedCosts | None) -> Self:
        return type(self)(fixed)


Rule = LeastExpectedCost | AboveZero


def saved_rule(name: str, fixed: Any) -> Rule:
    return (
        AboveZero(fixed and FixedCosts(**fixed)) if name == AboveZero.name else LeastExpectedCost()
    )
