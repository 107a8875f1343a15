"""CSV, TSV and their like, parsed a block at a time."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from csloss.errors import InputError
from csloss.tables.cells import as_mask, as_strings, is_string
from csloss.tables.dialect import Dialect, find_dialect, usual_width
from csloss.tables.header import Header, find_header
from csloss.tables.number_text import may_hold_codes, plain_numbers
from csloss.tables.options import MAX_CELL_CHARACTERS, ReadOptions
from csloss.tables.source import Chunk, Ragged, Request, Source
from csloss.tables.text_file import find_encoding, first_lines, utf8_blocks

_MOST_THREADS = 6  # each holds a block in memory
_CACHED_BYTES = 1 << 19  # the parser is quickest on pieces that fit the processor's cache
_SCANNED_BYTES = 1 << 20


def open_delimited(path: Path, options: ReadOptions) -> Source:
    encoding = options.encoding or find_encoding(path)
    lines = first_lines(path, encoding)
    if any(line.lower().startswith("@relation") for line in lines):
        raise InputError(f"{path} is an ARFF file, which csloss does not read; save it as CSV")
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
    notice = None
    if not options.encoding and encoding != "utf_8":
        notice = f"reading {path} as {encoding} text; if its letters look wrong, pass --encoding"
    return Source(names, file.chunks, "." if dialect.delimiter == "," else None, notice=notice)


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
class _Block:
    table: pa.Table
    odd_rows: list[pyarrow.csv.InvalidRow]  # of another width, and so not in the table
    ends_in_quotes: bool = False

    def __len__(self) -> int:
        return len(self.table) + len(self.odd_rows)


@dataclass(frozen=True)
class _File:
    path: Path
    encoding: str
    dialect: Dialect
    header: Header
    header_lines: int
    width: int

    def chunks(self, request: Request) -> Iterator[Chunk]:
        pieces = utf8_blocks(self.path, self.encoding, self.header_lines)
        held = None  # until it is known whether more than blank rows follow
        row = self.header.row + 2
        for block in _map_ahead(partial(self._parse, request), pieces):
            chunk = self._chunk(block, row)
            row += len(block)
            if len(chunk):
                if held is not None:
                    yield replace(held, is_last=False)
                held = chunk
        if held is not None:
            yield held

    def _parse(self, request: Request, data: bytes) -> _Block:
        data = self.dialect.tidy(data)
        if b'"' not in data:
            return self._parse_typed(data, request)
        # A blank line is added: it comes back as a row unless an open quote swallows it.
        block = self._parse_typed(data + (b"\n" if data.endswith(b"\n") else b"\n\n"), request)
        ends_oddly = bool(block.odd_rows) and block.odd_rows[-1].number == len(block)
        if ends_oddly or block.table.column(self.width - 1)[-1].is_valid:
            return replace(block, ends_in_quotes=True)
        return replace(block, table=block.table[:-1])

    def _parse_typed(self, data: bytes, request: Request) -> _Block:
        """Numbers as numbers if all of the block's are plain; if not, every cell as a string."""
        places = list(self.header.names)
        whole = {places[position] for position in request.whole}
        if numbers := {places[position] for position in request.numbers}:
            with contextlib.suppress(pa.ArrowInvalid):
                # For many columns, one scan of the block is quicker than a look at each as text.
                if 3 * len(whole) > self.width and not _has_leading_zeros(
                    data, self.dialect.delimiter
                ):
                    block = self._read_csv(data, numbers, request.decimal, _CACHED_BYTES)
                    if not any(_has_many_digits(block.table.column(place)) for place in whole):
                        return block
                block = self._read_csv(data, numbers - whole, request.decimal, _CACHED_BYTES)
                return replace(block, table=_with_numbers(block.table, whole, request.decimal))
        return self._read_csv(data, set(), ".", len(data) + 1)

    def _read_csv(self, data: bytes, floats: set[int], decimal: str, piece: int) -> _Block:
        types = {str(place): pa.string() for place in range(self.width)}
        types |= {str(place): pa.float64() for place in floats}
        odd_rows = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            odd_rows.append(row)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # With its own threads, pyarrow does not know the number of an odd row.
            pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=piece),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                decimal_point=decimal,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return _Block(table.combine_chunks(), odd_rows)

    def _chunk(self, block: _Block, row: int) -> Chunk:
        if block.ends_in_quotes:
            raise _runaway_cell(self.path, row + len(block) - 1)
        table, rows = block.table, pd.RangeIndex(row, row + len(block))
        blank, ragged = _blank_rows(table), {}
        if block.odd_rows:
            for odd in block.odd_rows:
                if odd.text.strip(f' \t\x1a"{self.dialect.delimiter}'):
                    number = row + odd.number - 1
                    ragged[number] = Ragged(odd.text, self._ragged(odd, number))
            is_odd = np.zeros(len(rows), bool)
            is_odd[[odd.number - 1 for odd in block.odd_rows]] = True
            table = table.take(pa.array((~is_odd).cumsum() - 1, mask=is_odd))
            blank = _blank_rows(table) & ~rows.isin(list(ragged))
        if blank.any():
            table, rows = table.filter(~blank), rows[~blank]
        columns = (_one_piece(table.column(place)) for place in self.header.names)
        return Chunk(rows, dict(enumerate(columns)), ragged=ragged)

    def _ragged(self, odd: pyarrow.csv.InvalidRow, row: int) -> str:
        mend = "complete or delete the row"
        if odd.actual_columns > self.width:
            mend = f"put quotes around a cell that holds {self.dialect.delimiter!r}"
        cells = "1 cell" if odd.actual_columns == 1 else f"{odd.actual_columns} cells"
        return f"row {row} of {self.path} has {cells} where the header has {self.width}; {mend}"


def _map_ahead(parse: Callable[[bytes], _Block], pieces: Iterator[bytes]) -> Iterator[_Block]:
    """In order, on several threads, and only a few pieces ahead of the caller."""
    yield from map(parse, islice(pieces, 2))  # most looks for kinds, and most files, end here
    threads = min(pa.cpu_count(), _MOST_THREADS)
    pending: deque[Future[_Block]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for piece in pieces:
            pending.append(pool.submit(parse, piece))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _with_numbers(table: pa.Table, places: set[int], decimal: str) -> pa.Table:
    """A column with a cell such as 02134 stays text, so that the cell is seen."""
    for place in places:
        strings = _one_piece(table.column(place))
        if not may_hold_codes(strings) and (numbers := plain_numbers(strings, decimal)) is not None:
            table = table.set_column(place, str(place), numbers)
    return table


def _has_leading_zeros(data: bytes, delimiter: str) -> bool:
    """Whether any cell may be like 02134. Parsed as a number, it would not show."""
    every = np.frombuffer(data, np.uint8)
    for start in range(0, len(data), _SCANNED_BYTES):
        part = every[start : start + _SCANNED_BYTES + 2]
        is_first = (part[:-2] <= ord('"')) | (part[:-2] == ord(delimiter))
        if (is_first & (part[1:-1] == ord("0")) & (part[2:] - ord("0") < 10)).any():
            return True
    return data[:1] == b"0" and data[1:2].isdigit()


def _has_many_digits(numbers: pa.ChunkedArray) -> bool:
    values = numbers.to_numpy()
    return np.fmax.reduce(values, initial=0) >= 1e15 or np.fmin.reduce(values, initial=0) <= -1e15


def _one_piece(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _blank_rows(table: pa.Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        cells = _one_piece(column)
        blank &= as_mask((as_strings(cells) if is_string(cells.type) else cells).is_null())
        if not blank.any():
            break
    return blank
