"""What deciding again under new costs is worth, on rows whose outcomes are known."""

from typing import Any

import numpy as np
import pandas as pd

from csloss.costs import money
from csloss.costs.capacity import Capacity
from csloss.costs.intervals import Moments, caution
from csloss.errors import InputError
from csloss.files import plain_json
from csloss.names import find_name
from csloss.policy.outcomes import known_outcomes, row_weights
from csloss.policy.policy import Policy, Table
from csloss.tables import ReadOptions
from csloss.tables.user_table import UserTable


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
    source = UserTable.of(data, read)
    find_name(after.target, source.names())
    gain, cost, changed, classes = Moments(), 0.0, 0, np.zeros(2, dtype=int)
    old = before.decided(source, capacity, time)
    new = after.decided(source, capacity, time, after.outcome_columns(source))
    by_group = pd.Series(dtype=float)
    waiting = np.empty(0, dtype=np.intp)  # The two need not read in batches of one size.
    for scored, _, action in new:
        while len(waiting) < len(action):
            waiting = np.append(waiting, _as_actions_of(after, before)[next(old)[2]])
        earlier, waiting = waiting[: len(action)], waiting[len(action) :]
        known, y = known_outcomes(scored.frame[after.target], after.labels)
        weight = row_weights(scored.frame, after.weight)[known]
        by_action = money.action_costs(y, scored.costs[known]) * weight[:, None]
        ours = money.chosen(by_action, action[known])
        gains = pd.Series(money.chosen(by_action, earlier[known]) - ours)
        if after.group in scored.frame:
            groups = scored.frame[after.group][known].reset_index(drop=True)
            by_group = by_group.add(gains.groupby(groups).sum(), fill_value=0)
            gains = gains[groups.isna()]
        gain += Moments.of(gains.to_numpy())
        cost += ours.sum()
        changed += (action != earlier)[known].sum()
        classes += np.bincount(y, minlength=2)
    interval = (gain + Moments.of(by_group.to_numpy())).interval()
    return plain_json(
        {
            "labelled_rows": classes.sum(),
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
