"""The tested rows' dates, what was saved in a month of them, and the results of each period."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from csloss.evaluation.ledger import Ledger
from csloss.evaluation.validation import Validation
from csloss.preparation.periods import DAYS_IN, days_spanned, period_starts
from csloss.preparation.values import extent
from csloss.preparation.zones import days_as_written
from csloss.report.results import OverTime, Period
from csloss.tables import kind_of

_MOST_PERIODS = 15
_FEWEST_DAYS = 3  # Fewer say too little of a month.
_SLIVER = 0.2  # Of the median period's rows.


def over_time(validation: Validation, ledger: Ledger, action: np.ndarray) -> OverTime | None:
    """By the calendar where rows have dates; by fold where their time is a plain number."""
    problem, tested = validation.problem, validation.tested
    name, saved = problem.time or problem.features.calendar.event, ledger.saved(action)
    if name is None:
        return None
    if kind_of(problem.frame[name]) != "date":
        times = problem.frame[name].to_numpy(np.float64)[tested]
        fold = np.repeat(np.arange(len(validation.folds)), [len(f.test) for f in validation.folds])
        periods = _periods(ledger, action, saved, fold, times, lambda time: f"{time:,.10g}")
        return OverTime(column=name, periods=periods) if problem.separation.forward else None
    column = problem.frame[name]
    days = days_as_written(column.fillna(column.min()), problem.zones)
    first, last = extent(days)  # Without strays such as 9999-12-31.
    dated = (days >= first) & (days <= last) & column.notna().to_numpy()
    if not (own := dated[tested]).any():
        return None
    own_days = days[tested]
    length = np.ptp(own_days[own])
    period = next((p for p, n in DAYS_IN.items() if length / n < _MOST_PERIODS), "year")
    starts = _without_slivers(np.where(own, period_starts(own_days, period), np.nan))
    periods = _periods(ledger, action, saved, starts, own_days, _iso)
    span = days_spanned(days[dated], (dated.cumsum() - 1)[tested[own]])
    monthly = saved[own].sum() / span * DAYS_IN["month"] if span >= _FEWEST_DAYS else None
    return OverTime(column=name, periods=periods, period=period, saved_a_month=monthly)


def _without_slivers(starts: np.ndarray) -> np.ndarray:
    """The few rows of a period at either end join its neighbour."""
    counts = pd.Series(starts).value_counts()
    whole = counts.index[counts >= _SLIVER * counts.median()]
    return starts.clip(whole.min(), whole.max())


def _periods(
    ledger: Ledger,
    action: np.ndarray,
    saved: np.ndarray,
    codes: np.ndarray,
    times: np.ndarray,
    shown: Callable[[float], str],
) -> list[Period]:
    """One for each of the `codes`. Rows whose code is NaN are in none."""
    found, distinct = [], np.sort(pd.unique(codes))
    for rows in (np.flatnonzero(codes == code) for code in distinct[~np.isnan(distinct)]):
        weight, y, acted = ledger.weight[rows], ledger.y[rows], action[rows] > 0
        found.append(
            Period(
                first=shown(times[rows].min()),
                last=shown(times[rows].max()),
                rows=weight.sum(),
                passed=weight[~acted].sum(),
                positives=weight[y].sum(),
                caught=weight[y & acted].sum(),
                saved=saved[rows].sum(),
            )
        )
    return found


def _iso(day: float) -> str:
    return str(np.datetime64(int(day), "D"))
