"""One sheet of a workbook, loaded whole."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from csloss.errors import InputError
from csloss.names import find_name, quoted
from csloss.tables.cells import as_strings, is_blank
from csloss.tables.header import HEAD_ROWS, Header, find_header
from csloss.tables.options import ReadOptions
from csloss.tables.source import Chunk, Request, Source


def open_excel(path: Path, options: ReadOptions) -> Source:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, notice = _choose_sheet(book, options.sheet, path)
    except CalamineError as error:
        raise InputError(
            f"{path} is damaged, has a password or is no Excel workbook; save it again as .xlsx"
        ) from error
    head = sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)
    header = find_header([as_strings(row).fill_null("").to_pylist() for row in head], path)
    body = cache(lambda: _body(sheet, header))

    def chunks(_: Request) -> Iterator[Chunk]:
        if len(body()):
            yield body()

    return Source(list(header.names.values()), chunks, notice=notice)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, path: Path) -> tuple[Any, str | None]:
    """The named sheet, else the first that holds a table, with a notice if others do too."""
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is not None:
        return load(find_name(wanted, book.sheet_names, "sheet")), None
    sheets = [
        load(about.name)
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
    ]
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise InputError(f"{path} is empty")
    first, *others = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if not others:
        return first, None
    names = quoted(sheet.name for sheet in others)
    return first, f"reading sheet `{first.name}` of {path}; pass --sheet to read {names} instead"


def _body(sheet: Any, header: Header) -> Chunk:
    below = sheet.to_python(skip_empty_area=False, preserve_errors=True)[header.row + 1 :]
    rows = {
        number: row
        for number, row in enumerate(below, start=header.row + 2)
        if not all(is_blank(row[place]) for place in header.names)
    }
    columns = ([_value(row[place]) for row in rows.values()] for place in header.names)
    return Chunk(pd.Index(list(rows), dtype="int64"), dict(enumerate(columns)))


def _value(cell: Any) -> Any:
    """An error such as #DIV/0! is a bad cell, not an empty one."""
    return cell.value if isinstance(cell, CellError) else cell
