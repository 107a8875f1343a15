"""What every file format gives the reader: names, and chunks of cells not yet typed."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import pandas as pd
import pyarrow as pa

from csloss.tables.options import Kind

# One column as its format holds it: a list, or an array of Arrow, NumPy or pandas.
Raw = Any
Share = tuple[int, int]
WHOLE: Share = (0, 1)


def share_of(rows: int, share: Share) -> slice:
    """One process's run of `rows` rows. The runs differ in length by one row at most."""
    rank, world = share
    return slice(rows * rank // world, rows * (rank + 1) // world)


@dataclass(frozen=True)
class Request:
    """What a pass over a table needs. A format may give more columns, or leave numbers as text."""

    positions: Sequence[int]
    share: Share = WHOLE
    numbers: Collection[int] = ()  # columns known to hold numbers
    decimal: str = "."  # and their decimal mark
    whole: Collection[int] = ()  # those of them to leave as text where a cell may be a code


class Ragged(NamedTuple):
    """A line with too few or too many cells. Its row is in the chunk, with none."""

    text: str
    error: str


@dataclass(frozen=True)
class Chunk:
    """Neighbouring rows. The table's last chunk holds every column, wanted or not."""

    rows: pd.Index
    columns: Mapping[int, Raw]  # by position in the source's names
    is_last: bool = True
    faults: Sequence[tuple[int, int, str]] = ()  # row, position, and why that cell cannot be used
    ragged: Mapping[int, Ragged] = field(default_factory=dict)  # by row

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Chunk":
        columns = {position: raw[part] for position, raw in self.columns.items()}
        return replace(self, rows=self.rows[part], columns=columns)

    def without_last_row(self) -> "Chunk":
        faults = [fault for fault in self.faults if fault[0] != self.rows[-1]]
        return replace(self[:-1], faults=faults)


@dataclass(frozen=True)
class Source:
    """An opened table. `chunks` starts at the top each time it is called."""

    names: list[str]
    chunks: Callable[[Request], Iterator[Chunk]]
    decimal: Literal[".", ","] | None = None  # the format's decimal mark, where it has one
    kinds: Mapping[int, Kind] = field(default_factory=dict)  # those that the format declares
    reads_shares: bool = False  # if not, `chunks` gives all rows whatever the share
    in_memory: bool = False  # its owner expects a result for each row
    totals: bool = True  # whether a row of totals is looked for
    notice: str | None = None
    types: Sequence[pa.DataType] = ()  # each column's, where the format stores them


def no_rows(source: Source) -> Chunk:
    types = source.types or [pa.string()] * len(source.names)
    return Chunk(pd.RangeIndex(0), {at: pa.nulls(0, dtype) for at, dtype in enumerate(types)})
