"""The groups of a protected column, which are compared but never decided by."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from csloss.names import label_key
from csloss.preparation.values import MISSING_LEVEL, as_born, level_codes, seconds_of
from csloss.tables import Kind, kind_of

_MOST_GROUPS = 12
_BANDS = (0.1, 0.3, 0.5, 0.7, 0.9)
REST = ("(other)", "(empty)")


@dataclass(frozen=True)
class Groups:
    """Its commonest `levels` as first spelled or, for many numbers or years, bands by `edges`.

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
        common = [at for at in np.argsort(-counts, kind="stable")[:_MOST_GROUPS] if counts[at]]
        spelled = (
            str(values.iloc[(codes == at).argmax()]).strip() if kind == "text" else levels[at]
            for at in sorted(common, key=levels.__getitem__)
            if levels[at] != MISSING_LEVEL
        )
        return cls(kind, list(spelled), [])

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
        places = {label_key(level): at for at, level in enumerate(self.levels)}
        places[MISSING_LEVEL] = empty
        codes, levels = level_codes(values)
        return np.array([places.get(level, empty - 1) for level in levels])[codes]


def _values(column: pd.Series) -> pd.Series:
    if kind_of(column) != "date":
        return column
    return pd.Series(as_born(seconds_of(column)).astype("datetime64[s]")).dt.year
