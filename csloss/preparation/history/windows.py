"""Windows that suit a log's span and pace, and lengths of time in words."""

import math
from collections.abc import Sequence

import numpy as np

from csloss.preparation.values import DAY, extent

MINUTE, HOUR, YEAR = 60, 3_600, 365 * DAY
_UNITS = {"year": YEAR, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1}
_ROUND_TIMES = [
    *(1, 10, MINUTE, 10 * MINUTE, HOUR),
    *(days * DAY for days in (1, 3, 7, 14, 30, 90, 180)),
    *(years * YEAR for years in (1, 2, 3, 5)),
]
_ROUND_NUMBERS = [float(f"{digit}e{power}") for power in range(-6, 19) for digit in (1, 2, 5)]
_SHARES_OF_LONGEST = (1 / 720, 1 / 30, 1 / 4, 1)  # Of 30 days: an hour, a day and a week.
_SHARE_OF_SPAN = 0.52
_ROWS_OF_A_HABIT = 30


def usual_times(times: np.ndarray) -> np.ndarray:
    """The distinct times in order, less strays such as a date of 1970."""
    low, high = extent(times)
    return np.unique(times[(times >= low) & (times <= high)])


def chosen_windows(times: np.ndarray, waits: Sequence[float], dated: bool) -> list[float]:
    """From `usual_times`, and each entity's usual wait between two of its rows.

    The longest holds enough rows of the slowest entity to show a habit, and with dates a month,
    but at most half of the log. None is shorter than the clock's tick.
    """
    lengths = np.array(_ROUND_TIMES if dated else _ROUND_NUMBERS, dtype=np.float64)
    span, tick = times[-1] - times[0], np.diff(times).min(initial=math.inf)
    wanted = max(_ROWS_OF_A_HABIT * max(waits), 30 * DAY if dated else span / 12)
    fitting = lengths[lengths <= max(_SHARE_OF_SPAN * span, lengths[0])]
    longest = _nearest(fitting, wanted)
    shares = (min(max(share * longest, tick), longest) for share in _SHARES_OF_LONGEST)
    return sorted({_nearest(lengths, length) for length in shares})


def longest_pause(times: np.ndarray, windows: Sequence[float]) -> float:
    """Twice the log's long lulls, such as nights and weekends. An outage or two set no rule."""
    lull = np.sort(np.diff(times))[-3:].min(initial=windows[-1])
    return float(max(2 * lull, windows[-3:][0], min(DAY, windows[-1] / 7)))


def length_name(length: float, dated: bool) -> str:
    """Such as `7d`."""
    if not dated:
        return np.format_float_positional(length, trim="-")
    unit = next((unit for unit, size in _UNITS.items() if length % size == 0), "second")
    return f"{length / _UNITS[unit]:g}{'min' if unit == 'minute' else unit[0]}"


def length_words(length: float, dated: bool) -> str:
    """Such as `1 hour` or `2.5 days`."""
    if not dated:
        return counted(length, "time unit")
    unit = next((unit for unit, size in _UNITS.items() if length >= size), "second")
    return counted(length / _UNITS[unit], unit)


def counted(count: float, noun: str) -> str:
    shown = f"{count:,.0f}" if count >= 10 else f"{count:.2g}"
    return f"{shown} {noun}{'' if shown == '1' else 's'}"


def _nearest(lengths: np.ndarray, wanted: float) -> float:
    return float(lengths[np.abs(np.log(lengths / max(wanted, lengths[0]))).argmin()])
