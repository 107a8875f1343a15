"""Meeting capacities over a whole table, which is read again for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from csloss.costs.capacity import (
    NEEDS_DATES,
    Capacity,
    Cutoffs,
    Limit,
    Pool,
    apply_cutoffs,
    require_a_free_action,
)
from csloss.costs.shortlist import Shortlist
from csloss.errors import InputError
from csloss.names import find_name, match_name
from csloss.policy.scoring import Scored, Scorer
from csloss.preparation.periods import period_starts
from csloss.preparation.zones import days_as_written
from csloss.tables import Kind, zone_of
from csloss.tables.user_table import UserTable

if TYPE_CHECKING:
    from csloss.policy.policy import Policy


def limits_of(
    policy: "Policy", source: UserTable, capacity: Capacity | None, time: str | None
) -> tuple[list[Limit], str | None, dict[str, Kind]]:
    """A capacity's limits, the column of dates if one is by period, and what to read for it."""
    if capacity:
        policy.scorer.rule.require_probability("a capacity")
    limits = Limit.parse_all(capacity, policy.scorer.costs)
    if not any(limit.period for limit in limits):
        return limits, None, {}
    time = time or policy.time
    time = time and (match_name(time, policy.columns) or find_name(time, source.names()))
    if not time or policy.scorer.kinds.get(time, "date") != "date":
        raise InputError(NEEDS_DATES)
    return limits, time, {time: "date", zone_of(time): "number"}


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
