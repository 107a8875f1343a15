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


class Own(NamedTuple):
    """What a row brings itself. It goes before the row at `place` in its line."""

    place: Value
    time: Value
    units: Value
    with_partners: Sequence[Value]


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
    if condition is True:
        return value
    return otherwise if condition is False else np.where(condition, value, otherwise)


def ratio(above: Value, below: Value) -> Value:
    return above / where(below > 0, below)


def whole_units(amount: Value) -> Value:
    most = _MOST_UNITS / UNITS
    return (where(amount > most, most, where(amount < -most, -most, amount)) * UNITS + 0.5) // 1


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
    history: History, times: np.ndarray, sums: np.ndarray, edges: np.ndarray, own: Own
) -> Past:
    """From a line of rows that is sorted by entity and time.

    `sums[i]` adds the tallies of the rows before `i`. `edges` has, for each of `history.ages`,
    the entity's first row that is no older.
    """
    n_windows, here, is_one = len(history.windows), own.place, edges.ndim == 1
    at_edges, starts = sums.take(edges, axis=0), edges.tolist() if is_one else edges
    time_at = times.item if is_one else times.take

    def since(row: Value, first: Value) -> Value:
        return where(row >= first, own.time - time_at(row))

    at_here, first = sums.take(here, axis=0), starts[n_windows - 1]
    last = (at_here - sums.take(here - 1, axis=0)).T
    last = last.tolist() if is_one else last
    recent = (
        own.units,
        own.with_partners,
        _named(at_here - at_edges[:n_windows]),
        since(here - 1, first),
        where((here > first) & (last[PRICED] > 0), last[AMOUNT]),
    )
    if history.gap is None:
        return Past(*recent)
    stop, first, at_stop = starts[n_windows], starts[-1], at_edges[n_windows]
    positive, good = (sums[:, of].searchsorted(at_stop.T[of]) - 1 for of in (POSITIVES, GOOD))
    positive, good = (int(positive), int(good)) if is_one else (positive, good)
    return Past(
        *recent,
        _named(at_stop - at_edges[n_windows + 1 :]),
        since(positive, first),
        since(good, first),
        stop - where(good >= first, good + 1, first),
    )


def _named(windows: np.ndarray) -> list[Sums]:
    """From `(windows, sums)` for one row, or `(windows, rows, sums)`."""
    parts = windows.tolist() if windows.ndim == 2 else windows.swapaxes(1, 2)
    return [Sums._make((*sums[:N_PLAIN], sums[N_PLAIN:])) for sums in parts]
