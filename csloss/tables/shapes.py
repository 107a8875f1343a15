"""One cell's text, read as the column reader read another of its shape. None leaves it to that.

A shape is the text with 1 for its digits: $1,111.11 or 11 JAN 1111. The reader takes a millisecond
to start, so it is asked once for each shape, and not for each value.
"""

import datetime
import math
import re
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa

from csloss.tables import date_text
from csloss.tables.cells import Text
from csloss.tables.duration_text import duration_of
from csloss.tables.number_text import parse_numbers

_SHAPES = 4_096
_ONES = str.maketrans("023456789", "1" * 9)
_NO_DIGITS = re.compile(r"[^0-9]+")
_PARTS = re.compile(r"([^0-9]*0?)(.*?)((?<=[0-9.,])[eE][-+]?[0-9]+.*)?", re.DOTALL)
_DATE = re.compile(date_text.DATE, re.ASCII)
_HAS_ORDER = re.compile(date_text.HAS_ORDER, re.ASCII)
_NANOSECONDS = re.compile(r"(?<=\.[0-9]{6})[0-9]+")
_MIDNIGHT = datetime.datetime(1900, 1, 1)


def number_of(text: str, decimal: str) -> float | None:
    if ":" in text:
        return duration_of(text)
    # A first 0 and an exponent change how the rest is read, so they are part of the shape.
    parts = _PARTS.fullmatch(text)
    assert parts
    start, middle, exponent = parts.groups("")
    if scale := _scale(start + middle.translate(_ONES), exponent, decimal):
        number = float(scale.format(_NO_DIGITS.sub("", start + middle)))
        return number if math.isfinite(number) else None
    return None


@lru_cache(_SHAPES)
def _scale(shape: str, exponent: str, decimal: str) -> str | None:
    """The sign and the power of ten that turn its digits into the number, such as "-{}e-2"."""
    [number] = parse_numbers(Text(pa.array([shape + exponent])), decimal)
    digits = _NO_DIGITS.sub("", shape)
    if not (1e-300 < abs(number) < 1e300 and digits.strip("0")):
        return None
    scale = (
        f"{'-' * int(number < 0)}{{}}e{round(math.log10(abs(number)) - math.log10(int(digits)))}"
    )
    return scale if float(scale.format(digits)) == number else None


def date_of(text: str, order: str | None) -> datetime.datetime | None:
    if not (parts := _DATE.fullmatch(text.upper())):
        return None
    day, time, zone = parts.groups("")
    orders = [order] if order else ["dmy", "mdy"] if _HAS_ORDER.match(text) else ["dmy"]
    days = {_day(day, one) for one in orders} - {None}
    if len(days) != 1 or not (found := days.pop()):
        return None
    if not time:
        return found
    clock = _by_shape(_NANOSECONDS.sub("", time.replace(" ", "")), date_text.TIME_FORMATS)
    ahead = datetime.timedelta(minutes=date_text.minutes_ahead(zone))
    with suppress(OverflowError):
        return clock and found + (clock - _MIDNIGHT - ahead)
    return None


@lru_cache(_SHAPES)
def _day(day: str, order: str) -> datetime.datetime | None:
    for pattern, plain in date_text.DAY_TIDYING:
        day = re.sub(pattern, plain, day)
    return _by_shape(day, date_text.DAY_FORMATS[order])


def _by_shape(text: str, formats: tuple[str, ...]) -> datetime.datetime | None:
    for spelling in _fitting(text.translate(_ONES), formats):
        with suppress(ValueError):
            return datetime.datetime.strptime(text, spelling)
    return None


@lru_cache(_SHAPES)
def _fitting(shape: str, formats: tuple[str, ...]) -> list[str]:
    cell = pa.array([shape])
    return [one for one in formats if not np.isnat(date_text.by_formats(cell, (one,))[0])]
