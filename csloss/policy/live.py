"""Deciding rows as they come, with a policy that learned from history."""

import math
import threading
from array import array
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from csloss.errors import InputError
from csloss.names import find_name, match_name
from csloss.policy.letters import Wording
from csloss.preparation.history.columns import named_columns
from csloss.preparation.history.coverage import Coverage
from csloss.preparation.history.events import NO_KEY, key_of
from csloss.preparation.history.memory import Memory
from csloss.preparation.history.new_rows import past_events
from csloss.preparation.history.past import whole_units
from csloss.preparation.history.plan import History
from csloss.preparation.labels import is_positive
from csloss.tables import ReadOptions, typed_value
from csloss.tables.options import DEFAULT_OPTIONS
from csloss.tables.user_table import UserTable

if TYPE_CHECKING:
    from csloss.policy.policy import Policy


class Live:
    """A policy with the recent rows in memory. `Policy.live` gives one; threads may share it.

    Its decisions are those of `Policy.decide` on the same log. `len` counts the rows it holds.
    """

    def __init__(self, policy: "Policy", history: History, past: UserTable) -> None:
        self._policy, self._history, self._lock = policy, history, threading.Lock()
        self._names = list(named_columns(history))
        coverage = Coverage(history)
        self._memory = Memory(history, past_events(history, past, coverage, with_ids=True))
        self._unchecked: Coverage | None = coverage

    def __len__(self) -> int:
        return len(self._memory)

    def decide_one(
        self,
        row: Mapping[str, Any],
        reason: bool = False,
        letter: bool | Wording = False,
        *,
        read: ReadOptions | None = None,
    ) -> dict[str, Any]:
        """As `Policy.decide_one`, and the row is remembered. A retry of its id counts once."""
        if not hasattr(row, "keys"):
            raise InputError(f"a row must be a dict by column; got {type(row).__name__}")
        history, outcome = self._history, _optional(row, self._history.target)
        positive = None if outcome is None else is_positive(outcome, history.labels)
        read = read or DEFAULT_OPTIONS
        time, keys, units = self._event(row, read)
        id = key_of(_optional(row, history.id))
        with self._lock:
            self._require_history(time)
            arrival = self._memory.arrive(time, keys, units, id)
            columns = zip(self._names, array("f", arrival.columns), strict=True)  # As in a batch.
            decision = self._policy.decided_one({**row, **dict(columns)}, reason, letter, read)
            self._memory.remember(arrival)  # Only now, as a row that is refused must not count.
            if positive is not None:
                self._memory.record(arrival.row, positive)
        return decision

    def record(self, id: Any, outcome: Any) -> bool:
        """Set or correct a row's outcome, which counts once the row is older than the gap.

        False says that no row in memory has this id, as when it is too old to matter.
        """
        history = self._history
        if not history.id:
            raise InputError("outcomes are recorded by id; name its column in policy.live(id=...)")
        if not history.target:
            raise InputError("this policy was trained with no --gap, so it uses no outcomes")
        label = typed_value(outcome, "text", history.target)
        positive = label is not None and is_positive(label, history.labels)
        key = key_of(typed_value(id, "text", history.id))
        with self._lock:
            row = self._memory.row_of(key) if key != NO_KEY else None
            if row:
                self._memory.record(row, positive)
        return row is not None

    def _event(
        self, row: Mapping[str, Any], read: ReadOptions
    ) -> tuple[float, tuple[int, ...], float]:
        history = self._history
        typed = {
            name: typed_value(
                row[name if name in row else find_name(name, row.keys())], kind, name, read
            )
            for name, kind in history.kinds.items()
        }
        time = typed[history.time]
        if time != time:
            raise InputError(f"the time `{history.time}` is missing")
        time = time.timestamp() if history.dated else time
        units = whole_units(typed[history.amount]) if history.amount else math.nan
        return time, tuple(key_of(typed[name]) for name in history.entities), units

    def _require_history(self, time: float) -> None:
        """Only the first row can tell whether the past reaches up to it."""
        if self._unchecked:
            first = Coverage(self._history)
            first.add(np.array([time]))
            self._unchecked.require_before(first)
            self._unchecked = None


_spelled = lru_cache(maxsize=64)(match_name)  # Most rows have the same keys, and lack the outcome.


def _optional(row: Mapping[str, Any], name: str | None) -> str | None:
    found = name and (name if name in row else _spelled(name, tuple(row.keys())))
    return typed_value(row[found], "text", found) if found else None
