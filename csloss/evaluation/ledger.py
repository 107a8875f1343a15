"""What decisions on the tested rows really cost, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from csloss.costs import money
from csloss.costs.capacity import Limit, apply_cutoffs, average_cutoffs
from csloss.costs.intervals import caution, savings_interval, sum_interval
from csloss.evaluation.validation import Validation


@dataclass(frozen=True)
class Ledger:
    """The tested rows' labels `(N,)`, costs `(N, 2, A)`, weights and group codes.

    `limits` count these rows, and hold for the rivals too.
    """

    y: np.ndarray
    costs: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None = None
    limits: Sequence[Limit] = ()

    @classmethod
    def of(cls, validation: Validation, limits: Sequence[Limit] = ()) -> Self:
        examples, rows = validation.problem.examples, validation.tested
        groups = None if validation.groups is None else validation.groups[rows]
        # Each cell contiguous, which is how every sum reads it.
        costs = np.moveaxis(np.moveaxis(examples.costs, 0, -1).take(rows, axis=-1), -1, 0)
        return cls(examples.y[rows], costs, examples.weight[rows], groups, limits)

    def take(self, rows: np.ndarray) -> "Ledger":
        groups = None if self.groups is None else self.groups[rows]
        return Ledger(self.y[rows], self.costs[rows], self.weight[rows], groups)

    @cached_property
    def by_action(self) -> np.ndarray:
        """`(N, A)`: what each action would have cost, times the row's weight."""
        return money.action_costs(self.y, self.costs) * self.weight[:, None]

    @cached_property
    def trivial_action(self) -> int:
        """The cheapest action for all rows, of those that all rows may have."""
        return int(np.where(self.room < self.weight.sum(), np.inf, self.by_action.sum(0)).argmin())

    @property
    def room(self) -> np.ndarray:
        """`(A,)`: how many rows may have each action."""
        sizes = {limit.action: limit.size for limit in self.limits}
        return np.array([sizes.get(action, np.inf) for action in range(self.costs.shape[2])])

    def decide(self, expected: np.ndarray) -> np.ndarray:
        """The cheapest actions within the limits."""
        return apply_cutoffs(expected, average_cutoffs(expected, self.weight, self.limits)).argmin(
            1
        )

    def facts(self, actions: list[str]) -> dict[str, Any]:
        return {
            "tested_rows": round(self.weight.sum()),
            "tested_positives": round(self.weight[self.y].sum()),
            "caution": caution(int(min(self.y.sum(), (~self.y).sum()))),
            "baseline": self.baseline.sum(),
            "baseline_action": actions[self.trivial_action],
        }

    @property
    def baseline(self) -> np.ndarray:
        return self.by_action[:, self.trivial_action]

    def cost(self, action: np.ndarray) -> np.ndarray:
        return money.chosen(self.by_action, action)

    def measures(self, action: np.ndarray) -> dict[str, Any]:
        """Money, savings, alerts (rows that do not take the first action) and F1."""
        cost, alerted = self.cost(action), action > 0
        alerts, positives = self.weight[alerted].sum(), self.weight[self.y].sum()
        return {
            "cost": cost.sum(),
            "saved": sum_interval(self.baseline - cost, self.groups),
            "savings": savings_interval(cost, self.baseline, self.groups),
            "alerts": round(alerts),
            "f1": 2 * self.weight[alerted & self.y].sum() / (alerts + positives or 1),
        }

    def versus(self, action: np.ndarray, rival: np.ndarray, name: str) -> dict[str, Any]:
        """What `action` gains over the `rival` decisions, paired row by row."""
        theirs = self.cost(rival)
        gain = sum_interval(theirs - self.cost(action), self.groups)
        return {"against": name, "cost": theirs.sum(), "gain": gain, "verdict": gain.verdict}
