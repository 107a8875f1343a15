"""Which columns are dates, which of them says when each row happened, and what each may teach."""

import re

import numpy as np
import pandas as pd

from csloss.preparation.encoding import Calendar
from csloss.preparation.values import DAY, extent, seconds_of
from csloss.tables import kind_of

_YEAR = 365.2425 * DAY
_CLOCK_WORD = re.compile(
    r"time|date|stamp|step|second|hour|day|week|month|year|period|^(ts|t)$|dt$"
)
_DATE_WORD = re.compile(r"time|date|stamp|epoch|unix|created|(^|[\W_])(ts|dt|at|on|day)$")
_BIRTH_WORD = re.compile(r"birth|geburt|naissance|nacimiento|(^|[\W_])(dob|born|bday)([\W_]|$)")
_DEADLINE_WORD = re.compile(r"expir|matur|deadline|(^|[\W_])(due|until|exp)([\W_]|$)")
_AFTERWARDS_WORD = re.compile(
    r"(^|[\W_])(updat|modif|load|export|extract|ingest|closed|resolved|last([\W_]|$))"
)
_PERIOD_WORD = re.compile(r"month|week|period|yyyymm")
# A unit counts only as the whole name, as `tenure_month` and `model_year` are measures.
_TIME_NAME = re.compile(
    r"^((event|txn|transaction|order|time)[\W_]?)?(step|period|day|week|month|quarter|year)$"
    r"|(^|(?<!to)[\W_])(date|datetime|timestamp|ts|dt|at)$"
)
_LONGEST_CYCLE = 53  # Weeks of a year.
_LIFELONG = 25 * _YEAR  # Between the first and last tenth; people's ages spread further.
_MOSTLY_FILLED = 0.9
_EPOCH_SECONDS = (631_152_000, 4_102_444_800)  # 1990 and 2100, as are the serial days.
_SERIAL_DAYS = (32_874, 73_051)
_SERIAL_WORD = re.compile(r"(^|[\W_])(date|datetime|time|timestamp)([\W_]|$)")
_CONVINCING_DAYS = 32  # More than a run of serial numbers can pass for.


def calendar_of(frame: pd.DataFrame, event: str | None, forward: bool = True) -> Calendar:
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
    births = [name for name in parts if _BIRTH_WORD.search(_words(frame[name]))]
    return Calendar(parts, event, births=sorted(births))


def event_date(frame: pd.DataFrame) -> str | None:
    """Of the most fitting dates that may say when a row happened, the latest in most rows."""
    dates = {
        name: seconds_of(column)
        for name, column in frame.items()
        if kind_of(column) == "date" and _may_be_event(column)
    }
    if not dates:
        return None
    fitness = {name: _fitness(frame[name]) for name in dates}
    dates = {name: dates[name] for name in dates if fitness[name] == max(fitness.values())}
    latest = np.fmax.reduce(list(dates.values()))
    return max(sorted(dates), key=lambda name: np.count_nonzero(dates[name] == latest))


def time_column(frame: pd.DataFrame) -> str | None:
    """The event date, or else numbers that stand for one."""
    date = event_date(frame)
    if date and all(_fitness(frame[date])):
        return date
    numbers = [name for name in frame if _orders_rows(frame[name])]
    return max(numbers, key=lambda name: frame[name].nunique(), default=date)


def unused_times(frame: pd.DataFrame) -> list[str]:
    """Of a table with no time column, those that are named as if they were one."""
    return [
        str(name)
        for name, column in frame.items()
        if _is_named_as_time(column) and not _is_other_date(column) and column.nunique() > 1
    ]


def is_later(column: pd.Series, other: pd.Series) -> bool:
    """Whether one date is after another in most rows."""
    return bool((column > other).mean() > 0.5)


def is_written_afterwards(column: pd.Series, event: pd.Series) -> bool:
    """Whether this date was added to rows after their event, unlike a day that was booked ahead."""
    return bool(_AFTERWARDS_WORD.search(_words(column))) and is_later(column, event)


def is_date_in_digits(column: pd.Series, named_as_time: bool) -> bool:
    """Whether these numbers are like 20260131 or 20260131093000, or count from 1970."""
    named = named_as_time or bool(_DATE_WORD.search(str(column.name).lower()))
    if named and kind_of(column) == "text" and _is_long_digits(column[:100]):
        column = column.astype(np.float64) if _is_long_digits(column) else column
    if kind_of(column) != "number" or column[:100].abs().max() < 1e7:
        return False
    values = column.dropna().to_numpy(np.float64)
    if not len(values):
        return False
    if named and values.min() >= 1900_01_01_000000 and values.max() <= 9999_12_31_235959:
        values = values // 1_000_000
    if values.min() >= 1900_01_01 and values.max() <= 9999_12_31:
        days = pd.unique(values)
        spelled = days[:1_000].astype(np.int64).astype(str)
        if (days % 1).any() or pd.to_datetime(spelled, format="%Y%m%d", errors="coerce").hasnans:
            return False
        return named_as_time or len(days) >= (2 if named else _CONVINCING_DAYS)
    seconds = values / 1_000 ** sum(values.min() > _EPOCH_SECONDS[1] * n for n in (1, 1_000))
    in_range = _EPOCH_SECONDS[0] <= seconds.min() and seconds.max() < _EPOCH_SECONDS[1]
    return bool(in_range and (named_as_time or (named and np.ptp(seconds) >= 2 * DAY)))


def _is_long_digits(column: pd.Series) -> bool:
    """Microseconds since 1970 have so many digits that a file's reader takes them for text."""
    return bool(column.dropna().astype(str).str.fullmatch("[0-9]{16}").all())


def _orders_rows(column: pd.Series) -> bool:
    """Whether these numbers stand for the event date, though they cannot be read as dates.

    They are a spreadsheet's serial days, digits such as 20260131 with strays like 0 among them, or
    a count of periods.
    """
    if kind_of(column) != "number":
        return False
    if _counts_periods(column):
        return _may_be_when(column)
    named = bool(_SERIAL_WORD.search(_words(column)))
    if not named and column[:100].abs().max() < 1e7:
        return False
    low, high = column.quantile([0.05, 0.95], interpolation="nearest")
    is_serial = named and _SERIAL_DAYS[0] <= low <= high - 2 and high < _SERIAL_DAYS[1]
    is_date = is_serial or is_date_in_digits(column.clip(low, high), named_as_time=False)
    return is_date and _may_be_when(column)


def _counts_periods(column: pd.Series) -> bool:
    """Like 202601, or a step's number. A month from 1 to 12 may be of any year, unless in order."""
    name, is_named = _words(column), _is_named_as_time(column)
    if not (is_named or _PERIOD_WORD.search(name)):
        return False
    values = column.dropna()
    if (n_values := values.nunique()) < 2 or (values % 1).any():
        return False
    has_year = values.between(1990_01, 2099_53) & (values % 100).between(1, _LONGEST_CYCLE)
    is_no_cycle = n_values > _LONGEST_CYCLE and name != "year"  # which may be a car's
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return bool(has_year.mean() >= _MOSTLY_FILLED or (is_named and (is_no_cycle or in_order)))


def _is_named_as_time(column: pd.Series) -> bool:
    """Numbers called `time` are as often a duration or a time of day."""
    name = _words(column)
    return bool(_TIME_NAME.search(name)) or (name == "time" and kind_of(column) != "number")


def _fitness(column: pd.Series) -> tuple[bool, bool]:
    """Whether a date leaves later rows to test, and is not named like a record's later change."""
    first, late = np.nanquantile(seconds_of(column), [0.02, 0.9], method="higher")
    return bool(first < late), not _AFTERWARDS_WORD.search(_words(column))


def is_clock(column: pd.Series) -> bool:
    """Whether it is named like a time, and rises or falls through the table as one."""
    named = _CLOCK_WORD.search(str(column.name).lower())
    return bool(named) and (column.is_monotonic_increasing or column.is_monotonic_decreasing)


def _may_be_event(column: pd.Series) -> bool:
    first, last = extent(seconds_of(column))
    return last > first and _may_be_when(column) and not _is_birth_date(column)


def _may_be_when(column: pd.Series) -> bool:
    return bool(column.notna().mean() >= _MOSTLY_FILLED) and not _is_other_date(column)


def _is_other_date(column: pd.Series) -> bool:
    return any(word.search(_words(column)) for word in (_DEADLINE_WORD, _BIRTH_WORD))


def _is_birth_date(column: pd.Series) -> bool:
    if _BIRTH_WORD.search(_words(column)):
        return True
    seconds = seconds_of(column.dropna())
    whole_days = len(seconds) > 0 and np.mean(seconds % DAY == 0) > 0.5
    return bool(whole_days and np.ptp(np.quantile(seconds, [0.1, 0.9])) > _LIFELONG)


def _words(column: pd.Series) -> str:
    """Its name in lower case, with `DueDate` as `due_date`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(column.name)).lower()
