"""CSV, TSV and their like, parsed a block at a time into strings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from csloss.errors import InputError
from csloss.tables.cells import as_mask, as_strings
from csloss.tables.dialect import Dialect, find_dialect, usual_width
from csloss.tables.header import HEAD_ROWS, Header, find_header
from csloss.tables.options import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS, ReadOptions
from csloss.tables.source import Chunk, Source
from csloss.tables.text_file import find_encoding, not_text, open_text

BLOCK_CHARACTERS = 16 << 20
_HEAD_CHARACTERS = 1 << 18


def open_delimited(path: Path, options: ReadOptions) -> Source:
    encoding = options.encoding or find_encoding(path)
    lines = _first_lines(path, encoding)
    dialect = find_dialect(lines)
    rows, ends = dialect.split(lines)
    if len(rows) < 2 and sum(map(len, lines)) > MAX_CELL_CHARACTERS:
        raise _runaway_cell(path, len(rows) + 1)
    if rows and rows[0][:1] == ["sep="]:
        rows[0] = []
    header = find_header(rows, path)
    width = _width(rows[header.row :])
    header = replace(header, names={at: name for at, name in header.names.items() if at < width})
    file = _File(path, encoding, dialect, header, ends[header.row], width)
    names = list(header.names.values())
    return Source(names, lambda *_: file.chunks(), "." if dialect.delimiter == "," else None)


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines: list[str] = []
    with open_text(path, encoding) as text:
        while len(lines) < HEAD_ROWS and (line := _next_line(text, path)):
            lines.append(line if lines else line.lstrip("\ufeff"))
            if len(lines) >= 10 and sum(map(len, lines)) > _HEAD_CHARACTERS:
                break
    if lines and "\0" in lines[0]:
        raise not_text(path)
    return lines


def _next_line(text: IO[str], path: Path) -> str:
    line = text.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise InputError(f"{path} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters")
    return line


def _width(rows: list[list[str]]) -> int:
    """The header's, but for a separator that ends only the header or only the other rows."""
    header, usual = rows[0], usual_width(rows[1:])
    shorter = min(len(header), usual)
    overhang = any(cell.strip() for row in rows for cell in row[shorter:])
    return len(header) if overhang else usual


def _runaway_cell(path: Path, row: int) -> InputError:
    return InputError(
        f'row {row} of {path} has a quote (") that is never closed, '
        f"or a cell over the limit of {MAX_CELL_CHARACTERS:,} characters"
    )


@dataclass(frozen=True)
class _File:
    path: Path
    encoding: str
    dialect: Dialect
    header: Header
    header_lines: int
    width: int

    def chunks(self) -> Iterator[Chunk]:
        held = None  # until it is known whether more than blank rows follow
        with open_text(self.path, self.encoding) as text:
            for _ in range(self.header_lines):
                text.readline()
            row = self.header.row + 2
            while block := text.read(BLOCK_CHARACTERS) + _next_line(text, self.path):
                table, odd_rows = self._parse_whole_rows(block, text, row)
                chunk = self._chunk(table, odd_rows, row)
                row += len(table) + len(odd_rows)
                if len(chunk):
                    if held is not None:
                        yield replace(held, is_last=False)
                    held = chunk
        if held is not None:
            yield held

    def _parse_whole_rows(
        self, block: str, text: IO[str], row: int
    ) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
        """Parse a block, reading on where it ends within a quoted cell."""
        while True:
            # A blank line is added: it comes back as a row unless an open quote swallows it.
            table, odd_rows = self._parse(block + ("\n" if block.endswith("\n") else "\n\n"))
            count = len(table) + len(odd_rows)
            ends_oddly = bool(odd_rows) and odd_rows[-1].number == count
            if not ends_oddly and not table.column(self.width - 1)[-1].is_valid:
                return table[:-1], odd_rows
            more = self._through_next_quote(text)
            if not more:
                raise _runaway_cell(self.path, row + count - 1)
            block += more

    def _through_next_quote(self, text: IO[str]) -> str:
        more = ""
        while len(more) <= MAX_CELL_CHARACTERS and (line := _next_line(text, self.path)):
            more += line
            if '"' in line.replace('""', ""):
                return more
        return ""

    def _parse(self, block: str) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
        data = self.dialect.tidy(block).encode()
        names = [str(place) for place in range(self.width)]
        odd_rows = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            odd_rows.append(row)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # With threads, pyarrow does not know the number of an odd row.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return table, odd_rows

    def _chunk(self, table: pa.Table, odd_rows: list[pyarrow.csv.InvalidRow], row: int) -> Chunk:
        for odd in odd_rows:
            if odd.text.strip(f' \t\x1a"{self.dialect.delimiter}'):
                raise self._ragged(odd, row + odd.number - 1)
        rows = pd.RangeIndex(row, row + len(table) + len(odd_rows))
        if odd_rows:
            rows = rows.delete([odd.number - 1 for odd in odd_rows])
        if (blank := _blank_rows(table)).any():
            table, rows = table.filter(~blank), rows[~blank]
        columns = (_one_piece(table.column(place)) for place in self.header.names)
        return Chunk(rows, dict(enumerate(columns)))

    def _ragged(self, odd: pyarrow.csv.InvalidRow, row: int) -> InputError:
        mend = "complete or delete the row"
        if odd.actual_columns > self.width:
            mend = f"put quotes around a cell that holds {self.dialect.delimiter!r}"
        cells = "1 cell" if odd.actual_columns == 1 else f"{odd.actual_columns} cells"
        return InputError(
            f"row {row} of {self.path} has {cells} where the header has {self.width}; {mend}"
        )


def _one_piece(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _blank_rows(table: pa.Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        blank &= as_mask(as_strings(_one_piece(column)).is_null())
        if not blank.any():
            break
    return blank
