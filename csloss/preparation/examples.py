"""Labelled rows with their costs and weights, which every split and sample keeps together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd


class SampleSize(NamedTuple):
    """How many rows of a class a sample keeps: `ratio` for each of the other, within bounds."""

    least: int
    ratio: int
    most: int


# More rows of the common class than this add time and no savings.
FOR_FITTING = SampleSize(least=40_000, ratio=15, most=250_000)
FOR_VALIDATING = SampleSize(least=8_000, ratio=15, most=40_000)


@dataclass(frozen=True)
class Examples:
    """`x` is a DataFrame or `(N, D)`, `y` bool `(N,)`, `costs` `(N, 2, A)`, `weight` `(N,)`.

    A row's weight is how many rows of the population it stands for.
    """

    x: Any
    y: np.ndarray
    costs: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        x = self.x.take(rows, axis=0)
        return replace(self, x=x, y=self.y[rows], costs=self.costs[rows], weight=self.weight[rows])

    def joined(self, other: Self | None) -> Self:
        """With the rows of `other`, if any. Both hold DataFrames."""
        if other is None or other is self:
            return self
        pairs = ((self.y, other.y), (self.costs, other.costs), (self.weight, other.weight))
        return type(self)(pd.concat([self.x, other.x]), *map(np.concatenate, pairs))

    def mapped(self, transform: Callable[[Any], np.ndarray]) -> Self:
        return replace(self, x=transform(self.x))

    def sample(self, rows: np.ndarray, budget: SampleSize | None, rng: np.random.Generator) -> Self:
        """Those `rows`, each class thinned at random to the budget and weighted up to match."""
        if budget is None:
            return self.take(rows)
        classes = [rows[~self.y[rows]], rows[self.y[rows]]]
        kept = []
        for own, other in zip(classes, reversed(classes), strict=True):
            room = np.clip(budget.ratio * len(other), budget.least, budget.most)
            kept.append(own if len(own) <= room else rng.choice(own, room, replace=False))
        boost = np.array([len(own) / max(len(k), 1) for own, k in zip(classes, kept, strict=True)])
        sample = self.take(np.sort(np.concatenate(kept)))
        return replace(sample, weight=sample.weight * boost[sample.y.astype(np.intp)])

    def levelled(self) -> tuple[np.ndarray | None, float]:
        """Weights with mean one in each class, and what to add to the logit of a model so fitted.

        None stands for equal weights.
        """
        means = np.array([self.weight[~self.y].mean(), self.weight[self.y].mean()])
        weight = self.weight / means[self.y.astype(np.intp)]
        return None if np.allclose(weight, 1) else weight, float(np.log(means[1] / means[0]))
