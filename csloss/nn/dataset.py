"""A dataset that keeps each row's costs with it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from csloss.costs import cells
from csloss.errors import InputError


class CostDataset(Dataset[tuple[Tensor, ...]]):
    """Rows of `(x, y, cost_fn)`, or `(x, y, fn, fp, tp, tn)` where another cost is given too.

    So `loss(model(x), y, *costs)` fits either. A cost that was not given is an empty tensor, which
    the loss, the decision layer and the metrics take as "use your own constant".
    A tensor of positions gives a whole batch at once, far faster than row by row.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        cost_fn: Any = None,
        cost_fp: Any = None,
        cost_tp: Any = None,
        cost_tn: Any = None,
    ) -> None:
        index, n_rows = cells.row_labels(X), len(X)
        self.x = _features(X, index)
        labels = cells.checked_cost("y", _on_host(y), n_rows, index)
        if labels.ndim == 0 or not np.isin(labels, (0, 1)).all():
            raise InputError(f"y must be 0 or 1 in each row; found {np.unique(labels)[:5]}")
        self.y = torch.tensor(labels, dtype=self.x.dtype)
        given = [cost_fn, cost_fp, cost_tp, cost_tn]
        if all(cost is None for cost in given[1:]):
            del given[1:]
        self.costs = [
            _cost_column(name, cost, n_rows, index)
            for name, cost in zip(cells.COST_NAMES, given, strict=False)
        ]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> tuple[Tensor, ...]:
        return self.x[rows], self.y[rows], *(cost[rows] for cost in self.costs)


def _features(X: Any, index: Any) -> Tensor:
    if isinstance(X, Tensor) and X.is_floating_point() and X.isfinite().all():
        return X
    numbers = cells.finite_numbers("X", _on_host(X), index)
    return torch.tensor(numbers, dtype=torch.get_default_dtype()).contiguous()


def _cost_column(name: str, cost: Any, n_rows: int, index: Any) -> Tensor:
    if cost is None:
        return torch.empty(n_rows, 0)
    numbers = torch.tensor(cells.checked_cost(name, _on_host(cost), n_rows, index))
    # Money stays in float64, except where a batch might go to a device that has none.
    return (numbers.float() if torch.backends.mps.is_available() else numbers).expand(n_rows)


def _on_host(values: Any) -> Any:
    return values.detach().cpu().double().numpy() if isinstance(values, Tensor) else values
