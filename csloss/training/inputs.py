"""From typed rows to the `x` of a batch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.preparation.encoding import Encoder
from csloss.preparation.scaling import Scaler
from csloss.preparation.values import level_codes

_FEWEST_ROWS_OF_A_LEVEL = 2  # Rarer ones teach code 0 what an unseen level is like.


@dataclass(frozen=True)
class Inputs:
    """Gives `(N, width)` scaled numbers or, with `levels`, those and `(N, categories)` codes.

    A category's levels have the codes from 1 on. Code 0 is any rare or unseen one.
    """

    encoder: Encoder
    scaler: Scaler
    levels: dict[str, list[str]] | None

    def __call__(self, frame: pd.DataFrame, encoded: np.ndarray | None = None) -> Any:
        """Rows to learn from come `encoded` already, out of fold."""
        x = self.scaler(self.encoder(frame) if encoded is None else encoded)
        if self.levels is None:
            return x
        columns = []
        for name, known in self._known.items():
            positions, levels = level_codes(frame[name])
            columns.append(known.get_indexer(levels)[positions] + 1)
        return x, np.column_stack(columns).astype(np.int64)

    @property
    def counts(self) -> list[int] | None:
        return None if self.levels is None else [len(own) + 1 for own in self.levels.values()]

    def of_no_rows(self) -> Any:
        x = np.empty((0, self.scaler.width), np.float32)
        return x if self.levels is None else (x, np.empty((0, len(self.levels)), np.int64))

    @cached_property
    def _known(self) -> dict[str, pd.Index]:
        return {name: pd.Index(own, dtype=object) for name, own in (self.levels or {}).items()}


def levels_to_code(frame: pd.DataFrame) -> dict[str, list[str]]:
    """By the categories' names in alphabetical order."""
    coded = {}
    for name in sorted(frame):
        positions, levels = level_codes(frame[name])
        common = np.flatnonzero(np.bincount(positions) >= _FEWEST_ROWS_OF_A_LEVEL)
        coded[name] = sorted(levels[at] for at in common)
    if not coded:
        raise InputError("category_codes is set, but no feature is a category")
    return coded
