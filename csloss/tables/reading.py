"""Reading a user's file as typed frames, whole or batch by batch."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csloss.errors import InputError, InputWarning, NoRows
from csloss.files import PathLike
from csloss.tables.options import DEFAULT_OPTIONS, Kind, ReadOptions
from csloss.tables.source import WHOLE, Request, Share, Source
from csloss.tables.typed import TypedChunk, typed_chunks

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
    rows, parts = zip(*_file_chunks(path, options, kinds, columns, WHOLE), strict=True)
    # Column by column, so that the table is never in memory twice.
    typed = {name: _joined([part.pop(name) for part in parts]) for name in list(parts[0])}
    return pd.DataFrame(typed, index=rows[0].append(list(rows[1:])), copy=False)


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
    for rows, typed in _file_chunks(path, options, kinds, columns, share):
        yield pd.DataFrame(typed, index=rows)  # a copy, as Arrow's memory is read-only


def _joined(parts: list[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return pd.concat(pd.Series(part, copy=False) for part in parts).array


def _file_chunks(
    path: PathLike,
    options: ReadOptions,
    kinds: Mapping[str, Kind] | None,
    columns: Iterable[str] | None,
    share: Share,
) -> Iterator[TypedChunk]:
    source, has_rows = file_source(path, options), False
    for chunk in typed_chunks(source, options, kinds, columns, share):
        has_rows = True
        yield chunk
    if not has_rows and (share == WHOLE or next(source.chunks(Request([])), None) is None):
        raise NoRows(f"{path} has a header but no rows")


def file_source(path: PathLike, options: ReadOptions) -> Source:
    source = _open(path, options)
    if source.notice:
        warnings.warn(source.notice, InputWarning, stacklevel=3)
    return source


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
    from csloss.tables.delimited import open_delimited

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
