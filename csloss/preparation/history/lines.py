"""Many entities' rows at once: sorted by entity and time, with their running sums."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from csloss.preparation.history.events import NO_KEY, hashed
from csloss.preparation.history.past import Own, Past, look_back, ratio, tally
from csloss.preparation.history.plan import History
from csloss.preparation.labels import POSITIVE


class Order(NamedTuple):
    """Rows sorted by key, then time, then as they came."""

    rows: np.ndarray
    places: np.ndarray  # Key and time as one complex number, which NumPy compares in that order.

    @classmethod
    def of(cls, keys: np.ndarray, times: np.ndarray) -> Self:
        codes, distinct = pd.factorize(keys)
        by_time = times.argsort(kind="stable")
        small = codes.astype(np.min_scalar_type(len(distinct)))  # These sort in linear time.
        rows = by_time[small[by_time].argsort(kind="stable")]
        return cls(rows, codes[rows] + 1j * times[rows])

    def edges(self, ages: np.ndarray | float, here: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each age and sorted row, the first row with its key that is no older."""
        return self.places.searchsorted(np.add.outer(-1j * ages, self.places[here]))


class Lines:
    """Events that all have the entity, with every row of each one that is among them."""

    def __init__(self, history: History, entity: int, events: np.ndarray) -> None:
        self.history, self.order = history, Order.of(events["keys"][:, entity], events["time"])
        self.events = events = events.take(self.order.rows)
        self.times, units = events["time"].copy(), events["units"].copy()
        self.with_partners = [self._shared(entity, other) for other in history.partners(entity)]
        first, priced = self.order.edges(history.longest), ~np.isnan(units)
        amounts, counts = _running([np.where(priced, abs(units), 0), priced], len(events)).T
        mean = ratio(amounts[:-1] - amounts[first], counts[:-1] - counts[first])
        tallies = tally(units, events["outcome"] == POSITIVE, mean, self.with_partners)
        self.sums = _running(tallies, len(events))

    def past(self, here: np.ndarray) -> Past:
        edges = self.order.edges(self.history.ages, here)
        shared = [rows[here] for rows in self.with_partners]
        own = Own(here, self.times[here], self.events["units"][here], shared)
        return look_back(self.history, self.times, self.sums, edges, own)

    def _shared(self, entity: int, partner: int) -> np.ndarray:
        keys = self.events["keys"]
        pairs = Order.of(hashed(keys[:, entity], keys[:, partner]), self.times)
        counts = np.empty(len(keys))
        counts[pairs.rows] = np.arange(len(keys)) - pairs.edges(self.history.longest)
        return np.where(keys[:, partner] == NO_KEY, np.nan, counts)


def _running(tallies: list[np.ndarray], n_rows: int) -> np.ndarray:
    """`(rows + 1, tallies)`. A sum may wrap around; the difference of two is still right."""
    sums = np.zeros((n_rows + 1, len(tallies)), np.int64)
    for at, values in enumerate(tallies):
        sums[1:, at] = values
    return np.cumsum(sums, axis=0, out=sums)
