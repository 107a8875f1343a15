"""Capacity: of the rows worth an action, keep those that gain most over their next best action."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from csloss.errors import InputError
from csloss.names import find_name

_LIMIT = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(%|/\s*day)?\s*", re.IGNORECASE)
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
        limits = []
        for name, limit in (capacity or {}).items():
            parts = _LIMIT.fullmatch(str(limit))
            if not parts or (parts[2] != "%" and float(parts[1]) % 1):
                raise InputError(f"a capacity is like 100, 100/day or 2%; got {name}={limit}")
            unit = {None: "table", "%": "percent"}.get(parts[2], "day")
            limits.append(
                cls(actions.index(find_name(name, actions, "action")), float(parts[1]), unit)
            )
        if len({limit.action for limit in limits}) >= len(actions):
            raise InputError("one action must have no capacity, to take the remaining rows")
        return limits

    def rows(self, n_rows: float) -> float:
        """How many rows of a window that holds `n_rows` may get the action."""
        return math.floor(self.size * n_rows / 100 + 1e-9) if self.unit == "percent" else self.size


def gains(expected: np.ndarray, action: int) -> np.ndarray:
    """`(N,)`: how much less `action` is expected to cost than the next best one."""
    return np.delete(expected, action, axis=1).min(axis=1) - expected[:, action]


def allow_only(expected: np.ndarray, action: int, allowed: np.ndarray) -> np.ndarray:
    """`expected` with the action priced out of the rows that are not `allowed` it."""
    expected = expected.copy()
    expected[~allowed, action] = np.inf
    return expected


def apply_cutoffs(expected: np.ndarray, cutoffs: Mapping[int, float]) -> np.ndarray:
    """Keep each limited action for the rows that gain more than its cut-off."""
    for action, cutoff in cutoffs.items():
        expected = allow_only(expected, action, gains(expected, action) > cutoff)
    return expected


def average_cutoffs(
    expected: np.ndarray, weight: np.ndarray, limits: Iterable[Limit]
) -> dict[int, float]:
    """The cut-offs at which these weighted rows, as one window, meet each limit."""
    cutoffs: dict[int, float] = {}
    for limit in limits:
        gain = gains(apply_cutoffs(expected, cutoffs), limit.action)
        order = np.argsort(-gain, kind="stable")
        room = limit.rows(weight.sum())
        first_out = np.searchsorted(weight[order].cumsum(), room, side="right")
        cutoffs[limit.action] = (
            max(float(gain[order[first_out]]), 0) if first_out < len(gain) else 0
        )
    return cutoffs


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

    def apply(self, expected: np.ndarray, first_row: int) -> np.ndarray:
        """A batch's expected costs, with the action left only to the rows on the list."""
        start, stop = np.searchsorted(self.rows, [first_row, first_row + len(expected)])
        allowed = np.zeros(len(expected), dtype=bool)
        allowed[self.rows[start:stop] - first_row] = True
        return allow_only(expected, self.action, allowed)
