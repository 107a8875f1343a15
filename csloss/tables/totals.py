"""Telling a totals row from a transaction."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csloss.errors import InputError, InputWarning
from csloss.tables.cells import Text, as_cells, as_mask, as_strings, is_blank, is_string
from csloss.tables.number_text import parse_numbers
from csloss.tables.source import Chunk, Raw, Request, Source

_WORDS = frozenset(
    spelling + colon
    for word in (
        *("total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtsumme"),
        *("totaal", "totale", "totalt", "total général", "suma", "summa", "итого", "合计", "合計"),
    )
    for spelling in (word, word.title(), word.capitalize(), word.upper())
    for colon in ("", ":")
)
TOTAL_WORDS = pa.array(sorted(_WORDS))
_RECENT_ROWS = 200
_LABEL_COLUMNS = 3
_CONVINCING_TERMS = 5
_SMALL_COUNT = 20


def without_totals(chunk: Chunk, source: Source, decimal: str | None) -> Chunk:
    """Drop a last row of sums, with a warning. Refuse a total that cannot be dropped safely."""
    marks = decimal or ".,"
    if chunk.is_last and _ends_in_totals(_LastRow(chunk), source, marks):
        message = f"row {chunk.rows[-1]} holds the totals of the rows above it and is left out"
        warnings.warn(message, InputWarning, stacklevel=2)
        chunk = chunk[:-1]
    _refuse_inner_totals(chunk, marks)
    return chunk


class _LastRow:
    """A chunk's last row, beside the rows just above it."""

    def __init__(self, chunk: Chunk) -> None:
        self.number = chunk.rows[-1]
        self._recent = {at: raw[-_RECENT_ROWS:] for at, raw in chunk.columns.items()}
        cells = {at: _last_cell(raw) for at, raw in self._recent.items()}
        self._filled = [at for at, cell in cells.items() if not is_blank(cell)]
        self._words = [at for at, cell in cells.items() if _is_word(cell)]
        # The word may be one of several (March total), and in a DataFrame the row's index.
        labels = (cell for cell in (*cells.values(), self.number) if isinstance(cell, str))
        self.has_word = any(map(_is_word, " ".join(labels).split()))
        self.has_gap = any(
            as_strings(self._recent[at]).null_count == 1
            for at, cell in cells.items()
            if is_blank(cell)
        )

    def numbers(self, mark: str) -> Iterator[tuple[int, np.ndarray]]:
        """Each filled column's recent values, ending in this row's: NaN if that is text."""
        return ((at, _numbers(self._recent[at], mark)) for at in self._filled)

    def is_only_word_and_numbers(self, marks: str) -> bool:
        """And the word is new to its column: Total is also a chain of petrol stations."""
        above = (as_strings(self._recent[at])[:-1] for at in self._words)
        if any(len(cells) == 0 or pc.is_in(cells, TOTAL_WORDS).true_count for cells in above):
            return False
        texts = (sum(np.isnan(values[-1]) for _, values in self.numbers(mark)) for mark in marks)
        return (bool(self._words) or _is_word(self.number)) and min(texts) <= len(self._words)

    def stands_out(self, marks: str) -> bool:
        """Whether it lacks a cell that all above have, or has a value larger than all above."""
        return self.has_gap or any(
            abs(values[-1]) > np.nanmax(np.abs(values[:-1]), initial=0)
            for mark in marks
            for _, values in self.numbers(mark)
        )

    def may_be_sums(self, mark: str) -> bool:
        """A quick look that spares nearly every table a pass to add it up."""
        if self.has_word:
            return True
        texts = 0
        for _, values in self.numbers(mark):
            above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
            texts += np.isnan(last)
            too_small = above.min(initial=0) >= 0 and last < 0.99 * above.sum()
            if texts > 1 or (too_small and not self.has_gap):
                return False
        return self.stands_out(mark)

    def is_sums(self, chunks: Callable[[], Iterable[Chunk]], mark: str) -> bool:
        """Whether this row adds up the others of `chunks()`, which end with it."""
        cells = {at: values[-1] for at, values in self.numbers(mark)}
        last = {at: value for at, value in cells.items() if np.isfinite(value)}
        is_unmarked = not (self.has_word or self.has_gap)
        # Then every column must add up, and one is enough to show that they do not.
        if is_unmarked and not _add_up(chunks(), dict(list(last.items())[:1]), mark)[0].all():
            return False
        equal, terms, rows = _add_up(chunks(), last, mark)
        values = np.array(list(last.values()))
        proofs = np.where(equal & (values != 0), terms - 1, 0)  # the values in each right sum
        # Small sums come about by chance, so each weaker sign needs more beside it.
        if not equal.all():  # the other cells may be means or counts
            is_marked = self.has_word or (self.has_gap and len(last) == len(cells))
            is_distinct = (np.abs(values) > _SMALL_COUNT) | (values % 1 != 0)
            needed = np.where(is_distinct & self.has_word, 2, _CONVINCING_TERMS)
            return is_marked and self.stands_out(mark) and bool((proofs >= needed).any())
        if self.has_word:
            return bool((proofs >= (1 if self.has_gap else 2)).any())
        sums_of_two = int(np.count_nonzero(proofs >= 2))
        return sums_of_two > 0 and (self.has_gap or rows > (3 if sums_of_two > 1 else 10))


def _ends_in_totals(row: _LastRow, source: Source, marks: str) -> bool:
    everything = partial(source.chunks, Request(range(len(source.names))))
    for mark in marks:
        if row.may_be_sums(mark) and row.is_sums(everything, mark):
            # A DataFrame loses a row only if the row is plainly labelled as totals.
            if source.in_memory and not row.is_only_word_and_numbers(marks):
                raise InputError(
                    f"row {row.number} is the sum of the rows above it; "
                    "drop it if it is a totals row, or move it up if it is a real row"
                )
            return True
    if row.is_only_word_and_numbers(marks) and (not source.in_memory or row.stands_out(marks)):
        raise InputError(
            f"row {row.number} looks like a totals row, but is not the sum of the rows above it; "
            "delete it, or move it up if it is a real row"
        )
    return False


def _refuse_inner_totals(chunk: Chunk, marks: str) -> None:
    """Subtotals, and totals with notes below them."""
    for at in range(_LABEL_COLUMNS):
        raw = chunk.columns.get(at)
        if not (isinstance(raw, list) or (isinstance(raw, pa.Array) and is_string(raw.type))):
            continue
        found = np.flatnonzero(as_mask(pc.is_in(as_strings(raw), TOTAL_WORDS)))
        if len(found) == 0 or found[0] < 2:
            continue
        so_far = chunk[: found[0] + 1]
        row = _LastRow(so_far)
        if row.is_only_word_and_numbers(marks) and (
            row.has_gap or any(row.is_sums(partial(iter, [so_far]), mark) for mark in marks)
        ):
            raise InputError(f"row {row.number} looks like a totals row among the data; delete it")


def _add_up(
    chunks: Iterable[Chunk], last: dict[int, float], mark: str
) -> tuple[np.ndarray, np.ndarray, int]:
    """Whether each column adds up to its last value, its terms other than zero, and the rows."""
    sums, terms, rows = np.zeros(len(last)), np.zeros(len(last)), 0
    for chunk in chunks:
        rows += len(chunk)
        for index, at in enumerate(last):
            values = _numbers(chunk.columns[at], mark)
            values = values[np.isfinite(values)]
            sums[index] += values.sum()
            terms[index] += np.count_nonzero(values)
    value = np.array(list(last.values()))
    rounding = np.minimum(0.0051, 1e-3 * np.abs(value)) + 1e-6 * np.abs(value)
    return np.abs(sums - 2 * value) <= rounding, terms, rows  # the sums include the last row


def _numbers(raw: Raw, mark: str) -> np.ndarray:
    cells = as_cells(raw)
    if isinstance(cells, Text):
        cells = parse_numbers(cells, mark)
    if cells.dtype.kind == "M":
        return np.full(len(cells), np.nan)
    return np.clip(cells.astype(np.float64), -1e290, 1e290)  # so that no sum overflows


def _last_cell(raw: Raw) -> Any:
    return raw[-1].as_py() if isinstance(raw, pa.Array) else raw[-1]


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip() in _WORDS
