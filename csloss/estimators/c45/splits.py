"""Choosing each node's test: the best gain ratio among the columns of at least average gain.

Most nodes are small, so a batch of G nodes is searched at once, in all columns.
"""

from typing import NamedTuple

import numpy as np

TOLERANCE = 1e-6
GAIN_SLACK = 1e-3  # A gain this far below the average still counts as average.
MOST_NEEDED_A_SIDE = 25
MANY_LEVELS = 0.3  # With more levels a row than this, a column would inflate the average gain.


class Test(NamedTuple):
    """`value <= threshold` or not; or, with a NaN threshold, one branch for each level."""

    column: int
    threshold: float
    n_branches: int


class Batch(NamedTuple):
    """The rows of G nodes, one node after another."""

    rows: np.ndarray
    weights: np.ndarray
    y: np.ndarray
    node: np.ndarray
    totals: np.ndarray  # (G,)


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
        self.values, self.n_levels, self.y = values, n_levels, y
        self.n_classes, self.min_leaf = n_classes, min_leaf
        self.numeric, self.categorical = np.flatnonzero(n_levels == 0), np.flatnonzero(n_levels)
        many = n_levels >= MANY_LEVELS * len(y)
        self.averaged = ~many | many.all()
        self.distinct: dict[int, np.ndarray] = {}
        self.missing_rank = (1 << len(y).bit_length()) - 1
        self.ranks = np.empty((len(self.numeric), len(y)), np.int32)
        for ranks, column in zip(self.ranks, self.numeric.tolist(), strict=True):
            self.distinct[column], ranks[:] = np.unique(values[column], return_inverse=True)
            ranks[np.isnan(values[column])] = self.missing_rank
        # Each categorical column has a run of slots: one for missing, then one for each level.
        self.first_slots = np.cumsum([0, *n_levels[self.categorical] + 1])
        codes = np.nan_to_num(values[self.categorical].T + 1).astype(np.intp, order="C")
        self.slots = codes + self.first_slots[:-1]

    def best_tests(self, rows: list[np.ndarray], weights: list[np.ndarray]) -> list[Test | None]:
        """For each node's rows and weights, its test, or None where no test gains."""
        node = np.repeat(np.arange(len(rows)), [len(of_node) for of_node in rows])
        all_rows, all_weights = np.concatenate(rows), np.concatenate(weights)
        batch = Batch(all_rows, all_weights, self.y[all_rows], node, np.bincount(node, all_weights))
        gain, spread, below, above = found = np.full((4, len(self.values), len(rows)), np.nan)
        if self.numeric.size:
            found[:, self.numeric] = self._cuts(batch)
        if self.categorical.size:
            found[:2, self.categorical] = self._fans(batch)
        columns = self._best_columns(gain / batch.totals, spread / batch.totals)
        return [
            None if column < 0 else self._test(column, below[column, g], above[column, g])
            for g, column in enumerate(columns.tolist())
        ]

    def _best_columns(self, gain: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """`(G,)`, or -1, from `(F, G)` gains that are NaN where a column offers no test."""
        counted = ~np.isnan(gain) & self.averaged[:, None]
        average = gain.sum(axis=0, where=counted) / counted.sum(axis=0).clip(1)
        eligible = (gain >= average - GAIN_SLACK) & counted.any(axis=0)
        ratio = np.divide(gain, spread, out=np.zeros_like(gain), where=eligible)
        best = ratio.max(axis=0)
        return np.where(best > TOLERANCE, (ratio >= best - TOLERANCE).argmax(axis=0), -1)

    def _test(self, column: int, rank_below: float, rank_above: float) -> Test:
        if n_levels := int(self.n_levels[column]):
            return Test(column, np.nan, n_levels)
        # The threshold is a training value: the largest that is not past the middle of the gap.
        between = self.distinct[column][int(rank_below) : int(rank_above) + 1]
        middle = between[0] + (between[-1] - between[0]) * (0.5 + 1e-9)
        return Test(column, float(between[between[:-1].searchsorted(middle, "right") - 1]), 2)

    def _cuts(self, batch: Batch) -> np.ndarray:
        """`(4, columns, G)`: each best cut's gain and spread in bits, and the ranks beside it."""
        totals = np.tile(batch.totals, len(self.numeric))
        ranks, run, left = self._sums_by_value(batch)
        found = np.full((4, len(totals)), np.nan)
        if run.size:
            known = left.take(run.searchsorted(np.arange(len(totals)), "right") - 1, axis=1)
            after = self._information_after(left, known, run)
            n_cuts = np.bincount(run, after < np.inf, len(totals))
            usable = n_cuts.nonzero()[0]
            best = _first_minima(after, run, usable, TOLERANCE * totals)
            known, totals = known[:, usable], totals[usable]
            # Choosing among many thresholds takes information, which comes off the gain.
            gain = _information(known) - after[best] - np.log2(n_cuts[usable])
            gain[gain <= TOLERANCE * totals] = np.nan
            n_left, n_known = left[:, best].sum(axis=0), known.sum(axis=0)
            spread = _information(np.array([n_left, n_known - n_left, totals - n_known]))
            found[:, usable] = gain, spread, ranks[best], ranks[best + 1]
        return found.reshape(4, len(self.numeric), -1)

    def _sums_by_value(self, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each distinct known value in each run (one column of one node): its rank, its run,
        and each class's weight in that run up to it, `(K, M)`."""
        n_rows, n_nodes = len(batch.rows), len(batch.totals)
        # Sorting (node, rank, position) packed into one integer is faster than an argsort.
        rank_bits, position_bits = self.missing_rank.bit_length(), n_rows.bit_length()
        keys = self.ranks.take(batch.rows, axis=1) | batch.node.astype(np.int64) << rank_bits
        keys = keys << position_bits | np.arange(n_rows)
        keys.sort(axis=1)
        order, keys = keys & (1 << position_bits) - 1, keys >> position_bits
        last_of_value = keys & self.missing_rank != self.missing_rank
        last_of_value[:, :-1] &= keys[:, :-1] != keys[:, 1:]
        places = last_of_value.ravel().nonzero()[0]
        keys = keys.take(places)
        node = keys >> rank_bits
        left = np.empty((self.n_classes, len(places)))
        for label, sums in enumerate(left):
            weights = batch.weights * (batch.y == label)
            by_node = np.bincount(batch.node, weights)
            earlier = by_node.cumsum() - by_node
            sums[:] = weights.take(order).cumsum(axis=1).take(places) - earlier[node]
        return keys & self.missing_rank, places // n_rows * n_nodes + node, left

    def _information_after(
        self, left: np.ndarray, known: np.ndarray, run: np.ndarray
    ) -> np.ndarray:
        """`(M,)` bits still needed after each cut; infinite where a side would be too small."""
        least = np.minimum(0.1 * known.sum(axis=0) / self.n_classes, MOST_NEEDED_A_SIDE)
        least = np.maximum(least, self.min_leaf) - TOLERANCE
        right = known.take(run, axis=1) - left
        allowed = np.minimum(left.sum(axis=0), right.sum(axis=0)) >= least[run]
        return np.where(allowed, _information(left) + _information(right), np.inf)

    def _fans(self, batch: Batch) -> np.ndarray:
        """`(2, columns, G)`: the gain and spread in bits of each many-way split."""
        starts = self.first_slots[:-1]
        shape = self.n_classes, len(batch.totals), self.first_slots[-1]
        offsets = (batch.y * shape[1] + batch.node) * shape[2]
        cells = (self.slots.take(batch.rows, axis=0) + offsets[:, None]).ravel()
        sums = np.bincount(cells, batch.weights.repeat(len(starts)), np.prod(shape)).reshape(shape)

        def by_column(by_slot: np.ndarray) -> np.ndarray:
            return np.add.reduceat(by_slot, starts, axis=-1, dtype=np.float64)

        spread = _xlogx(batch.totals)[:, None] - by_column(_xlogx(sums.sum(axis=0)))
        sums[..., starts] = 0  # Rows with a missing value count in the spread, not in the gain.
        gain = _information(by_column(sums)) - by_column(_information(sums))
        gain[by_column(sums.sum(axis=0) >= self.min_leaf - TOLERANCE) < 2] = np.nan
        return np.array([gain.T, spread.T])


def _first_minima(
    values: np.ndarray, run: np.ndarray, wanted: np.ndarray, tolerances: np.ndarray
) -> np.ndarray:
    """Where the values of each `wanted` run first come near their least. The other runs are inf."""
    least = np.full(len(tolerances), -np.inf)
    least[wanted] = np.minimum.reduceat(values, run.searchsorted(wanted))
    near = (values <= (least + tolerances)[run]).nonzero()[0]
    return near[run[near].searchsorted(wanted)]


def _xlogx(x: np.ndarray) -> np.ndarray:
    return x * np.log2(np.maximum(x, 1e-300))


def _information(counts: np.ndarray) -> np.ndarray:
    """In bits, to tell the outcomes on axis 0 apart: their entropy times their total."""
    return _xlogx(counts.sum(axis=0)) - _xlogx(counts).sum(axis=0)
