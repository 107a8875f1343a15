"""Choosing the test at one node: the best gain ratio among those of at least average gain."""

from typing import NamedTuple

import numpy as np

TOLERANCE = 1e-6
GAIN_SLACK = 1e-3  # A gain this far below the average still counts as average.
MOST_NEEDED_A_SIDE = 25
MANY_LEVELS = 0.3  # With more levels a row than this, a column would inflate the average gain.
_MISSING_RANK = np.iinfo(np.int32).max


class Test(NamedTuple):
    """`value <= threshold` or not; or, with a NaN threshold, one branch for each level."""

    column: int
    threshold: float
    n_branches: int


class Candidate(NamedTuple):
    gain: float
    ratio: float
    column: int
    ranks: tuple[int, int] | None  # Of the values on either side of a numeric cut.


class Splitter:
    """Finds tests for `values` `(F, N)`. `n_levels` `(F,)` is 0 for a numeric column."""

    def __init__(
        self,
        values: np.ndarray,
        n_levels: np.ndarray,
        y: np.ndarray,
        n_classes: int,
        min_leaf: float,
    ) -> None:
        self.values, self.n_levels, self.y, self.min_leaf = values, n_levels, y, min_leaf
        self.n_classes = n_classes
        self.numeric = np.flatnonzero(n_levels == 0).tolist()
        self.categorical = np.flatnonzero(n_levels).tolist()
        many = n_levels >= MANY_LEVELS * len(y)
        self.averaged = (~many | many.all()).tolist()
        self.distinct: dict[int, np.ndarray] = {}
        self.ranks = np.empty((len(self.numeric), len(y)), np.int32)
        for ranks, column in zip(self.ranks, self.numeric, strict=True):
            self.distinct[column], ranks[:] = np.unique(values[column], return_inverse=True)
            ranks[np.isnan(values[column])] = _MISSING_RANK

    def best_test(self, rows: np.ndarray, weights: np.ndarray) -> Test | None:
        y, total = self.y[rows], float(weights.sum())
        candidates = [*self._cuts(rows, y, weights, total), *self._fans(rows, y, weights, total)]
        gains = [found.gain for found in candidates if self.averaged[found.column]]
        if not gains:
            return None
        enough = sum(gains) / len(gains) - GAIN_SLACK
        best, best_ratio = None, 0.0
        for found in sorted(candidates, key=lambda found: found.column):
            if found.gain >= enough and found.ratio > best_ratio + TOLERANCE:
                best, best_ratio = found, found.ratio
        return None if best is None else self._test(best)

    def _test(self, found: Candidate) -> Test:
        if found.ranks is None:
            return Test(found.column, np.nan, int(self.n_levels[found.column]))
        # The threshold is a training value: the largest that is not past the middle of the gap.
        distinct, (below, above) = self.distinct[found.column], found.ranks
        gap = distinct[above] - distinct[below]
        rank = distinct.searchsorted(distinct[below] + gap * (0.5 + 1e-9), side="right") - 1
        return Test(found.column, float(distinct[min(rank, above - 1)]), 2)

    def _cuts(
        self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray, total: float
    ) -> list[Candidate]:
        """The best cut of each numeric column, all columns at once."""
        if not self.numeric:
            return []
        ranks, column, sums = self._sums_by_value(rows, y, weights)
        # Each column has one run of entries; its last holds the sums of all its known values.
        ends = column.searchsorted(np.arange(1, len(self.numeric) + 1)) - 1
        known = sums.take(ends, axis=1)
        n_known, n_left = known.sum(axis=0), sums.sum(axis=0)
        least = np.maximum(
            np.minimum(0.1 * n_known / self.n_classes, MOST_NEEDED_A_SIDE), self.min_leaf
        )
        n_right = n_known[column] - n_left
        allowed = np.minimum(n_left, n_right) >= least[column] - TOLERANCE
        after = _xlogx(n_left) + _xlogx(n_right)
        after -= (_xlogx(sums) + _xlogx(known.take(column, axis=1) - sums)).sum(axis=0)
        after[~allowed] = np.inf
        n_cuts = np.bincount(column, allowed, len(self.numeric))
        usable = n_cuts.nonzero()[0]
        if not usable.size:
            return []
        best = _first_minima(after, column, usable, TOLERANCE * total)
        # Choosing among many thresholds costs information, which comes off the gain.
        gains = _information(known[:, usable]) - after[best] - np.log2(n_cuts[usable])
        sizes = np.array([n_left[best], n_right[best], total - n_known[usable]])
        found = zip(
            (gains / total).tolist(),
            (gains / _information(sizes)).tolist(),
            usable.tolist(),
            zip(ranks[best].tolist(), ranks[best + 1].tolist(), strict=True),
            strict=True,
        )
        return [
            Candidate(gain, ratio, self.numeric[position], pair)
            for gain, ratio, position, pair in found
            if gain > TOLERANCE
        ]

    def _sums_by_value(
        self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each distinct known value of each column: its rank, the column's position, and
        each class's weight at or below it, `(K, M)`."""
        # Sorting ranks with the position packed beneath them is faster than an argsort.
        keys = self.ranks.take(rows, axis=1).astype(np.int64)
        keys <<= 32
        keys |= np.arange(len(rows))
        keys.sort(axis=1)
        ranks = keys >> 32
        keys &= 0xFFFFFFFF
        last_of_value = ranks != _MISSING_RANK
        last_of_value[:, :-1] &= ranks[:, :-1] != ranks[:, 1:]
        places = last_of_value.ravel().nonzero()[0]
        sums = np.empty((self.n_classes, len(places)))
        for label, row in enumerate(sums):
            (weights * (y == label)).take(keys).cumsum(axis=1).take(places, out=row)
        return ranks.take(places), places // len(rows), sums

    def _fans(
        self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray, total: float
    ) -> list[Candidate]:
        """The many-way split of each categorical column."""
        found = []
        for column in self.categorical:
            n_levels, codes = self.n_levels[column], self.values[column].take(rows)
            cell = y * (n_levels + 1) + np.fmin(codes, n_levels).astype(np.intp)  # NaN goes last.
            sums = np.bincount(cell, weights, self.n_classes * (n_levels + 1))
            sums = sums.reshape(self.n_classes, -1)
            sizes, known = sums.sum(axis=0), sums[:, :-1]
            if np.count_nonzero(sizes[:-1] >= self.min_leaf - TOLERANCE) >= 2:
                gain = _information(known.sum(axis=1)) - _information(known).sum()
                found.append(Candidate(gain / total, gain / _information(sizes), column, None))
        return found


def _first_minima(
    values: np.ndarray, group: np.ndarray, wanted: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each `wanted` one of the sorted groups, where its values first come near their least."""
    least = np.full(group[-1] + 1, -np.inf)
    least[wanted] = np.minimum.reduceat(values, group.searchsorted(wanted))
    near = (values <= least[group] + tolerance).nonzero()[0]
    return near[group[near].searchsorted(wanted)]


def _xlogx(x: np.ndarray) -> np.ndarray:
    return x * np.log2(np.maximum(x, 1e-300))


def _information(counts: np.ndarray) -> np.ndarray:
    """In bits, to tell the outcomes on axis 0 apart: their entropy times their total."""
    return _xlogx(counts.sum(axis=0)) - _xlogx(counts).sum(axis=0)
