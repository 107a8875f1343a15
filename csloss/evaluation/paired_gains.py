"""What one policy's decisions gain over another's, gathered batch by batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from csloss.costs.intervals import Interval, Moments, sum_interval
from csloss.evaluation.clusters import clusters

Linked = tuple[np.ndarray | None, np.ndarray | None]  # Each row's case, and its time.


@dataclass
class PairedGains:
    """Sums over labelled rows. Rows that may be linked are kept, as only all of them show how."""

    classes: np.ndarray = field(default_factory=lambda: np.zeros(2, int))
    cost: float = 0.0
    changed: int = 0
    _alone: Moments = field(default_factory=Moments)
    _kept: list[list[np.ndarray | None]] = field(default_factory=list)

    def add(
        self,
        rows: np.ndarray,
        y: np.ndarray,
        costs: np.ndarray,
        changed: np.ndarray,
        links: Sequence[Linked],
    ) -> None:
        """The `rows` of a batch. `costs` `(2, N)` are those before and after."""
        before, after = costs[:, rows]
        self.classes += np.bincount(y[rows], minlength=2)
        self.cost += after.sum()
        self.changed += int(changed[rows].sum())
        self._alone += Moments.of(before - after)
        linking = [None if part is None else part[rows] for pair in links for part in pair]
        if rows.any() and any(part is not None for part in linking):
            self._kept.append([y[rows], before - after, *linking])

    def interval(self) -> Interval:
        """The widest that either policy's links give."""
        if not self._kept:
            return self._alone.interval()
        columns = zip(*self._kept, strict=True)
        y, gains, *linking = (None if c[0] is None else np.concatenate(c) for c in columns)
        assert y is not None and gains is not None
        found = [
            sum_interval(gains, clusters(y, None if key is None else pd.factorize(key)[0], time))
            for key, time in zip(linking[::2], linking[1::2], strict=True)
        ]
        return max(found, key=lambda interval: interval.high - interval.low)
