"""One column of one chunk as numbers, text or dates, or an error that names the cell."""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from csloss.errors import BadRows
from csloss.names import quoted
from csloss.tables.cells import Text, as_cells, as_mask, as_strings, string_bytes
from csloss.tables.column_kinds import ColumnKinds
from csloss.tables.date_text import (
    dates_of_numbers,
    iso_dates,
    looks_like_date,
    needs_order,
    parse_dates,
)
from csloss.tables.number_text import (
    are_codes,
    currencies,
    has_marks,
    looks_like_number,
    parse_numbers,
    plain_numbers,
    without_marks,
    without_missing_words,
)
from csloss.tables.options import MAX_CELL_CHARACTERS, ReadOptions
from csloss.tables.source import Raw

_STR = pd.api.types.pandas_dtype("str")
_TRUTHS = pa.array(["false", "true"])
_IF_MISSING = "or if it means that there is no value, pass it as --missing"


@dataclass(frozen=True)
class Converter:
    name: str
    position: int
    column_kinds: ColumnKinds
    options: ReadOptions

    def __call__(self, raw: Raw, rows: pd.Index) -> Any:
        kind = self.column_kinds.kind(self.position)
        if kind == "text":
            return self._text(as_strings(raw), rows)
        cells = as_cells(raw)
        if kind == "date" and isinstance(cells, np.ndarray) and cells.dtype.kind != "M":
            dates = dates_of_numbers(cells)
            if np.array_equal(np.isnat(dates), np.isnan(cells)):
                return dates
        if isinstance(cells, np.ndarray) and (cells.dtype.kind == "M") != (kind == "date"):
            cells = Text(as_strings(raw))
        if isinstance(cells, Text):
            cells = replace(cells, strings=without_marks(cells.strings, self.options.missing))
        if kind == "date":
            return self._dates(cells.strings, rows) if isinstance(cells, Text) else cells
        values = self._numbers(cells, rows) if isinstance(cells, Text) else cells
        if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
            self._refuse(rows, infinite, "is infinite; give a finite number or leave it empty")
        return values

    def _text(self, strings: pa.Array, rows: pd.Index) -> Any:
        if strings.nbytes > MAX_CELL_CHARACTERS:
            long = as_mask(pc.greater(pc.utf8_length(strings), MAX_CELL_CHARACTERS))
            if long.any():
                limit = f"{MAX_CELL_CHARACTERS:,} characters"
                self._refuse(rows, long, f"is over the limit of {limit}; shorten it")
        return _STR.__from_arrow__(strings)

    def _numbers(self, text: Text, rows: pd.Index) -> np.ndarray:
        strings = text.written()
        decimal: str | None = self.options.decimal
        if decimal is None and has_marks(strings):
            decimal = self.column_kinds.decimal(self.position)
        values = parse_numbers(text, decimal or ".")
        if self.column_kinds.may_be_codes(self.position) and (codes := are_codes(strings)).any():
            fault = "is a code, where the rows above hold numbers; move its row to the top"
            self._refuse(rows, codes, f"{fault}, to have the column read as text", strings)
        if (bad := _unread(strings, np.isnan(values))).any():
            truths = pc.index_in(pc.ascii_lower(strings.filter(bad)), _TRUTHS)
            if truths.null_count < len(truths) and np.isin(values[~np.isnan(values)], (0, 1)).all():
                values = values.copy()
                values[bad] = truths.to_numpy(zero_copy_only=False)
                if not (bad := bad & np.isnan(values)).any():
                    return values
            looks = looks_like_number(strings.filter(bad))
            bad[bad] = looks == looks[0]
            if not looks[0]:
                self._refuse(rows, bad, f"is not a number; correct it, {_IF_MISSING}", strings)
            other = "." if decimal == "," else ","
            fault = f"is not a number where the decimal mark is '{decimal or '.'}'"
            self._refuse(rows, bad, f"{fault}; correct it or pass --decimal '{other}'", strings)
        if decimal is None and has_marks(strings):
            unsure = ~np.isnan(values) & (values != parse_numbers(text, ","))
            fault = "may have a decimal or a thousands mark; pass --decimal '.' or --decimal ','"
            if unsure.any():
                self._refuse(rows, unsure, fault, strings)
        if b"%" in string_bytes(strings):
            # Beside 5%, a plain 7 may be 7% or 700%. A plain 0.07 is taken at its word.
            signed = as_mask(pc.match_substring(strings, "%"))
            unsigned = ~signed & (np.abs(values) > 1)
            if unsigned.sum() > signed.sum():
                self._refuse(rows, signed, "has a % where other cells do not; remove it", strings)
            if unsigned.any():
                self._refuse(rows, unsigned, "has no % where other cells do; add it", strings)
        if len(signs := (by_cell := currencies(strings)).drop_null().unique()) > 1:
            usual = max(by_cell.drop_null().value_counts().to_pylist(), key=itemgetter("counts"))
            fault = f"column `{self.name}` mixes {quoted(signs.to_pylist())}; use one currency"
            raise BadRows.of(as_mask(pc.not_equal(by_cell, usual["values"])), lambda _: fault)
        return values

    def _dates(self, strings: pa.Array, rows: pd.Index) -> np.ndarray:
        if (dates := iso_dates(strings)) is not None:
            return dates
        order: str | None = self.options.date_order
        if order is None and needs_order(strings):
            order = self.column_kinds.date_order(self.position)
        dates = _parsed_dates(strings, order or "dmy")
        if (bad := _unread(strings, np.isnat(dates))).any():
            fault = f"is not a date; write it like 2026-01-31, {_IF_MISSING}"
            looks = looks_like_date(strings.filter(bad))
            bad[bad] = looks == looks[0]
            if looks[0]:
                fault = f"is not a date in {order} order; correct it or set --date-order"
            self._refuse(rows, bad, fault, strings)
        if order is None and needs_order(strings):
            unsure = ~np.isnat(dates) & (dates != _parsed_dates(strings, "mdy"))
            fault = "may have the day or the month first; pass --date-order dmy or --date-order mdy"
            if unsure.any():
                self._refuse(rows, unsure, fault, strings)
        return dates

    def _refuse(
        self, rows: pd.Index, bad: np.ndarray, fault: str, strings: pa.Array | None = None
    ) -> NoReturn:
        def say(at: int) -> str:
            row = "" if (label := rows[at]) is None else f", row {label}"
            cell = "the value" if strings is None else _shown(strings[at].as_py())
            return f"column `{self.name}`{row}: {cell} {fault}"

        raise BadRows.of(bad, say)


def _parsed_dates(strings: pa.Array, order: str) -> np.ndarray:
    if (numbers := plain_numbers(strings, ".")) is not None:
        return dates_of_numbers(numbers.to_numpy(zero_copy_only=False))
    dates = parse_dates(strings, order)
    if (left := np.isnat(dates) & as_mask(strings.is_valid())).any():
        dates = dates.copy()
        dates[left] = dates_of_numbers(parse_numbers(Text(strings.filter(left)), "."))
    return dates


def _unread(strings: pa.Array, no_value: np.ndarray) -> np.ndarray:
    """The cells that gave no value though they hold something."""
    if np.count_nonzero(no_value) == strings.null_count:
        return np.zeros(len(strings), bool)
    return no_value & as_mask(without_missing_words(strings).is_valid())


def _shown(cell: str) -> str:
    short = cell if len(cell) <= 40 else f"{cell[:40]}..."
    return f"`{repr(short)[1:-1]}`"  # repr keeps line breaks and colour codes out of the message
