"""Meeting capacities over a whole table, which is read again for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from csloss.costs.capacity import Limit, Shortlist, apply_cutoffs
from csloss.policy.scoring import Scored, Scorer
from csloss.preparation.values import day_numbers


def within_capacity(
    scorer: Scorer,
    read: Callable[[], Iterable[Scored]],
    limits: Sequence[Limit],
    cutoffs: Mapping[int, float],
    time: str | None,
) -> Iterator[tuple[Scored, np.ndarray, np.ndarray]]:
    """Each batch of `read()` with its expected costs `(N, A)` and actions `(N,)`."""
    shortlists: dict[Limit, Shortlist] = {}

    def windows(limit: Limit, scored: Scored) -> np.ndarray:
        if limit.unit == "day":
            return day_numbers(scored.frame[time])
        return np.zeros(len(scored.x), np.int64)

    def passes(final: bool) -> Iterator[tuple[Scored, np.ndarray, np.ndarray, int]]:
        first_row = 0
        for scored in read():
            expected = scorer.expected(scored)
            allowed = apply_cutoffs(expected, cutoffs)
            for limit, rows in shortlists.items():
                allowed = rows.apply(allowed, first_row, None if final else windows(limit, scored))
            yield scored, expected, allowed, first_row
            first_row += len(expected)

    by_share = any(limit.unit == "percent" for limit in limits)
    n_rows = sum(len(scored.x) for scored in read()) if by_share else 0
    in_order = sorted(limits, key=lambda limit: -limit.action)
    # With several limits, a second round lets one action's overflow compete for another.
    for limit in in_order * min(len(limits), 2):
        shortlists.pop(limit, None)
        shortlist = Shortlist(limit.action, int(limit.rows(n_rows) + 1e-9))
        for scored, _, allowed, first_row in passes(final=False):
            shortlist.offer(allowed, first_row, windows(limit, scored))
        shortlists[limit] = shortlist
    for scored, expected, allowed, _ in passes(final=True):
        yield scored, expected, allowed.argmin(axis=1)
