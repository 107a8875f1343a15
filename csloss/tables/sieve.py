"""Reading a table without its bad rows, which are handed over with their errors.

Any check that raises `BadRows` takes part: the rows that it names are dropped, and it runs again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from csloss.errors import BadRows, InputError, NoRows
from csloss.tables.cells import as_strings
from csloss.tables.options import Kind, ReadOptions
from csloss.tables.source import Chunk, Raw, Request, Source, no_rows
from csloss.tables.totals import without_totals
from csloss.tables.typed import Reader, column_readers, refuse_faults, refuse_ragged

_FEWEST_TO_BLAME_THE_TABLE = 10


@dataclass
class Sieve:
    """A row is good if its `kinds` can be read and then pass `check`.

    Every pass drops the same rows, whatever it reads. The first gives them to `set_aside`.
    """

    kinds: Mapping[str, Kind]
    check: Callable[[pd.DataFrame], None]
    set_aside: Callable[[pd.DataFrame], None]
    _passes: int = 0

    def batches(
        self,
        source: Source,
        options: ReadOptions,
        columns: Sequence[str],
        kinds: Mapping[str, Kind],
    ) -> Iterator[pd.DataFrame]:
        self._passes += 1
        is_first, n_rows, n_bad, first_error = self._passes == 1, 0, 0, None
        checked, readers, _ = column_readers(source, options, self.kinds, self.kinds)
        wanted, own_readers, _ = column_readers(source, options, kinds, columns)
        chunks = source.chunks(Request(range(len(source.names))))  # Every cell, as it was written.
        decimal = options.decimal or source.decimal
        for chunk in without_totals(chunks, source, decimal) if source.totals else chunks:
            errors = _Errors(len(chunk), worded=is_first)
            frame = self._good_rows(chunk, checked, readers, errors)
            good, bad = np.flatnonzero(~errors.bad), np.flatnonzero(errors.bad)
            n_rows, n_bad = n_rows + len(chunk), n_bad + len(bad)
            if is_first and bad.size:
                first_error = first_error or errors.texts[bad[0]]
                self.set_aside(_as_written(chunk, source.names, bad, errors.texts[bad]))
            if good.size:
                again = {
                    name: own_readers[name](_taken(chunk.columns[at], good), frame.index)
                    for name, at in wanted.items()
                    if name not in frame or kinds.get(name) not in (None, self.kinds[name])
                }
                yield frame.assign(**again)[list(wanted)]
        if n_bad >= _FEWEST_TO_BLAME_THE_TABLE and 2 * n_bad > n_rows:
            raise InputError(
                f"{n_bad:,} of {n_rows:,} rows are bad, so the fault is the table's: {first_error}"
            )
        if is_first and not n_bad:
            nothing = np.arange(0)
            self.set_aside(_as_written(no_rows(source), source.names, nothing, nothing))
        if n_bad == n_rows:
            raise NoRows("the table has no good rows")

    def _good_rows(
        self, chunk: Chunk, places: dict[str, int], readers: dict[str, Reader], errors: "_Errors"
    ) -> pd.DataFrame:
        for refuse in (refuse_ragged, partial(refuse_faults, wanted=places)):
            try:
                refuse(chunk)
            except BadRows as refusal:
                errors.add(np.arange(len(chunk)), refusal)
        whole = np.flatnonzero(~errors.bad)

        def read(name: str, rows: np.ndarray) -> Any:
            return readers[name](
                _taken(chunk.columns[places[name]], rows), _taken(chunk.rows, rows)
            )

        # Each column by itself, so that a row gets the errors of all its cells.
        found = {name: errors.without_bad(partial(read, name), whole) for name in places}
        good = np.flatnonzero(~errors.bad)
        if not good.size:
            return pd.DataFrame()
        typed = {name: values[~errors.bad[rows]] for name, (values, rows) in found.items()}
        frame = pd.DataFrame(typed, index=chunk.rows[good], copy=False)

        def passed(rows: np.ndarray) -> pd.DataFrame:
            some = frame if len(rows) == len(good) else frame[~errors.bad[good]]
            self.check(some)
            return some

        return errors.without_bad(passed, good)[0]


class _Errors:
    """Which rows of a chunk are bad and, if they are `worded`, why."""

    def __init__(self, n_rows: int, worded: bool) -> None:
        self.bad, self.texts = np.zeros(n_rows, bool), np.full(n_rows, "", dtype=object)
        self._worded = worded

    def add(self, rows: np.ndarray, refusal: BadRows) -> None:
        named = rows[refusal.rows]
        if self._worded:
            self.texts[named[self.bad[named]]] += ". "
            said = list(map(refusal.say, np.flatnonzero(refusal.rows).tolist()))
            self.texts[named] += np.array(said, dtype=object)
        self.bad[named] = True

    def without_bad(self, step: Callable[[np.ndarray], Any], rows: np.ndarray) -> tuple[Any, Any]:
        """What `step` gives for those of `rows` that it takes, and which those are."""
        while rows.size:
            try:
                return step(rows), rows
            except BadRows as refusal:
                self.add(rows, refusal)
                rows = rows[~refusal.rows]
        return None, rows


def _taken(raw: Raw, rows: np.ndarray) -> Raw:
    if len(rows) == len(raw):
        return raw
    return [raw[at] for at in rows.tolist()] if isinstance(raw, list) else raw.take(rows)


def _as_written(
    chunk: Chunk, names: list[str], bad: np.ndarray, errors: np.ndarray
) -> pd.DataFrame:
    """`row`, `error` and the table's columns. A ragged line is whole in the first of those."""
    rows, cells = chunk.rows[bad], [_cells(_taken(raw, bad)) for raw in chunk.columns.values()]
    if chunk.ragged:
        lines = [line.text for line in chunk.ragged.values()]
        cells[0][rows.get_indexer(list(chunk.ragged))] = lines
    own = {
        "row": rows.to_numpy()
        if rows.dtype.kind in "iu"
        else pd.array(list(map(str, rows)), "str"),
        "error": pd.array(errors, dtype="str"),
    }
    columns: dict[str, Any] = {}
    for name, values in [*zip(names, cells, strict=True), *own.items()]:
        while name in columns:
            name += "_"
        columns[name] = values
    titles = list(columns)
    return pd.DataFrame(columns, index=rows, columns=titles[-2:] + titles[:-2])


def _cells(raw: Raw) -> Any:
    """In a type that every kind of file can hold."""
    if isinstance(raw, np.ndarray) and raw.dtype.kind in "iufM":
        return raw
    is_plain = isinstance(raw, pa.Array) and (
        pa.types.is_primitive(raw.type) or raw.type in (pa.string(), pa.large_string())
    )
    return pd.arrays.ArrowExtensionArray(raw if is_plain else as_strings(raw))
