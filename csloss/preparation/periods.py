"""Calendar periods of days, which are counted from 1970. A week starts on Monday."""

import numpy as np

DAYS_IN = {"day": 1, "week": 7, "month": 30.436875, "quarter": 91.310625, "year": 365.2425}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def period_starts(days: np.ndarray, period: str, later: int = 0) -> np.ndarray:
    """The first day of each day's period, or of one that many periods `later`."""
    if period not in _MONTHS_IN:
        length = int(DAYS_IN[period])
        return days - (days + 3) % length + later * length
    months, length = days.astype("M8[D]").astype("M8[M]").astype(np.int64), _MONTHS_IN[period]
    first = months - months % length + later * length
    return first.astype("M8[M]").astype("M8[D]").astype(np.int64)


def periods_covered(days: np.ndarray, rows: np.ndarray, period: str) -> float:
    """The periods that have rows. One that is only partly among `rows` counts in part.

    So does one that the table starts or ends in, unless all its rows are dated by the period alone.
    """
    starts, place = np.unique(period_starts(days, period), return_inverse=True)
    ends, shares = period_starts(starts, period, later=1), 1 / np.bincount(place)
    if _step(np.unique(days)) < 0.9 * DAYS_IN[period]:
        shares *= (ends.clip(max=days.max() + 1) - starts.clip(days.min())) / (ends - starts)
    return float(shares[place[rows]].sum())


def days_spanned(days: np.ndarray, rows: np.ndarray) -> float:
    """The calendar days that `rows` stand for. Each date takes its share of those with no row."""
    distinct = np.unique(days)
    each = (np.ptp(distinct) + _step(distinct)) / len(distinct)
    return float(each * periods_covered(days, rows, "day"))


def _step(distinct: np.ndarray) -> float:
    """The usual days from one date to the next."""
    return float(np.median(np.diff(distinct))) if len(distinct) > 1 else 1.0
