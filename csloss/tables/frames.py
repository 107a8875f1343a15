"""Tables and single values that come from Python, typed as a file's would be."""

import contextlib
import datetime
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from csloss.errors import InputError, NoRows
from csloss.tables.cells import (
    as_float,
    as_strings,
    declared_kind,
    is_number,
    spelled,
    without_zone,
)
from csloss.tables.date_text import date_of_number
from csloss.tables.options import (
    DEFAULT_OPTIONS,
    MAX_CELL_CHARACTERS,
    Kind,
    ReadOptions,
    check_width,
)
from csloss.tables.shapes import date_of, number_of
from csloss.tables.source import Chunk, Raw, Request, Source
from csloss.tables.typed import typed_chunks

_NUMPY_KINDS: dict[str, Kind] = {"i": "number", "u": "number", "f": "number", "M": "date"}
_NO_ROW = pd.Index([None])

_NOT_PLAIN = object()
_LONGEST_SPELLING = 100
_MISSING = {"number": math.nan, "text": None, "date": pd.NaT}
_FLOATS = (float, np.floating)
_INTEGERS = (int, np.int8, np.int16, np.int32, np.int64)
_PLAIN_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d+)?(?:[eE][-+]?\d\d?)?", re.ASCII)
_ISO_DATE = re.compile(
    r"(?:\d{4}-\d\d-\d\d(?P<time>[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,9})?)?)?)"
    r"(?(time)(?:Z|[-+]\d\d:\d\d)?)",
    re.ASCII,
)


def kind_of(series: pd.Series) -> Kind:
    """The kind of a column that is typed already."""
    return _NUMPY_KINDS.get(series.dtype.kind, "text")


def as_pandas(data: Any) -> Any:
    """A polars frame or an Arrow table as a DataFrame of Arrow's types. The rest is as given."""
    is_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    if isinstance(data, pd.DataFrame) or not is_table:
        return data
    table = pa.table(data)
    fields = [field.with_type(_without_views(field.type)) for field in table.schema]
    return table.cast(pa.schema(fields, table.schema.metadata)).to_pandas(
        types_mapper=pd.ArrowDtype
    )


def _without_views(dtype: pa.DataType) -> pa.DataType:
    """Polars holds text as views, which pandas and most of Arrow's functions cannot take."""
    if pa.types.is_dictionary(dtype):
        return pa.dictionary(pa.int32(), _without_views(dtype.value_type))
    return pa.large_string() if dtype == pa.string_view() else dtype


def typed_frame(
    frame: pd.DataFrame,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    kinds: Mapping[str, Kind] | None = None,
    columns: Iterable[str] | None = None,
    totals: bool = True,
) -> pd.DataFrame:
    """A frame with the types and checks of `read_table`. Number columns are not copied.

    Without `totals`, no row is taken for a row of totals, so each comes back.
    """
    source, series = _opened(frame, totals)
    if len(frame) == 0:
        raise NoRows("the table has no rows")
    raws = next(source.chunks(Request([]))).columns.values()
    [(rows, typed)] = typed_chunks(source, options, kinds, columns)
    # Handing pandas its own Series keeps copy-on-write between the input and the result.
    untouched = {id(raw): column for raw, column in zip(raws, series, strict=True)}
    typed = {name: untouched.get(id(values), values) for name, values in typed.items()}
    return pd.DataFrame(typed, index=rows, copy=len(rows) < len(frame))


def frame_source(frame: pd.DataFrame, totals: bool) -> Source:
    return _opened(frame, totals)[0]


def _opened(frame: pd.DataFrame, totals: bool) -> tuple[Source, list[pd.Series]]:
    """The source, and the columns that it reads, as pandas is slow to hand them out."""
    check_width(frame.shape[1], "the table")
    names = [str(name).strip() for name in frame.columns.tolist()]
    series = [column for _, column in frame.set_axis(range(len(names)), axis=1).items()]
    return replace(_source(names, list(map(_raw, series)), frame.index), totals=totals), series


def typed_value(value: Any, kind: Kind, name: str, options: ReadOptions = DEFAULT_OPTIONS) -> Any:
    """One cell: a float or NaN, a str or None, a Timestamp or NaT."""
    if (plain := _plain_value(value, kind, options)) is not _NOT_PLAIN:
        return plain
    if not pd.api.types.is_scalar(value):
        raise InputError(f"column `{name}` takes one value; got a {type(value).__name__}")
    if kind == "number" and is_number(value) and math.isfinite(number := as_float(value)):
        return number
    text = (spelled(value) or "").strip()
    if len(text) <= _LONGEST_SPELLING and (kind != "number" or not is_number(value)):
        if kind == "text":
            return text or None
        if text not in options.missing and (known := _by_shape(text, kind, options)) is not None:
            return known
        return _remembered_value(text, kind, name, options)
    return _read_value(value, kind, name, options)


def _by_shape(text: str, kind: Kind, options: ReadOptions) -> Any:
    if kind == "number":
        return number_of(text, options.decimal or ".")
    if (date := date_of(text, options.date_order)) is not None:
        return pd.Timestamp(date)
    return None if (number := number_of(text, ".")) is None else date_of_number(number)


def _read_value(value: Any, kind: Kind, name: str, options: ReadOptions) -> Any:
    [(_, typed)] = typed_chunks(_source([name], [[value]], _NO_ROW), options, {name: kind}, None)
    cell = typed[name][0]
    if kind == "text":
        return cell if isinstance(cell, str) else None
    return float(cell) if kind == "number" else pd.Timestamp(cell)


_remembered_value = lru_cache(1_024)(_read_value)  # For words such as NA and true.


def _plain_value(value: Any, kind: Kind, options: ReadOptions) -> Any:
    """What a program would send, without the cost of a table. Errors are left to the reader."""
    if value is None:
        return _MISSING[kind]
    if kind == "text":
        if isinstance(value, str) and len(value) <= MAX_CELL_CHARACTERS:
            return value.strip() or None
        if isinstance(value, float) and math.isnan(value):
            return None
        return str(value) if type(value) in (bool, *_INTEGERS) else _NOT_PLAIN
    if kind == "number":
        if isinstance(value, str):
            is_plain = options.decimal != "," and _PLAIN_NUMBER.fullmatch(value)
            return float(value) if is_plain else _NOT_PLAIN
        if isinstance(value, _FLOATS):
            return _NOT_PLAIN if math.isinf(value) else float(value)
        if isinstance(value, datetime.timedelta | np.timedelta64):
            return float(pd.Timedelta(value) / pd.Timedelta(seconds=1))
        is_plain = type(value) in (bool, *_INTEGERS) and -(2**63) <= value < 2**63
        return float(value) if is_plain else _NOT_PLAIN
    is_numeric = not isinstance(value, datetime.timedelta | np.timedelta64)
    if is_numeric and isinstance(number := _plain_value(value, "number", options), float):
        return pd.NaT if math.isnan(number) else date_of_number(number) or _NOT_PLAIN
    if isinstance(value, str) and _ISO_DATE.fullmatch(value):
        try:
            return pd.Timestamp(without_zone(datetime.datetime.fromisoformat(value)))
        except (ValueError, OverflowError):  # such as 30 February
            return _NOT_PLAIN
    if isinstance(value, datetime.datetime):
        return pd.Timestamp(without_zone(value))
    return pd.Timestamp(value) if isinstance(value, datetime.date) else _NOT_PLAIN


def _source(names: list[str], raws: list[Raw], rows: pd.Index) -> Source:
    chunk = Chunk(rows, dict(enumerate(raws)))
    kinds = {at: kind for at, raw in enumerate(raws) if (kind := _declared_kind(raw))}
    return Source(names, lambda _: iter([chunk] if len(rows) else []), ".", kinds, in_memory=True)


def _declared_kind(raw: Raw) -> Kind | None:
    if isinstance(raw, np.ndarray):
        return "number" if raw.dtype.kind == "m" else _NUMPY_KINDS.get(raw.dtype.kind)
    return declared_kind(raw.type) if isinstance(raw, pa.Array) else None


def _raw(column: pd.Series) -> Raw:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iufMm":
        return column.to_numpy()
    if isinstance(dtype, pd.SparseDtype):
        return _raw(column.sparse.to_dense())
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        labels = as_strings(_raw(dtype.categories.to_series()))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)
    is_plain = dtype.kind in "iufbM" or isinstance(dtype, pd.StringDtype | pd.ArrowDtype)
    if is_plain or pd.api.types.infer_dtype(column) == "string":
        with contextlib.suppress(pa.ArrowException):  # such as a NaT among strings
            cells = pa.array(column, from_pandas=True)
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return column.to_numpy(object)
