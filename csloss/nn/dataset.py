"""A dataset that keeps each row's costs with it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from csloss.costs import cells
from csloss.errors import InputError
from csloss.nn import rows


class CostDataset(Dataset[tuple[Tensor, ...]]):
    """Rows of `(x, y, cost_fn)`, or `(x, y, fn, fp, tp, tn)` where another cost is given too.

    So `loss(model(x), y, *costs)` fits either. A cost that was not given is an empty tensor, which
    the loss, the decision layer and the metrics take as "use your own constant".
    A tensor of positions gives a whole batch at once, far faster than row by row.
    Integers in X stay integers, for an embedding. A row may have several labels, and then has a
    cost for each; the cost of a label of -100 may be missing.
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
        labels = _numbers("y", y, index)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        if labels.shape[:1] != (n_rows,):
            raise InputError(
                f"y must have one label, or several, a row ({n_rows}); got {labels.shape}"
            )
        masked = labels == rows.MASKED
        if (stray := labels[~masked & ((labels < 0) | (labels > 1))]).size:
            raise InputError(f"y must lie from 0 to 1, or be {rows.MASKED}; found {stray[0]:g}")
        dtype = self.x.dtype if self.x.is_floating_point() else torch.get_default_dtype()
        self.y = torch.tensor(labels, dtype=dtype, device=self.x.device)
        given = [cost_fn, cost_fp, cost_tp, cost_tn]
        if all(cost is None for cost in given[1:]):
            del given[1:]
        self.costs = [
            rows.moved(_cost_column(name, cost, masked, index), self.x.device)
            for name, cost in zip(cells.COST_NAMES, given, strict=False)
        ]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, at: Any) -> tuple[Tensor, ...]:
        return self.x[at], self.y[at], *(cost[at] for cost in self.costs)


def _features(X: Any, index: Any) -> Tensor:
    if isinstance(X, Tensor) and X.dtype is not torch.bool:
        rows.require_all(X.isfinite(), "X must hold finite numbers")
        return X if X.is_floating_point() else X.long()
    if (values := np.asarray(_on_host(X))).dtype.kind in "iu":
        return torch.tensor(values.astype(np.int64)).contiguous()
    return torch.tensor(_numbers("X", X, index), dtype=torch.get_default_dtype()).contiguous()


def _cost_column(name: str, cost: Any, masked: np.ndarray, index: Any) -> Tensor:
    if cost is None:
        return torch.empty(len(masked), 0)
    cells.check_aligned(name, cost, index)
    values = np.asarray(_on_host(cost))
    if values.shape not in ((), masked.shape, (*masked.shape, 1)):
        raise InputError(
            f"{name} must be a number or have one value a row and label, {masked.shape}; "
            f"got {values.shape}"
        )
    values = np.where(masked, 0, values.reshape(masked.shape)) if values.ndim else values
    numbers = torch.tensor(_numbers(name, values, index))
    # Money stays in float64, except where a batch might go to a device that has none.
    return (numbers.float() if torch.backends.mps.is_available() else numbers).expand(masked.shape)


def _numbers(name: str, values: Any, index: Any) -> np.ndarray:
    cells.check_aligned(name, values, index)
    return cells.finite_numbers(name, _on_host(values), index)


def _on_host(values: Any) -> Any:
    return values.detach().cpu().double().numpy() if isinstance(values, Tensor) else values
