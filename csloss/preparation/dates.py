"""Which columns are dates, which of them says when each row happened, and what each may teach."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from csloss.preparation.values import DAY, extent, seconds_of
from csloss.tables import kind_of

_YEAR = 365.2425 * DAY
_CLOCK_WORD = re.compile(
    r"time|date|stamp|step|second|hour|day|week|month|year|period|^(ts|t)$|dt$"
)
_DATE_WORD = re.compile(r"time|date|stamp|epoch|unix|created|(^|[\W_])(ts|dt|at|on|day)$")
_BIRTH_WORD = re.compile(r"birth|geburt|naissance|nacimiento|(^|[\W_])(dob|born|bday)([\W_]|$)")
_DEADLINE_WORD = re.compile(r"expir|matur|deadline|(^|[\W_])(due|until|exp)([\W_]|$)")
_LIFELONG = 25 * _YEAR  # Between the first and last tenth; people's ages spread further.
_MOSTLY_FILLED = 0.9
_EPOCH_SECONDS = (631_152_000, 4_102_444_800)  # 1990 and 2100, as are the serial days.
_SERIAL_DAYS = (32_874, 73_051)
_SERIAL_WORD = re.compile(r"(^|[\W_])(date|datetime|time|timestamp)([\W_]|$)")
_CONVINCING_DAYS = 32  # More than a run of serial numbers can pass for.


@dataclass(frozen=True)
class Calendar:
    """The `parts` that each date column gives. "age" is its days before the `event` date.

    `zoned` says whether a column's times had zones. One that it lacks takes either sort.
    """

    parts: dict[str, list[str]] = field(default_factory=dict)
    event: str | None = None
    zoned: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, event: str | None, forward: bool = True) -> "Calendar":
        """A cycle that the table does not repeat would tell a model only when a row was.

        Without folds that go `forward`, the weekday of a burst would pass for a pattern too.
        """
        event = event if event in frame and kind_of(frame[event]) == "date" else None
        parts = {}
        for name, column in frame.items():
            if kind_of(column) == "date":
                first, last = extent(seconds_of(column))
                span = last - first if forward or name != event else 0
                useful = {
                    "day": not event and _is_birth_date(column),
                    "age": event not in (None, name),
                    "hour": True,
                    "weekday": span >= 14 * DAY,
                    "season": span >= 2 * _YEAR - 31 * DAY,
                }
                parts[name] = [part for part, is_useful in useful.items() if is_useful]
        return cls(parts, event)


def event_date(frame: pd.DataFrame) -> str | None:
    """Of the dates that may say when a row happened, the latest in most rows."""
    dates = {
        name: seconds_of(column)
        for name, column in frame.items()
        if kind_of(column) == "date" and _may_be_event(column)
    }
    if not dates:
        return None
    latest = np.fmax.reduce(list(dates.values()))
    return max(sorted(dates), key=lambda name: np.count_nonzero(dates[name] == latest))


def is_date_in_digits(column: pd.Series, named_as_time: bool) -> bool:
    """Whether these numbers are like 20260131, or are epoch seconds or milliseconds."""
    if kind_of(column) != "number" or column[:100].abs().max() < 1e7:
        return False
    values = column.dropna().to_numpy(np.float64)
    if not len(values):
        return False
    named = named_as_time or bool(_DATE_WORD.search(str(column.name).lower()))
    if values.min() >= 1900_01_01 and values.max() <= 9999_12_31:
        days = pd.unique(values)
        spelled = days[:1_000].astype(np.int64).astype(str)
        if (days % 1).any() or pd.to_datetime(spelled, format="%Y%m%d", errors="coerce").hasnans:
            return False
        return named_as_time or len(days) >= (2 if named else _CONVINCING_DAYS)
    seconds = values / 1_000 if values.min() > _EPOCH_SECONDS[1] else values
    in_range = _EPOCH_SECONDS[0] <= seconds.min() and seconds.max() < _EPOCH_SECONDS[1]
    return bool(in_range and (named_as_time or (named and np.ptp(seconds) >= 2 * DAY)))


def orders_rows(column: pd.Series) -> bool:
    """Whether these numbers stand for the event date, though they cannot be read as dates.

    They are a spreadsheet's serial days, or digits such as 20260131 with strays like 0 among them.
    """
    if kind_of(column) != "number":
        return False
    named = bool(_SERIAL_WORD.search(_words(column)))
    if not named and column[:100].abs().max() < 1e7:
        return False
    low, high = column.quantile([0.05, 0.95], interpolation="nearest")
    is_serial = named and _SERIAL_DAYS[0] <= low <= high - 2 and high < _SERIAL_DAYS[1]
    is_date = is_serial or is_date_in_digits(column.clip(low, high), named_as_time=False)
    return is_date and _may_be_when(column)


def is_clock(column: pd.Series) -> bool:
    """Whether it is named like a time, and rises or falls through the table as one."""
    named = _CLOCK_WORD.search(str(column.name).lower())
    return bool(named) and (column.is_monotonic_increasing or column.is_monotonic_decreasing)


def _may_be_event(column: pd.Series) -> bool:
    first, last = extent(seconds_of(column))
    return last > first and _may_be_when(column) and not _is_birth_date(column)


def _may_be_when(column: pd.Series) -> bool:
    is_other = any(word.search(_words(column)) for word in (_DEADLINE_WORD, _BIRTH_WORD))
    return bool(column.notna().mean() >= _MOSTLY_FILLED) and not is_other


def _is_birth_date(column: pd.Series) -> bool:
    if _BIRTH_WORD.search(_words(column)):
        return True
    seconds = seconds_of(column.dropna())
    whole_days = len(seconds) > 0 and np.mean(seconds % DAY == 0) > 0.5
    return bool(whole_days and np.ptp(np.quantile(seconds, [0.1, 0.9])) > _LIFELONG)


def _words(column: pd.Series) -> str:
    """Its name in lower case, with `DueDate` as `due_date`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(column.name)).lower()
