"""95% intervals for sums of money and for shares, and the verdicts that follow from them.

Money is heavy-tailed: a few rows can be most of a sum, and a sample tends to lack the largest.
So each limit is a quantile of the sum's Bayesian bootstrap with one extra row on that side, after
Fay and Feuer's gamma interval for rates. That row is 1.5 times the most extreme one seen on its
side, and no smaller than the largest on the other. The quantile comes from three moments, so it
needs no resampling and can be gathered batch by batch.

Where each row's amount under the other outcome is known too, all rows show how much one more
mistake could lose. The lower limit's extra row is then no larger than that, or than the worst seen.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

_Z = 1.959964
_UNSEEN = 1.5
TRUSTED_POSITIVES = 100
BETTER, WORSE, NO_EVIDENCE = "better", "worse", "no evidence that this is better"


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """Of a paired difference in which more is better."""
        return BETTER if self.low > 0 else WORSE if self.high < 0 else NO_EVIDENCE


@dataclass(frozen=True)
class Moments:
    """All that an interval needs of independent amounts. Two of them add up."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    cubes: float = 0.0
    least: float = math.inf
    most: float = -math.inf

    @classmethod
    def of(cls, amounts: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Rows that share a group (a code from 0 up) count as one amount."""
        if groups is not None:
            amounts = np.bincount(groups, amounts)[np.bincount(groups) > 0]
        if amounts.size == 0:
            return cls()
        squared = amounts * amounts
        sums = (amounts.sum(), squared.sum(), (squared * amounts).sum())
        return cls(len(amounts), *map(float, (*sums, amounts.min(), amounts.max())))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            self.cubes + other.cubes,
            min(self.least, other.least),
            max(self.most, other.most),
        )

    def interval(self, unseen_loss: float = math.inf) -> Interval:
        if self.count == 0:
            return Interval(0.0, 0.0, 0.0)
        largest = max(abs(self.least), abs(self.most))
        loss = min(max(-_UNSEEN * self.least, largest), max(unseen_loss, -self.least))
        low = self._limit(-loss, -_Z)
        return Interval(self.total, low, self._limit(max(_UNSEEN * self.most, largest), _Z))

    def _limit(self, extra_row: float, z: float) -> float:
        mean = self.total / self.count
        extra = extra_row - mean
        variance = self.squares - self.total * mean + extra**2
        if variance <= 1e-12 * self.squares:
            return self.total
        third = self.cubes - 3 * mean * self.squares + 2 * mean**2 * self.total + extra**3
        skew = 2 * third / variance**1.5
        # Wilson and Hilferty's gamma quantile, multiplied out so that no skew is no special case.
        step = z / 6 - skew / 36
        quantile = 2 * step * (3 + 3 * skew * step + (skew * step) ** 2)
        return self.total + extra + math.sqrt(variance) * quantile


def sum_interval(
    amounts: np.ndarray, groups: np.ndarray | None = None, otherwise: np.ndarray | None = None
) -> Interval:
    """For the sum of `amounts`, such as each row's paired difference in cost.

    `otherwise` is what each would have been with the other outcome.
    """
    if otherwise is None:
        return Moments.of(amounts, groups).interval()
    worst = np.minimum(amounts, otherwise)
    losses = Moments.of((worst if groups is None else np.bincount(groups, worst)).clip(max=0))
    # The mean loss by money, not by row: with heavy tails it is far beyond any that was seen.
    return Moments.of(amounts, groups).interval(losses.squares / (-losses.total or 1))


def savings_interval(
    cost: np.ndarray,
    baseline: np.ndarray,
    groups: np.ndarray | None = None,
    otherwise: tuple[np.ndarray, np.ndarray] | None = None,
) -> Interval:
    """For savings, from each row's cost under the decisions and under the baseline.

    `otherwise` holds the same two, had each row's outcome been the other.
    """
    total = float(baseline.sum())
    if total == 0:
        return Interval(math.nan, math.nan, math.nan)

    def saved_beyond(share: float) -> Interval:
        kept = 1 - share * np.sign(total)
        other = None if otherwise is None else kept * otherwise[1] - otherwise[0]
        return sum_interval(kept * baseline - cost, groups, other)

    value = (total - float(cost.sum())) / abs(total)
    error = saved_beyond(value)
    low, high = (value + limit / abs(total) for limit in (error.low, error.high))
    # A ratio can be 0 wherever its numerator can.
    if (least := saved_beyond(0).low) <= 0:
        low = min(low, least / abs(total))
    all_costs = total > 0 and cost.min() >= 0
    return Interval(value, low, min(high, 1) if all_costs else high)


def share_interval(part: float, whole: float, squares: float) -> Interval:
    """Wilson's, for weighted rows whose weights sum to `whole`, and their squares to `squares`."""
    if not whole > 0:
        return Interval(math.nan, math.nan, math.nan)
    value, pull = min(float(part / whole), 1.0), _Z**2 * squares / whole**2
    middle = (value + pull / 2) / (1 + pull)
    half = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    # The limits' product is known, which keeps the lower one exact near 0.
    return Interval(value, value**2 / (1 + pull) / (middle + half), min(middle + half, 1.0))


def ratio_interval(share: Interval, other: Interval) -> Interval:
    """For one share over an independent other, from each one's limits on a log scale."""
    if not other.value > 0:
        return Interval(math.nan, math.nan, math.nan)
    if not share.value > 0:
        return Interval(0.0, 0.0, share.high / other.value)
    value = share.value / other.value
    down = math.hypot(math.log(share.value / share.low), math.log(other.high / other.value))
    up = math.hypot(math.log(share.high / share.value), math.log(other.value / other.low))
    return Interval(value, value * math.exp(-down), value * math.exp(up))


def caution(n_positives: int, unit: str = "rows") -> str | None:
    """How far to trust intervals that rest on this many rows, or cases, of the rarer class."""
    if n_positives >= TRUSTED_POSITIVES:
        return None
    trust = "as a rough guide" if n_positives >= 30 else "as little more than a guess"
    return (
        f"Only {n_positives} {unit} of the rarer class were tested. Intervals are dependable from "
        f"{TRUSTED_POSITIVES}; these may be too narrow, so take them {trust}."
    )
