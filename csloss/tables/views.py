"""What typing a column would lose. Ask for a view by its name, among a table's `columns`."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from csloss.tables.cells import as_strings
from csloss.tables.date_text import zone_offsets
from csloss.tables.source import Raw

_SEPARATOR = "\x1f"
COPY, ZONE = "copy", "zone"


def copy_of(name: str) -> str:
    """The column as it went in, with every digit: text, unless the table gives it a type."""
    return f"{name}{_SEPARATOR}{COPY}"


def zone_of(name: str) -> str:
    """How many seconds each time was written ahead of UTC; NaN where it has no zone.

    A column that holds no dates has no such view, and asking for it gives nothing.
    """
    return f"{name}{_SEPARATOR}{ZONE}"


def split_view(name: str) -> tuple[str, str]:
    """The column, and which view of it; "" for the column itself."""
    column, _, view = str(name).rpartition(_SEPARATOR)
    return (column, view) if column and view in (COPY, ZONE) else (name, "")


def exact_numbers(raw: Raw) -> Any | None:
    """Those numbers that a float would round, as they are held."""
    if isinstance(raw, pa.Array) and pa.types.is_decimal(raw.type):
        return pd.arrays.ArrowExtensionArray(raw)
    if isinstance(raw, pa.Array) and pa.types.is_integer(raw.type) and raw.null_count:
        missing = raw.is_null().to_numpy(zero_copy_only=False)
        return pd.arrays.IntegerArray(raw.fill_null(0).to_numpy().copy(), missing)
    return None


def zones(raw: Raw, rows: pd.Index) -> np.ndarray:
    if isinstance(raw, np.ndarray) and raw.dtype != object:
        return np.full(len(rows), np.nan)
    if isinstance(raw, pa.Array) and pa.types.is_timestamp(raw.type) and raw.type.tz:
        ahead = pc.subtract(pc.local_timestamp(raw), raw.cast(pa.timestamp(raw.type.unit)))
        return ahead.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    if isinstance(raw, pa.Array) and pa.types.is_temporal(raw.type):
        return np.full(len(rows), np.nan)
    if not isinstance(raw, pa.Array):  # `as_strings` would spell each time in UTC
        raw = [str(cell) for cell in raw]
    return zone_offsets(as_strings(raw))
