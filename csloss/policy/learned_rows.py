"""A sketch of the rows that a policy learned from, which are no evidence of what it saves.

It is a Bloom filter: it can say that a given row was probably among them, and holds no row.
"""

import base64
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from csloss.preparation.hashing import mixed, row_hashes
from csloss.preparation.values import as_numbers, extent

if TYPE_CHECKING:
    from csloss.preparation.problem import Problem

_MOST_ROWS, _ROWS_OF_A_PART = 400_000, 100_000
_MOST_BYTES, _BYTES_A_ROW = 500_000, 3
_PROBES = 7
_STANDARD_ERRORS, _SLACK = 4.0, 0.002
_VIEWS, _MOST_TWINS = 3, 0.005


@dataclass(frozen=True)
class LearnedRows:
    """`chance` is the share of fresh rows that match all the same.

    A sketch that is not `whole` holds a part of a large table. It shows an overlap, but then only
    rows after `until` in the column `time` are known to be fresh.

    Each of the `views` sketches the rows without a third of the columns, so that one of them still
    knows a row after a column was rounded or respelled.
    """

    columns: list[str]
    bits: str
    chance: float
    whole: bool
    time: str | None = None
    until: float | None = None
    views: list["LearnedRows"] | None = None

    @classmethod
    def of(cls, problem: "Problem", columns: list[str]) -> Self:
        n_rows, case = len(problem.frame), problem.examples.case
        whole = problem.n_rows == n_rows <= _MOST_ROWS
        rows = slice(None, None, 1 if whole else math.ceil(n_rows / _ROWS_OF_A_PART))
        sketch = cls._of_rows(
            problem.frame.iloc[rows], columns, None if case is None else case[rows]
        )
        views = []
        if whole and _VIEWS * _BYTES_A_ROW * n_rows <= _MOST_BYTES:
            for left_out in range(min(_VIEWS, len(columns))):
                kept = [name for at, name in enumerate(columns) if at % _VIEWS != left_out]
                views.append(cls._of_rows(problem.frame, kept))
        # A view in which rows have twins would take fresh rows for learned ones.
        telling: list[LearnedRows] = [view for view in views if view.chance < _MOST_TWINS]
        time = problem.time if problem.time in columns else None
        until = extent(as_numbers(problem.frame[time]))[1] if time else None
        return replace(sketch, whole=whole, time=time, until=until, views=telling or None)

    @classmethod
    def _of_rows(
        cls, frame: pd.DataFrame, columns: list[str], case: np.ndarray | None = None
    ) -> Self:
        hashes = row_hashes(frame, columns, np.float32)
        bits = np.zeros(8 * min(_BYTES_A_ROW * len(hashes), _MOST_BYTES), bool)
        bits[_places(hashes, len(bits))] = True
        # A fresh row meets a twin about as often as these do, copies within a case aside.
        if case is not None:
            hashes = hashes[~pd.Index(mixed(hashes) + case.astype(np.uint64)).duplicated()]
        chance = pd.Index(hashes).duplicated(keep=False).mean() + bits.mean() ** _PROBES
        packed = base64.b64encode(np.packbits(bits).tobytes()).decode()
        return cls(columns, packed, min(float(chance), 1.0), whole=True)

    def check(self, frame: pd.DataFrame) -> tuple[list[int], np.ndarray, np.ndarray]:
        """How many of these rows match, and how many of those only in a view.

        Then `(N,)` which are fresh even if the tables overlap, and which are later than any.
        """
        found = [sketch._matches(frame) for sketch in self._sketches]
        matches = np.logical_or.reduce(found)
        later = as_numbers(frame[self.time]) > self.until if self.time else np.zeros_like(matches)
        counts = [int((rows & ~later).sum()) for rows in (matches, matches & ~found[0])]
        return counts, later | ~matches if self.whole else later, later

    def may_miss_copies(self, n_matches: int, n_altered: int, n_rows: int) -> bool:
        """Where some learned rows were altered, others may be so much that no view knows them."""
        n_learned = len(self._bits) // (8 * _BYTES_A_ROW)
        return self.overlaps(n_altered, n_rows) and n_matches < n_learned

    def overlaps(self, n_matches: int, n_rows: int) -> bool:
        """Whether more of a table's rows match than chance explains."""
        usual = n_rows * sum(sketch.chance for sketch in self._sketches)
        return n_matches > usual + _STANDARD_ERRORS * math.sqrt(usual + 1) + _SLACK * n_rows

    def _matches(self, frame: pd.DataFrame) -> np.ndarray:
        hashes = row_hashes(frame, self.columns, np.float32)
        return self._bits[_places(hashes, len(self._bits))].all(axis=0)

    @property
    def _sketches(self) -> list["LearnedRows"]:
        return [self, *(self.views or ())]

    @cached_property
    def _bits(self) -> np.ndarray:
        return np.unpackbits(np.frombuffer(base64.b64decode(self.bits), np.uint8)).view(bool)


def _places(hashes: np.ndarray, n_bits: int) -> np.ndarray:
    """`(probes, N)`."""
    steps = np.arange(_PROBES, dtype=np.uint64)[:, None] * (mixed(hashes) >> np.uint64(32))
    return ((hashes >> np.uint64(8)) + steps) % np.uint64(n_bits)
