"""Reading users' tables."""

import pandas as pd

from csloss.names import find_name
from csloss.tables.options import DEFAULT_OPTIONS


def kind_of(series):
    if series.dtype.kind in "iuf":
        return "number"
    return "date" if series.dtype.kind == "M" else "text"


def _load(path):
    if str(path).endswith(".parquet"):
        frame = pd.read_parquet(path)
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return frame.set_axis(pd.RangeIndex(2, len(frame) + 2))


def typed_frame(frame, options=DEFAULT_OPTIONS, *, kinds=None, columns=None):
    frame = frame.rename(columns=lambda name: str(name).strip())
    if columns is not None:
        frame = frame[[find_name(n, frame.columns) for n in columns]].set_axis(columns, axis=1)
    forced = {find_name(n, frame.columns): kind for n, kind in (kinds or {}).items()}
    for name in frame.columns:
        kind = forced.get(name, kind_of(frame[name]))
        if kind == "text":
            frame[name] = frame[name].astype("str")
        elif kind != kind_of(frame[name]):
            frame[name] = (pd.to_numeric if kind == "number" else pd.to_datetime)(frame[name])
    return frame


def column_names(path, options=DEFAULT_OPTIONS):
    return list(read_table(path, options).columns)


def read_table(path, options=DEFAULT_OPTIONS, *, kinds=None, columns=None):
    return typed_frame(_load(path), options, kinds=kinds, columns=columns)


def read_batches(path, options=DEFAULT_OPTIONS, *, kinds=None, columns=None, share=(0, 1)):
    yield read_table(path, options, kinds=kinds, columns=columns).iloc[share[0] :: share[1]]


def typed_value(value, kind, name, options=DEFAULT_OPTIONS):
    if kind == "text":
        return None if value is None else str(value)
    if kind == "date":
        return pd.Timestamp(value)
    return float("nan" if value is None else value)
