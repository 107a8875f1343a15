"""Bringing encoded columns to the scale that a network or a linear model needs."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

LARGEST_INPUT = 1e18  # Its square is still a float32.
_VECTORS = ("low", "high", "center", "spread", "mean", "gain")
_SAMPLE_ROWS = 4_096
_QUARTILE_RANGES = 3.0  # Within this many of the median, asinh is close to a straight line.


@dataclass(frozen=True)
class Scaler:
    """`(asinh((clip(x) - center) / spread) - mean) * gain`, then flags for missing values.

    A missing value becomes 0. With `robust` off there is no clip and no asinh.
    """

    robust: bool
    low: np.ndarray
    high: np.ndarray
    center: np.ndarray
    spread: np.ndarray
    mean: np.ndarray
    gain: np.ndarray
    flagged: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, robust: bool = True) -> Self:
        low, high = np.nan_to_num(np.fmin.reduce(x)), np.nan_to_num(np.fmax.reduce(x))
        flagged = np.flatnonzero(np.isnan(x.min(axis=0)))
        if robust:
            sample = x[:: max(len(x) // _SAMPLE_ROWS, 1)].T.astype(np.float64, "C")
            center, spread = _robust_place(sample, low, high)
            squashed, ends = (
                np.arcsinh((values - center[:, None]) / spread[:, None])
                for values in (sample, np.column_stack([low, high]))
            )
            mean, deviation = _mean_and_deviation(squashed)
            # Standardising a rare level would make it a huge input.
            two_valued = ~((sample > low[:, None]) & (sample < high[:, None])).any(axis=1)
            deviation = np.where(two_valued, 0.7 * np.ptp(ends, axis=1), deviation)
        else:
            center, spread = np.zeros_like(low), np.ones_like(low)
            mean, deviation = _mean_and_deviation(x.T.astype(np.float64))
        varies = (high > low) & (deviation > 0)
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
        vectors = zip(_VECTORS, (low, high, center, spread, mean, gain), strict=True)
        return cls.from_dict({"robust": robust, "flagged": flagged, **dict(vectors)})

    @property
    def width(self) -> int:
        return len(self.gain) + len(self.flagged)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.robust:
            z = np.clip(x, self.low, self.high)
            with np.errstate(over="ignore"):
                z -= self.center
                z /= self.spread
            z = _asinh(z)
            z -= self.mean
        else:
            z = x - self.mean
        z *= self.gain
        z[np.isnan(z)] = 0
        return np.hstack([z, np.isnan(x[:, self.flagged])]) if len(self.flagged) else z

    def to_dict(self) -> dict[str, Any]:
        return {
            field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        vectors = {name: np.array(saved[name], np.float32) for name in _VECTORS}
        return cls(saved["robust"], flagged=np.array(saved["flagged"], np.intp), **vectors)


def _asinh(z: np.ndarray) -> np.ndarray:
    """Three times as fast as NumPy's, which most processors compute one value at a time."""
    size = np.minimum(np.abs(z), LARGEST_INPUT)
    size += np.sqrt(size * size + 1)
    return np.copysign(np.log(size, out=size), z, out=z)


def _robust_place(
    columns: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median and spread; where the quartiles meet, a wider measure stands in."""
    ordered = np.sort(columns)
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    places = (last[:, None] * np.array([0.25, 0.5, 0.75])).round().astype(np.intp)
    lower, median, upper = np.nan_to_num(np.take_along_axis(ordered, places, axis=1)).T
    spread = upper - lower
    for wider in (_mean_and_deviation(columns)[1], high - low, 1.0):
        spread = np.where(spread > 0, spread, wider)
    return median, _QUARTILE_RANGES * spread


def _mean_and_deviation(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(columns)
    count = np.maximum(known.sum(axis=1), 1)
    mean = columns.sum(axis=1, where=known) / count
    return mean, np.sqrt(np.square(columns - mean[:, None]).sum(axis=1, where=known) / count)
