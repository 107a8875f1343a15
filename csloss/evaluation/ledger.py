"""What decisions on the tested rows really cost, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from csloss.costs import money
from csloss.costs.capacity import Limit, apply_cutoffs, average_cutoffs
from csloss.costs.intervals import caution, savings_interval, sum_interval
from csloss.evaluation.validation import Validation
from csloss.report.results import Measures, Tested, Verdict


@dataclass(frozen=True)
class Ledger:
    """The tested rows' labels `(N,)`, costs `(N, 2, A)`, weights, and cluster codes.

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
        # Each cell contiguous, which is how every sum reads it.
        costs = np.moveaxis(np.moveaxis(examples.costs, 0, -1).take(rows, axis=-1), -1, 0)
        return cls(examples.y[rows], costs, examples.weight[rows], validation.clusters(), limits)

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

    def facts(self, actions: list[str]) -> Tested:
        return Tested(
            tested_rows=round(self.weight.sum()),
            tested_positives=round(self.weight[self.y].sum()),
            caution=caution(int(min(self.y.sum(), (~self.y).sum()))),
            baseline=self.baseline.sum(),
            baseline_action=actions[self.trivial_action],
        )

    @property
    def baseline(self) -> np.ndarray:
        return self.by_action[:, self.trivial_action]

    def cost(self, action: np.ndarray) -> np.ndarray:
        return money.chosen(self.by_action, action)

    def f1(self, action: np.ndarray, rows: slice = slice(None)) -> float:
        alerted, y, weight = action[rows] > 0, self.y[rows], self.weight[rows]
        return 2 * weight[alerted & y].sum() / (weight[alerted].sum() + weight[y].sum() or 1)

    def measures(self, action: np.ndarray) -> Measures:
        """Alerts are the rows that do not take the first action."""
        cost = self.cost(action)
        return Measures(
            cost=cost.sum(),
            saved=sum_interval(self.baseline - cost, self.groups),
            savings=savings_interval(cost, self.baseline, self.groups),
            alerts=round(self.weight[action > 0].sum()),
            f1=self.f1(action),
        )

    def versus(self, action: np.ndarray, rival: np.ndarray, name: str) -> Verdict:
        """What `action` gains over the `rival` decisions, paired row by row."""
        theirs = self.cost(rival)
        gain = sum_interval(theirs - self.cost(action), self.groups)
        return Verdict(against=name, cost=theirs.sum(), gain=gain, verdict=gain.verdict)
