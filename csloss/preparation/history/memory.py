"""The recent rows of a running service, from which each new row gets its history columns."""

import heapq
import itertools
import math
import statistics
from bisect import bisect_left, insort
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from csloss.errors import InputError
from csloss.preparation.history.columns import entity_columns
from csloss.preparation.history.events import NO_KEY, counted_once
from csloss.preparation.history.lines import Lines
from csloss.preparation.history.past import AMOUNT, N_PLAIN, PRICED, look_back, ratio, tally
from csloss.preparation.history.plan import History
from csloss.preparation.history.windows import length_words
from csloss.preparation.labels import POSITIVE

_CLOCK_ROWS = 64  # The clock follows the median of this many rows, so no stray date moves it.


class Row(NamedTuple):
    """Rows sort by time, then by arrival."""

    time: float
    arrival: int
    keys: tuple[int, ...]
    units: float
    id: int


class _Line:
    """One entity's rows in order, with the arrays that `look_back` reads and room to add to."""

    __slots__ = ("expired", "rows", "sums", "times")

    def __init__(self, rows: list[Row], times: np.ndarray, sums: np.ndarray) -> None:
        self.rows, self.times, self.sums, self.expired = rows, times, sums, 0
        self.refit()

    def refit(self) -> None:
        """Drop the expired rows. The spare room is filled so that the arrays stay sorted."""
        first, stop = self.expired, len(self.rows)
        size = (stop - first) * 5 // 4 + 2
        times, sums = np.full(size, math.inf), np.empty((size + 1, self.sums.shape[1]), np.int64)
        times[: stop - first], sums[: stop - first + 1] = (
            self.times[first:stop],
            self.sums[first : stop + 1],
        )
        self.rows, self.times, self.sums, self.expired = self.rows[first:], times, sums, 0


class Memory:
    """Holds the rows of the last `history.reach` and a little more. It is not thread-safe."""

    def __init__(self, history: History, batches: Iterable[np.ndarray]) -> None:
        """`batches` are the log's events so far, in its order."""
        self.history, self._lateness = history, max(history.short_windows[-1], history.pause)
        self._formulas = [[column.formula for column in of] for of in entity_columns(history)]
        self._partners = [history.partners(at) for at in range(len(history.entities))]
        self._pairings = list(itertools.combinations(range(len(history.entities)), 2))
        self._clock = -math.inf
        self._latest: list[float] = []
        events = counted_once(self._recent(batches))[0]
        self._arrivals = itertools.count(len(events))
        self._positives = set(np.flatnonzero(events["outcome"] == POSITIVE).tolist())  # By arrival.
        keys = map(tuple, events["keys"].tolist())
        times, units, ids = (events[name].tolist() for name in ("time", "units", "id"))
        rows = list(map(Row._make, zip(times, itertools.count(), keys, units, ids)))
        self._by_id = {row.id: row for row in rows if row.id != NO_KEY}
        self._by_age = sorted(rows)  # A heap.
        self._pairs: dict[tuple[int, ...], list[Row]] = {}
        for row in self._by_age:
            for pair in self._pairs_of(row):
                self._pairs.setdefault(pair, []).append(row)
        events["slot"] = np.arange(len(events))
        self._lines = [self._lines_of(at, events, rows) for at in range(len(history.entities))]

    def __len__(self) -> int:
        return len(self._by_age)

    def see(self, time: float, keys: tuple[int, ...], units: float, id: int) -> Row:
        """Remember a row, unless it is a retry. Either way, give the row as it is remembered."""
        row = self._by_id.get(id)
        if row and row.keys == keys and (row.units == units or math.isnan(units)):
            return row
        if time < self._clock - self._lateness:
            raise InputError(
                f"this row's `{self.history.time}` is over "
                f"{length_words(self._lateness, self.history.dated)} before the latest rows', so "
                "its history is forgotten; decide it with policy.decide(rows, history=...)"
            )
        self._advance(time)
        row = Row(time, next(self._arrivals), keys, units, id)
        heapq.heappush(self._by_age, row)
        if id != NO_KEY:
            self._by_id[id] = row
        for pair in self._pairs_of(row):
            insort(self._pairs.setdefault(pair, []), row)
        for entity, key in enumerate(keys):
            if key != NO_KEY:
                self._insert(entity, row)
        return row

    def columns(self, row: Row) -> list[float]:
        """The history columns of a remembered row, in their order."""
        values: list[float] = []
        starts = row.time - self.history.ages
        for entity, formulas in enumerate(self._formulas):
            if row.keys[entity] == NO_KEY:
                values += [math.nan] * len(formulas)
                continue
            line = self._lines[entity][row.keys[entity]]
            here, edges = bisect_left(line.rows, row), line.times.searchsorted(starts)
            sums, shared = line.sums[: here + 1], self._shared(entity, row)
            past = look_back(self.history, line.times, sums, here, edges, row.units, shared)
            values += [formula(past) for formula in formulas]
        return values

    def row_of(self, id: int) -> Row | None:
        return self._by_id.get(id)

    def record(self, row: Row, positive: bool) -> None:
        if positive == (row.arrival in self._positives):
            return
        self._positives ^= {row.arrival}
        for entity, key in enumerate(row.keys):
            if key != NO_KEY:
                line, unchanged = self._lines[entity][key], [math.nan] * (len(row.keys) - 1)
                after, before = (
                    tally(row.units, p, math.nan, unchanged) for p in (positive, not positive)
                )
                later = slice(bisect_left(line.rows, row) + 1, len(line.rows) + 1)
                line.sums[later] += np.array(after, np.int64) - np.array(before, np.int64)

    def _insert(self, entity: int, row: Row) -> None:
        """A late row changes what was large or new for those after it, so they are tallied anew."""
        line = self._lines[entity].get(row.keys[entity])
        if line is None:
            sums = np.zeros((1, N_PLAIN + len(row.keys) - 1), np.int64)
            line = self._lines[entity][row.keys[entity]] = _Line([], np.empty(0), sums)
        if len(line.rows) == len(line.times):
            line.refit()
        rows, times, sums = line.rows, line.times, line.sums
        rows.insert(place := bisect_left(rows, row), row)
        for at, each in enumerate(rows[place:], place):
            first = bisect_left(rows, (each.time - self.history.longest,))
            window = (sums[at] - sums[first]).tolist()
            mean, positive = ratio(window[AMOUNT], window[PRICED]), each.arrival in self._positives
            times[at], sums[at + 1] = (
                each.time,
                tally(each.units, positive, mean, self._shared(entity, each)),
            )
            sums[at + 1] += sums[at]

    def _shared(self, entity: int, row: Row) -> list[float]:
        """For each partner, the rows of the longest window that have both."""
        counts, start = [], (row.time - self.history.longest,)
        for partner in self._partners[entity]:
            one, other = (entity, partner) if entity < partner else (partner, entity)
            rows = self._pairs.get((one, other, row.keys[one], row.keys[other]))
            counts.append(bisect_left(rows, row) - bisect_left(rows, start) if rows else math.nan)
        return counts

    def _pairs_of(self, row: Row) -> list[tuple[int, ...]]:
        keys = row.keys
        return [(a, b, keys[a], keys[b]) for a, b in self._pairings if keys[a] and keys[b]]

    @property
    def _horizon(self) -> float:
        return self._clock - self._lateness - self.history.reach

    def _advance(self, time: float) -> None:
        self._latest.append(time)
        if len(self._latest) == _CLOCK_ROWS:
            self._clock = max(self._clock, statistics.median_low(self._latest))
            self._latest, horizon = [], self._horizon
            while self._by_age and self._by_age[0].time < horizon:
                self._forget(heapq.heappop(self._by_age))

    def _forget(self, row: Row) -> None:
        """It is the oldest of all."""
        self._positives.discard(row.arrival)
        if self._by_id.get(row.id) is row:
            del self._by_id[row.id]
        for pair in self._pairs_of(row):
            del self._pairs[pair][0]
            if not self._pairs[pair]:
                del self._pairs[pair]
        for lines, key in zip(self._lines, row.keys, strict=True):
            if line := lines.get(key):
                line.expired += 1
                if line.expired == len(line.rows):
                    del lines[key]
                elif 2 * line.expired > len(line.rows):
                    line.refit()

    def _recent(self, batches: Iterable[np.ndarray]) -> np.ndarray:
        """Sets the clock, and never holds many more events than it gives."""
        kept, latest = [], np.empty(0)
        for events in batches:
            latest = np.sort(np.append(latest, events["time"][events["keys"].any(axis=1)]))[
                -_CLOCK_ROWS // 2 :
            ]
            if len(latest) == _CLOCK_ROWS // 2:
                self._clock = float(latest[0])
            kept.append(events)
            if sum(map(len, kept)) > 2 * len(kept[0]):
                kept = [self._not_expired(kept)]
        return self._not_expired(kept)

    def _not_expired(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([part[part["time"] >= self._horizon] for part in parts])

    def _lines_of(self, entity: int, events: np.ndarray, rows: list[Row]) -> dict[int, _Line]:
        lines = Lines(self.history, entity, events[events["keys"][:, entity] != NO_KEY])
        keys, ordered = (
            lines.events["keys"][:, entity],
            [rows[at] for at in lines.events["slot"].tolist()],
        )
        edges = [*np.sort(np.unique(keys, return_index=True)[1]).tolist(), len(keys)]
        return {
            int(keys[a]): _Line(ordered[a:b], lines.times[a:b], lines.sums[a : b + 1])
            for a, b in itertools.pairwise(edges)
        }
