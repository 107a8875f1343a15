"""A category's levels: the commonest by name, and any number of others by checksum."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.costs.labels import NEGATIVE_WORDS, POSITIVE_WORDS, are_yes_or_no
from csloss.names import label_key
from csloss.preparation.values import MISSING_LEVEL, level_codes
from csloss.tables import Kind, kind_of

MAX_LEVELS = 16
UNSEEN = -1


@dataclass(frozen=True)
class Category:
    """Each of `levels` gets a column. The `rare` ones are remembered by checksum alone.

    A level's rank is its place in the two together. `rare` is None where it was not recorded.
    `kind` is how the column is read, as codes may be numbers.
    """

    levels: list[str]
    rare: list[int] | None
    kind: Kind = "text"

    @classmethod
    def fit(cls, column: pd.Series, y: np.ndarray, named: int) -> Self:
        """By their share of either class, so that a level common among rare positives is named."""
        codes, levels = level_codes(column)
        share = np.bincount(codes, 1 / np.bincount(y)[y.astype(np.intp)], minlength=len(levels))
        order = np.lexsort((np.array(levels, dtype=object), -share))
        ranked = [levels[i] for i in order[share[order] > 0]]
        return cls(ranked[:named], sorted(map(_checksum, ranked[named:])), kind_of(column))

    def __len__(self) -> int:
        return len(self.levels) + len(self.rare or ())

    def ranks(self, column: pd.Series) -> np.ndarray:
        codes, levels = level_codes(column)
        return np.array([self.rank(level) for level in levels])[codes]

    def rank_of_one(self, cell: Any) -> int:
        """From typed text or None, or a number or NaN."""
        if cell in self.by_spelling:
            return self.by_spelling[cell]
        return self.rank(MISSING_LEVEL if cell is None or cell != cell else label_key(cell))

    def rank(self, level: str) -> int:
        if level in self.by_spelling:
            return self.by_spelling[level]
        if self.rare is None:
            return len(self.levels)
        return self._by_checksum.get(_checksum(level), UNSEEN)

    @cached_property
    def by_spelling(self) -> dict[str, int]:
        """Another program may send 1 for a yes, or drop the leading zeros of a code."""
        ranks = {level: rank for rank, level in enumerate(self.levels)}
        aliases = {level.lstrip("0"): rank for level, rank in ranks.items() if level.isdigit()}
        aliases.pop(MISSING_LEVEL, None)
        if are_yes_or_no(ranks.keys() - {MISSING_LEVEL}):
            for words in (POSITIVE_WORDS, NEGATIVE_WORDS):
                for level in sorted(words & ranks.keys()):
                    aliases |= dict.fromkeys(words, ranks[level])
        return aliases | ranks

    @cached_property
    def _by_checksum(self) -> dict[int, int]:
        return {checksum: rank for rank, checksum in enumerate(self.rare or (), len(self.levels))}


def _checksum(level: str) -> int:
    return zlib.crc32(level.encode(errors="replace"))
