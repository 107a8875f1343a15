"""From a user's rows to logits and each action's value."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from csloss.costs.table import CostTable
from csloss.policy.model import Model
from csloss.policy.rules import Rule
from csloss.preparation.encoding import Encoder
from csloss.preparation.new_rows import Preparer
from csloss.tables import Kind
from csloss.tables.user_table import UserTable


class Scored(NamedTuple):
    """Typed rows, their encoding `(N, width)`, `costs` `(N, 2, A)` and `logits` `(N,)`."""

    frame: pd.DataFrame
    x: np.ndarray
    costs: np.ndarray
    logits: np.ndarray

    def take(self, rows: np.ndarray) -> "Scored":
        return Scored(self.frame.iloc[rows], *(part[rows] for part in self[1:]))


@dataclass(frozen=True)
class Scorer:
    encoder: Encoder
    model: Model
    costs: CostTable
    rule: Rule

    @cached_property
    def preparer(self) -> Preparer:
        return Preparer(self.encoder, self.costs)

    @property
    def kinds(self) -> dict[str, Kind]:
        """Every column that a decision needs."""
        return self.preparer.kinds

    @cached_property
    def unused(self) -> set[str]:
        """The numbers that neither the model nor a cost reads, as many of a wide table's are."""
        places, unread = self.encoder.places, self.model.unread
        unused = {name for name in self.encoder.numbers if unread.issuperset(places[name])}
        return unused - set(self.costs.columns)

    def batches(self, source: UserTable, extra: Mapping[str, Kind] = {}) -> Iterator[Scored]:
        """The frames hold the `extra` columns too. The `unused` are checked, but not encoded."""
        for frame in self.preparer.frames(source, extra):
            yield self.scored(frame, self.costs.matrix(frame), self.unused)

    def scored(
        self, frame: pd.DataFrame, costs: np.ndarray, skip: Set[str] = frozenset()
    ) -> Scored:
        x = self.encoder.by_column(frame, skip)
        return Scored(frame, x, costs, self.model.logits(x, costs))

    def expected(self, scored: Scored) -> np.ndarray:
        """`(N, A)`, least for the action to take."""
        return self.rule.values(scored.logits, scored.costs)
