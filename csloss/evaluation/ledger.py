"""What decisions on the tested rows really cost, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from csloss.costs import money
from csloss.costs.capacity import Cutoffs, Limit, apply_cutoffs, average_cutoffs
from csloss.costs.intervals import Interval, caution, savings_interval, sum_interval
from csloss.evaluation.validation import Validation
from csloss.preparation.splits import fewest_of_a_class
from csloss.report.results import Measures, Tested, Verdict


@dataclass(frozen=True)
class Ledger:
    """The tested rows' labels `(N,)`, costs `(N, 2, A)`, weights, and cluster codes.

    `limits` are totals for these rows, and hold for the rivals too. `spend` `(N, A)` is there if
    one is a budget. Money saved is counted from the `stated_baseline` action, if there is one.
    """

    y: np.ndarray
    costs: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None = None
    limits: Sequence[Limit] = ()
    spend: np.ndarray | None = None
    stated_baseline: int | None = None
    case: np.ndarray | None = None

    @classmethod
    def of(
        cls, validation: Validation, limits: Sequence[Limit] = (), baseline: int | None = None
    ) -> Self:
        problem, examples, rows = validation.problem, validation.problem.examples, validation.tested
        # Each cell contiguous, which is how every sum reads it.
        costs = np.moveaxis(np.moveaxis(examples.costs, 0, -1).take(rows, axis=-1), -1, 0)
        y, weight, spend = examples.y[rows], examples.weight[rows], None
        if any(limit.pool.spent for limit in limits):
            spend = problem.costs.spend(problem.frame[problem.costs.columns].take(rows), costs)
        case = None if examples.case is None else examples.case[rows]
        return cls(y, costs, weight, validation.clusters(), limits, spend, baseline, case)

    @cached_property
    def by_action(self) -> np.ndarray:
        """`(N, A)`: what each action would have cost, times the row's weight."""
        return money.action_costs(self.y, self.costs) * self.weight[:, None]

    @cached_property
    def trivial_action(self) -> int:
        """The cheapest action for all rows, of those that all rows may have."""
        totals = self.by_action.sum(axis=0)
        for limit in self.limits:
            totals[self.use(limit).sum(axis=0) > limit.size * (1 + 1e-9)] = np.inf
        return int(totals.argmin())

    @property
    def baseline_action(self) -> int:
        return self.trivial_action if self.stated_baseline is None else self.stated_baseline

    def use(self, limit: Limit) -> np.ndarray:
        """`(N, A)`: the units of `limit` that each action would take, times the row's weight."""
        return limit.pool.use(self.costs.shape, self.spend) * self.weight[:, None]

    def cutoffs(self, expected: np.ndarray, limits: Sequence[Limit] | None = None) -> Cutoffs:
        """Those that meet these `limits`, or the ledger's own."""
        limits = self.limits if limits is None else limits
        return average_cutoffs(expected, self.weight, limits, self.spend)

    def decide(self, expected: np.ndarray, cutoffs: Cutoffs | None = None) -> np.ndarray:
        """The cheapest actions by these `cutoffs`, or within the limits."""
        cutoffs = self.cutoffs(expected) if cutoffs is None else cutoffs
        return apply_cutoffs(expected, cutoffs, self.spend).argmin(axis=1)

    def facts(self, actions: list[str]) -> Tested:
        return Tested(
            tested_rows=round(self.weight.sum()),
            tested_positives=round(self.weight[self.y].sum()),
            caution=self._caution(),
            baseline=self.baseline.sum(),
            baseline_action=actions[self.baseline_action],
        )

    @property
    def baseline(self) -> np.ndarray:
        return self.by_action[:, self.baseline_action]

    def cost(self, action: np.ndarray) -> np.ndarray:
        return money.chosen(self.by_action, action)

    def saved(self, action: np.ndarray) -> np.ndarray:
        return self.baseline - self.cost(action)

    def f1(self, action: np.ndarray, rows: slice = slice(None)) -> float:
        alerted, y, weight = action[rows] > 0, self.y[rows], self.weight[rows]
        return 2 * weight[alerted & y].sum() / (weight[alerted].sum() + weight[y].sum() or 1)

    def measures(self, action: np.ndarray) -> Measures:
        """Alerts are the rows that do not take the first action."""
        cost, other = self.cost(action), self._otherwise
        both = other.cost(action), other.baseline
        return Measures(
            cost=cost.sum(),
            saved=self.gain(action, np.full(len(action), self.baseline_action)),
            savings=savings_interval(cost, self.baseline, self.groups, both),
            alerts=round(self.weight[action > 0].sum()),
            f1=self.f1(action),
        )

    def gain(self, action: np.ndarray, rival: np.ndarray) -> Interval:
        """What `action` gains over the `rival` decisions, paired row by row."""
        real, otherwise = (own.cost(rival) - own.cost(action) for own in (self, self._otherwise))
        return sum_interval(real, self.groups, otherwise)

    def versus(self, action: np.ndarray, rival: np.ndarray, name: str) -> Verdict:
        gain = self.gain(action, rival)
        return Verdict(against=name, cost=self.cost(rival).sum(), gain=gain, verdict=gain.verdict)

    def _caution(self) -> str | None:
        if self.case is None:
            return caution(fewest_of_a_class(self.y))
        return caution(min(len(np.unique(self.case[side])) for side in (self.y, ~self.y)), "cases")

    @cached_property
    def _otherwise(self) -> Self:
        """Had each row's outcome been the other."""
        return replace(self, y=~self.y, stated_baseline=self.baseline_action)
