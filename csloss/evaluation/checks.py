"""Whether a period's scores, positives and costs are what training leads one to expect."""

import math
from dataclasses import astuple, dataclass, replace

import numpy as np

from csloss.costs import money
from csloss.costs.decision import expected_costs
from csloss.policy.reference import Reference
from csloss.report.results_in_use import Check

# An alarm needs a change that is both beyond chance and large enough to act on.
_STANDARD_ERRORS = 3.0
_MATERIAL_RATIO = 1.3


@dataclass
class Outcomes:
    """Sums over the labelled rows."""

    rows: int = 0
    weight: float = 0.0
    positives: float = 0.0
    positive_rows: int = 0
    cost: float = 0.0
    expected: float = 0.0
    variance: float = 0.0
    at_risk: float = 0.0  # The part of the expected cost that grows with the risk.
    largest_surprise: float = 0.0
    risk: float = 0.0
    squared_risk: float = 0.0
    positives_risk: float = 0.0

    def add(
        self,
        proba: np.ndarray,
        costs: np.ndarray,
        action: np.ndarray,
        weight: np.ndarray,
        y: np.ndarray,
    ) -> None:
        risk, costs = proba, costs * weight[:, None, None]
        cost = money.chosen(money.action_costs(y, costs), action)
        forecast = money.chosen(expected_costs(proba, costs), action)
        swing = money.chosen(costs[:, 1] - costs[:, 0], action)
        if weight.size and np.ptp(weight):
            # Rows were then kept by their class, so the spread is the one that is seen.
            proba = y * 1.0
            self.variance += ((cost - forecast) ** 2).sum()
        self.rows += len(y)
        self.weight += weight.sum()
        self.positives += weight[y].sum()
        self.positive_rows += int(y.sum())
        self.cost += cost.sum()
        self.expected += forecast.sum()
        self.variance += (proba * (1 - proba) * swing**2).sum()
        self.at_risk += (proba * np.abs(swing)).sum()
        self.largest_surprise = (cost - forecast).max(initial=self.largest_surprise)
        self.risk += weight @ risk
        self.squared_risk += weight @ risk**2
        self.positives_risk += weight[y] @ risk[y]

    def checks(
        self, pending: "Outcomes", reference: Reference, has_probability: bool
    ) -> list[Check]:
        """Of the positives and of the cost. `pending` holds the rows with no label, as negatives.

        If positives may have been confirmed first, too much must still be so with those rows.
        """
        found = [self._positives_check(reference), self._cost_check(reference, has_probability)]
        if not pending.weight or self._is_fair_sample(pending):
            return found
        every = Outcomes(*np.add(astuple(self), astuple(pending)))
        every.largest_surprise = self.largest_surprise
        return list(map(_widened, found, every.checks(Outcomes(), reference, has_probability)))

    def _is_fair_sample(self, pending: "Outcomes") -> bool:
        """Whether the scores of the `pending` are like those of all these, not of the negatives."""
        if self.positives >= self.weight:
            return False
        negatives = (self.risk - self.positives_risk) / (self.weight - self.positives)
        theirs = pending.risk / pending.weight
        error = math.sqrt(self.squared_risk / self.weight * (1 / self.rows + 1 / pending.rows))
        return theirs > max((negatives + self.risk / self.weight) / 2, negatives + error)

    def _positives_check(self, reference: Reference) -> Check:
        """Against the training rate, which is itself known only so well."""
        rate = reference.positive_share
        usual = rate * self.weight
        each = self.positives / self.positive_rows if self.positives else self.weight / self.rows
        variance = (1 - rate) * usual * (each + usual / reference.positives) + each**2
        return _check(self.positives, usual, variance * reference.dispersion)

    def _cost_check(self, reference: Reference, has_probability: bool) -> Check:
        """The band allows for chance, for the model's own error, and for the costliest row."""
        if not has_probability:  # Then there is no expected cost.
            return Check(value=self.cost, expected=None, low=None, high=None, alarm=False)
        model_error = (_MATERIAL_RATIO - 1) * self.at_risk
        band = _STANDARD_ERRORS * math.sqrt(self.variance * reference.dispersion) + model_error
        high = self.expected + band + self.largest_surprise
        low, alarm = self.expected - band, bool(self.cost > high)
        return Check(value=self.cost, expected=self.expected, low=low, high=high, alarm=alarm)


def mean_score_check(mean: float, n_rows: float, reference: Reference) -> Check:
    """Rare high scores are most of the mean, and too few to move the stability index."""
    variance = reference.score_variance / n_rows
    variance += reference.mean_score**2 / reference.positives
    return _check(mean, reference.mean_score, variance * reference.dispersion)


def _widened(check: Check, of_all: Check) -> Check:
    if check.high is None or of_all.high is None:
        return check
    high = max(check.high, check.value + of_all.high - of_all.value)
    return replace(check, high=high, alarm=check.alarm and not check.high < check.value <= high)


def _check(value: float, expected: float, variance: float) -> Check:
    chance = _STANDARD_ERRORS * math.sqrt(variance)
    low = max(min(expected - chance, expected / _MATERIAL_RATIO), 0)
    high = max(expected + chance, expected * _MATERIAL_RATIO)
    alarm = not low <= value <= high
    return Check(value=value, expected=expected, low=low, high=high, alarm=alarm)
