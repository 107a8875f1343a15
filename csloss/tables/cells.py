"""Every way of holding a column, brought down to three: numbers, dates and text."""

import datetime
import decimal
import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from csloss.tables.options import Kind
from csloss.tables.source import Raw

NO_TEXT = pa.scalar(None, pa.string())
_EMPTY = pa.scalar("")
_SECOND = np.timedelta64(1, "s")
_NUMBER_TYPES = (float, int, numbers.Real, decimal.Decimal)
_NO_NUMBERS = (str, bool, np.timedelta64)


@dataclass(frozen=True)
class Text:
    """Cells as strings with no outer spaces; an empty cell is null."""

    strings: pa.Array
    # A sheet may mix true numbers with text. They need no parsing, and no decimal mark applies.
    numbers: np.ndarray | None = None

    def written(self) -> pa.Array:
        """The strings, with null for each true number."""
        if self.numbers is None:
            return self.strings
        return pc.if_else(np.isnan(self.numbers), self.strings, NO_TEXT)


def as_cells(raw: Raw) -> np.ndarray | Text:
    """A NumPy array of numbers or of dates where the column is one already, else text."""
    if isinstance(raw, np.ndarray) and raw.dtype.kind in "iufM":
        return raw
    if isinstance(raw, np.ndarray) and raw.dtype.kind == "m":
        return raw / _SECOND
    if not isinstance(raw, pa.Array):
        return _from_objects(raw)
    if pa.types.is_dictionary(raw.type):
        raw = raw.dictionary_decode()
    if pa.types.is_decimal(raw.type):  # the direct cast is not correctly rounded
        raw = raw.cast(pa.string()).cast(pa.float64())
    if pa.types.is_time(raw.type):
        raw = raw.cast(pa.time64("ns")).view(pa.duration("ns"))
    if pa.types.is_duration(raw.type):
        return raw.to_numpy(zero_copy_only=False) / _SECOND
    match declared_kind(raw.type):
        case "number":
            return raw.to_numpy(zero_copy_only=False)
        case "date":
            return raw.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
    return Text(as_strings(raw))


def as_strings(raw: Raw) -> pa.Array:
    """The column as text, with all its digits: 12.0 is "12"."""
    if isinstance(raw, np.ndarray) and raw.dtype.kind in "iufM":
        raw = pa.array(raw, from_pandas=True)
    if isinstance(raw, np.ndarray) and raw.dtype.kind == "m":
        raw = pd.TimedeltaIndex(raw)
    if not isinstance(raw, pa.Array):
        return _trimmed(pa.array([spelled(value) for value in raw], pa.string()))
    if pa.types.is_dictionary(raw.type):
        return as_strings(raw.dictionary).take(raw.indices)
    if pa.types.is_floating(raw.type):
        return _floats_as_strings(raw)
    if pa.types.is_boolean(raw.type):
        return pc.if_else(raw, "True", "False")
    if pa.types.is_integer(raw.type) or is_string(raw.type):
        return _trimmed(raw.cast(pa.string()))
    return as_strings(raw.to_pylist())


def declared_kind(dtype: pa.DataType) -> Kind | None:
    """None for strings, which may spell numbers or dates."""
    if pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype):
        return "number"
    if pa.types.is_duration(dtype) or pa.types.is_time(dtype):  # in seconds
        return "number"
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        return "date"
    return None if is_string(dtype) or pa.types.is_null(dtype) else "text"


def is_string(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or pd.isna(value) is True


def string_bytes(strings: pa.Array) -> bytes:
    """All cells end to end: a search of these is far quicker than one cell by cell."""
    if (data := strings.buffers()[2]) is None or len(strings) == 0:
        return b""
    ends = string_ends(strings)
    return data[int(ends[0]) : int(ends[-1])].to_pybytes()


def string_ends(strings: pa.Array) -> np.ndarray:
    """Where the first cell starts in the array's bytes, then where each ends."""
    if len(strings) == 0:
        return np.zeros(1, np.int32)
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, strings.offset * 4)


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def without_zone(time: datetime.datetime) -> datetime.datetime:
    """In UTC if it has a zone, so that one instant is one value however it is written."""
    return time if time.tzinfo is None else time.astimezone(datetime.UTC).replace(tzinfo=None)


def _trimmed(strings: pa.Array) -> pa.Array:
    # As signed bytes, spaces and all that is not ASCII are at most 32.
    if np.frombuffer(string_bytes(strings), np.int8).min(initial=127) <= ord(" "):
        strings = pc.utf8_trim_whitespace(strings)
    if np.diff(string_ends(strings)).all():
        return strings
    empty = pc.equal(strings, _EMPTY)
    return pc.if_else(empty, NO_TEXT, strings) if empty.true_count else strings


def _floats_as_strings(floats: pa.Array) -> pa.Array:
    values = floats.to_numpy(zero_copy_only=False).astype(np.float64)
    whole = (values == np.floor(values)) & (np.abs(values) < 2.0**63)
    digits = pa.array(np.where(whole, values, 0).astype(np.int64), mask=~whole).cast(pa.string())
    return pc.if_else(np.isnan(values), NO_TEXT, pc.coalesce(digits, floats.cast(pa.string())))


def _from_objects(values: Any) -> Text:
    strings = as_strings(values)
    exact = np.array([as_float(value) if is_number(value) else np.nan for value in values])
    return Text(strings, None if np.isnan(exact).all() else exact)


def is_number(value: Any) -> bool:
    return not isinstance(value, _NO_NUMBERS) and isinstance(value, _NUMBER_TYPES)


def as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:  # a Python integer can be larger than any float
        return math.inf


def spelled(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if type(value) is float:  # most cells of a sheet
        return None if value != value else str(int(value) if value.is_integer() else value)
    if is_number(value):
        if value != value:
            return None
        is_whole = as_float(value).is_integer() and value == int(value)
        return str(int(value) if is_whole else value)
    if is_blank(value):
        return None
    if isinstance(value, np.timedelta64):
        return str(pd.Timedelta(value))
    if isinstance(value, datetime.datetime):
        return str(without_zone(value)).removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
