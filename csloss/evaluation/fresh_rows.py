"""Judging money only on rows that no policy learned from, in one pass over a table."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from csloss.policy.policy import Policy

T = TypeVar("T")
FEWEST_FRESH_ROWS = 50


class FreshRows(Generic[T]):
    """Keeps one tally of all labelled rows and one of the fresh ones.

    Only at the end is it known whether the rows that match a policy's are more than chance.
    """

    def __init__(self, policies: Iterable[Policy], new_tally: Callable[[], T]) -> None:
        self._sketches = [policy.learned_rows for policy in policies]
        self._matches = np.zeros(len(self._sketches), int)
        self._tallies, self._counts = (new_tally(), new_tally()), np.zeros(2, int)

    def split(self, labelled: Sequence[pd.DataFrame]) -> Iterable[tuple[T, np.ndarray]]:
        """Each tally with a mask of the rows that belong in it, from each policy's view of them."""
        fresh = every = np.ones(len(labelled[0]), bool)
        for at, (sketch, frame) in enumerate(zip(self._sketches, labelled, strict=True)):
            if sketch:
                n_matches, new_to_it = sketch.check(frame)
                self._matches[at] += n_matches
                fresh = fresh & new_to_it
        self._counts += [len(every), fresh.sum()]
        return zip(self._tallies, (every, fresh), strict=True)

    @property
    def n_left_out(self) -> int:
        n_rows, n_fresh = self._counts.tolist()
        found = zip(self._sketches, self._matches, strict=True)
        return n_rows - n_fresh if any(s and s.overlaps(count, n_rows) for s, count in found) else 0

    @property
    def tally(self) -> T | None:
        """None where too few fresh rows are left."""
        if not self.n_left_out:
            return self._tallies[0]
        return self._tallies[1] if self._counts[1] >= FEWEST_FRESH_ROWS else None
