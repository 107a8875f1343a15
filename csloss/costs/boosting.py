"""The two cost losses as an objective for LightGBM and XGBoost, importing neither."""

from typing import Any, Literal

import numpy as np

from csloss.costs import cells
from csloss.costs.decision import sigmoid
from csloss.costs.table import CostTable
from csloss.errors import InputError, require_choice


class CostObjective:
    """Pass it as `objective`, to either library's estimator or to its `train`.

    Each cost is a number, or has one value for each training row, in their order. `kind` is as for
    `CostSensitiveLoss`. The model's raw score flags above 0, and is no probability.
    """

    def __init__(
        self,
        cost_fn: Any = 1.0,
        cost_fp: Any = 1.0,
        cost_tp: Any = 0.0,
        cost_tn: Any = 0.0,
        *,
        kind: Literal["log", "expected"] = "log",
    ) -> None:
        require_choice("kind", kind, ("log", "expected"))
        costs = dict(zip(cells.COST_NAMES, (cost_fn, cost_fp, cost_tp, cost_tn), strict=True))
        by_row = [cost for cost in costs.values() if np.ndim(cost)]
        self.kind, self.n_rows = kind, len(by_row[0]) if by_row else None
        rows = by_row[0] if by_row else np.zeros(1)
        matrix = CostTable.given(costs, rows).matrix(rows)
        # For each class, as in the torch loss, both costs rise until neither is a benefit.
        self.matrix = matrix - matrix.min(axis=2, keepdims=True).clip(max=0)

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        """Each row's slope and curvature, from `(y, scores)` or from `(scores, dataset)`."""
        y, scores = first, second
        if hasattr(second, "get_label"):
            y, scores, sample_weight = second.get_label(), first, second.get_weight()
        to_pass, to_flag = self._stakes(np.ravel(y), sample_weight)
        if np.size(scores) != len(to_pass):
            raise InputError("CostObjective is for two classes, and one score a row")
        flag = sigmoid(np.ravel(scores))
        spread = flag * (1 - flag)
        if self.kind == "log":
            return (to_pass + to_flag) * flag - to_pass, (to_pass + to_flag) * spread
        # The true curvature changes sign; this bound on it keeps each step short.
        slope = (to_flag - to_pass) * spread
        return slope, np.abs(slope)

    def __repr__(self) -> str:
        return f"CostObjective(kind={self.kind!r})"

    def _stakes(self, y: np.ndarray, weight: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.n_rows not in (None, len(y)):
            raise InputError(
                f"the objective has costs for {self.n_rows} rows, but the model trains on "
                f"{len(y)}; make one for each fold, from that fold's costs"
            )
        if not 0 <= y.min() <= y.max() <= 1:
            raise InputError("y must lie from 0 to 1")
        (tn, fp), (fn, tp) = self.matrix.transpose(1, 2, 0)
        to_pass, to_flag = tn + y * (fn - tn), fp + y * (tp - fp)
        weight = None if weight is None or not len(weight) else weight
        stakes = to_pass + to_flag if self.kind == "log" else np.abs(to_pass - to_flag)
        scale = evidence_scale(stakes, weight) * (1 if weight is None else weight)
        return to_pass * scale, to_flag * scale


def evidence_scale(stakes: np.ndarray, weights: np.ndarray | None) -> float:
    """The factor by which `stakes` sum to the effective number of rows, in any currency.

    A learner reads a weight of 100 as 100 rows. At a mean of one, a single large fraud is then
    proof enough for a leaf of its own, which no pruning or penalty removes.
    """
    weighted = stakes if weights is None else stakes * weights
    return float(weighted.sum() / ((weighted * stakes).sum() or 1))
