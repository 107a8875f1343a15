"""Columns of costs such as `36 months`: numbers, where every cell has the one unit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from csloss.tables import Kind, ReadOptions, typed_frame
from csloss.tables.number_text import looks_like_number
from csloss.tables.source import WHOLE, Share
from csloss.tables.user_table import UserTable

_WITH_UNIT = re.compile(r"(.*\d)\s*([^\W\d_]+)\.?")


def units_of(source: UserTable, names: Sequence[str]) -> dict[str, str]:
    """The commonest unit in each column's first rows. Reading then refuses a cell with another."""
    frame, units = next(source.batches(names, dict.fromkeys(names, "text"))), {}
    for name, column in frame.items():
        words = column.dropna().map(lambda cell: _parted(cell)[1])
        # A currency is no unit: the reader knows those, and refuses a mix of them.
        unit = words.mode().iloc[0] if len(words) else ""
        if unit and looks_like_number(pa.array(column.dropna().tolist())).mean() < 0.5:
            units[name] = unit
    return units


def without_unit(cell: Any, unit: str | None) -> Any:
    """A month is one of months, in any letter case. Any other cell stays as it is."""
    if unit and isinstance(cell, str):
        number, own = _parted(cell)
        if own.removesuffix("s") == unit.removesuffix("s") and own:
            return number
    return cell


def batches_in_units(
    source: UserTable,
    columns: Sequence[str],
    kinds: Mapping[str, Kind],
    units: Mapping[str, str],
    share: Share = WHOLE,
) -> Iterator[pd.DataFrame]:
    """As `source.batches`, where the columns in `units` may spell theirs out."""
    units = {name: unit for name, unit in units.items() if name in columns}
    for frame in source.batches(columns, as_text(kinds, units), share):
        yield in_units(frame, units, source.options)


def as_text(kinds: Mapping[str, Kind], units: Mapping[str, str]) -> dict[str, Kind]:
    return {**kinds, **dict.fromkeys(units, "text")}


def in_units(frame: pd.DataFrame, units: Mapping[str, str], options: ReadOptions) -> pd.DataFrame:
    """With numbers for the columns that were read `as_text`."""
    for name, unit in units.items():
        bare = {cell: without_unit(cell, unit) for cell in frame[name].dropna().unique()}
        text = frame[name].map(bare).to_frame()
        typed = typed_frame(text, options, kinds={name: "number"}, totals=False)
        frame = frame.assign(**{name: typed[name].array})
    return frame


def _parted(cell: str) -> tuple[str, str]:
    found = _WITH_UNIT.fullmatch(cell.strip())
    return (found[1], found[2].casefold()) if found else (cell, "")
