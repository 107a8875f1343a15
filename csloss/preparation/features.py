"""Which columns a model may learn from, and what is done with each."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.preparation.encoding import Calendar
from csloss.preparation.roles import PERSON
from csloss.preparation.values import DAY, as_numbers
from csloss.preparation.zones import sorts
from csloss.tables import kind_of

_ID_WORD = re.compile(
    r"(?i:^(id|uuid|guid)([\W_]|$)|(^|[\W_])(id|uuid|guid|key)$|^index$|^unnamed)|[a-z](Id|ID)$"
)
_CODE_WORD = re.compile(
    rf"(?i)({PERSON}|number|code|order|invoice|phone|reference)$"
    r"|(^|[\W_])(no|nr|num|ref|acct|ssn)\.?$"
)
_LARGER_THAN_PRICES = 10**11
IDENTIFIER = "left out: looks like an identifier (see --include)"
_FEW_ROWS = 50  # Among fewer, even measurements are often all distinct.
_MANY_VALUES = 64
_HEAD = 2_000


@dataclass(frozen=True)
class Features:
    """The columns to learn from, and in `uses` what is done with each that was looked at.

    `directions` has 1 for each number that risk may only rise with, and -1 where it may only fall.
    `codes` are numbers to take as categories. Labels arrive `gap` after their rows.
    """

    names: list[str]
    uses: dict[str, str]
    calendar: Calendar
    directions: dict[str, int] = field(default_factory=dict)
    codes: list[str] = field(default_factory=list)
    gap: float = 0.0
    derives: bool = True  # Whether the encoder looks for formulas, marks and codes.
    marks: dict[str, list[float]] = field(default_factory=dict)  # Those that are known already.
    probability: str | None = None  # A user's score that must lie from 0 to 1.

    def with_zones(self, frame: pd.DataFrame, zones: pd.DataFrame) -> Self:
        zoned = sorts(frame, zones, self.names)
        return replace(self, calendar=replace(self.calendar, zoned=zoned))


def choose_features(
    frame: pd.DataFrame,
    calendar: Calendar,
    measures: Collection[str] = (),
    kept: Collection[str] = (),
    categories: Collection[str] = (),
    of_cases: Collection[str] = (),
) -> Features:
    """`measures` and `categories` are just that, and a column in `kept` stays whatever it is.

    An identifier that repeats is a category, unless it is one `of_cases`: those are never shared.
    """
    names, uses, codes = [], {}, []
    for name, column in frame.items():
        kind, values = kind_of(column), as_numbers(column)
        if kind == "date" and name in categories:
            raise InputError(f"`{name}` holds dates, so it cannot be a category")
        free = kind != "date" and name not in measures
        is_code = name in categories or (free and _is_named_as_id(name, values))
        stays = name in kept or name in categories
        stays = stays or (is_code and name not in of_cases and _repeats(values))
        if _is_constant(values):
            uses[name] = "left out: the same in every row"
        elif free and not stays and _is_identifier(name, kind, values):
            uses[name] = IDENTIFIER
        else:
            names.append(name)
            codes += [name] if is_code and kind == "number" else []
            uses[name] = _use(
                "text" if is_code else kind, values, _date_parts_in_words(calendar, name, values)
            )
    return Features(names, uses, calendar, codes=codes)


def _is_named_as_id(name: str, values: np.ndarray) -> bool:
    return bool(_ID_WORD.search(name)) and not (values[:_HEAD] % 1 > 0).any()


def _repeats(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return len(pd.unique(known)) <= len(known) / 2


def _is_constant(values: np.ndarray) -> bool:
    return all(len(pd.unique(part)) == 1 for part in (values[:16], values[::101], values))


def _is_identifier(name: str, kind: str, values: np.ndarray) -> bool:
    head = values[:_HEAD]
    if (head[~np.isnan(head)] % 1).any():
        return False
    known = values[~np.isnan(values)]
    if len(known) < _FEW_ROWS:
        return False
    if _ID_WORD.search(name) and len(pd.unique(known)) > min(_MANY_VALUES, len(known) / 2):
        return True
    if kind == "text":
        return bool(known.max() > max(len(known) / 2, _MANY_VALUES) or known.max() >= len(known))
    if any(len(pd.unique(part)) < 0.99 * len(part) for part in (known[:_HEAD], known)):
        return False
    low, high, steps = float(known.min()), float(known.max()), np.diff(known.astype(np.float64))
    counts_rows = high - low < 10 * len(known) or (steps > 0).all() or (steps < 0).all()
    fixed_length = low >= 10_000_000 and len(str(int(low))) == len(str(int(high)))
    # A price may have nine digits in every row too.
    is_code = fixed_length and (low >= _LARGER_THAN_PRICES or _CODE_WORD.search(name))
    return bool(counts_rows or is_code)


def _date_parts_in_words(calendar: Calendar, name: str, values: np.ndarray) -> str:
    parts = [p for p in calendar.parts.get(name, []) if p != "hour" or (values % DAY > 0).any()]
    return ", ".join(f"days before `{calendar.event}`" if p == "age" else p for p in parts)


def _use(kind: str, values: np.ndarray, date_parts: str) -> str:
    if kind == "text":
        n_levels = len(pd.unique(values[~np.isnan(values)]))
        use = f"category, {n_levels:,} levels"
    else:
        use = f"date: {date_parts}".removesuffix(": ") if kind == "date" else "number"
    n_missing = int(np.isnan(values).sum())
    return f"{use}, {n_missing:,} missing" if n_missing else use
