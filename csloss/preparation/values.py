"""A typed column as plain numbers."""

import time
from typing import Any

import numpy as np
import pandas as pd

from csloss.errors import BadRows
from csloss.names import label_key
from csloss.tables import kind_of

MISSING_LEVEL = ""
DAY = 86_400
_CENTURY, _PREGNANCY = 36_525 * DAY, 300 * DAY


def as_numbers(column: pd.Series) -> np.ndarray:
    """Numbers, seconds, or level codes from 1; NaN where missing."""
    kind = kind_of(column)
    if kind == "text":
        return np.where(column.isna(), np.nan, level_codes(column)[0] + 1)
    return seconds_of(column) if kind == "date" else column.to_numpy()


def level_codes(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's position in a list of levels, in which spellings of one label are one level."""
    codes, spellings = pd.factorize(column)
    keys = [*map(label_key, spellings.tolist()), MISSING_LEVEL]
    merged, levels = pd.factorize(np.array(keys, dtype=object))
    return merged[codes], levels.tolist()


def seconds_of(dates: pd.Series) -> np.ndarray:
    """Whole seconds since 1970, NaN where missing."""
    stamps = dates.to_numpy().astype("datetime64[s]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64))


def as_born(seconds: Any, event: Any = np.nan) -> Any:
    """A birth that is far ahead of today and of its row was written like 31/01/55, for 1955."""
    return seconds - _CENTURY * (seconds > np.fmax(event, time.time()) + _PREGNANCY)


def require_times(column: pd.Series) -> None:
    if (missing := column.isna().to_numpy()).any():
        name, rows = column.name, column.index
        raise BadRows.of(missing, lambda at: f"the time `{name}` is missing in row {rows[at]}")


def extent(values: np.ndarray) -> tuple[float, float]:
    """The first and the last value, less strays such as a date of 9999-12-31."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 0.0, 0.0
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    near = values[(values >= low - (high - low) / 2) & (values <= high + (high - low) / 2)]
    return float(near.min()), float(near.max())
