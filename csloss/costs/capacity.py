"""Capacity: of the rows worth an action, keep those that gain most for each unit that they use.

A unit is one row or, in a budget, one unit of money. `spend` `(N, A)` is what each action would
spend on each row; only a budget needs it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from csloss.costs.table import CostTable
from csloss.errors import InputError
from csloss.names import find_name, match_name

_LIMIT = re.compile(
    r"(?P<size>\d+(?:\.\d+(?= ?(?:%|spent)))?) ?"
    r"(?:(?P<percent>%)|(?P<spent>spent)? ?(?:/ ?(?P<period>day|week|month))?)"
)
_SPENT = " spent"
_MOST_ROUNDS = 30
NEEDS_DATES = "a capacity by day, week or month needs --time, a column of dates such as 2026-01-31"
Capacity = Mapping[str, int | str]


class Pool(NamedTuple):
    """The `actions` that share a capacity, which counts their rows or the money `spent`."""

    actions: tuple[int, ...]
    spent: bool = False

    @classmethod
    def parse(cls, names: str, actions: list[str], spent: bool = False) -> Self:
        """From "review" or "call+voucher"."""
        listed = [names] if match_name(names, actions) else re.split("[+,]", str(names))
        places = {actions.index(find_name(name, actions, "action")) for name in listed}
        return cls(tuple(sorted(places)), spent)

    @classmethod
    def from_key(cls, key: str, actions: list[str]) -> Self:
        spent = key not in actions and key.endswith(_SPENT)
        return cls.parse(key.removesuffix(_SPENT) if spent else key, actions, spent)

    def name(self, actions: list[str]) -> str:
        return "+".join(actions[at] for at in self.actions)

    def key(self, actions: list[str]) -> str:
        """What a policy's `cutoffs` call it."""
        return self.name(actions) + _SPENT * self.spent

    def use(self, shape: tuple[int, ...], spend: np.ndarray | None) -> np.ndarray:
        """`(N, A)`: the units that each action would take, for an array of rows by actions."""
        inside = np.array([float(action in self.actions) for action in range(shape[-1])])
        if self.spent:
            assert spend is not None
            return spend * inside
        return np.broadcast_to(inside, (shape[0], shape[-1]))


Cutoffs = Mapping[Pool, float]


@dataclass(frozen=True)
class Limit:
    """At most `size` units: in all, in each `period`, or for every hundred rows (`percent`)."""

    pool: Pool
    size: float
    period: str | None = None
    percent: bool = False

    @classmethod
    def parse_all(cls, capacity: Capacity | None, costs: CostTable) -> list[Self]:
        """From such as `{"review": "100/day"}` or `{"call+voucher": "15000 spent/month"}`."""
        actions = costs.actions
        if capacity is not None and not isinstance(capacity, Mapping):
            raise InputError(f"capacity must name an action, as {{{actions[1]!r}: 100}} does")
        limits: list[Self] = []
        for name, limit in (capacity or {}).items():
            parts = _LIMIT.fullmatch(" ".join(str(limit).lower().split()))
            if not parts:
                raise InputError(
                    "a capacity is like 100, 100/day, 2% or, in money, '15000 spent/month'; "
                    f"got {name}={limit}"
                )
            pool = Pool.parse(name, actions, bool(parts["spent"]))
            if any(pool == earlier.pool for earlier in limits):
                raise InputError(f"`{pool.name(actions)}` is given a capacity twice")
            if pool.spent and 0 in pool.actions and actions[0] not in costs.spends:
                raise InputError(f"a budget for `{actions[0]}` needs its `spend` in the costs file")
            limits.append(cls(pool, float(parts["size"]), parts["period"], bool(parts["percent"])))
        require_a_free_action([limit.pool for limit in limits], len(actions))
        return limits

    def room(self, n_rows: float) -> float:
        """The units that a window of `n_rows` may use."""
        return self.size * n_rows / 100 if self.percent else self.size


def require_a_free_action(pools: Iterable[Pool], n_actions: int) -> None:
    if len({action for pool in pools for action in pool.actions}) >= n_actions:
        raise InputError("one action must have no capacity, to take the remaining rows")


class Steps(NamedTuple):
    """Moves of a `row` from using `before` units to `after`, which gain `rate` for each unit."""

    row: np.ndarray
    before: np.ndarray
    after: np.ndarray
    rate: np.ndarray

    def take(self, which: np.ndarray) -> "Steps":
        return Steps(*(part[which] for part in self))


def steps(expected: np.ndarray, use: np.ndarray) -> Steps:
    """Each row's way up from its best action that uses nothing, always at the best rate left.

    A row's rates only fall, so taking all rows' steps in order of rate never skips one.
    """
    best = expected.argmin(axis=1)
    rows = np.flatnonzero(use[np.arange(len(best)), best] > 0)
    expected, use, best = expected[rows], use[rows], best[rows]
    at, last_rate = np.where(use > 0, np.inf, expected).argmin(axis=1), np.full(len(rows), np.inf)
    found = []
    for _ in range(expected.shape[1] - 1):
        each = np.arange(len(rows))
        more = use - use[each, at, None]
        rates = np.full(expected.shape, -np.inf)
        np.divide(expected[each, at, None] - expected, more, out=rates, where=more > 0)
        to = rates.argmax(axis=1)
        rate, going = np.minimum(rates[each, to], last_rate), use[each, at] < use[each, best]
        found.append(Steps(rows, use[each, at], use[each, to], rate).take(going))
        rows, expected, use, best, at, last_rate = (
            part[going] for part in (rows, expected, use, best, to, rate)
        )
    return Steps(*map(np.concatenate, zip(*found, strict=True)))


def apply_cutoffs(
    costs: np.ndarray, cutoffs: Cutoffs, spend: np.ndarray | None = None
) -> np.ndarray:
    """Charge each unit its cut-off, so that only rows that gain more will take it.

    `costs` is `(N, A)` or `(N, 2, A)`.
    """
    for pool, cutoff in cutoffs.items():
        charge = cutoff * pool.use(costs.shape, spend)
        costs = costs + (charge if costs.ndim == 2 else charge[:, None])
    return costs


def average_cutoffs(
    expected: np.ndarray,
    weight: np.ndarray,
    limits: Sequence[Limit],
    spend: np.ndarray | None = None,
) -> dict[Pool, float]:
    """The cut-offs at which these weighted rows, as one window, meet each limit.

    One pool's overflow can fill another, so the cut-offs rise in turns until they settle.
    """
    cutoffs = {limit.pool: 0.0 for limit in limits}
    for _ in range(_MOST_ROUNDS if len(limits) > 1 else 1):
        before = dict(cutoffs)
        for limit in limits:
            charged = apply_cutoffs(expected, cutoffs | {limit.pool: 0}, spend)
            offered = steps(charged, limit.pool.use(expected.shape, spend))
            cutoffs[limit.pool] = _cutoff(offered, weight, limit.room(weight.sum()))
        if cutoffs == before:
            break
    return cutoffs


def _cutoff(offered: Steps, weight: np.ndarray, room: float) -> float:
    """Just above the rate of the first step that has no room. Those that tie with it stay out."""
    ranked = offered.take(np.argsort(-offered.rate))
    used = (weight[ranked.row] * (ranked.after - ranked.before)).cumsum()
    first_out = np.searchsorted(used, room * (1 + 1e-9), side="right")
    return float(ranked.rate[first_out]) * (1 + 1e-6) if first_out < len(used) else 0.0
