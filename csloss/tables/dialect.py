"""Telling what separates the cells of a text file."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_SEPARATORS = "\t;|,"  # the comma last: it is also a decimal mark, so it loses a tie


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    aligned: bool = False  # a run of spaces is one separator

    def tidy(self, text: bytes) -> bytes:
        """Without the padding that the parser would take for cells, or for part of one."""
        mark = self.delimiter.encode()
        if self.aligned:
            return re.sub(rb'(?m)("[^"]*")|^ +| +(?=\r?$)| (?= )', rb"\1", text)
        if mark != b" " and b'"' in text and mark + b' "' in text:
            return re.sub(rb'("[^"]*")|(?<=[%b]) +' % mark, rb"\1", text)
        return text

    def split(self, lines: list[str]) -> tuple[list[list[str]], list[int]]:
        """The rows, and how many lines have been read at the end of each."""
        text = self.tidy("".join(lines).encode()).decode()
        reader = csv.reader(text.split("\n"), delimiter=self.delimiter)
        rows, ends = [], []
        with contextlib.suppress(csv.Error):  # a cell too long: the wrong dialect, or refused later
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        return rows, ends


def find_dialect(lines: list[str]) -> Dialect:
    """The dialect that gives the most rows one width."""
    lines = [line for line in lines if line.strip()]
    if lines and (declared := re.fullmatch(r'"?sep=([\t;|, ])"?\n?', lines[0])):
        return Dialect(declared[1])
    fits = {Dialect(mark): _fit(Dialect(mark), lines) for mark in _SEPARATORS}
    best = max(fits, key=lambda dialect: fits[dialect][0])
    rows, _ = fits[best]
    if lines and rows and best.delimiter in lines[0]:
        return best
    # Spaces are in ordinary text too, so they must fit clearly better.
    for spaced in (Dialect(" "), Dialect(" ", aligned=True)):
        spaced_rows, width = _fit(spaced, lines)
        if spaced_rows == len(lines) > rows and (width > 2 or not rows):
            return spaced
    if rows:
        return best
    spaced_rows, width = _fit(spaced, lines)
    return spaced if 2 * spaced_rows > len(lines) and width > 2 else Dialect(",")


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest count of cells in a row; of two as common, the one seen first."""
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return widths.most_common(1)[0][0] if widths else 0


def _fit(dialect: Dialect, lines: list[str]) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    if not any(dialect.delimiter in line for line in lines):
        return 0, 0
    rows, _ = dialect.split(lines)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    # A stray separator in a few cells of a one-column file is no dialect.
    return (count, width) if widths.total() * 10 >= len(rows) else (0, 0)
