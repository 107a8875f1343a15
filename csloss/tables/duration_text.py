"""Durations and times of day, in seconds: 26:03:04, 1 days 02:03:04, 09:30 and 9:30 PM."""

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
    hour, has_half = _numbers(hours), _is_given(half)
    # 45:10 is more likely minutes and seconds.
    fits = np.where(has_half, hour <= 12, _is_given(seconds) | (hour < 24))
    hour = np.where(
        has_half, hour % 12 + 12 * as_mask(pc.starts_with(pc.ascii_upper(half), "P")), hour
    )
    total = ((_numbers(days) * 24 + hour) * 60 + _numbers(minutes)) * 60 + _numbers(seconds)
    total = np.where(_is_given(minus), -total, total)
    return np.where(fits & as_mask(parts.is_valid()), total, np.nan)


def _is_given(part: pa.Array) -> np.ndarray:
    return as_mask(pc.not_equal(part, ""))


def _numbers(part: pa.Array) -> np.ndarray:
    return pc.if_else(_is_given(part), part, "0").cast(pa.float64()).to_numpy()
