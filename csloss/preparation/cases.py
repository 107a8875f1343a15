"""Which rows are one case, by the columns that `repeats` found or the user named."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from csloss.preparation.hashing import mixed, row_hashes


@dataclass(frozen=True)
class Cases:
    """Rows that agree in all `columns` are one case, unless they hold one of the `placeholders`."""

    columns: list[str]
    placeholders: list[int] = field(default_factory=list)

    def keys(self, frame: pd.DataFrame, numbers: np.ndarray) -> np.ndarray:
        """`(N,)` uint64. A row that is linked to no other gets its own, from its number."""
        hashes = row_hashes(frame, self.columns)
        alone = frame[self.columns].isna().all(axis=1).to_numpy()
        alone = alone | np.isin(hashes, np.array(self.placeholders, np.uint64))
        return np.where(alone, mixed(numbers.astype(np.uint64)), hashes)

    def codes(self, frame: pd.DataFrame) -> np.ndarray:
        return pd.factorize(self.keys(frame, np.arange(len(frame))))[0]
