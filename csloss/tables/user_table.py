"""A user's file or DataFrame behind one interface."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow as pa

from csloss.errors import InputError
from csloss.files import PathLike
from csloss.tables import Kind, ReadOptions, column_names, read_batches, typed_frame
from csloss.tables.frames import as_pandas, frame_source
from csloss.tables.reading import file_source
from csloss.tables.source import WHOLE, Share, no_rows, share_of

if TYPE_CHECKING:
    from csloss.tables.sieve import Sieve

_BATCH_ROWS = 500_000


@dataclass(frozen=True)
class UserTable:
    """A file or a DataFrame, read the same way."""

    data: pd.DataFrame | PathLike
    options: ReadOptions
    totals: bool = True  # whether a DataFrame may end in a row of totals
    sieve: "Sieve | None" = None  # which keeps bad rows out of every batch

    @classmethod
    def of(cls, data: Any, options: ReadOptions | None = None) -> Self:
        data = as_pandas(data)
        if not isinstance(data, pd.DataFrame | str) and not hasattr(data, "__fspath__"):
            raise InputError(f"the table must be a DataFrame or a path; got {type(data).__name__}")
        return cls(data, options or ReadOptions())

    def names(self) -> list[str]:
        if isinstance(self.data, pd.DataFrame):
            return [str(name) for name in self.data.columns.tolist()]
        return column_names(self.data, self.options)

    @property
    def title(self) -> str:
        return "a table" if isinstance(self.data, pd.DataFrame) else Path(self.data).name

    @property
    def path(self) -> PathLike | None:
        return None if isinstance(self.data, pd.DataFrame) else self.data

    def blank(self) -> pd.DataFrame:
        """Its columns, with no rows."""
        if isinstance(self.data, pd.DataFrame):
            return self.data.iloc[:0].rename(columns=str)
        source = file_source(self.data, self.options)
        return pa.table(list(no_rows(source).columns.values()), source.names).to_pandas()

    def batches(
        self,
        columns: Sequence[str],
        kinds: Mapping[str, Kind],
        share: Share = WHOLE,
    ) -> Iterator[pd.DataFrame]:
        data, options = self.data, self.options
        if not isinstance(data, pd.DataFrame):
            if self.sieve:
                yield from self.sieve.batches(file_source(data, options), options, columns, kinds)
            else:
                yield from read_batches(data, options, kinds=kinds, columns=columns, share=share)
            return
        if self.sieve:
            [frame] = self.sieve.batches(frame_source(data, self.totals), options, columns, kinds)
        else:
            frame = typed_frame(data, options, kinds=kinds, columns=columns, totals=self.totals)
        own = share_of(len(frame), share)
        for start in range(own.start, max(own.stop, own.start + 1), _BATCH_ROWS):
            yield frame.iloc[start : min(start + _BATCH_ROWS, own.stop)]
