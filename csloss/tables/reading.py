"""Reading a user's file as typed frames, whole or batch by batch."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from csloss.errors import InputError, InputWarning
from csloss.files import PathLike
from csloss.names import find_name
from csloss.tables.convert import Converter
from csloss.tables.delimited import open_delimited
from csloss.tables.options import DEFAULT_OPTIONS, Kind, ReadOptions
from csloss.tables.source import WHOLE, Chunk, Share, Source
from csloss.tables.survey import Survey
from csloss.tables.totals import without_totals

_EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def column_names(path: PathLike, options: ReadOptions = DEFAULT_OPTIONS) -> list[str]:
    return _open(path, options).names


def read_table(
    path: PathLike,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    kinds: Mapping[str, Kind] | None = None,
    columns: Iterable[str] | None = None,
) -> pd.DataFrame:
    """The table as number, text and date columns, indexed by the row numbers that its user sees.

    `columns` picks the columns to read and check, and spells their names in the result.
    `kinds` forces the kind of some; the others are inferred.
    """
    return pd.concat(read_batches(path, options, kinds=kinds, columns=columns))


def read_batches(
    path: PathLike,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    kinds: Mapping[str, Kind] | None = None,
    columns: Iterable[str] | None = None,
    share: Share = WHOLE,
) -> Iterator[pd.DataFrame]:
    """As `read_table`, in constant memory. `share=(rank, world)` gives one process's rows."""
    if not 0 <= share[0] < share[1]:
        raise ValueError(f"share must be (rank, world) with 0 <= rank < world; got {share}")
    source = _open(path, options)
    if source.notice:
        warnings.warn(source.notice, InputWarning, stacklevel=2)
    has_rows = False
    for rows, typed in typed_chunks(source, options, kinds, columns, share):
        has_rows = True
        yield pd.DataFrame(typed, index=rows)  # the copy makes Arrow's memory writable
    if not has_rows and next(source.chunks([], WHOLE), None) is None:
        raise InputError(f"{path} has a header but no rows")


def typed_chunks(
    source: Source,
    options: ReadOptions,
    kinds: Mapping[str, Kind] | None,
    columns: Iterable[str] | None,
    share: Share = WHOLE,
) -> Iterator[tuple[pd.Index, dict[str, Any]]]:
    """Each chunk's row numbers and typed columns. Every table, from any source, passes here."""
    wanted = _positions(source.names, source.names if columns is None else columns)
    forced = _positions(source.names, kinds or {})
    known = {**source.kinds, **{forced[name]: kind for name, kind in (kinds or {}).items()}}
    options = replace(options, decimal=options.decimal or source.decimal)
    chunks, from_top = _two_passes(source, list(wanted.values()), share)
    survey = Survey(from_top, {at: known.get(at) for at in wanted.values()}, not options.decimal)
    converters = [Converter(name, at, survey, options) for name, at in wanted.items()]
    for chunk in chunks:
        chunk = without_totals(chunk, source, options.decimal)
        if share != WHOLE and not source.reads_shares:
            rank, world = share
            chunk = chunk[len(chunk) * rank // world : len(chunk) * (rank + 1) // world]
        if len(chunk):
            rows = chunk.rows
            yield rows, {c.name: c(chunk.columns[c.position], rows) for c in converters}


def _two_passes(
    source: Source, positions: list[int], share: Share
) -> tuple[Iterator[Chunk], Iterator[Chunk]]:
    """The share's chunks, and the whole table's for the survey, which mostly needs just one."""
    chunks, from_top = source.chunks(positions, share), source.chunks(positions, WHOLE)
    if source.reads_shares and share != WHOLE:
        return chunks, from_top
    first = list(islice(chunks, 1))
    return chain(first, chunks), chain(first, islice(from_top, 1, None))


def _positions(names: list[str], wanted: Iterable[str]) -> dict[str, int]:
    places = {name: at for at, name in enumerate(names)}
    counts = Counter(names)
    positions = {}
    for name in wanted:
        found = name if name in places else find_name(name, places)
        if counts[found] > 1:
            raise InputError(f"{counts[found]} columns are named `{found}`; rename all but one")
        positions[name] = places[found]
    return positions


def _open(name: PathLike, options: ReadOptions) -> Source:
    path = Path(name).expanduser()
    start = b"" if os.path.isdir(path) else _first_bytes(path)  # noqa: PTH112 - never raises
    suffix = path.suffix.lower()
    if path.is_dir() or start == b"PAR1" or suffix == ".parquet":
        from csloss.tables.parquet import open_parquet

        return open_parquet(path)
    # Some programs give the name .xls to plain text.
    if start == b"\xd0\xcf\x11\xe0" or (suffix in _EXCEL_SUFFIXES and start == b"PK\x03\x04"):
        from csloss.tables.excel import open_excel

        return open_excel(path, options)
    return open_delimited(path, options)


def _first_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot read {path}: it is a pipe or a device; save it as a file")
        with path.open("rb") as file:
            start = file.read(4)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    if not start:
        raise InputError(f"{path} is empty")
    return start
