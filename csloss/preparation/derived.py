"""Columns made from others. Some look a row's level up in a table that was learned from rows.

Each takes `x`, the encoded columns by place, and `ranks`, the levels by category: arrays of many
rows, or one row's numbers. A table's last entry is for an unseen level.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from csloss.preparation.sampling import rarer_class

_PRIOR_ROWS = (2.0, 500.0)
_PRIOR_SPREAD_ROWS = 5

# Numbers of any sign come as asinh of a multiple, which is their logarithm away from 0.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "size": lambda a: a,
    "ratio": lambda a, b: a - b,
    "product": lambda a, b: a + b,
    "difference": lambda a, b: a - b,
}
_SIGNS = {"ratio": " / ", "product": " * ", "difference": " - "}


class Known(NamedTuple):
    """Rows to learn a table from. `rows` picks them, and `weight` has mean one in each class."""

    x: np.ndarray
    ranks: Mapping[str, np.ndarray]
    y: np.ndarray
    weight: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class Rate:
    """A level's "risk" as log-odds above the average, or the "share" of rows that have it."""

    category: str
    of: str
    table: list[float]

    @property
    def places(self) -> list[int]:
        return []

    def __call__(self, x: Any, ranks: Mapping[str, Any]) -> Any:
        return self._table[ranks[self.category]]

    def learned(self, known: Known) -> Self:
        ranks, y, weight = (
            a[known.rows] for a in (known.ranks[self.category], known.y, known.weight)
        )
        size = len(self.table)
        rows, positives = (np.bincount(ranks % size, w, size) for w in (weight, weight * y))
        if self.of == "share":
            return replace(self, table=(rows / max(rows.sum(), 1)).round(8).tolist())
        rate = (positives.sum() + 0.5) / (rows.sum() + 1)
        prior = _prior_rows(rows, positives, rate)
        odds = (positives + prior * rate) / (rows - positives + prior * (1 - rate))
        return replace(self, table=np.log(odds * (1 - rate) / rate).round(4).tolist())

    @cached_property
    def _table(self) -> np.ndarray:
        return np.array(self.table)


@dataclass(frozen=True)
class Formula:
    """An operation on the columns at `places`, each on a log scale above its entry in `scales`.

    With a `category`, it is how far the result lies from the `usual` one of the row's level.
    """

    operation: str
    places: list[int]
    scales: list[float]
    category: str | None = None
    usual: list[float] = field(default_factory=list)
    spread: list[float] = field(default_factory=list)

    def __call__(self, x: Any, ranks: Mapping[str, Any]) -> Any:
        if self.category is None:
            return self._result(x)
        usual, spread = self._tables
        rank = ranks[self.category]
        return (self._result(x) - usual[rank]) / spread[rank]

    def learned(self, known: Known) -> Self:
        """From the commoner class, by medians."""
        if self.category is None:
            return self
        values, size = self._result(known.x), len(self.usual)
        ordinary = ~np.isnan(values) & ~rarer_class(known.y, known.weight)
        rows = known.rows[ordinary[known.rows]]
        values, ranks = values[rows], known.ranks[self.category][rows] % size
        counts = np.bincount(ranks, minlength=size)
        usual = _medians(values, ranks, counts)
        away = np.abs(values - usual[ranks])
        overall = (away.mean() if len(away) else 0) or 1.0
        spread = (
            np.nan_to_num(_medians(away, ranks, counts)) * counts + overall * _PRIOR_SPREAD_ROWS
        )
        spread /= counts + _PRIOR_SPREAD_ROWS
        return replace(self, usual=usual.tolist(), spread=spread.tolist())

    def in_words(self, names: Sequence[str]) -> str:
        """`names` are those of its columns, then its category's."""
        shown = [f"`{name}`" for name in names]
        words = _SIGNS.get(self.operation, "").join(shown[: len(self.places)])
        return f"{words} against the usual for its {shown[-1]}" if self.category else words

    def _result(self, x: Any) -> Any:
        terms = [np.float64(x[place]) for place in self.places]
        if self.scales:
            terms = [np.arcsinh(term / s) for term, s in zip(terms, self.scales, strict=True)]
        return _OPERATIONS[self.operation](*terms)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.usual), np.array(self.spread)


def _prior_rows(rows: np.ndarray, positives: np.ndarray, rate: float) -> float:
    """How many average rows to add to each level: the fewer, the more the levels truly differ."""
    met = rows > 0
    excess = ((positives - rows * rate)[met] ** 2 / rows[met]).sum() / rate / (1 - rate) - met.sum()
    return float(np.clip((rows.sum() - met.sum()) / max(excess, 1e-9), *_PRIOR_ROWS))


def _medians(values: np.ndarray, ranks: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """By rank; NaN for one that has no value."""
    order = np.argsort(values)
    by_rank = np.argsort(ranks[order].astype(np.min_scalar_type(len(counts))), kind="stable")
    ordered, starts = np.append(values[order[by_rank]], np.nan), counts.cumsum() - counts
    middle = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return np.where(counts > 0, middle, np.nan)
