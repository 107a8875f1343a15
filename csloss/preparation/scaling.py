"""Bringing encoded columns to the scale that a network or a linear model needs."""

from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from csloss.preparation.selection import ALWAYS_KEPT, evidence_alone, worth_keeping

LARGEST_INPUT = 1e18  # Its square is still a float32.
_VECTORS = ("low", "high", "center", "spread", "mean", "gain")
_RAMP_VECTORS = ("ramp_low", "ramp_high", "ramp_mean")
_SAMPLE_ROWS = 4_096
_QUARTILE_RANGES = 3.0  # Within this many of the median, asinh is close to a straight line.
_BENT_COLUMNS, _RAMPS = 12, 8
_TELLING = 2.0  # Standard errors.
_TOO_RARE_TO_BEND = 0.02  # So rare a class lies in the tails, which ramps only blur.


@dataclass(frozen=True)
class Scaler:
    """`(asinh((clip(x) - center) / spread) - mean) * gain`, then flags for missing values.

    A missing value becomes 0. With `robust` off there is no clip and no asinh. Only the `kept`
    columns are read, or else all. Last come ramps, with which a network bends easily: each
    rises from 0 to 1 as the scaled column in `ramped` goes from `ramp_low` to `ramp_high`.
    """

    robust: bool
    low: np.ndarray
    high: np.ndarray
    center: np.ndarray
    spread: np.ndarray
    mean: np.ndarray
    gain: np.ndarray
    flagged: np.ndarray
    kept: np.ndarray | None
    ramped: np.ndarray
    ramp_low: np.ndarray
    ramp_high: np.ndarray
    ramp_mean: np.ndarray

    @classmethod
    def selective(cls, x: np.ndarray, y: np.ndarray, bends: bool = True) -> Self:
        """Robust, without the noise among many columns, and with ramps on the most telling."""
        bends = bends and _TOO_RARE_TO_BEND < y.mean() < 1 - _TOO_RARE_TO_BEND
        if x.shape[1] <= ALWAYS_KEPT and not bends:
            return cls.fit(x)
        evidence = evidence_alone(x, y)
        kept = worth_keeping(evidence, ALWAYS_KEPT)
        scaler = cls.fit(x) if len(kept) == x.shape[1] else replace(cls.fit(x[:, kept]), kept=kept)
        return scaler._with_ramps(x, evidence[kept]) if bends else scaler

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
        return len(self.gain) + len(self.flagged) + len(self.ramped)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = x if self.kept is None else x[:, self.kept]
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
        if self.width == len(self.gain):
            return z
        ramps = z[:, self.ramped].clip(self.ramp_low, self.ramp_high) - self.ramp_mean
        ramps /= self.ramp_high - self.ramp_low
        return np.hstack([z, np.isnan(x[:, self.flagged]), ramps])

    def without_ramps(self) -> Self:
        return self.from_dict({k: v for k, v in self.to_dict().items() if "ramp" not in k})

    def to_dict(self) -> dict[str, Any]:
        return {
            field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {
            name: np.array(saved.get(name, []), np.float32) for name in _VECTORS + _RAMP_VECTORS
        }
        arrays |= {name: np.array(saved.get(name, []), np.intp) for name in ("flagged", "ramped")}
        kept = None if saved.get("kept") is None else np.array(saved["kept"], np.intp)
        return cls(saved["robust"], kept=kept, **arrays)

    def _with_ramps(self, x: np.ndarray, evidence: np.ndarray) -> Self:
        """Between quantiles, so that each ramp has as many rows."""
        z = np.sort(self(x[:: len(x) // _SAMPLE_ROWS + 1]), axis=0)
        quantiles = z[np.linspace(0, len(z) - 1, _RAMPS + 1).astype(np.intp)]
        telling = np.argsort(-evidence, kind="stable")[: (evidence > _TELLING).sum()]
        edges = [(at, np.unique(quantiles[:, at].round(3))) for at in telling]
        edges = [(at, own) for at, own in edges if len(own) > 2][:_BENT_COLUMNS]
        ramps = [
            (at, low, high, z[:, at].clip(low, high).mean())
            for at, own in edges
            for low, high in pairwise(own)
        ]
        vectors = zip(("ramped", *_RAMP_VECTORS), np.reshape(ramps, (-1, 4)).T, strict=True)
        return self.from_dict(self.to_dict() | dict(vectors))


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
