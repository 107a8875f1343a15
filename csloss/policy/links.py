"""The columns that tied training's rows together, and so tie those of a later table too."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from csloss.names import match_name
from csloss.preparation.cases import Cases
from csloss.preparation.values import as_numbers
from csloss.tables import Kind, kind_of

if TYPE_CHECKING:
    from csloss.preparation.problem import Problem


@dataclass(frozen=True)
class Links:
    """`kinds` are those of the `time` and of the columns of the `cases`."""

    kinds: dict[str, Kind]
    time: str | None
    cases: Cases | None

    @classmethod
    def of(cls, problem: "Problem") -> Self:
        time, cases = problem.time, problem.separation.cases
        names = [*([time] if time else ()), *(cases.columns if cases else ())]
        return cls({name: kind_of(problem.frame[name]) for name in names}, time, cases)

    def among(self, names: list[str]) -> dict[str, Kind]:
        """The `kinds` that a table with these `names` has."""
        return {name: kind for name, kind in self.kinds.items() if match_name(name, names)}

    def case_keys(self, frame: pd.DataFrame, numbers: np.ndarray) -> np.ndarray | None:
        known = self.cases and set(self.cases.columns) <= set(frame.columns)
        return self.cases.keys(frame, numbers) if self.cases and known else None

    def times(self, frame: pd.DataFrame) -> np.ndarray | None:
        return as_numbers(frame[self.time]).astype(np.float64) if self.time in frame else None
