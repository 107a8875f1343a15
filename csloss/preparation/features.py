"""Which columns a model may learn from, and what is done with each."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from csloss.preparation.dates import Calendar
from csloss.preparation.encoding import MAX_LEVELS
from csloss.preparation.values import as_numbers
from csloss.preparation.zones import sorts
from csloss.tables import kind_of

_ID_WORD = re.compile(
    r"(?i:^(id|uuid|guid)([\W_]|$)|(^|[\W_])(id|uuid|guid|key)$|^index$|^unnamed)|[a-z](Id|ID)$"
)
_CODE_WORD = re.compile(
    r"(?i)(number|code|account|customer|client|card|order|invoice|phone|reference)$"
    r"|(^|[\W_])(no|nr|num|ref|acct|ssn)\.?$"
)
_LARGER_THAN_PRICES = 10**11
IDENTIFIER = "left out: looks like an identifier (see --include)"
_FEW_ROWS = 50  # Among fewer, even measurements are often all distinct.
_HEAD = 2_000


@dataclass(frozen=True)
class Features:
    """The columns to learn from, and in `uses` what is done with each that was looked at.

    `directions` has 1 for each number that risk may only rise with, and -1 where it may only fall.
    """

    names: list[str]
    uses: dict[str, str]
    calendar: Calendar
    directions: dict[str, int] = field(default_factory=dict)

    def with_zones(self, frame: pd.DataFrame, zones: pd.DataFrame) -> Self:
        zoned = sorts(frame, zones, self.names)
        return replace(self, calendar=replace(self.calendar, zoned=zoned))


def choose_features(
    frame: pd.DataFrame, calendar: Calendar, measures: Collection[str] = ()
) -> Features:
    """`measures` are no identifiers."""
    names, uses = [], {}
    for name, column in frame.items():
        kind, values = kind_of(column), as_numbers(column)
        if _is_constant(values):
            uses[name] = "left out: the same in every row"
        elif name not in measures and kind != "date" and _is_identifier(name, kind, values):
            uses[name] = IDENTIFIER
        else:
            names.append(name)
            uses[name] = _use(kind, values, _date_parts_in_words(calendar, name))
    return Features(names, uses, calendar)


def _is_constant(values: np.ndarray) -> bool:
    return all(len(pd.unique(part)) == 1 for part in (values[:16], values[::101], values))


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
    # A price may have nine digits in every row too.
    is_code = fixed_length and (low >= _LARGER_THAN_PRICES or _CODE_WORD.search(name))
    return bool(counts_rows or is_code)


def _date_parts_in_words(calendar: Calendar, name: str) -> str:
    parts = calendar.parts.get(name, [])
    return ", ".join(f"days before `{calendar.event}`" if p == "age" else p for p in parts)


def _use(kind: str, values: np.ndarray, date_parts: str) -> str:
    if kind == "text":
        n_levels = len(pd.unique(values[~np.isnan(values)]))
        use = f"category, {n_levels:,} levels"
        use += f" (the {MAX_LEVELS} most common are told apart)" if n_levels > MAX_LEVELS else ""
    else:
        use = f"date: {date_parts}" if kind == "date" else "number"
    n_missing = int(np.isnan(values).sum())
    return f"{use}, {n_missing:,} missing" if n_missing else use
