"""Meeting capacities over a whole table, which is read once more for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from csloss.costs.capacity import Limit, Shortlist, apply_cutoffs
from csloss.policy.scoring import Scored, Scorer
from csloss.tables.encoding import day_numbers


def allotted(
    scorer: Scorer,
    read: Callable[[], Iterable[Scored]],
    limits: Sequence[Limit],
    cutoffs: Mapping[int, float],
    time: str | None,
) -> Iterator[tuple[Scored, np.ndarray, np.ndarray]]:
    """Each batch of `read()` with its expected costs `(N, A)` and actions `(N,)`."""
    shortlists: list[Shortlist] = []

    def passes() -> Iterator[tuple[Scored, np.ndarray, np.ndarray, int]]:
        first_row = 0
        for scored in read():
            expected = scorer.expected(scored)
            allowed = apply_cutoffs(expected, cutoffs)
            for earlier in shortlists:
                allowed = earlier.apply(allowed, first_row)
            yield scored, expected, allowed, first_row
            first_row += len(expected)

    for limit in limits:
        n_rows = sum(len(scored.x) for scored in read()) if limit.unit == "percent" else 0
        shortlist = Shortlist(limit.action, int(limit.rows(n_rows)))
        for scored, _, allowed, first_row in passes():
            one_window = np.zeros(len(allowed), np.int64)
            windows = day_numbers(scored.frame[time]) if limit.unit == "day" else one_window
            shortlist.offer(allowed, first_row, windows)
        shortlists.append(shortlist)
    for scored, expected, allowed, _ in passes():
        yield scored, expected, allowed.argmin(axis=1)
