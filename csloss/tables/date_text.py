"""Dates as people write them: 2026-01-31T09:30Z, 31/01/2026, 1/31/26 9:30 AM, 31 Jan 2026."""

import contextlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from csloss.tables.cells import as_mask

_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}|(?:19|20)\d\d-\d\d|[A-Z]{3,9}[- ]\d{4}"
    r"|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"  # but 1.2.10 is a version
    r"|\d\d?(?:ST |ND |RD |TH )?[-/. ]*[A-Z]{3,9}[-/., ]*\d\d(?:\d\d)?"
    r"|[A-Z]{3,9}[-/. ]+\d\d?(?:ST|ND|RD|TH)?[-/., ]+\d{4}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?: ?[AP]M)?"
_ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
_WEEKDAY = r"(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +"
_DATE = rf"^(?:{_WEEKDAY})?(?P<day>{_DAY})(?:(?:T|,? +)(?P<time>{_TIME}) ?(?P<zone>{_ZONE})?)?$"

_NAMED_MONTH = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y"]
_MONTH_ALONE = ["%Y %m", "%b %Y", "%B %Y"]
_DAY_FORMATS = {
    "dmy": ["%Y %m %d", "%d %m %Y", "%d %m %y", *_NAMED_MONTH, *_MONTH_ALONE, "%Y%m%d"],
    "mdy": ["%Y %m %d", "%m %d %Y", "%m %d %y", *_NAMED_MONTH, *_MONTH_ALONE, "%Y%m%d"],
}
_TIME_FORMATS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p"]
_MIDNIGHT = np.datetime64("1900-01-01", "us")  # the day of a time parsed alone


def parse_dates(strings: pa.Array, order: str) -> np.ndarray:
    """NaT for each cell that is empty or no date in this order. A time with a zone is in UTC."""
    with contextlib.suppress(pa.ArrowInvalid):
        strings[:20].cast(pa.timestamp("us"))  # a cast that fails is slow, so fail on a few
        return strings.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    day, time, zone = pc.extract_regex(pc.ascii_upper(strings), _DATE).flatten()
    day = pc.replace_substring_regex(day, r"(\d)(?:ST|ND|RD|TH)\b|(SEP)T\b", r"\1\2")
    days = _by_formats(pc.replace_substring_regex(day, "[-/., ]+", " "), _DAY_FORMATS[order])
    times = _by_formats(pc.replace_substring(time, " ", ""), _TIME_FORMATS)
    return np.where(as_mask(pc.equal(time, "")), days, days + (times - _MIDNIGHT) - _offsets(zone))


def looks_like_date(strings: pa.Array) -> np.ndarray:
    """Which cells are dates in either order."""
    shaped = as_mask(pc.match_substring_regex(strings, _DATE, ignore_case=True))
    if not shaped.any():
        return shaped
    return shaped & ~(np.isnat(parse_dates(strings, "dmy")) & np.isnat(parse_dates(strings, "mdy")))


def needs_order(strings: pa.Array) -> bool:
    return pc.match_substring_regex(strings, r"^\d\d?[-/.]\d").true_count > 0


def order_shown(strings: pa.Array) -> str | None:
    """The order that most cells prove: 31/01/2026 proves dmy, and 03/04/2026 proves nothing."""
    if not needs_order(strings):
        return None
    not_dmy, not_mdy = (np.isnat(parse_dates(strings, order)) for order in ("dmy", "mdy"))
    if (not_dmy == not_mdy).all():
        return None
    return "dmy" if not_dmy.sum() <= not_mdy.sum() else "mdy"


def _offsets(zones: pa.Array) -> np.ndarray:
    """How far each of +02:00, -0530, +01, Z and no zone is ahead of UTC."""
    distinct = pc.replace_substring(zones.fill_null(""), ":", "").dictionary_encode()
    minutes = [
        int(zone[:3]) * 60 + int(zone[0] + (zone[3:] or "0")) if zone[1:].isdigit() else 0
        for zone in distinct.dictionary.to_pylist()
    ]
    return np.array(minutes, "timedelta64[m]")[distinct.indices.to_numpy()]


def _by_formats(strings: pa.Array, formats: list[str]) -> np.ndarray:
    """Each distinct cell by the first format that fits it."""
    distinct = strings.fill_null("").dictionary_encode()
    spelled = distinct.dictionary.to_numpy(zero_copy_only=False)
    dates = np.full(len(spelled), "NaT", "datetime64[us]")
    for spelling in formats:
        if (left := np.isnat(dates) & (spelled != "")).any():
            dates[left] = pd.to_datetime(spelled[left], format=spelling, errors="coerce")
    return dates[distinct.indices.to_numpy()]
