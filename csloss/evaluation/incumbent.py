"""The decisions of a user's present rule or score."""

import numpy as np
import pandas as pd

from csloss.costs.labels import POSITIVE_WORDS, are_yes_or_no
from csloss.errors import InputError
from csloss.evaluation.ledger import Ledger
from csloss.names import label_key, quoted
from csloss.preparation.values import MISSING_LEVEL, level_codes
from csloss.tables import kind_of


def incumbent_actions(
    column: pd.Series, actions: list[str], ledger: Ledger
) -> tuple[np.ndarray, str]:
    """Each row's action, and a name that says how the column was read.

    It holds actions' names, yes/no, or a score. A row with no value takes the first action.
    """
    if kind_of(column) == "number" and not column.dropna().isin((0, 1)).all():
        score = column.to_numpy(np.float64)
        _, taken = min(_best_cut(score, ledger), _best_cut(-score, ledger), key=lambda cut: cut[0])
        name = f"your score `{column.name}` at its best threshold"
    else:
        taken, name = _stated(column, actions), f"your rule `{column.name}`"
    shares = np.bincount(taken, ledger.weight, len(actions)) / ledger.weight.sum()
    used = [f"{action} {share:.1%}" for action, share in zip(actions, shares, strict=True)]
    return taken, f"{name} ({', '.join(used[1:])} of rows)"


def _stated(column: pd.Series, actions: list[str]) -> np.ndarray:
    codes, levels = level_codes(column)
    places = {label_key(action): place for place, action in enumerate(actions)}
    found = set(levels) - {MISSING_LEVEL}
    if len(actions) == 2 and not found <= places.keys() and are_yes_or_no(found):
        places = {level: int(level in POSITIVE_WORDS) for level in found}
    if not found <= places.keys():
        plain = f", or yes where it would `{actions[1]}`" if len(actions) == 2 else ""
        raise InputError(
            f"the incumbent `{column.name}` must hold a score or the actions {quoted(actions)}"
            f"{plain}; found {quoted(sorted(found))}"
        )
    return np.array([places.get(level, 0) for level in levels])[codes]


def _best_cut(score: np.ndarray, ledger: Ledger) -> tuple[float, np.ndarray]:
    """With hindsight, the cheapest way to give the highest scores one action, within its limit.

    Gives what that costs over the first action, and the actions.
    """
    order = np.argsort(-score)[: np.count_nonzero(~np.isnan(score))]
    ends = np.flatnonzero(np.diff(score[order], append=-np.inf))  # Equal scores stay together.
    totals = (ledger.by_action[order, 1:] - ledger.by_action[order, :1]).cumsum(axis=0)[ends]
    for limit in ledger.limits:
        totals[ledger.use(limit)[order, 1:].cumsum(axis=0)[ends] > limit.size] = np.inf
    if totals.min(initial=0) >= 0:
        return 0, np.zeros(len(score), np.intp)
    end, action = np.unravel_index(totals.argmin(), totals.shape)
    return totals.min(), (score >= score[order[ends[end]]]) * (1 + action)
