"""One sheet of a workbook, loaded whole."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from csloss.errors import InputError
from csloss.names import find_name, quoted
from csloss.tables.cells import as_strings, is_blank
from csloss.tables.header import HEAD_ROWS, Header, find_header
from csloss.tables.options import ReadOptions
from csloss.tables.sheet_faults import Cell, formulas_and_merges, is_xlsx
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
    body = cache(lambda: _body(sheet, header, path))

    def chunks(_: Request) -> Iterator[Chunk]:
        if len(body()):
            yield body()

    return Source(list(header.names.values()), chunks, notice=notice)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, path: Path) -> tuple[Any, str | None]:
    """The named sheet, else the first that holds a table, with a notice if others do too."""
    load = partial(book.get_sheet_by_name, load_merged_cells=not is_xlsx(path))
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


def _body(sheet: Any, header: Header, path: Path) -> Chunk:
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = {
        number: row
        for number, row in enumerate(cells[header.row + 1 :], start=header.row + 2)
        if not all(is_blank(row[place]) for place in header.names)
    }
    faults = dict(_hollow_cells(sheet, cells, path))
    columns = [[row[place] for row in rows.values()] for place in header.names]
    for place, column in zip(header.names, columns, strict=True):
        if CellError in set(map(type, column)):
            for at, number in enumerate(rows):
                if isinstance(column[at], CellError):
                    column[at] = error = column[at].value
                    if error != "#N/A":  # which is a sheet's word for a missing value
                        fault = f"`{error}` in cell {{}} is an error; mend its formula"
                        faults[number - 1, place] = fault
    positions = {place: at for at, place in enumerate(header.names)}
    named = [
        (row + 1, positions[place], fault.format(f"{_letters(place)}{row + 1}"))
        for (row, place), fault in sorted(faults.items())
        if row > header.row and place in positions
    ]
    return Chunk(pd.Index(list(rows), dtype="int64"), dict(enumerate(columns)), faults=named)


def _hollow_cells(sheet: Any, cells: list[list[Any]], path: Path) -> Iterator[tuple[Cell, str]]:
    """Those that read as 0 or as empty, where the sheet's owner sees a value."""
    formulas, merges = formulas_and_merges(path, sheet.name) if is_xlsx(path) else ([], [])
    if not is_xlsx(path):
        with suppress(MergedCellsNotSupported):
            merges = sheet.merged_cell_ranges
    for cell in formulas:
        yield cell, "the formula in cell {} was never calculated; open the workbook and save it"
    for (top, left), (bottom, right) in merges:
        if top < len(cells) and left < len(cells[top]) and not is_blank(cells[top][left]):
            for place in range(left, min(right + 1, len(cells[top]))):
                if (row := top + (place == left)) <= bottom:
                    yield (row, place), "cell {} is merged; unmerge it and fill in each cell"


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
