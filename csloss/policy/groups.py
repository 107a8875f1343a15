"""The groups of a protected column, which are compared but never decided by."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from csloss.preparation.values import MISSING_LEVEL, level_codes
from csloss.tables import Kind, kind_of

_MOST_GROUPS = 12
_BANDS = (0.1, 0.3, 0.5, 0.7, 0.9)
REST = ("(other)", "(empty)")


@dataclass(frozen=True)
class Groups:
    """Its commonest `levels` or, for many numbers or years, the bands between `edges`.

    `stand_ins` are the features that told of these groups in training, with their correlation.
    """

    kind: Kind
    levels: list[str]
    edges: list[float]
    stand_ins: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        kind, values = kind_of(column), _values(column).dropna()
        if kind != "text" and values.nunique() > _MOST_GROUPS:
            edges = np.unique(np.quantile(values, _BANDS, method="lower"))
            return cls(kind, [], edges[edges < values.max()].tolist() or [values.median() - 1])
        codes, levels = level_codes(values)
        counts = np.bincount(codes, minlength=len(levels))
        common = [levels[at] for at in np.argsort(-counts, kind="stable") if counts[at]]
        return cls(kind, sorted(set(common[:_MOST_GROUPS]) - {MISSING_LEVEL}), [])

    @property
    def names(self) -> list[str]:
        if not self.edges:
            return [*self.levels, *REST]
        edges = [f"{edge:.6g}" for edge in self.edges]
        between = (f"over {low}, to {high}" for low, high in pairwise(edges))
        return [f"up to {edges[0]}", *between, f"over {edges[-1]}", *REST]

    def codes(self, column: pd.Series) -> np.ndarray:
        """Each row's position in `names`."""
        values, empty = _values(column), len(self.names) - 1
        if self.edges:
            return np.where(values.isna(), empty, np.searchsorted(self.edges, values))
        places = {level: at for at, level in enumerate(self.levels)} | {MISSING_LEVEL: empty}
        codes, levels = level_codes(values)
        return np.array([places.get(level, empty - 1) for level in levels])[codes]


def _values(column: pd.Series) -> pd.Series:
    return column.dt.year if kind_of(column) == "date" else column
