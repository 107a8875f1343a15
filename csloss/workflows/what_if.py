"""What deciding again under new costs is worth, on rows whose outcomes are known."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from csloss.costs import money
from csloss.costs.capacity import Capacity
from csloss.costs.intervals import Moments, caution
from csloss.errors import InputError
from csloss.evaluation.fresh_rows import FreshRows
from csloss.names import find_name
from csloss.plain import to_plain
from csloss.policy.policy import Policy, Table
from csloss.policy.scoring import Scored
from csloss.preparation.examples import row_weights
from csloss.preparation.labels import known_outcomes
from csloss.report.results import WhatIf
from csloss.tables import ReadOptions


class NoFreshRows(InputError):
    """Too few of a table's labelled rows are new to both policies."""


def what_if(
    before: Policy,
    after: Policy,
    data: Table,
    *,
    history: Table | None = None,
    capacity: Capacity | None = None,
    time: str | None = None,
    read: ReadOptions | None = None,
) -> dict[str, Any]:
    """Pair two policies' decisions on labelled rows, pricing both by the costs of `after`.

    `after` is usually `before.with_costs(...)`. Rows that either learned from are left out.
    `history` is `decide`'s.
    """
    # One of the two may have been trained without entities.
    pasts = [
        None if other.history and not one.history else history
        for one, other in permutations([before, after])
    ]
    source = after.table(data, pasts[1], read)
    old_source = source if before.history == after.history else before.table(data, pasts[0], read)
    find_name(after.target, source.names())
    old = _Rebatched(before.decided(old_source, capacity, time))
    as_new_actions, fresh = _as_actions_of(after, before), FreshRows([before, after], _Gains)
    for scored, _, action in after.decided(source, capacity, time, after.outcome_columns(source)):
        known, y = known_outcomes(scored.frame[after.target], after.labels)
        old_frame, old_action = old.next(len(action))
        frame, actions = (
            scored.frame[known],
            np.stack([as_new_actions[old_action], action])[:, known],
        )
        by_action = (
            money.action_costs(y, scored.costs[known]) * row_weights(frame, after.weight)[:, None]
        )
        groups = frame[after.group].to_numpy() if after.group in frame else np.full(len(y), None)
        for gains, rows in fresh.split([old_frame[known], frame]):
            gains.add(y[rows], by_action[rows], actions[:, rows], groups[rows])
    if fresh.tally is None:
        raise NoFreshRows(
            f"a policy learned from {fresh.n_left_out:,} of these rows, and too few others are "
            "left to judge money on; give rows that are new to both, such as a later month"
        )
    return to_plain(fresh.tally.result(fresh.n_left_out))


@dataclass
class _Gains:
    """Sums over labelled rows. Those of one group count as one amount."""

    alone: Moments = field(default_factory=Moments)
    by_group: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    classes: np.ndarray = field(default_factory=lambda: np.zeros(2, int))
    cost: float = 0.0
    changed: int = 0

    def add(
        self, y: np.ndarray, by_action: np.ndarray, actions: np.ndarray, groups: np.ndarray
    ) -> None:
        """`actions` `(2, N)` are those before and after."""
        before, after = (money.chosen(by_action, action) for action in actions)
        gains = pd.Series(before - after)
        self.by_group = self.by_group.add(gains.groupby(groups).sum(), fill_value=0)
        self.alone += Moments.of(gains[pd.isna(groups)].to_numpy())
        self.classes += np.bincount(y, minlength=2)
        self.cost += after.sum()
        self.changed += int((actions[0] != actions[1]).sum())

    def result(self, learned_rows: int) -> WhatIf:
        gain = (self.alone + Moments.of(self.by_group.to_numpy(float))).interval()
        return WhatIf(
            labelled_rows=self.classes.sum(),
            learned_rows=learned_rows,
            changed_rows=self.changed,
            cost=self.cost,
            gain=gain,
            verdict=gain.verdict,
            caution=caution(self.classes.min()),
        )


class _Rebatched:
    """A policy's rows and actions in batches of any size, as two need not read in the same."""

    def __init__(self, decided: Iterator[tuple[Scored, np.ndarray, np.ndarray]]) -> None:
        scored, _, self._action = next(decided)
        self._decided, self._frame = decided, scored.frame

    def next(self, n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
        frame, action = self._frame, self._action
        while len(action) < n_rows:
            scored, _, more = next(self._decided)
            frame, action = pd.concat([frame, scored.frame]), np.append(action, more)
        self._frame, self._action = frame.iloc[n_rows:], action[n_rows:]
        return frame.iloc[:n_rows], action[:n_rows]


def _as_actions_of(after: Policy, before: Policy) -> np.ndarray:
    if lacking := set(before.actions) - set(after.actions):
        raise InputError(f"the second policy has no cost for the action `{lacking.pop()}`")
    return np.array([after.actions.index(action) for action in before.actions])
