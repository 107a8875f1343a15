"""Dates as people write them: 2026-01-31T09:30Z, 31/01/2026, 1/31/26 9:30 AM, 31 Jan 2026."""

import contextlib
import datetime
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from csloss.tables.cells import as_mask, string_bytes, string_ends

_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}|(?:19|20)\d\d-\d\d|[A-Z]{3,9}[- ]\d{4}|\d{4}-W\d\d"
    r"|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"  # but 1.2.10 is a version
    r"|\d\d?(?:ST |ND |RD |TH )?[-/. ]*[A-Z]{3,9}[-/., ]*\d\d(?:\d\d)?"
    r"|[A-Z]{3,9}[-/. ]+\d\d?(?:ST|ND|RD|TH)?[-/., ]+\d{4}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?: ?[AP]M)?|\d\d\.\d\d\.\d\d(?:\.\d{1,9})? [AP]M"
_ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
_ZONED = re.compile(rf"(?i)(?::\d\d(?:\.\d+)?|\d ?[AP]M) ?(?P<zone>{_ZONE})$")
_WEEKDAY = r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +"
DATE = rf"^(?:{_WEEKDAY})?(?P<day>{_DAY})(?:(?:[T:]|,? +)(?P<time>{_TIME}) ?(?P<zone>{_ZONE})?)?$"

_PLAIN_ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_NAMED_MONTH = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y"]
_PERIODS = ["%Y %m", "%b %Y", "%B %Y", "%G W%V %u"]
DAY_FORMATS = {
    "dmy": ("%Y %m %d", "%d %m %Y", "%d %m %y", *_NAMED_MONTH, *_PERIODS, "%Y%m%d"),
    "mdy": ("%Y %m %d", "%m %d %Y", "%m %d %y", *_NAMED_MONTH, *_PERIODS, "%Y%m%d"),
}
_TWELVE_HOURS = ["%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p", "%I.%M.%S%p", "%I.%M.%S.%f%p"]
TIME_FORMATS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", *_TWELVE_HOURS)
DAY_TIDYING = (
    (r"(\d)(?:ST|ND|RD|TH)\b|(SEP)T\b", r"\1\2"),
    ("[-/., ]+", " "),
    (r"(W\d\d)$", r"\1 1"),  # a week stands for its Monday
)
HAS_ORDER = r"^\d\d?[-/.]\d"
_MIDNIGHT = np.datetime64("1900-01-01", "us")  # the day of a time parsed alone
_EPOCH_UNITS = (1, 1_000, 1_000_000)
_IN_DIGITS = {1e7: "%Y%m%d", 1e13: "%Y%m%d%H%M%S"}
# From 1980 to 2100, so that 202601310930 is not taken for milliseconds.
_FIRST_EPOCH, _LAST_EPOCH = 315_532_800, 4_102_444_800


def iso_dates(strings: pa.Array) -> np.ndarray | None:
    """The quick way, where every cell is like 2026-01-31 09:30, or every cell has a zone too."""
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            strings[:20].cast(
                pa.timestamp("us", zone)
            )  # a cast that fails is slow, so fail on a few
            return strings.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
    return None


def parse_dates(strings: pa.Array, order: str) -> np.ndarray:
    """NaT for each cell that is empty or no date in this order. A time with a zone is in UTC."""
    if (dates := iso_dates(strings)) is not None:
        return dates
    # So that one stray cell does not send its whole column the slow way.
    is_iso = as_mask(pc.match_substring_regex(strings, _PLAIN_ISO))
    if is_iso.any() and (quick := iso_dates(strings.filter(is_iso))) is not None:
        dates = np.empty(len(strings), quick.dtype)
        dates[is_iso], dates[~is_iso] = quick, parse_dates(strings.filter(~is_iso), order)
        return dates
    day, time, zone = pc.extract_regex(pc.ascii_upper(strings), DATE).flatten()
    for pattern, plain in DAY_TIDYING:
        day = pc.replace_substring_regex(day, pattern, plain)
    days = by_formats(day, DAY_FORMATS[order])
    times = by_formats(pc.replace_substring(time, " ", ""), TIME_FORMATS)
    return np.where(as_mask(pc.equal(time, "")), days, days + (times - _MIDNIGHT) - _offsets(zone))


def dates_of_numbers(numbers: np.ndarray) -> np.ndarray:
    """20260131, 20260131093000, or seconds down to microseconds since 1970. NaT for any other."""
    numbers = numbers.astype(np.float64)
    dates = np.full(len(numbers), "NaT", "datetime64[us]")
    for per_second in _EPOCH_UNITS:
        fits = (numbers >= _FIRST_EPOCH * per_second) & (numbers < _LAST_EPOCH * per_second)
        dates[fits] = np.rint(numbers[fits] * (1e6 / per_second)).astype(np.int64)
    for least, spelling in _IN_DIGITS.items():
        fits = (numbers >= least) & (numbers < 10 * least) & (numbers == np.floor(numbers))
        if fits.any():
            codes, digits = pd.factorize(numbers[fits].astype(np.int64))
            dates[fits] = by_formats(pa.array(digits).cast(pa.string()), (spelling,))[codes]
    return dates


def date_of_number(number: float) -> pd.Timestamp | None:
    """`dates_of_numbers` for one value, without the cost of an array."""
    for per_second in _EPOCH_UNITS:
        if _FIRST_EPOCH * per_second <= number < _LAST_EPOCH * per_second:
            return pd.Timestamp(round(number * (1e6 / per_second)), unit="us")
    for least, spelling in _IN_DIGITS.items():
        if least <= number < 10 * least and number.is_integer():
            with contextlib.suppress(ValueError):
                return pd.Timestamp(datetime.datetime.strptime(str(int(number)), spelling))
    return None


def zone_offsets(strings: pa.Array) -> np.ndarray:
    """How many seconds each time is ahead of UTC; NaN where it has no zone."""
    if not _may_have_zones(strings):
        return np.full(len(strings), np.nan)
    found = pc.extract_regex(strings, _ZONED.pattern)
    ahead = _offsets(found.field("zone")) / np.timedelta64(1, "s")
    return np.where(as_mask(found.is_valid()), ahead, np.nan)


def has_zone(value: object) -> bool:
    if isinstance(value, str):
        return _ZONED.search(value.strip()) is not None
    return getattr(value, "tzinfo", None) is not None


def looks_like_date(strings: pa.Array) -> np.ndarray:
    """Which cells are dates in either order."""
    shaped = as_mask(pc.match_substring_regex(strings, DATE, ignore_case=True))
    if not shaped.any():
        return shaped
    return shaped & ~(np.isnat(parse_dates(strings, "dmy")) & np.isnat(parse_dates(strings, "mdy")))


def needs_order(strings: pa.Array) -> bool:
    return pc.match_substring_regex(strings, HAS_ORDER).true_count > 0


def order_shown(strings: pa.Array) -> str | None:
    """The order that most cells prove: 31/01/2026 proves dmy, and 03/04/2026 proves nothing."""
    if not needs_order(strings):
        return None
    not_dmy, not_mdy = (np.isnat(parse_dates(strings, order)) for order in ("dmy", "mdy"))
    if (not_dmy == not_mdy).all():
        return None
    return "dmy" if not_dmy.sum() <= not_mdy.sum() else "mdy"


def _may_have_zones(strings: pa.Array) -> bool:
    """A quick look: a zone follows a time, and ends in a letter or has a sign near its end."""
    if not any(mark in string_bytes(strings) for mark in (b":", b"M ")):
        return False
    characters, ends = np.frombuffer(strings.buffers()[2], np.uint8), string_ends(strings)[1:]
    last, *signs = (characters.take(ends - back, mode="clip") for back in (1, 3, 5, 6))
    return last.max() >= ord("A") or any(
        ((sign == ord("+")) | (sign == ord("-"))).any() for sign in signs
    )


def minutes_ahead(zone: str) -> int:
    """How far +02:00, -0530, +01, Z or no zone is ahead of UTC."""
    zone = zone.replace(":", "")
    return int(zone[:3]) * 60 + int(zone[0] + (zone[3:] or "0")) if zone[1:].isdigit() else 0


def _offsets(zones: pa.Array) -> np.ndarray:
    distinct = zones.fill_null("").dictionary_encode()
    minutes = list(map(minutes_ahead, distinct.dictionary.to_pylist()))
    return np.array(minutes, "timedelta64[m]")[distinct.indices.to_numpy()]


def by_formats(strings: pa.Array, formats: tuple[str, ...]) -> np.ndarray:
    """Each distinct cell by the first format that fits it."""
    distinct = strings.fill_null("").dictionary_encode()
    spelled = distinct.dictionary.to_numpy(zero_copy_only=False)
    dates = np.full(len(spelled), "NaT", "datetime64[us]")
    for spelling in formats:
        if (left := np.isnat(dates) & (spelled != "")).any():
            dates[left] = pd.to_datetime(spelled[left], format=spelling, errors="coerce")
    return dates[distinct.indices.to_numpy()]
