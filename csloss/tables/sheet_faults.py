"""The cells of a sheet that hold no value of their own, though they read as 0 or as empty."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Cell = tuple[int, int]  # row and column, from 0
Merge = tuple[Cell, Cell]

_WORKBOOK = "xl/workbook.xml"
_PLACE = re.compile(rb"""\br=["']([A-Z]+\d+)""")


def is_xlsx(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return _WORKBOOK in archive.namelist()


def formulas_and_merges(path: Path, sheet: str) -> tuple[list[Cell], list[Merge]]:
    """An xlsx sheet's formulas that were never calculated, and its merged ranges.

    calamine shows no formulas, and parses the whole sheet a second time to find merges.
    """
    with zipfile.ZipFile(path) as archive:
        book = archive.read(_WORKBOOK)
        xml = archive.read(_part_of(sheet, book, archive))
    root = re.search(rb"<(\w+:|)worksheet\b", xml)
    prefix = root[1] if root else b""
    below_cells = xml[max(xml.rfind(b"sheetData"), 0) :]
    ranges = re.findall(rb"""mergeCell ref=["']([A-Z]+\d+):([A-Z]+\d+)""", below_cells)
    is_due = re.search(rb"""fullCalcOnLoad=["'](1|true)""", book) is not None
    return list(_uncalculated(xml, prefix, is_due)), [(_cell(a), _cell(b)) for a, b in ranges]


def _uncalculated(xml: bytes, prefix: bytes, is_due: bool) -> Iterator[Cell]:
    """A program that cannot calculate stores no result, or 0 for all and a request to calculate."""
    formula = rb"<%bf\b[^>]*(?:(?<=/)>|>[^<]*</[^>]*>)\s*(?:<%bv\b[^>/]*>([^<]*))?" % (
        prefix,
        prefix,
    )
    results = [(found.start(), found[1]) for found in re.finditer(formula, xml)]
    all_zero = is_due and all(result in (None, b"", b"0") for _, result in results)
    for start, result in results:
        if all_zero or not result:
            tag = xml[xml.rfind(b"<%bc " % prefix, 0, start) : start]
            is_empty_text = not all_zero and b't="str"' in tag
            if not is_empty_text and (place := _PLACE.search(tag)):
                yield _cell(place[1])


def _part_of(sheet: str, book: bytes, archive: zipfile.ZipFile) -> str:
    sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    about = next(about for about in sheets if about.get("name") == sheet)
    [key] = (value for name, value in about.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _cell(name: bytes) -> Cell:
    letters, column = name.rstrip(b"0123456789"), 0
    for letter in letters:
        column = 26 * column + letter - ord("A") + 1
    return int(name[len(letters) :]) - 1, column - 1
