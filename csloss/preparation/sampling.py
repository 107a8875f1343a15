"""Thinning each class to the rows with the lowest random keys.

Which rows stay then depends on the keys alone, not on how the table was cut into batches or
shared among processes.
"""

from typing import NamedTuple

import numpy as np


class SampleSize(NamedTuple):
    """How many rows of a class a sample keeps: `ratio` for each of the other, within bounds."""

    least: int
    ratio: int
    most: int

    def room(self, counts: np.ndarray) -> np.ndarray:
        """For negatives and positives, from how many there are of each."""
        return np.clip(self.ratio * counts[1::-1], self.least, self.most)


# More rows of the common class than this add time and no savings.
FOR_FITTING = SampleSize(least=40_000, ratio=15, most=250_000)
FOR_VALIDATING = SampleSize(least=8_000, ratio=15, most=40_000)
FOR_HOLDING = SampleSize(least=1_000_000, ratio=1, most=1_000_000)


def lowest_keys(classes: np.ndarray, keys: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The positions, in order, of at most `room[k]` rows of each class `k`."""
    kept = np.ones(len(classes), bool)
    for label, size in enumerate(room):
        rows = np.flatnonzero(classes == label)
        if len(rows) > size:
            kept[rows[np.argpartition(keys[rows], size)[size:]]] = False
    return np.flatnonzero(kept)


def stands_for(classes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each kept row, how many of the `seen` rows of its class it stands for."""
    kept = np.bincount(classes, minlength=len(seen))
    return (seen / np.maximum(kept, 1))[classes.astype(np.intp)]


def thinned(
    y: np.ndarray, size: SampleSize, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of a random sample, and how many rows each stands for."""
    seen = np.bincount(y, minlength=2)
    # A stream of its own: a table simulated with the same seed would hold these very numbers.
    keys = np.random.default_rng(rng.integers(2**63)).random(len(y))
    kept = lowest_keys(y, keys, size.room(seen))
    return kept, stands_for(y[kept], seen)


def rarer_class(y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Which rows are of the class that has less weight."""
    return y if weight[y].sum() <= weight[~y].sum() else ~y
