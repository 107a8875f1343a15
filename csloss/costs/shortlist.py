"""Filling one capacity from rows that come in batches."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from csloss.costs.capacity import Steps, steps

# Steps are held to this many times the room, for small ones to fill what a large one cannot.
_HELD = 2


@dataclass
class Shortlist:
    """The best steps so far of each window. Memory follows the capacity, not the table."""

    room: float
    _steps: Steps = field(default_factory=lambda: steps(np.empty((0, 2)), np.empty((0, 2))))
    _windows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def offer(
        self, expected: np.ndarray, use: np.ndarray, first_row: int, windows: np.ndarray
    ) -> None:
        """Consider one more batch. Of equal rates, the earlier row stays."""
        new = steps(np.where(use > self.room, np.inf, expected), use)
        window = np.concatenate([self._windows, windows[new.row]])
        new = new._replace(row=new.row + first_row)
        both = Steps(*map(np.concatenate, zip(self._steps, new, strict=True)))
        order = np.lexsort((both.row, -both.rate, window))
        both, window = both.take(order), window[order]
        kept = _used(both, window) - (both.after - both.before) <= _HELD * self.room
        self._steps, self._windows = both.take(kept), window[kept]

    def apply(
        self,
        expected: np.ndarray,
        use: np.ndarray,
        first_row: int,
        windows: np.ndarray | None = None,
    ) -> np.ndarray:
        """A batch's expected costs, with each row left only the actions that it got room for.

        Given the rows' `windows`, all rows of a window that still has room keep their actions.
        """
        taken, full = self._filled
        granted = np.zeros(len(expected))
        start, stop = np.searchsorted(taken.row, [first_row, first_row + len(expected)])
        np.maximum.at(granted, taken.row[start:stop] - first_row, taken.after[start:stop])
        if windows is not None:
            granted[~np.isin(windows, full)] = self.room
        return np.where(use > granted[:, None], np.inf, expected)

    @cached_property
    def _filled(self) -> tuple[Steps, np.ndarray]:
        """The steps that have room, in order of row, and the windows that are full."""
        held, size = self._steps, self._steps.after - self._steps.before
        used = _used(held, self._windows)
        taken = used <= self.room
        full, window = np.unique(self._windows, return_inverse=True)
        left = self.room - np.bincount(window, size * taken, len(full))
        level = dict(zip(held.row[taken].tolist(), held.after[taken].tolist(), strict=True))
        for at in np.flatnonzero(~taken & (size <= left[window])).tolist():
            row = held.row[at]
            if size[at] <= left[window[at]] and level.get(row, 0) == held.before[at]:
                taken[at], level[row] = True, held.after[at]
                left[window[at]] -= size[at]
        steps_taken = held.take(taken)
        return steps_taken.take(np.argsort(steps_taken.row)), self._windows[used >= self.room]


def _used(ranked: Steps, windows: np.ndarray) -> np.ndarray:
    """The running total of each window's units, up to and with each step."""
    total = np.append(0, (ranked.after - ranked.before).cumsum())
    return total[1:] - total[np.searchsorted(windows, windows)]
