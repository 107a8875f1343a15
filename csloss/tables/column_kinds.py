"""Each column's kind, decimal mark and date order, settled once for a whole table."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from csloss.tables.cells import Text, as_cells
from csloss.tables.date_text import looks_like_date, order_shown
from csloss.tables.number_text import (
    are_codes,
    decimal_shown,
    has_marks,
    looks_like_number,
    plain_numbers,
    without_marks,
    without_missing_words,
)
from csloss.tables.options import Kind, ReadOptions
from csloss.tables.source import Chunk
from csloss.tables.totals import TOTAL_WORDS

_SAMPLE_CELLS = 2_000
_CODE = r"^(?:[A-Z]+-?\d[\dA-Z]*|\d{4,}[A-Z]+)$"


class ColumnKinds:
    """Reads from the top of the table, and only as far as a question needs.

    The first chunk that shows an answer gives it, so every batch and process gets the same one.
    """

    def __init__(
        self, chunks: Iterator[Chunk], kinds: Mapping[int, Kind | None], options: ReadOptions
    ) -> None:
        self._chunks = chunks
        self._positions = list(kinds)
        self._kinds = {position: kind for position, kind in kinds.items() if kind}
        self._find_marks = not options.decimal
        self._missing = options.missing
        self._whole: set[int] = set()
        self._marks: dict[int, str] = {}
        self._orders: dict[int, str] = {}
        self._not_empty: set[int] = set()

    def kind(self, position: int) -> Kind:
        self._read_until(lambda: position in self._kinds)
        # A column of nothing but NA may be Namibia.
        return self._kinds.get(position, "text" if position in self._not_empty else "number")

    def may_be_codes(self, position: int) -> bool:
        """Whether it was taken for numbers on the sight of whole ones alone."""
        return position in self._whole

    def number_columns(self, decimal: str | None) -> tuple[list[int], str]:
        """Columns that are known to hold numbers with one decimal mark, and that mark."""
        numbers = [position for position in self._positions if self.kind(position) == "number"]
        if decimal:
            return numbers, decimal
        decimal = next(iter(self._marks.values()), ".")
        return [position for position in numbers if self._marks.get(position) == decimal], decimal

    def decimal(self, position: int) -> str | None:
        return self._convention(self._marks, position)

    def date_order(self, position: int) -> str | None:
        return self._convention(self._orders, position)

    def _convention(self, shown: dict[int, str], position: int) -> str | None:
        """What the column shows, else what all the others agree on."""
        self._read_until(lambda: position in shown)
        others = set(shown.values())
        return shown.get(position, others.pop() if len(others) == 1 else None)

    def _read_until(self, answered: Callable[[], bool]) -> None:
        while not answered() and (chunk := next(self._chunks, None)) is not None:
            for position in filter(self._is_open, self._positions):
                self._learn(position, as_cells(chunk.columns[position]))

    def _is_open(self, position: int) -> bool:
        match self._kinds.get(position):
            case "number":
                return self._find_marks and position not in self._marks
            case "date":
                return position not in self._orders
            case kind:
                return kind is None

    def _learn(self, position: int, cells: np.ndarray | Text) -> None:
        if isinstance(cells, np.ndarray):
            self._kinds.setdefault(position, "date" if cells.dtype.kind == "M" else "number")
            return
        if cells.strings.null_count < len(cells.strings):
            self._not_empty.add(position)
        kind = self._kinds.get(position)
        if kind is None:
            strings = without_marks(cells.strings, self._missing).drop_null()
            if kind := _kind_shown(strings):
                self._kinds[position] = kind
            if kind == "number" and _are_whole(strings):
                self._whole.add(position)
        if kind == "number" and self._find_marks and (mark := decimal_shown(cells.written())):
            self._marks[position] = mark
        if kind == "date" and (order := order_shown(cells.strings)):
            self._orders[position] = order


def _kind_shown(strings: pa.Array) -> Kind | None:
    sample = strings[:: len(strings) // _SAMPLE_CELLS + 1]
    if len(sample) == 0:
        return None
    plain = plain_numbers(sample, ".") or plain_numbers(sample, ",")
    if plain is None or pc.is_nan(plain).true_count:
        if len(_values(sample)) < len(sample):
            strings = _values(strings)
            sample = strings[:: len(strings) // _SAMPLE_CELLS + 1]
        if len(sample) == 0:
            return None
        if not _is_the_rule(looks_like_number(sample), sample):
            return "date" if _is_the_rule(looks_like_date(sample), sample) else "text"
    elif pc.not_equal(plain, pc.floor(plain)).true_count:
        return "number"
    return "text" if are_codes(strings).any() and _are_whole(strings) else "number"


def _values(strings: pa.Array) -> pa.Array:
    """Without the words that a column of any kind may hold."""
    strings = without_missing_words(strings).drop_null()
    return strings.filter(pc.invert(pc.is_in(strings, TOTAL_WORDS)))


def _are_whole(strings: pa.Array) -> bool:
    return not (has_marks(strings) and (_has_fractions(strings[:200]) or _has_fractions(strings)))


def _is_the_rule(fits: np.ndarray, sample: pa.Array) -> bool:
    """Whether the cells that do not fit are slips in a column of those that do.

    They are if they are rare, or a word or two among many values or among fractions.
    0, 1, 2 and 3+ are categories, and 536365 and C536379 are codes.
    """
    good, bad = sample.filter(fits), sample.filter(~fits)
    words, measures = bad.unique(), _has_fractions(good)
    if not measures and _count(words, _CODE) > 2:
        return False
    rare = len(bad) <= max(1, len(sample) // 100) or (measures and len(words) <= 2)
    return (rare and len(bad) < len(good)) or len(good.unique()) >= 10 * len(words)


def _has_fractions(strings: pa.Array) -> bool:
    return _count(strings, r"\d[.,]\d*[1-9]") > 0


def _count(strings: pa.Array, pattern: str) -> int:
    return pc.match_substring_regex(strings, pattern).true_count
