"""Capacity: of the rows worth an action, keep those that gain most over their next best action."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from csloss.errors import InputError
from csloss.names import find_name

_LIMIT = re.compile(r"\s*(\d+(?:\.\d+(?=\s*%))?)\s*(%|/\s*day)?\s*", re.IGNORECASE)
_MOST_ROUNDS = 30
NEEDS_DATES = "a capacity by day needs --time, a column of dates such as 2026-01-31"
Capacity = Mapping[str, int | str]


@dataclass(frozen=True)
class Limit:
    """At most `size` rows get an action: in all, each day, or in every hundred (`unit`)."""

    action: int
    size: float
    unit: str

    @classmethod
    def parse_all(cls, capacity: Capacity | None, actions: list[str]) -> list[Self]:
        """From `{"review": 100}`, `{"review": "100/day"}` or `{"review": "2%"}`."""
        if capacity is not None and not isinstance(capacity, Mapping):
            raise InputError(f"capacity must name an action, as {{{actions[1]!r}: 100}} does")
        limits = []
        for name, limit in (capacity or {}).items():
            parts = _LIMIT.fullmatch(str(limit))
            if not parts:
                raise InputError(f"a capacity is like 100, 100/day or 2%; got {name}={limit}")
            unit = {None: "table", "%": "percent"}.get(parts[2], "day")
            limits.append(
                cls(actions.index(find_name(name, actions, "action")), float(parts[1]), unit)
            )
        require_a_free_action({limit.action for limit in limits}, len(actions))
        return limits

    def rows(self, n_rows: float) -> float:
        """How many rows of a window that holds `n_rows` may get the action."""
        return self.size * n_rows / 100 if self.unit == "percent" else self.size


def require_a_free_action(limited: set[int], n_actions: int) -> None:
    if len(limited) >= n_actions:
        raise InputError("one action must have no capacity, to take the remaining rows")


def gains(expected: np.ndarray, action: int) -> np.ndarray:
    """`(N,)`: how much less `action` is expected to cost than the next best one."""
    return np.delete(expected, action, axis=1).min(axis=1) - expected[:, action]


def apply_cutoffs(costs: np.ndarray, cutoffs: Mapping[int, float]) -> np.ndarray:
    """Charge each limited action its cut-off, so that only rows that gain more will take it."""
    if not cutoffs:
        return costs
    return costs + np.array([cutoffs.get(action, 0.0) for action in range(costs.shape[-1])])


def average_cutoffs(
    expected: np.ndarray, weight: np.ndarray, limits: Sequence[Limit]
) -> dict[int, float]:
    """The cut-offs at which these weighted rows, as one window, meet each limit.

    One action's overflow can fill another, so the cut-offs rise in turns until they settle.
    """
    cutoffs = {limit.action: 0.0 for limit in limits}
    for _ in range(_MOST_ROUNDS if len(limits) > 1 else 1):
        before = dict(cutoffs)
        for limit in limits:
            gain = gains(apply_cutoffs(expected, cutoffs | {limit.action: 0}), limit.action)
            cutoffs[limit.action] = _cutoff(gain, weight, limit.rows(weight.sum()))
        if cutoffs == before:
            break
    return cutoffs


def _cutoff(gain: np.ndarray, weight: np.ndarray, room: float) -> float:
    """Just above the gain of the first row that has no room. Rows that tie with it stay out too."""
    worth = np.flatnonzero(gain > 0)
    order = worth[np.argsort(-gain[worth])]
    first_out = np.searchsorted(weight[order].cumsum(), room * (1 + 1e-9), side="right")
    return float(gain[order[first_out]]) * (1 + 1e-6) if first_out < len(order) else 0.0


@dataclass
class Shortlist:
    """The best rows so far of each window. Memory follows the capacity, not the table."""

    action: int
    size: int
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    _gains: np.ndarray = field(default_factory=lambda: np.empty(0))
    _windows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def offer(self, expected: np.ndarray, first_row: int, windows: np.ndarray) -> None:
        """Consider one more batch. Of equal gains, the earlier row stays."""
        worth = np.flatnonzero(expected.argmin(axis=1) == self.action)
        rows = np.concatenate([self.rows, first_row + worth])
        gain = np.concatenate([self._gains, gains(expected[worth], self.action)])
        window = np.concatenate([self._windows, windows[worth]])
        order = np.lexsort((-gain, window))
        place = np.arange(len(order)) - np.searchsorted(window[order], window[order])
        kept = np.sort(order[place < self.size])
        self.rows, self._gains, self._windows = rows[kept], gain[kept], window[kept]

    def apply(
        self, expected: np.ndarray, first_row: int, windows: np.ndarray | None = None
    ) -> np.ndarray:
        """A batch's expected costs, with the action left only to the rows on the list.

        Given the rows' `windows`, it is also left to all rows of a window that still has room.
        """
        allowed = np.zeros(len(expected), dtype=bool)
        if windows is not None and self.size:
            listed, counts = np.unique(self._windows, return_counts=True)
            allowed = ~np.isin(windows, listed[counts >= self.size])
        start, stop = np.searchsorted(self.rows, [first_row, first_row + len(expected)])
        allowed[self.rows[start:stop] - first_row] = True
        expected = expected.copy()
        expected[~allowed, self.action] = np.inf
        return expected
