"""A Parquet file, or a folder of them, a few row groups at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from csloss.errors import InputError
from csloss.names import match_name, quoted
from csloss.tables.cells import as_strings, declared_kind, is_string
from csloss.tables.options import check_width
from csloss.tables.source import Chunk, Request, Source, share_of

BATCH_ROWS = 250_000
_BATCH_CELLS = 5_000_000
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_TABLES_WITH_A_LOG = {
    "a Delta": "_delta_log",
    "a Hudi": ".hoodie",
    "an Iceberg": "metadata/*.metadata.json*",
}


@dataclass(frozen=True)
class _Part:
    """One file of the table."""

    path: Path
    schema: pa.Schema
    keys: dict[str, str]  # from folders named key=value
    starts: list[int]  # the table's rows before each row group, then before the next file


def open_parquet(path: Path) -> Source:
    files, others = _files(path) if path.is_dir() else ([path], [])
    parts = _parts(files, path)
    fields = _united_fields(parts)
    check_width(len(fields), path)
    kinds = {at: kind for at, field in enumerate(fields) if (kind := declared_kind(field.type))}
    notice = f"left out of {path}, as not Parquet: {quoted(others)}" if others else None
    names, chunks = [field.name.strip() for field in fields], partial(_chunks, parts, fields)
    types = [field.type for field in fields]
    return Source(names, chunks, ".", kinds, reads_shares=True, notice=notice, types=types)


def _files(folder: Path) -> tuple[list[Path], list[str]]:
    """The table's parts, and the names of the other files."""
    import pyarrow.dataset

    found = pyarrow.dataset.dataset(folder, format="parquet", schema=pa.schema([])).files
    files = sorted(map(Path, found))
    for above in {parent for file in files for parent in file.absolute().parents}:
        for table, log in _TABLES_WITH_A_LOG.items():
            if next(above.glob(log), None):  # their files also hold rows that were deleted
                raise InputError(f"{above} is {table} table; export it as plain Parquet")
    parts = dict.fromkeys(filter(_is_part, files))
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet files; name a file in it")
    return list(parts), [file.name for file in files if file not in parts and file.stat().st_size]


def _is_part(file: Path) -> bool:
    """By its content or its name: a damaged part must be refused, never passed over."""
    with suppress(OSError), file.open("rb") as opened:
        named = {".parquet", ".parq", ".pq"} & set(map(str.lower, file.suffixes[-1:]))
        return opened.read(4) == b"PAR1" or bool(named) or not file.suffix
    return True


def _parts(files: list[Path], root: Path) -> list[_Part]:
    parts, rows = [], 0
    for path in files:
        with _opened(path) as file:
            about, schema = file.metadata, file.schema_arrow
            sizes = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
        # pyarrow's own reading of these names would make 7 of the key 007.
        pairs = (name.split("=", 1) for name in path.relative_to(root).parts[:-1] if "=" in name)
        keys = {unquote(key): unquote(value) for key, value in pairs}
        parts.append(_Part(path, schema, keys, list(accumulate(sizes, initial=rows))))
        rows += sum(sizes)
    return parts


def _united_fields(parts: list[_Part]) -> list[pa.Field]:
    """Every part's columns. Where their types cannot be united, the cells are read as text is."""
    fields = list(parts[0].schema)
    for before, part in pairwise(parts):
        if not part.schema.equals(before.schema):
            places = {field.name: at for at, field in enumerate(fields)}
            for field in part.schema:
                if (name := match_name(field.name, places)) is None:
                    fields.append(field)
                else:
                    fields[places[name]] = _united(fields[places[name]], field.with_name(name))
    names = {field.name for field in fields}
    keys = dict.fromkeys(key for part in parts for key in part.keys if key not in names)
    fields += [pa.field(key, pa.string()) for key in keys]
    return [field for field in fields if not field.name.startswith("__index_le")]


def _united(*fields: pa.Field) -> pa.Field:
    with suppress(pa.ArrowException):
        schemas = [pa.schema([field]) for field in fields]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    return fields[0].with_type(pa.string())


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Reading ahead, or a column at a gulp, would take memory that grows with the file.
        # In nanoseconds, the 9999-12-31 of Spark and Hive would overflow.
        with pq.ParquetFile(
            path, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us"
        ) as file:
            yield file
    except PermissionError as error:
        raise InputError(f"cannot read {path}: permission denied") from error
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} is cut short, damaged or not Parquet; copy it again") from error


def _chunks(parts: list[_Part], fields: list[pa.Field], request: Request) -> Iterator[Chunk]:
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
        for run, wanted in ((groups, request.positions), (ending, range(len(fields)))):
            if run:
                yield from _read(part, run, {at: fields[at] for at in wanted}, share, total)


def _read(
    part: _Part, groups: list[int], fields: dict[int, pa.Field], share: slice, total: int
) -> Iterator[Chunk]:
    end = part.starts[groups[0]]
    size = max(1, min(BATCH_ROWS, _BATCH_CELLS // max(1, len(fields))))
    with _opened(part.path) as file:
        stored = _stored_names(part, fields)
        # A row group can only be decoded from its top, even where a share starts within it.
        for batch in file.iter_batches(size, groups, list(dict.fromkeys(stored.values()))):
            start, end = end, end + len(batch)
            first, last = max(start, share.start), min(end, share.stop)
            if first < last:
                batch = batch.slice(first - start, last - first)
                columns = {
                    at: _column(batch, stored.get(at), field, part.keys.get(field.name))
                    for at, field in fields.items()
                }
                yield Chunk(pd.RangeIndex(first + 1, last + 1), columns, is_last=last == total)
            if end >= share.stop:
                return


def _stored_names(part: _Part, fields: dict[int, pa.Field]) -> dict[int, str]:
    held = set(part.schema.names)
    names = {at: f.name if f.name in held else match_name(f.name, held) for at, f in fields.items()}
    return {at: name for at, name in names.items() if name is not None}


def _column(
    batch: pa.RecordBatch, stored: str | None, field: pa.Field, key: str | None
) -> pa.Array:
    """The part's own cells, else the value in its folder's name, else none."""
    if stored is None:
        if key in (None, _HIVE_NULL):
            return pa.nulls(len(batch), field.type)
        return pa.repeat(key, len(batch))
    cells = batch.column(batch.schema.get_all_field_indices(stored)[0])
    if is_string(field.type) and not is_string(cells.type):
        return as_strings(cells)
    is_exact = pa.types.is_integer(field.type) or pa.types.is_decimal(field.type)
    return cells.cast(field.type) if is_exact or pa.types.is_null(cells.type) else cells
