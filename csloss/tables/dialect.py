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
    marked, rows, _ = _best_fit([Dialect(mark) for mark in _SEPARATORS], lines)
    if rows == len(lines):
        return marked
    # Spaces are in ordinary text too, so they must fit clearly better.
    spaced, spaced_rows, width = _best_fit([Dialect(" "), Dialect(" ", aligned=True)], lines)
    is_table = 2 * spaced_rows > len(lines) if width > 2 else spaced_rows == len(lines) and not rows
    if is_table and spaced_rows > rows:
        return spaced
    return marked if rows else Dialect(",")


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest count of cells in a row; of two as common, the one seen first."""
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    return widths.most_common(1)[0][0] if widths else 0


def _best_fit(dialects: list[Dialect], lines: list[str]) -> tuple[Dialect, int, int]:
    return max(((dialect, *_fit(dialect, lines)) for dialect in dialects), key=lambda fit: fit[1])


def _fit(dialect: Dialect, lines: list[str]) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    if not any(dialect.delimiter in line for line in lines):
        return 0, 0
    rows, _ = dialect.split(lines)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    # A stray separator in a few cells of a one-column file is no dialect.
    return (count, width) if widths.total() * 10 >= len(rows) else (0, 0)
