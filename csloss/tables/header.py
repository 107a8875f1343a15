"""Finding the column names among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from csloss.errors import InputError
from csloss.files import PathLike
from csloss.tables.dialect import usual_width
from csloss.tables.options import check_width

HEAD_ROWS = 200
_DATA = re.compile(r"[-+($€£ ]*\d[-\d.,:/ ]*(?:[eE][-+]?\d+)?[%)€ ]*")
_FRACTION = re.compile(r"-?\d+[.,]\d+")


@dataclass(frozen=True)
class Header:
    row: int  # counted from 0
    names: dict[int, str]  # by place in the row; a column with no name and no value is left out


def find_header(rows: Sequence[Sequence[str]], path: PathLike) -> Header:
    check_width(max(map(len, rows), default=0), path)
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError(f"{path} is empty")
    at = _header_row(filled, usual_width(rows))
    numbers = [cell for cell in filled[at] if _DATA.fullmatch(cell)]
    if 2 * len(numbers) > len(filled[at]) and any(map(_FRACTION.fullmatch, numbers)):
        raise InputError(f"row {at + 1} of {path} holds numbers, not column names; add a header")
    names = {
        place: cells[0].strip() or f"Unnamed: {place}"  # as pandas calls it
        for place, cells in enumerate(zip_longest(*rows[at:], fillvalue=""))
        if any(cell.strip() for cell in cells)
    }
    return Header(at, names)


def _header_row(filled: list[list[str]], usual: int) -> int:
    """The fullest row of words above the data. Titles and export notes fill fewer cells."""
    is_words = [not any(map(_DATA.fullmatch, cells)) for cells in filled]
    fits = [at for at, cells in enumerate(filled) if is_words[at] and len(cells) == usual > 1]
    # Split at its spaces, a title may fill more cells than the table has.
    if (
        fits
        and not all(is_words[fits[0] :])
        and all(len(cells) != usual for cells in filled[: fits[0]])
    ):
        filled = [
            [] if at < fits[0] and len(cells) > usual else cells for at, cells in enumerate(filled)
        ]
    width = max(map(len, filled))
    wide = [at for at, cells in enumerate(filled) if 2 * len(cells) > width]
    worded = []
    for at in wide:
        if is_words[at]:
            worded.append(at)
        elif 4 * len(filled[at]) >= 3 * width:
            # Of two rows as full, the one with a blank row below it is the title.
            worded.sort(key=lambda row: not filled[row + 1])
            break
    if worded:
        return max(worded, key=lambda at: len(filled[at]))
    first = wide[0]
    # Where most columns have no name, the header is as short as a title.
    is_data = all(map(_DATA.fullmatch, filled[first]))
    return first - 1 if is_data and first > 0 and filled[first - 1] else first
