"""Labelled rows with their costs and weights, which every split and sample keeps together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.costs import cells
from csloss.costs.fixed import FixedCosts
from csloss.preparation.sampling import SampleSize, rarer_class, thinned

_BY_ROW = ("y", "costs", "weight", "case", "time")
_STRETCHES = 30


@dataclass(frozen=True)
class Examples:
    """`x` is a DataFrame or `(N, D)`, `y` bool `(N,)`, `costs` `(N, 2, A)`, `weight` `(N,)`.

    A row's weight is how many rows of the population it stands for. Rows with one `case` code
    repeat each other, and no split may part them. `time` is NaN where a row has none.
    `fixed` is of the whole table, whichever of its rows these are.
    """

    x: Any
    y: np.ndarray
    costs: np.ndarray
    weight: np.ndarray
    fixed: FixedCosts | None = None
    case: np.ndarray | None = None
    time: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        taken: dict[str, Any] = {name: values[rows] for name, values in self._arrays().items()}
        return replace(self, x=self.x.take(rows, axis=0), **taken)

    def joined(self, other: Self | None) -> Self:
        """With the rows of `other`, if any. Both hold DataFrames."""
        if other is None or other is self:
            return self
        both: dict[str, Any] = {
            name: np.concatenate([own, getattr(other, name)])
            for name, own in self._arrays().items()
        }
        return replace(self, x=pd.concat([self.x, other.x]), **both)

    def mapped(self, transform: Callable[[Any], np.ndarray]) -> Self:
        return replace(self, x=transform(self.x))

    def sample(
        self, size: SampleSize | None, rng: np.random.Generator, rows: np.ndarray | None = None
    ) -> Self:
        """These `rows`, or all, each class thinned at random and weighted up to match."""
        rows = np.arange(len(self)) if rows is None else rows
        if size is None:
            return self.take(rows)
        kept, stands_for = thinned(self.y[rows], size, rng)
        sample = self.take(rows[kept])
        return replace(sample, weight=sample.weight * stands_for)

    def levelled(self) -> tuple[np.ndarray | None, float]:
        """Weights with mean one in each class, and what to add to the logit of a model so fitted.

        None stands for equal weights.
        """
        means = np.array([self.weight[~self.y].mean(), self.weight[self.y].mean()])
        weight = self.weight / means[self.y.astype(np.intp)]
        return None if np.allclose(weight, 1) else weight, float(np.log(means[1] / means[0]))

    def rows_a_case(self) -> float:
        """How many rows say the same thing. 1 unless the rarer class's cases are mostly of it.

        A case that comes back later counts again, as it is then worth remembering.
        """
        rare = rarer_class(self.y, self.weight)
        if self.case is None or not rare.any():
            return 1.0
        within, base = np.isin(self.case, self.case[rare]), np.average(rare, weights=self.weight)
        if np.average(rare[within], weights=self.weight[within]) < (1 + base) / 2:
            return 1.0
        stretch = np.zeros(len(self)) if self.time is None else stretches(self.time)
        return rare.sum() / len(set(zip(self.case[rare], stretch[rare], strict=True)))

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: values for name in _BY_ROW if (values := getattr(self, name)) is not None}


def stretches(time: np.ndarray) -> np.ndarray:
    """Each row's number among 30 stretches of time that have as many rows each."""
    if np.isnan(time).all():
        return np.zeros(len(time), np.intp)
    return np.searchsorted(np.nanquantile(time, np.arange(1, _STRETCHES) / _STRETCHES), time)


def row_weights(frame: pd.DataFrame, name: str | None) -> np.ndarray:
    """The weight column if these rows have it; else each row stands for itself."""
    if name not in frame:
        return np.ones(len(frame))
    return cells.checked_weights(f"the weight `{name}`", frame[name], len(frame), frame.index)
