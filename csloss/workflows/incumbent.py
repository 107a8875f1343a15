"""The decisions of a user's present rule or score."""

import numpy as np
import pandas as pd

from csloss.costs.labels import are_positive
from csloss.errors import InputError
from csloss.names import label_key, quoted
from csloss.tables import kind_of
from csloss.tables.encoding import level_codes


def incumbent_actions(
    column: pd.Series, actions: list[str], by_action: np.ndarray
) -> tuple[np.ndarray, str]:
    """Each row's action, and what to call these decisions.

    The column holds actions' names, yes/no, or a score. What it leaves open (which action a yes
    means, a score's threshold and direction) is settled in its favour, with hindsight.
    """
    name = f"`{column.name}`"
    if (missing := column.isna().to_numpy()).any():
        raise InputError(f"the incumbent {name} is missing in row {column.index[missing][0]}")
    extra = by_action[:, 1:] - by_action[:, :1]
    if kind_of(column) == "number" and not column.isin((0, 1)).all():
        score = column.to_numpy(np.float64)
        rising, falling = _best_cut(score, extra), _best_cut(-score, extra)
        best = min(rising, falling, key=lambda cut: cut[0])
        return best[1], f"your score {name} at its best threshold"
    codes, levels = level_codes(column)
    levels, keys = levels[: codes.max() + 1], [label_key(action) for action in actions]
    if set(levels) <= set(keys):
        return np.array([keys.index(level) for level in levels])[codes], f"your rule {name}"
    try:
        flagged = are_positive(levels, None, "")[codes]
    except InputError:
        raise InputError(
            f"the incumbent {name} must hold a score, yes/no, 0/1 or the actions "
            f"{quoted(actions)}; found {quoted(levels)}"
        ) from None
    return flagged * (1 + extra[flagged].sum(axis=0).argmin()), f"your rule {name}"


def _best_cut(score: np.ndarray, extra: np.ndarray) -> tuple[float, np.ndarray]:
    """The cheapest way to give the highest scores one action: its cost over passing, and it."""
    order = np.argsort(-score)
    ends = np.flatnonzero(np.diff(score[order], append=-np.inf))  # Equal scores stay together.
    totals = extra[order].cumsum(axis=0)[ends]
    end, action = np.unravel_index(totals.argmin(), totals.shape)
    alerted = (score >= score[order[ends[end]]]) & (totals.min() < 0)
    return min(totals.min(), 0), alerted * (1 + action)
