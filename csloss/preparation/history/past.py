"""What is known of an entity when a row arrives, read off running sums over its rows.

Each function takes plain numbers for one live row, or arrays for many. The sums are of whole
numbers, so that both agree exactly and a huge amount spoils no other window.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from csloss.preparation.history.plan import History

Value = Any  # A number, or an array with one for each row.
UNITS = 10_000  # To one of the amount.
LOG_UNITS = 1_024
LARGE = 3  # Times the entity's mean amount.
_MOST_UNITS = 1e15


class Sums(NamedTuple):
    """Over some rows. A good row is one that is not known to be positive.

    Amounts count by their size: a refund moves as much money as a payment.
    """

    rows: Value
    priced: Value  # Rows that have an amount.
    amount: Value
    large: Value
    positives: Value
    good: Value
    good_priced: Value
    good_amount: Value
    good_log: Value
    good_log_squared: Value
    new_partners: Sequence[Value]


N_PLAIN = len(Sums._fields) - 1
PRICED, AMOUNT, POSITIVES, GOOD = map(Sums._fields.index, ("priced", "amount", "positives", "good"))


class Past(NamedTuple):
    """One entity at the moment of a row. What the windows do not hold is NaN."""

    amount: Value  # The row's own, in units.
    with_partners: Sequence[Value]  # The longest window's rows that share each other entity too.
    recent: list[Sums]  # For each window.
    since_last: Value
    last_amount: Value
    known: list[Sums] = []  # noqa: RUF012 - for each window of outcomes
    since_positive: Value = math.nan
    since_good: Value = math.nan
    positives_in_a_row: Value = math.nan


def where(condition: Value, value: Value, otherwise: Value = math.nan) -> Value:
    if isinstance(condition, np.ndarray):
        return np.where(condition, value, otherwise)
    return value if condition else otherwise


def ratio(above: Value, below: Value) -> Value:
    return above / where(below > 0, below)


def in_units(amount: Value) -> Value:
    most = _MOST_UNITS / UNITS
    return np.rint(np.minimum(np.maximum(amount, -most), most) * UNITS) + 0.0  # No minus zero.


def log_units(units: Value) -> Value:
    log = np.log if isinstance(units, np.ndarray) else math.log
    return log(units + UNITS / 100) * LOG_UNITS // 1


def tally(
    units: Value, positive: Value, mean: Value, with_partners: Sequence[Value]
) -> list[Value]:
    """What a row adds to each of the `Sums`. `mean` is the amount's, in its longest window."""
    priced, good = units == units, 1 - positive
    amount = where(priced, abs(units), 0)
    log = log_units(amount) * priced
    return [
        *(1, priced, amount, amount > LARGE * mean, positive),
        *(good, good * priced, good * amount, good * log, good * log * log),
        *(rows == 0 for rows in with_partners),
    ]


def look_back(
    history: History,
    times: np.ndarray,
    sums: np.ndarray,
    here: Value,
    edges: np.ndarray,
    units: Value,
    with_partners: Sequence[Value],
) -> Past:
    """The past of the rows at `here`, in a line of rows that is sorted by entity and time.

    `sums[i]` adds the tallies of the rows before `i`. `edges` has, for each of `history.ages`,
    the entity's first row that is no older.
    """
    n_windows, now = len(history.windows), times[here]
    at_edges, last = sums.take(edges, axis=0), here - 1
    has_last = last >= edges[n_windows - 1]
    has_amount = has_last & (sums[here, PRICED] > sums[last, PRICED])
    past = Past(
        units,
        with_partners,
        _named(sums.take(here, axis=0) - at_edges[:n_windows]),
        where(has_last, now - times[last]),
        where(has_amount, sums[here, AMOUNT] - sums[last, AMOUNT]),
    )
    if history.gap is None:
        return past
    stop, first, at_stop = edges[n_windows], edges[-1], at_edges[n_windows].T
    positive = sums[:, POSITIVES].searchsorted(at_stop[POSITIVES]) - 1
    good = sums[:, GOOD].searchsorted(at_stop[GOOD]) - 1
    return Past(
        *past[:5],
        _named(at_edges[n_windows] - at_edges[n_windows + 1 :]),
        where(positive >= first, now - times[positive]),
        where(good >= first, now - times[good]),
        stop - where(good >= first, good + 1, first),
    )


def _named(windows: np.ndarray) -> list[Sums]:
    """From `(windows, sums)` for one row, or `(windows, rows, sums)`."""
    parts = windows.tolist() if windows.ndim == 2 else windows.swapaxes(1, 2)
    return [Sums._make((*sums[:N_PLAIN], sums[N_PLAIN:])) for sums in parts]
