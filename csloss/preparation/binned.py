"""A quick model of one binned column at a time, to tell which columns say something new."""

import numpy as np

# Closer together in the tails, where rare positives lie.
_QUANTILES = np.array([0, 0.01, 0.04, 0.11, 0.23, 0.4, 0.6, 0.77, 0.89, 0.96, 0.99])
_BINS = len(_QUANTILES) + 2
_ROWS_FOR_EDGES = 1_000
_SHRINKAGE = 2.0


def binned(columns: np.ndarray) -> np.ndarray:
    """Bin numbers for `(C, N)` values; 0 where one is missing."""
    ordered = np.sort(columns[:, :: columns.shape[1] // _ROWS_FOR_EDGES + 1])
    last = np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0)
    edges = np.take_along_axis(ordered, (last * _QUANTILES).astype(np.intp), axis=1)
    bins = (~np.isnan(columns)).astype(np.uint8)
    for edge in edges.T:
        bins += columns > edge[:, None]
    return bins


class Residuals:
    """What is left to explain of `y`, after the binned columns that were added."""

    def __init__(self, y: np.ndarray) -> None:
        self._y, self._logits = y, np.full(len(y), np.log((y.sum() + 1) / ((~y).sum() + 1)))
        self._update()

    def add(self, bins: np.ndarray) -> None:
        slope, curve = self._sums(bins)
        self._logits += (slope / (curve + _SHRINKAGE)).clip(-2, 2)[bins]
        self._update()

    def gains(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By binned column: a chi-square for what it would add, and its mean under pure chance."""
        slope, curve = np.array([self._sums(bins) for bins in columns]).transpose(1, 0, 2)
        slope -= curve * self._slope.sum() / self._curve.sum()
        shrunk = curve + _SHRINKAGE
        by_chance = curve * (1 - curve / self._curve.sum()) / shrunk
        return (slope**2 / shrunk).sum(axis=1), by_chance.sum(axis=1)

    def evidence(self, columns: np.ndarray) -> np.ndarray:
        """By binned column, about a standard normal number if it adds nothing."""
        gain, by_chance = self.gains(columns)
        return np.sqrt(2 * gain) - np.sqrt(2 * by_chance.clip(0))

    def _sums(self, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bins = bins.astype(np.intp)
        return np.bincount(bins, self._slope, _BINS), np.bincount(bins, self._curve, _BINS)

    def _update(self) -> None:
        proba = 1 / (1 + np.exp(-self._logits))
        self._slope, self._curve = self._y - proba, proba * (1 - proba)
