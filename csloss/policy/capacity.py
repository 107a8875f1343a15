"""Meeting capacities over a whole table, which is read again for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from csloss.costs.capacity import Cutoffs, Limit, Pool, apply_cutoffs, require_a_free_action
from csloss.costs.shortlist import Shortlist
from csloss.errors import InputError
from csloss.policy.scoring import Scored, Scorer
from csloss.preparation.periods import period_starts
from csloss.preparation.zones import days_as_written


def stored_cutoffs(
    stored: Mapping[str, float | None], actions: list[str], limits: Sequence[Limit] = ()
) -> dict[Pool, float]:
    """Those of a policy's cut-offs whose actions have none of these `limits` in their place."""
    limited, cutoffs = [limit.pool for limit in limits], {}
    for key, cutoff in stored.items():
        pool = Pool.from_key(key, actions)
        if any(pool.actions == other.actions for other in limited):
            continue
        if cutoff is None:
            name = pool.name(actions)
            raise InputError(
                f"the cut-off for `{name}` was set under the old costs; give its capacity "
                f"again (--capacity {name}=N), or train with the new costs"
            )
        cutoffs[pool] = cutoff
    require_a_free_action([*limited, *cutoffs], len(actions))
    return cutoffs


def within_capacity(
    scorer: Scorer,
    read: Callable[[], Iterable[Scored]],
    limits: Sequence[Limit],
    cutoffs: Cutoffs,
    time: str | None,
) -> Iterator[tuple[Scored, np.ndarray, np.ndarray]]:
    """Each batch of `read()` with its expected costs `(N, A)` and actions `(N,)`."""
    shortlists: dict[Limit, Shortlist] = {}
    has_budget = any(pool.spent for pool in (*cutoffs, *(limit.pool for limit in limits)))

    def windows(limit: Limit, scored: Scored) -> np.ndarray:
        if limit.period:
            return period_starts(days_as_written(scored.frame[time], scored.frame), limit.period)
        return np.zeros(len(scored.x), np.int64)

    def passes(
        final: bool,
    ) -> Iterator[tuple[Scored, np.ndarray, np.ndarray, np.ndarray | None, int]]:
        first_row = 0
        for scored in read():
            expected = scorer.expected(scored)
            spend = scorer.costs.spend(scored.frame, scored.costs) if has_budget else None
            allowed = apply_cutoffs(expected, cutoffs, spend)
            for limit, rows in shortlists.items():
                window = None if final else windows(limit, scored)
                allowed = rows.apply(
                    allowed, limit.pool.use(allowed.shape, spend), first_row, window
                )
            yield scored, expected, allowed, spend, first_row
            first_row += len(expected)

    by_share = any(limit.percent for limit in limits)
    n_rows = sum(len(scored.x) for scored in read()) if by_share else 0
    in_order = sorted(limits, key=lambda limit: (len(limit.pool.actions), -limit.pool.actions[0]))
    # With several limits, a second round lets one action's overflow compete for another.
    for limit in in_order * min(len(limits), 2):
        shortlists.pop(limit, None)
        room = limit.room(n_rows)
        shortlist = Shortlist(room if limit.pool.spent else int(room + 1e-9))
        for scored, _, allowed, spend, first_row in passes(final=False):
            use = limit.pool.use(allowed.shape, spend)
            shortlist.offer(allowed, use, first_row, windows(limit, scored))
        shortlists[limit] = shortlist
    for scored, expected, allowed, *_ in passes(final=True):
        yield scored, expected, allowed.argmin(axis=1)
