"""Writing a table batch by batch, in the format that the file's name asks for."""

import io
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from csloss.errors import InputError
from csloss.files import PathLike, atomic_path

XLSX_ROWS = 1_048_575
XLSX_COLUMNS = 16_384
XLSX_CELL_CHARACTERS = 32_767

_FORMULA_STARTS = pa.array(["=", "+", "-", "@", "\t", "\r"])
_NEGATIVE_NUMBER = r"^-\d+([.,]\d+)*$"

Append = Callable[[pa.Table], None]


class TableWriter:
    """Writes frames to one file, which appears whole or not at all. None is standard output."""

    def __init__(self, path: PathLike | None) -> None:
        self._path = path
        self._suffix = ".csv" if path is None else Path(path).suffix.lower()
        if self._suffix not in (".csv", ".tsv", ".parquet", ".xlsx"):
            raise InputError(f"cannot write {path}: end its name in .csv, .tsv, .parquet or .xlsx")
        if path is not None and Path(path).is_dir():
            raise InputError(f"cannot write {path}: it is a folder; name a file")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            draft = None if self._path is None else stack.enter_context(atomic_path(self._path))
            self._append = stack.enter_context(self._open(draft))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def write(self, frame: pd.DataFrame) -> None:
        self._append(pa.table({str(name): _to_arrow(frame[name]) for name in frame.columns}))

    def _open(self, draft: Path | None) -> AbstractContextManager[Append]:
        if draft is not None and self._suffix == ".parquet":
            return _parquet_file(draft)
        if draft is not None and self._suffix == ".xlsx":
            return _xlsx_file(draft)
        return _text_file(draft, "\t" if self._suffix == ".tsv" else ",")


def _to_arrow(series: pd.Series) -> pa.Array:
    """One type for text, whatever a batch's categories are and even when it has no value."""
    cells = pa.array(series, from_pandas=True)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    is_text = pa.types.is_null(cells.type) or pa.types.is_large_string(cells.type)
    return cells.cast(pa.string()) if is_text else cells


@contextmanager
def _parquet_file(path: Path) -> Iterator[Append]:
    import pyarrow.parquet as pq

    writer = None

    def append(table: pa.Table) -> None:
        nonlocal writer
        if writer is None:
            # A dictionary of floats is nearly always built in vain.
            text = [field.name for field in table.schema if pa.types.is_string(field.type)]
            writer = pq.ParquetWriter(path, table.schema, use_dictionary=text)
        writer.write_table(table.cast(writer.schema))

    try:
        yield append
        if writer is None:
            append(pa.table({}))
    finally:
        if writer is not None:
            writer.close()


@contextmanager
def _text_file(path: Path | None, delimiter: str) -> Iterator[Append]:
    with ExitStack() as stack:
        write = _print if path is None else stack.enter_context(path.open("wb")).write
        started = False

        def append(table: pa.Table) -> None:
            nonlocal started
            data = _csv_bytes(table.columns, delimiter)
            if not started:
                data = _csv_bytes([pa.array([n]) for n in table.column_names], delimiter) + data
                started = True
            write(data)

        yield append


def _print(data: bytes) -> None:
    """As UTF-8 whatever the locale. A notebook's output takes only text."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        while data:  # unbuffered, it takes what fits on the disk and says no more
            data = data[sys.stdout.buffer.write(data) :]
        sys.stdout.buffer.flush()
    else:
        sys.stdout.write(data.decode())


def _csv_bytes(columns: list[pa.Array], delimiter: str) -> bytes:
    table = pa.table([_csv_cells(cells) for cells in columns], [""] * len(columns))

    def written(quoting: str) -> bytes:
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style=quoting
        )
        pyarrow.csv.write_csv(table, sink, options)
        return sink.getvalue().to_pybytes()

    # pyarrow quotes all text or none, and refuses none where a cell needs it.
    try:
        return written("none")
    except pa.ArrowInvalid:
        return written("needed")


def _csv_cells(cells: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+$", "")
    if not pa.types.is_string(cells.type):
        return cells
    risky = pc.is_in(pc.utf8_slice_codeunits(cells, 0, 1), _FORMULA_STARTS)
    if not pc.any(risky).as_py():
        return cells
    # A spreadsheet takes a cell that starts with an apostrophe for text.
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NEGATIVE_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


@contextmanager
def _xlsx_file(path: Path) -> Iterator[Append]:
    import xlsxwriter

    settings = {
        "constant_memory": True,
        "tmpdir": path.parent,  # the draft's own folder, which is cleared away with it
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "use_zip64": True,
    }
    # Zipped in memory: on a full disk, a half-made zip file complains again as it is collected.
    zipped = io.BytesIO()
    book = xlsxwriter.Workbook(zipped, settings)
    sheet = book.add_worksheet()
    sheet.add_write_handler(str, _write_text)
    rows = 0

    def append(table: pa.Table) -> None:
        nonlocal rows
        _check_fits_a_sheet(table, rows)
        if rows == 0:
            sheet.write_row(0, 0, table.column_names)
        for row in zip(*(_xlsx_cells(cells) for cells in table.columns), strict=True):
            rows += 1
            sheet.write_row(rows, 0, row)

    try:
        yield append
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # closes its zip file while it can
        raise error.args[0] from None
    finally:
        for file in (sheet.fh, sheet.row_data_fh):
            with suppress(OSError):
                file.close()
    path.write_bytes(zipped.getbuffer())


def _write_text(sheet: Any, row: int, column: int, text: str, *_: Any) -> int:
    """Left to itself, xlsxwriter makes formulas and links of some text, and XML of <r>...</r>."""
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)


def _xlsx_cells(cells: pa.Array) -> list[Any]:
    values = cells.to_pylist()
    if pa.types.is_integer(cells.type):  # Excel keeps 15 digits of a number
        return [str(value) if value and abs(value) >= 10**15 else value for value in values]
    if pa.types.is_decimal(cells.type):
        return [f"{n:f}" if n and len(n.as_tuple().digits) > 15 else n for n in values]
    return values


def _check_fits_a_sheet(table: pa.Table, rows_before: int) -> None:
    text = [cells for cells in table.columns if pa.types.is_string(cells.type)]
    longest = max((pc.max(pc.utf8_length(cells)).as_py() or 0 for cells in text), default=0)
    for count, limit, what in (
        (rows_before + len(table), XLSX_ROWS, "rows"),
        (table.num_columns, XLSX_COLUMNS, "columns"),
        (longest, XLSX_CELL_CHARACTERS, "characters in a cell"),
    ):
        if count > limit:
            raise InputError(f"an Excel sheet holds {limit:,} {what}; write .csv or .parquet")
