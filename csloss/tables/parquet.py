"""A Parquet file, or a folder of them, a few row groups at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from csloss.errors import InputError
from csloss.names import find_name
from csloss.tables.cells import NO_TEXT, declared_kind
from csloss.tables.header import check_width
from csloss.tables.source import Chunk, Request, Source, share_of

BATCH_ROWS = 250_000
_BATCH_CELLS = 5_000_000
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _Part:
    """One file of the table."""

    path: Path
    keys: dict[str, str]  # from folders named key=value
    starts: list[int]  # the table's rows before each row group, then before the next file


def open_parquet(path: Path) -> Source:
    parts = _parts(path)
    with _opened(parts[0].path) as file:
        fields = [field for field in file.schema_arrow if not field.name.startswith("__index_le")]
    names = [field.name for field in fields]
    names += [key for key in parts[0].keys if key not in names]
    check_width(len(names), path)
    kinds = {at: kind for at, field in enumerate(fields) if (kind := declared_kind(field.type))}
    chunks = partial(_chunks, parts, names)
    return Source([name.strip() for name in names], chunks, ".", kinds, reads_shares=True)


def _parts(path: Path) -> list[_Part]:
    parts, rows = [], 0
    for file_path in _files(path) if path.is_dir() else [path]:
        with _opened(file_path) as file:
            about = file.metadata
            sizes = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
        folders = file_path.relative_to(path).parts[:-1]
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
        keys = {unquote(key): unquote(value) for key, value in pairs}
        parts.append(_Part(file_path, keys, list(accumulate(sizes, initial=rows))))
        rows += sum(sizes)
    return parts


def _files(folder: Path) -> list[Path]:
    if (folder / "_delta_log").exists():  # its files also hold rows that were deleted
        raise InputError(f"{folder} is a Delta table; export it as plain Parquet")
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and file.suffix.lower() in (".parquet", ".parq", ".pq", "")
        and not any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"{folder} is a folder with no Parquet files; name a file in it")
    return files


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Reading ahead, or a column at a gulp, would take memory that grows with the file.
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield file
    except PermissionError as error:
        raise InputError(f"cannot read {path}: permission denied") from error
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} is cut short, damaged or not Parquet; copy it again") from error


def _chunks(parts: list[_Part], names: list[str], request: Request) -> Iterator[Chunk]:
    """A share is a run of neighbouring rows, so the shares in order are the table in order."""
    total = parts[-1].starts[-1]
    share = share_of(total, request.share)
    for part in parts:
        groups = [
            group
            for group, (start, end) in enumerate(pairwise(part.starts))
            if max(start, share.start) < min(end, share.stop)
        ]
        # A totals row shows in any column, so the table's end is read in full.
        has_end = groups and part.starts[groups[-1] + 1] == share.stop == total
        ending = [groups.pop()] if has_end else []
        for run, wanted in ((groups, request.positions), (ending, range(len(names)))):
            if run:
                yield from _read(part, run, {at: names[at] for at in wanted}, share, total)


def _read(
    part: _Part, groups: list[int], names: dict[int, str], share: slice, total: int
) -> Iterator[Chunk]:
    end = part.starts[groups[0]]
    size = max(1, min(BATCH_ROWS, _BATCH_CELLS // max(1, len(names))))
    with _opened(part.path) as file:
        stored = _stored_names(file, part, names)
        # A row group can only be decoded from its top, even where a share starts within it.
        for batch in file.iter_batches(size, groups, list(dict.fromkeys(stored.values()))):
            start, end = end, end + len(batch)
            first, last = max(start, share.start), min(end, share.stop)
            if first < last:
                batch = batch.slice(first - start, last - first)
                columns = {
                    at: batch.column(batch.schema.get_all_field_indices(stored[at])[0])
                    if at in stored
                    else _key_column(part.keys[name], len(batch))
                    for at, name in names.items()
                }
                yield Chunk(pd.RangeIndex(first + 1, last + 1), columns, is_last=last == total)
            if end >= share.stop:
                return


def _stored_names(file: pq.ParquetFile, part: _Part, names: dict[int, str]) -> dict[int, str]:
    held = file.schema_arrow.names
    exact = set(held)
    try:
        return {
            at: name if name in exact else find_name(name, held)
            for at, name in names.items()
            if name in exact or name not in part.keys
        }
    except InputError as error:
        raise InputError(f"{part.path} differs from the folder's first file: {error}") from error


def _key_column(value: str, rows: int) -> pa.Array:
    return pa.repeat(NO_TEXT if value == _HIVE_NULL else value, rows)
