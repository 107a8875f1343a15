"""When rows happened, and up to when their labels have arrived."""

import re
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.preparation.labels import NEGATIVE, POSITIVE, UNKNOWN
from csloss.preparation.values import DAY, as_numbers, extent
from csloss.tables import kind_of

_UNIT = r"s|seconds?|min|minutes?|h|hours?|d|days?|w|weeks?|y|years?"
_GAP = re.compile(rf"\s*(\d+(?:\.\d+)?)\s*({_UNIT})?\s*", re.IGNORECASE)
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}

# Ages are shares of the table's span, counted back from its end.
_LONGEST_TAIL = 0.2
_EDGES = np.linspace(0, 0.6, 121)
_BENDS = np.linspace(0, 0.4, 41)
_STEADY_LEVELS = np.geomspace(0.02, 1, 20)
_STRAYS = 0.005  # The share of the usual rate that is left where no label has arrived.
_CONVINCING = 6.0  # In log-likelihood, over a rate that never changes.


@dataclass(frozen=True)
class Timeline:
    """Labels take `gap` to arrive, so those after `settled` may be wrong. Dates are in seconds."""

    name: str
    gap: float = 0.0
    settled: float | None = None

    @classmethod
    def of(
        cls, column: pd.Series, gap: float | str | None, classes: np.ndarray, weight: np.ndarray
    ) -> Self:
        """From all of a table's rows, labelled or not. With no `gap`, the labels may show one."""
        if kind_of(column) == "text":
            raise InputError(f"the time `{column.name}` must hold dates or numbers")
        times = as_numbers(column).astype(np.float64)
        first, last = extent(times)
        if gap is not None:
            span = gap_in_units(gap, column)
        elif last > first:
            span = (last - first) * _unsettled_share(
                (last - times) / (last - first), classes, weight
            )
        else:
            span = 0.0
        return cls(str(column.name), span, last - span if span else None)

    def times(self, frame: pd.DataFrame) -> np.ndarray:
        return as_numbers(frame[self.name]).astype(np.float64)

    def unsettled(self, frame: pd.DataFrame) -> np.ndarray:
        return self.times(frame) > (np.inf if self.settled is None else self.settled)

    def gap_in_words(self, frame: pd.DataFrame) -> str:
        if kind_of(frame[self.name]) != "date":
            return f"{self.gap:,.4g}"
        size, unit = (self.gap / DAY, "day") if self.gap >= DAY else (self.gap / 3_600, "hour")
        return f"{size:.3g} {unit}{'s' * (size != 1)}"


def gap_in_units(gap: float | str, column: pd.Series, option: str = "--gap") -> float:
    """In seconds for a column of dates, else in the column's own unit."""
    parts, is_date = _GAP.fullmatch(str(gap)), kind_of(column) == "date"
    if not parts or (parts[2] and not is_date):
        like = "30d, 12h or 2w" if is_date else f"30, in the unit of `{column.name}`"
        raise InputError(f"{option} must be like {like}; got {gap}")
    return float(parts[1]) * (_SECONDS[(parts[2] or "d")[0].lower()] if is_date else 1)


def _unsettled_share(age: np.ndarray, classes: np.ndarray, weight: np.ndarray) -> float:
    """How far back a class's share of the rows starts to fall towards zero, if it does."""
    rows = np.histogram(age, _EDGES, weights=weight)[0]
    late = (POSITIVE, NEGATIVE) if (classes == UNKNOWN).any() else (POSITIVE,)
    falls = (_fall(np.histogram(age[classes == label], _EDGES)[0], rows) for label in late)
    return min(max(falls), _LONGEST_TAIL)


def _fall(found: np.ndarray, rows: np.ndarray) -> float:
    """Where a ramp to zero starts, if one fits the counts better than any drop to a level."""
    if not found.any():
        return 0.0
    age = (_EDGES[1:] + _EDGES[:-1]) / 2

    def fits(shapes: np.ndarray) -> np.ndarray:
        return np.log(shapes / (shapes @ rows)[:, None]) @ found

    # Shortest first, so that of equal fits the one that leaves out least wins.
    # A sheer drop to zero is tried at every edge, as a drop to a level is.
    sheer = [(edge, edge) for edge in _EDGES[_BENDS[-1] > _EDGES]]
    full, zero = np.array(sorted(sheer + [p[::-1] for p in combinations(_BENDS, 2)])).T
    ramps = fits(((age - zero[:, None]) / (full - zero + 1e-9)[:, None]).clip(_STRAYS, 1))
    steps = np.where(age < _EDGES[:, None, None], _STEADY_LEVELS[:, None], 1).reshape(-1, len(age))
    bar = max(fits(steps).max(), ramps[0] + _CONVINCING * _dispersion(found, rows))
    return float(full[ramps.argmax()]) if ramps.max() > bar else 0.0


def _dispersion(found: np.ndarray, rows: np.ndarray) -> float:
    """How much more than chance the counts jump, as copies and bursts make them do."""
    surplus = (found - rows * found.sum() / rows.sum())[rows > 0]
    jumps = np.sort(np.diff(surplus) ** 2)[:-1]  # The largest may be the fall itself.
    return max(float(jumps.sum() / (2 * found.sum())), 1.0)
