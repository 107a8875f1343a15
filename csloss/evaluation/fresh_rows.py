"""Judging money only on rows that no policy learned from, in one pass over a table."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from csloss.policy.policy import Policy

T = TypeVar("T")
FEWEST_FRESH_ROWS = 50


class FreshRows(Generic[T]):
    """Keeps a tally of all labelled rows, one of those that match none, and one of later rows.

    Only at the end is it known whether the rows that match a policy's are more than chance.
    """

    def __init__(self, policies: Iterable[Policy], new_tally: Callable[[], T]) -> None:
        self._sketches = [policy.learned_rows for policy in policies]
        self._matches = np.zeros((len(self._sketches), 2), int)
        self._tallies, self._counts = [new_tally() for _ in range(3)], np.zeros(3, int)

    def split(self, labelled: Sequence[pd.DataFrame]) -> Iterable[tuple[T, np.ndarray]]:
        """Each tally with a mask of the rows that belong in it, from each policy's view of them."""
        masks = np.ones((3, len(labelled[0])), bool)
        for at, (sketch, frame) in enumerate(zip(self._sketches, labelled, strict=True)):
            if sketch:
                counts, unmatched, later = sketch.check(frame)
                self._matches[at] += counts
                masks[1:] &= [unmatched, later]
        self._counts += masks.sum(axis=1)
        return zip(self._tallies, masks, strict=True)

    @property
    def n_left_out(self) -> int:
        return int(self._counts[0] - self._counts[self._trusted])

    @property
    def tally(self) -> T | None:
        """None where too few fresh rows are left."""
        too_few = self.n_left_out and self._counts[self._trusted] < FEWEST_FRESH_ROWS
        return None if too_few else self._tallies[self._trusted]

    @property
    def _trusted(self) -> int:
        """The place of the largest tally that holds no learned rows."""
        n_rows, pairs = self._counts[0], zip(self._sketches, self._matches, strict=True)
        found = [(sketch, n, altered) for sketch, (n, altered) in pairs if sketch]
        if any(sketch.may_miss_copies(n, altered, n_rows) for sketch, n, altered in found):
            return 2
        return int(any(sketch.overlaps(n, n_rows) for sketch, n, _ in found))
