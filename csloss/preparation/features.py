"""Which columns a model may learn from, and what is done with each."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.preparation.encoding import MAX_LEVELS, level_codes, seconds_of
from csloss.preparation.leaks import refuse_leak, refuse_telling_levels
from csloss.tables import kind_of

_ID_WORD = re.compile(
    r"(?i:^(id|uuid|guid)([\W_]|$)|(^|[\W_])(id|uuid|guid|key)$|^index$|^unnamed)|[a-z](Id|ID)$"
)
_CLOCK_WORD = re.compile(
    r"time|date|stamp|step|second|hour|day|week|month|year|period|^(ts|t)$|dt$"
)
IDENTIFIER = "left out: looks like an identifier (see --include)"
_FEW_ROWS = 50  # Among fewer, even measurements are often all distinct.
_HEAD = 2_000


def survey(
    frame: pd.DataFrame,
    y: np.ndarray,
    measures: Collection[str] = (),
    trusted: Collection[str] = (),
) -> tuple[list[str], dict[str, str]]:
    """The columns to learn from, and what is done with each.

    `measures` are no identifiers. `trusted` columns are neither identifiers nor leaks.
    """
    features, uses, measures = [], {}, {*measures, *trusted}
    for name, column in frame.items():
        kind, values = kind_of(column), as_numbers(column)
        if name not in trusted:
            refuse_leak(f"the column `{name}`", values, y)
            if kind == "text":
                refuse_telling_levels(f"the column `{name}`", np.nan_to_num(values).astype(int), y)
        if _is_constant(values):
            uses[name] = "left out: the same in every row"
        elif name not in measures and kind != "date" and _is_identifier(name, kind, values):
            uses[name] = IDENTIFIER
        else:
            features.append(name)
            uses[name] = _use(kind, values)
    if not features:
        raise InputError("no column is left to learn from, after identifiers and constants")
    return features, uses


def as_numbers(column: pd.Series) -> np.ndarray:
    """Numbers, seconds, or level codes from 1; NaN where missing."""
    kind = kind_of(column)
    if kind == "text":
        return np.where(column.isna(), np.nan, level_codes(column)[0] + 1)
    return seconds_of(column) if kind == "date" else column.to_numpy()


def is_clock(column: pd.Series) -> bool:
    """Whether it is named like a time, and rises or falls through the table as one."""
    named = _CLOCK_WORD.search(str(column.name).lower())
    return bool(named) and (column.is_monotonic_increasing or column.is_monotonic_decreasing)


def _is_constant(values: np.ndarray) -> bool:
    return all(len(pd.unique(part)) == 1 for part in (values[:16], values))


def _is_identifier(name: str, kind: str, values: np.ndarray) -> bool:
    head = values[:_HEAD]
    if (head[~np.isnan(head)] % 1).any():
        return False
    known = values[~np.isnan(values)]
    if len(known) < _FEW_ROWS:
        return False
    if _ID_WORD.search(name) and len(pd.unique(known)) > min(MAX_LEVELS, len(known) / 2):
        return True
    if kind == "text":
        return bool(known.max() > max(len(known) / 2, MAX_LEVELS) or known.max() >= len(known))
    if any(len(pd.unique(part)) < 0.99 * len(part) for part in (known[:_HEAD], known)):
        return False
    low, high, steps = float(known.min()), float(known.max()), np.diff(known.astype(np.float64))
    counts_rows = high - low < 10 * len(known) or (steps > 0).all() or (steps < 0).all()
    fixed_length = low >= 10_000_000 and len(str(int(low))) == len(str(int(high)))
    return bool(counts_rows or fixed_length)


def _use(kind: str, values: np.ndarray) -> str:
    if kind == "text":
        n_levels = len(pd.unique(values[~np.isnan(values)]))
        use = f"category, {n_levels:,} levels"
        use += f" (the {MAX_LEVELS} most common are told apart)" if n_levels > MAX_LEVELS else ""
    else:
        use = "date: day, hour, weekday and season" if kind == "date" else "number"
    n_missing = int(np.isnan(values).sum())
    return f"{use}, {n_missing:,} missing" if n_missing else use
