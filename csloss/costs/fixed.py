"""The costs that had one value on every training row, which a cost-trained model cannot follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from csloss.costs.cells import CELLS
from csloss.errors import InputError

_CELL_NAMES = {cell: name for name, cell in CELLS.items()}


def _require_all(holds: Any, rule: str) -> None:
    if not holds.all():
        raise InputError(rule)


@dataclass(frozen=True)
class FixedCosts:
    """`values` is `(K, A)`, true classes by actions, with None for a cost that varies by row."""

    values: list[list[float | None]]

    @classmethod
    def of(cls, costs: np.ndarray) -> Self:
        """From `(K, A)` or `(N, K, A)` costs. Give the whole table's, never a fold's."""
        by_cell = np.moveaxis(costs if costs.ndim == 3 else costs[None], 0, -1)
        return cls([[_only_value(cell) for cell in row] for row in by_cell])

    @classmethod
    def of_four(cls, costs: Sequence[float | None]) -> Self:
        fn, fp, tp, tn = costs
        return cls([[tn, fp], [fn, tp]])

    @property
    def four(self) -> list[float | None]:
        """`cost_fn`, `cost_fp`, `cost_tp` and `cost_tn`."""
        return [self.values[i][j] for i, j in CELLS.values()]

    @property
    def varying(self) -> np.ndarray:
        """`(K, A)` bool."""
        return np.array([[value is None for value in row] for row in self.values])

    def __and__(self, other: "FixedCosts") -> "FixedCosts":
        """Of two parts of one table."""
        rows = (zip(*pair, strict=True) for pair in zip(self.values, other.values, strict=True))
        return FixedCosts([[own if own == theirs else None for own, theirs in row] for row in rows])

    def require_unchanged(
        self, costs: Any, require_all: Callable[[Any, str], None] = _require_all
    ) -> None:
        """`costs` `(..., K, A)` is an array or, with `nn.rows.require_all`, a tensor."""
        for i, row in enumerate(self.values):
            for j, value in enumerate(row):
                if value is not None:
                    name = _CELL_NAMES[i, j] if len(row) == 2 else f"cost_matrix[{i}, {j}]"
                    require_all(
                        abs(costs[..., i, j] - value) <= 1e-6 * abs(value),
                        f"the model was trained with {name} = {value:g} for all rows, and cannot "
                        "follow a change; train again, or use a probability model, which takes "
                        "new costs when it decides",
                    )


def _only_value(cell: np.ndarray) -> float | None:
    return float(cell[0]) if len(cell) and (cell == cell[0]).all() else None
