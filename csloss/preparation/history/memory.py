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
from csloss.preparation.history.past import N_PLAIN, Own, Past, look_back, ratio, tally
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


class Arrival(NamedTuple):
    """A row that is not remembered yet, unless it is a retry."""

    row: Row
    is_new: bool
    columns: list[float]
    pasts: dict[int, Past]  # By entity.


class _Line:
    """One entity's rows in order, with the arrays that `look_back` reads and room to add to."""

    __slots__ = ("expired", "rows", "sums", "times")

    def __init__(self, rows: list[Row], times: np.ndarray, sums: np.ndarray) -> None:
        self.rows, self.times, self.sums, self.expired = rows, times, sums, 0
        self.refit()

    def place(self, row: Row) -> int:
        is_latest = not self.rows or self.rows[-1] < row
        return len(self.rows) if is_latest else bisect_left(self.rows, row)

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
        no_sums = np.zeros((1, N_PLAIN + len(history.entities) - 1), np.int64)
        self._no_line = _Line([], np.empty(0), no_sums)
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

    def arrive(self, time: float, keys: tuple[int, ...], units: float, id: int) -> Arrival:
        """A row with its history columns. A retry gets those of the row that it repeats."""
        row = self._by_id.get(id)
        is_new = not (row and row.keys == keys and (row.units == units or math.isnan(units)))
        if is_new and time < self._clock - self._lateness:
            raise InputError(
                f"this row's `{self.history.time}` is over "
                f"{length_words(self._lateness, self.history.dated)} before the latest rows', so "
                "its history is forgotten; decide it with policy.decide(rows, history=...)"
            )
        if is_new or not row:
            row = Row(time, next(self._arrivals), keys, units, id)
        columns: list[float] = []
        pasts = {}
        for entity, formulas in enumerate(self._formulas):
            if keys[entity] == NO_KEY:
                columns += [math.nan] * len(formulas)
            else:
                past = pasts[entity] = self._past(entity, row)
                columns += [formula(past) for formula in formulas]
        return Arrival(row, is_new, columns, pasts)

    def remember(self, arrival: Arrival) -> None:
        """The last that `arrive` gave."""
        row = arrival.row
        if not arrival.is_new:
            return
        heapq.heappush(self._by_age, row)
        if row.id != NO_KEY:
            self._by_id[row.id] = row
        for pair in self._pairs_of(row):
            insort(self._pairs.setdefault(pair, []), row)
        for entity, past in arrival.pasts.items():
            self._insert(entity, row, past)
        self._advance(row.time)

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
                later = slice(line.place(row) + 1, len(line.rows) + 1)
                line.sums[later] += np.array(after, np.int64) - np.array(before, np.int64)

    def _past(self, entity: int, row: Row) -> Past:
        line = self._lines[entity].get(row.keys[entity], self._no_line)
        here, edges = line.place(row), line.times.searchsorted(row.time - self.history.ages)
        own = Own(here, row.time, row.units, self._shared(entity, row))
        return look_back(self.history, line.times, line.sums[: here + 1], edges, own)

    def _insert(self, entity: int, row: Row, past: Past) -> None:
        """A late row changes what was large or new for those after it, so they are tallied anew."""
        line = self._lines[entity].get(row.keys[entity])
        if line is None:
            line = _Line([], self._no_line.times, self._no_line.sums)
            self._lines[entity][row.keys[entity]] = line
        if len(line.rows) == len(line.times):
            line.refit()
        place = line.place(row)
        line.rows.insert(place, row)
        line.times[place : len(line.rows)] = [each.time for each in line.rows[place:]]
        for at, each in enumerate(line.rows[place:], place):
            past = past if each is row else self._past(entity, each)
            mean = ratio(past.recent[-1].amount, past.recent[-1].priced)
            positive = each.arrival in self._positives
            line.sums[at + 1] = tally(each.units, positive, mean, past.with_partners)
            line.sums[at + 1] += line.sums[at]

    def _shared(self, entity: int, row: Row) -> list[float]:
        """For each partner, the rows of the longest window that have both."""
        counts, start = [], (row.time - self.history.longest,)
        for partner in self._partners[entity]:
            one, other = (entity, partner) if entity < partner else (partner, entity)
            rows = self._pairs.get((one, other, row.keys[one], row.keys[other]), ())
            count = bisect_left(rows, row) - bisect_left(rows, start)
            counts.append(math.nan if row.keys[partner] == NO_KEY else count)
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
