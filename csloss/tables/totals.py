"""A row whose text is empty or only names a total, and whose amounts add up, is no data."""

import math
import re
import warnings
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csloss.errors import InputError, InputWarning
from csloss.tables.cells import Text, as_cells, as_mask, as_strings, is_string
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
# `March total`, `Total for March` and `Total 2026`, but not `Total Fitness`.
_PHRASE = r"(?i) (sub)?totals?:?$|^(sub)?totals?:? (for |of |q?\d)"
_RECENT_ROWS = 200
_LABEL_COLUMNS = 3
_CONVINCING_TERMS = 5


def without_totals(chunks: Iterator[Chunk], source: Source, decimal: str | None) -> Iterator[Chunk]:
    """Leave out a total that ends the table, with a warning. Refuse any other."""
    marks, first_word = decimal or ".,", None
    for chunk in chunks:
        labelled = chunk.is_last and _is_labelled(chunk)
        if chunk.is_last and _is_total(chunk, source, marks, labelled):
            row = chunk.rows[-1]
            if source.in_memory and not labelled:  # its owner expects every row back
                raise InputError(
                    f"row {row} is the sum of the rows above it; "
                    "drop it if it is a totals row, or move it up if it is a real row"
                )
            message = f"row {row} holds the totals of the rows above it and is left out"
            warnings.warn(message, InputWarning, stacklevel=2)
            chunk = chunk.without_last_row()
        # The first subtotal adds up all the rows above it too, so it alone needs a look.
        if first_word is None and (first_word := _first_word(chunk, labelled)) is not None:
            so_far = chunk[: first_word + 1]
            if _is_total(so_far, source, marks) or _is_stale_total(so_far, marks):
                raise InputError(
                    f"row {so_far.rows[-1]} looks like a totals row, but is not the last row or "
                    "not the sum of the rows above it; delete it, or if it is real move it up"
                )
        yield chunk


def _is_total(chunk: Chunk, source: Source, marks: str, labelled: bool = True) -> bool:
    """Of the chunk's last row. Beside a word, the largest number will do: others may be means."""
    for mark in marks:
        positions, recent = _recent_amounts(chunk, mark)
        is_marked = labelled or len(positions) < len(chunk.columns)
        if not positions or not (is_marked or _may_be_sums(recent)):
            continue
        amounts = dict(zip(positions, recent[:, -1], strict=True))
        if labelled:
            amounts = dict([max(amounts.items(), key=lambda item: abs(item[1]))])
        right, terms = _add_up(_down_to(chunk, source, list(amounts)), amounts, mark)
        # Small sums come about by chance, so a row with no word and no gap needs a longer one.
        if right and terms >= (2 if is_marked else _CONVINCING_TERMS):
            return True
    return False


def _is_stale_total(chunk: Chunk, marks: str) -> bool:
    """A word, empty cells and an outsize amount: the total of rows that were since changed."""
    has_gap = any(_last_text(raw) is None for raw in chunk.columns.values())
    recent = (_recent_amounts(chunk, mark)[1] for mark in marks)
    return len(chunk) > 2 and has_gap and any(map(_one_stands_out, recent))


def _recent_amounts(chunk: Chunk, mark: str) -> tuple[list[int], np.ndarray]:
    """Where the last row has numbers, and `(those, rows)` with the numbers just above them.

    A row that has other text has none.
    """
    recent = {}
    for at, raw in chunk.columns.items():
        values = _numbers(raw[-_RECENT_ROWS:], mark)
        if not math.isnan(values[-1]):
            recent[at] = values
        elif (text := _last_text(raw)) is not None and not _names_a_total(text):
            recent.clear()
            break
    return list(recent), _summable(list(recent.values())).reshape(-1, min(len(chunk), _RECENT_ROWS))


def _may_be_sums(recent: np.ndarray) -> bool:
    """A quick look that spares nearly every table a pass to add it up."""
    too_small = (recent.min(axis=1) >= 0) & (recent[:, -1] < 0.99 * recent[:, :-1].sum(axis=1))
    return not too_small.any() and _one_stands_out(recent)


def _one_stands_out(recent: np.ndarray) -> bool:
    sizes = np.abs(recent)
    return bool((sizes[:, -1] > sizes[:, :-1].max(axis=1, initial=0)).any())


def _add_up(chunks: Iterator[Chunk], amounts: dict[int, float], mark: str) -> tuple[bool, int]:
    """Whether each column's last value is the sum of its others, and the most terms in a sum."""
    sums, terms = np.zeros(len(amounts)), np.zeros(len(amounts), int)
    for chunk in chunks:
        for index, at in enumerate(amounts):
            values = _summable(_numbers(chunk.columns[at], mark))
            sums[index] += values.sum()
            terms[index] += np.count_nonzero(values)
    last = np.array(list(amounts.values()))
    rounding = np.minimum(0.0051, 1e-3 * np.abs(last)) + 1e-6 * np.abs(last)
    return bool((np.abs(sums - 2 * last) <= rounding).all()), terms.max() - 1


def _down_to(end: Chunk, source: Source, positions: list[int]) -> Iterator[Chunk]:
    """The table from its top to the last row of `end`."""
    if source.in_memory:
        yield end
        return
    for chunk in source.chunks(Request(positions)):
        yield chunk[: chunk.rows.searchsorted(end.rows[-1], side="right")]
        if chunk.rows[-1] >= end.rows[-1]:
            return


def _is_labelled(chunk: Chunk) -> bool:
    """In a DataFrame the word may be the row's index."""
    texts = (_last_text(raw) for raw in chunk.columns.values() if _may_hold_text(raw))
    return chunk.rows[-1] in _WORDS or any(map(_names_a_total, filter(None, texts)))


def _names_a_total(text: str) -> bool:
    return text in _WORDS or re.search(_PHRASE, text) is not None


def _first_word(chunk: Chunk, or_phrase: bool) -> int | None:
    """Looking for `March total` is slow, and a table that has such rows ends in a total."""
    for raw in filter(_may_hold_text, map(chunk.columns.get, range(_LABEL_COLUMNS))):
        found = as_mask(pc.is_in(strings := as_strings(raw), TOTAL_WORDS))
        if or_phrase:
            found = found | as_mask(pc.match_substring_regex(strings, _PHRASE))
        if found.any():
            return int(found.argmax())
    return None


def _may_hold_text(raw: Raw) -> bool:
    if isinstance(raw, pa.Array):
        return is_string(raw.type) or pa.types.is_dictionary(raw.type)
    return isinstance(raw, list) or (isinstance(raw, np.ndarray) and raw.dtype == object)


def _last_text(raw: Raw) -> str | None:
    return as_strings(raw[-1:])[0].as_py()


def _numbers(raw: Raw, mark: str) -> np.ndarray:
    cells = as_cells(raw)
    if isinstance(cells, Text):
        cells = parse_numbers(cells, mark)
    return np.full(len(cells), np.nan) if cells.dtype.kind == "M" else cells


def _summable(numbers: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """With 0 for a missing one, and none so large that a sum overflows."""
    values = np.asarray(numbers, np.float64).clip(-1e290, 1e290)
    values[np.isnan(values)] = 0
    return values
