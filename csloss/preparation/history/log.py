"""The history columns of a log of any length and order, worked out a few entities at a time."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.preparation.history.columns import Column, entity_columns, named_columns
from csloss.preparation.history.events import (
    NO_KEY,
    NOT_WANTED,
    counted_once,
    event_type,
    hashed,
    read_events,
)
from csloss.preparation.history.lines import Lines, Order
from csloss.preparation.history.plan import History, LogRoles
from csloss.preparation.history.spill import Spill
from csloss.preparation.history.windows import chosen_windows, longest_pause, usual_times
from csloss.tables.user_table import UserTable

_BUCKETS = 4_096
_PART_ROWS = 50_000  # Few enough to stay in cache.
_BUSY_ROWS = 500_000
_MOST_THREADS = 4
_WANTED_ROWS = 8_192
_BLOCK_ROWS = 16_384
_TIMES_KEPT = 200_000
_NO_SLOTS = np.empty(0, np.int64)


class _Piece(NamedTuple):
    """One entity's columns for some slots."""

    entity: int
    slots: np.ndarray
    values: np.ndarray


class Log:
    """Takes events in the order of their file, and gives the columns of the wanted ones.

    With `has_copies`, events that are copies of one row count once.
    """

    def __init__(self, roles: LogRoles, has_copies: bool = False) -> None:
        self.roles, self.has_copies, self.n_slots = roles, has_copies, 0
        self._spills = [Spill(event_type(roles), _BUCKETS) for _ in roles.entities]
        self._times, self._stride, self._n_rows = np.empty(0), 1, 0

    @classmethod
    def of(cls, roles: LogRoles, source: UserTable, numbers: np.ndarray | None = None) -> Self:
        """Of one table. The wanted rows are all, or those with these rising `numbers`, from 1."""
        log = cls(roles)
        log.read(source, numbers=numbers)
        return log

    def read(
        self, source: UserTable, with_ids: bool = False, numbers: np.ndarray | None = None
    ) -> None:
        first = 1
        for events in read_events(self.roles, source, with_ids):
            if numbers is None:
                events["slot"] = first - 1 + np.arange(len(events))
            else:
                slots = np.arange(*numbers.searchsorted([first, first + len(events)]))
                events["slot"][numbers[slots] - first] = slots
            first += len(events)
            self.add(events)

    def add(self, events: np.ndarray) -> None:
        self.n_slots = max(self.n_slots, events["slot"].max(initial=NOT_WANTED) + 1)
        self._keep_some_times(events["time"])
        for keys, spill in zip(events["keys"].T, self._spills, strict=True):
            linked = slice(None) if keys.all() else keys != NO_KEY
            spill.add(events[linked], (hashed(keys[linked]) // (2**64 // _BUCKETS)).astype(np.intp))

    def plan(self, gap: float | None, windows: Sequence[float] | None = None) -> History:
        """With windows that suit this log, unless they are given."""
        times = usual_times(self._times)
        if windows is None:
            waits = [self._usual_wait(entity) for entity in range(len(self._spills))]
            windows = chosen_windows(times, waits, self.roles.dated)
        return History(
            **{field.name: getattr(self.roles, field.name) for field in fields(LogRoles)},
            gap=gap,
            windows=sorted(set(windows)),
            start=float(times[0]),
            pause=longest_pause(times, windows),
        )

    def columns(self, history: History) -> pd.DataFrame:
        """A row for each slot. It is NaN in the columns of an entity that the row lacks."""
        return _table(history, range(self.n_slots), self._worked_out(history))

    def spilled_columns(self, history: History) -> "SpilledColumns":
        """As `columns`, for more rows than memory holds."""
        return SpilledColumns(history, self.n_slots, self._worked_out(history))

    def _worked_out(self, history: History) -> Iterator[_Piece]:
        """A few parts at a time, side by side. A busy entity's is given out as it is made."""
        n_threads = min(os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(n_threads) as pool:
            for entity, spill in enumerate(self._spills):
                work, runs = partial(self._pieces, history, entity), spill.runs(_PART_ROWS)
                for first in range(0, len(runs), 2 * n_threads):
                    parts = [spill.read(*run) for run in runs[first : first + 2 * n_threads]]
                    small = [part for part in parts if len(part) <= _BUSY_ROWS]
                    busy = [part for part in parts if len(part) > _BUSY_ROWS]
                    yield from chain(*pool.map(list, map(work, small)), *map(work, busy))

    def _pieces(self, history: History, entity: int, events: np.ndarray) -> Iterator[_Piece]:
        events, copies, originals = _needed(events, entity), _NO_SLOTS, _NO_SLOTS
        if self.has_copies:
            events, copies, originals = counted_once(events)
        columns = entity_columns(history)[entity]
        for period in _periods(events, history.reach):
            slots, values = _values(Lines(history, entity, period), columns)
            yield _Piece(entity, slots, values)
            if (found := np.isin(originals, slots)).any():
                at = pd.Index(slots).get_indexer(originals[found])
                yield _Piece(entity, copies[found], values[at])

    def _keep_some_times(self, times: np.ndarray) -> None:
        """Those of every so many rows, however the log is cut into batches."""
        self._times = np.append(self._times, times[-self._n_rows % self._stride :: self._stride])
        self._n_rows += len(times)
        while len(self._times) > _TIMES_KEPT:
            self._times, self._stride = self._times[::2], 2 * self._stride

    def _usual_wait(self, entity: int) -> float:
        """The median time between two rows of one entity, among some of the entities."""
        spill = self._spills[entity]
        for run in spill.runs(_PART_ROWS):
            events = spill.read(*run)
            steps = np.diff(Order.of(events["keys"][:, entity], events["time"]).places)
            if (waits := steps.imag[steps.real == 0]).size:
                return float(np.median(waits))
        name = self.roles.entities[entity]
        raise InputError(
            f"no two rows share a `{name}`, so it has no history; --entity takes columns whose "
            "values come back, such as the card or the merchant"
        )


class SpilledColumns:
    def __init__(self, history: History, n_rows: int, pieces: Iterable[_Piece]) -> None:
        self.history, self.n_rows, n_blocks = history, n_rows, n_rows // _BLOCK_ROWS + 1
        self._spills = [
            Spill(np.dtype([("slot", "i8"), ("values", "f4", (len(columns),))]), n_blocks)
            for columns in entity_columns(history)
        ]
        for entity, slots, values in pieces:
            records = np.empty(len(slots), self._spills[entity].dtype)
            records["slot"], records["values"] = slots, values
            self._spills[entity].add(records, slots // _BLOCK_ROWS)

    def read(self, slots: range) -> pd.DataFrame:
        return _table(self.history, slots, self._pieces(slots))

    def _pieces(self, slots: range) -> Iterator[_Piece]:
        for entity, spill in enumerate(self._spills):
            records = spill.read(slots.start // _BLOCK_ROWS, math.ceil(slots.stop / _BLOCK_ROWS))
            records = records[(records["slot"] >= slots.start) & (records["slot"] < slots.stop)]
            yield _Piece(entity, records["slot"], records["values"])


def _needed(events: np.ndarray, entity: int) -> np.ndarray:
    """Those of the entities that have a wanted row."""
    keys, wanted = events["keys"][:, entity], events["slot"] != NOT_WANTED
    return events if wanted.all() else events[pd.Index(keys).isin(keys[wanted])]


def _periods(events: np.ndarray, reach: float) -> Iterator[np.ndarray]:
    """One busy entity can fill a part. It is then cut in time, so memory follows the window."""
    if len(events) <= _BUSY_ROWS:
        yield events
        return
    order = events["time"].argsort(kind="stable")
    times, start = events["time"][order], 0
    while start < len(times):
        first = int(times.searchsorted(times[start] - reach))
        stop = start + max(start - first, _BUSY_ROWS)
        period = events.take(order[first:stop])
        period["slot"][: start - first] = NOT_WANTED
        yield period
        start = stop


def _values(lines: Lines, columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
    wanted = np.flatnonzero(lines.events["slot"] != NOT_WANTED)
    values = np.empty((len(columns), len(wanted)), np.float32)
    for start in range(0, len(wanted), _WANTED_ROWS):
        some = slice(start, start + _WANTED_ROWS)
        past = lines.past(wanted[some])
        for at, column in enumerate(columns):
            values[at, some] = column.formula(past)
    return lines.events["slot"][wanted], values.T


def _table(history: History, slots: range, pieces: Iterable[_Piece]) -> pd.DataFrame:
    edges = np.cumsum([0, *map(len, entity_columns(history))])
    table = np.full((len(slots), edges[-1]), np.nan, np.float32)
    for entity, some, values in pieces:
        table[some - slots.start, edges[entity] : edges[entity + 1]] = values
    return pd.DataFrame(table, columns=list(named_columns(history)), copy=False)
