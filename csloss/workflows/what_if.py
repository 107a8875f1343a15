"""What a second policy gains over a first, on rows whose outcomes are known."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from csloss.costs import money
from csloss.costs.capacity import Capacity, Pool
from csloss.costs.intervals import caution
from csloss.errors import InputError
from csloss.evaluation.fresh_rows import FreshRows
from csloss.evaluation.paired_gains import PairedGains
from csloss.files import PathLike
from csloss.names import find_name, match_name, quoted
from csloss.plain import to_plain
from csloss.policy.policy import Policy, Table
from csloss.policy.scoring import Scored
from csloss.preparation.examples import row_weights
from csloss.preparation.labels import known_outcomes
from csloss.report.results_in_use import Change, WhatIf
from csloss.tables import Kind, ReadOptions, copy_of
from csloss.tables.writing import TableWriter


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
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Pair two policies' decisions on labelled rows, pricing both by the costs of `after`.

    `after` is a newer policy, or `before.with_costs(...)`. Rows that either learned from are left
    out of the money. `history` is `decide`'s. The rows whose action changes go to the file `out`.
    """
    # One of the two may have been trained without entities.
    pasts = [
        None if other.history and not one.history else history
        for one, other in permutations([before, after])
    ]
    source = after.table(data, pasts[1], read)
    old_source = source if before.history == after.history else before.table(data, pasts[0], read)
    names, as_new_actions = source.names(), _as_actions_of(after, before)
    judge = next((one for one in (after, before) if match_name(one.target, names)), after)
    find_name(judge.target, names)
    ids = [match_name(one.id, names) for one in (after, before) if one.id and out]
    id = next(filter(None, ids), None)
    extra: dict[str, Kind] = {copy_of(id): "text"} if id else {}
    extra |= after.links.among(names) | judge.outcome_columns(source)
    old_capacity = _capacity_for(before, after, capacity, as_new_actions)
    old = _Rebatched(before.decided(old_source, old_capacity, time, before.links.among(names)))
    fresh, n_rows = FreshRows([before, after], PairedGains), 0
    moves = np.zeros((len(before.actions), len(after.actions)), int)
    with TableWriter(out) if out else nullcontext() as writer:
        for scored, _, action in after.decided(source, capacity, time, extra):
            old_frame, old_action = old.next(len(action))
            known, y = known_outcomes(scored.frame[judge.target], judge.labels)
            frames, actions = (
                [old_frame[known], scored.frame[known]],
                [as_new_actions[old_action], action],
            )
            weight = row_weights(frames[1], judge.weight)[:, None]
            by_action = money.action_costs(y, scored.costs[known]) * weight
            costs = np.array([money.chosen(by_action, taken[known]) for taken in actions])
            changed, numbers = actions[0] != action, n_rows + np.flatnonzero(known)
            links = [
                (one.links.case_keys(frame, numbers), one.links.times(frame))
                for one, frame in zip((before, after), frames, strict=True)
            ]
            for gains, rows in fresh.split(frames):
                gains.add(rows, y, costs, changed[known], links)
            np.add.at(moves, (old_action[changed], action[changed]), 1)
            n_rows += len(action)
            if writer:
                gain = np.full(len(action), np.nan)
                gain[known] = costs[0] - costs[1]
                shown = {
                    "old_action": pd.array(before.actions, dtype="str").take(old_action),
                    "new_action": pd.array(after.actions, dtype="str").take(action),
                    "outcome": scored.frame[judge.target].array,
                    "gain": gain,
                }
                which = scored.frame[copy_of(id)].array if id else scored.frame.index
                title = f"{id}_" if id in shown else id or "row"
                writer.write(pd.DataFrame({title: which} | shown)[changed])
        if (tally := fresh.tally) is None:
            raise NoFreshRows(
                f"a policy learned from {fresh.n_left_out:,} of these rows, or from rows that "
                "they may be altered copies of, and too few others are left to judge money on; "
                "give rows that are new to both, such as a later month"
            )
    interval, cautions = (
        tally.interval(),
        [caution(tally.classes.min()), _unlinked(after, before, names)],
    )
    result = WhatIf(
        before=before.fingerprint,
        after=after.fingerprint,
        same_costs=before.scorer.costs.to_dict() == after.scorer.costs.to_dict(),
        rows=n_rows,
        changes=[
            Change(before=before.actions[a], after=after.actions[b], rows=moves[a, b])
            for a, b in np.argwhere(moves)
        ],
        labelled_rows=tally.classes.sum(),
        learned_rows=fresh.n_left_out,
        changed_rows=tally.changed,
        cost=tally.cost,
        gain=interval,
        verdict=interval.verdict,
        caution=" ".join(filter(None, cautions)) or None,
    )
    return to_plain(result)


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
    """By name; but an action in the same place of as many, under a new name, was renamed."""
    places = {name: at for at, name in enumerate(after.actions)}
    if len(before.actions) == len(after.actions):
        pairs = enumerate(zip(before.actions, after.actions, strict=True))
        places = {old: at for at, (old, new) in pairs if new not in before.actions} | places
    if lacking := [action for action in before.actions if action not in places]:
        raise InputError(f"the second policy has no cost for the action `{lacking[0]}`")
    return np.array([places[action] for action in before.actions])


def _capacity_for(
    before: Policy, after: Policy, capacity: Capacity | None, as_new_actions: np.ndarray
) -> Capacity | None:
    """A capacity that names the actions of `after`, for those that `before` has."""
    if not hasattr(capacity, "items") or capacity is None or before.actions == after.actions:
        return capacity
    limits = {}
    for name, limit in capacity.items():
        own = np.flatnonzero(np.isin(as_new_actions, Pool.parse(name, after.actions).actions))
        if own.size:
            limits[Pool(tuple(own)).name(before.actions)] = limit
    return limits


def _unlinked(after: Policy, before: Policy, names: list[str]) -> str | None:
    links = (one.links for one in (after, before))
    lacking = {name: None for one in links for name in one.kinds if name not in one.among(names)}
    text = f"The table lacks {quoted(lacking)}, which linked rows in training, so the interval"
    return f"{text} may be too narrow." if lacking else None
