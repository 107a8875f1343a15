"""Durations and times of day, in seconds: 26:03:04, 1 days 02:03:04, 09:30 and 9:30 PM."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csloss.tables.cells import as_mask

_DURATION = (
    r"(?i)^(?:(?P<days>-?\d{1,6}) days?,? \+?|(?P<minus>-))?(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d{1,9})?))? ?(?P<half>[AP]M)?$"
)


def parse_durations(strings: pa.Array) -> np.ndarray:
    """NaN for each cell that is none."""
    parts = pc.extract_regex(strings, _DURATION)
    days, minus, hours, minutes, seconds, half = parts.flatten()
    numbers = map(_numbers, (days, hours, minutes, seconds))
    is_pm = as_mask(pc.starts_with(pc.ascii_upper(half), "P"))
    total, fits = _total(*numbers, *map(_is_given, (minus, seconds, half)), is_pm)
    return np.where(fits & as_mask(parts.is_valid()), total, np.nan)


def duration_of(text: str) -> float | None:
    """`parse_durations` for one cell, without the cost of an array."""
    if not (parts := re.fullmatch(_DURATION, text, re.ASCII)):
        return None
    days, minus, hours, minutes, seconds, half = parts.groups("")
    numbers = (float(part or 0) for part in (days, hours, minutes, seconds))
    total, fits = _total(*numbers, *map(bool, (minus, seconds, half)), half.upper() == "PM")
    return total if fits else None


def _total(*parts: Any) -> tuple[Any, Any]:
    """The seconds, and whether the parts fit together. Of single values, or of arrays."""
    days, hour, minutes, seconds, has_minus, has_seconds, has_half, is_pm = parts
    # 45:10 is more likely minutes and seconds.
    fits = (hour <= 12) | ((has_half ^ True) & (has_seconds | (hour < 24)))
    hour = hour + has_half * (hour % 12 + 12 * is_pm - hour)
    return (((days * 24 + hour) * 60 + minutes) * 60 + seconds) * (1 - 2 * has_minus), fits


def _is_given(part: pa.Array) -> np.ndarray:
    return as_mask(pc.not_equal(part, ""))


def _numbers(part: pa.Array) -> np.ndarray:
    return pc.if_else(_is_given(part), part, "0").cast(pa.float64()).to_numpy()
