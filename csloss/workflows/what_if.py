"""What deciding again under new costs is worth, on rows whose outcomes are known."""

from typing import Any

import numpy as np

from csloss.costs import money
from csloss.costs.capacity import Capacity
from csloss.costs.intervals import Moments, caution
from csloss.errors import InputError
from csloss.files import plain_json
from csloss.names import find_name
from csloss.policy.outcomes import known_outcomes
from csloss.policy.policy import Policy, Table
from csloss.tables import ReadOptions
from csloss.tables.problem import Source


def what_if(
    before: Policy,
    after: Policy,
    data: Table,
    *,
    capacity: Capacity | None = None,
    time: str | None = None,
    read: ReadOptions | None = None,
) -> dict[str, Any]:
    """Pair two policies' decisions on labelled rows, pricing both by the costs of `after`.

    `after` is usually `before.with_costs(...)`. The rows should be new to both policies.
    """
    source = Source.of(data, read)
    target = find_name(after.target, source.names())
    gain, cost, changed, classes = Moments(), 0.0, 0, np.zeros(2, dtype=int)
    old = before.decided(source, capacity, time)
    new = after.decided(source, capacity, time, {target: "text"})
    waiting = np.empty(0, dtype=np.intp)  # The two need not read in batches of one size.
    for scored, _, action in new:
        while len(waiting) < len(action):
            waiting = np.append(waiting, _as_actions_of(after, before)[next(old)[2]])
        earlier, waiting = waiting[: len(action)], waiting[len(action) :]
        known, y = known_outcomes(scored.frame[target], after.labels)
        by_action = money.action_costs(y, scored.costs[known])
        ours = money.chosen(by_action, action[known])
        gain += Moments.of(money.chosen(by_action, earlier[known]) - ours)
        cost += ours.sum()
        changed += (action != earlier)[known].sum()
        classes += np.bincount(y, minlength=2)
    interval = gain.interval()
    return plain_json(
        {
            "labelled_rows": gain.count,
            "changed_rows": changed,
            "cost": cost,
            "gain": interval,
            "verdict": interval.verdict,
            "caution": caution(classes.min()),
        }
    )


def _as_actions_of(after: Policy, before: Policy) -> np.ndarray:
    if lacking := set(before.actions) - set(after.actions):
        raise InputError(f"the second policy has no cost for the action `{lacking.pop()}`")
    return np.array([after.actions.index(action) for action in before.actions])
