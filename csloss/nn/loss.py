"""Losses in which each row's mistakes have their own price."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from csloss.errors import InputError, require_choice
from csloss.nn import rows
from csloss.nn.rows import Cost

Kind = Literal["log", "expected"]
Reduction = Literal["mean", "sum", "none"]


def cost_sensitive_loss(
    logits: Tensor,
    y: Tensor,
    cost_fn: Cost = 1.0,
    cost_fp: Cost = 1.0,
    cost_tp: Cost = 0.0,
    cost_tn: Cost = 0.0,
    *,
    kind: Kind = "log",
    reduction: Reduction = "mean",
) -> Tensor:
    """The two-class cost loss. `logits`, `y` and per-row costs are `(N,)` or `(N, 1)`.

    With `a` the cost of passing a row and `b` that of flagging it, `kind="log"` is
    `a softplus(-z) + b softplus(z)` and `kind="expected"` is `a sigmoid(-z) + b sigmoid(z)`.
    A model trained with it flags where its logit is above 0; that logit is no probability.
    """
    _check_options(kind, reduction)
    costs = (cost_fn, cost_fp, cost_tp, cost_tn)
    return _binary_loss(logits, y, costs, rows.PLAIN, kind, reduction)


class CostSensitiveLoss(nn.Module):
    """`cost_sensitive_loss` with the costs that hold for all rows.

    A cost given in the call replaces its own cell only.
    """

    def __init__(
        self,
        *,
        cost_fn: float = 1.0,
        cost_fp: float = 1.0,
        cost_tp: float = 0.0,
        cost_tn: float = 0.0,
        kind: Kind = "log",
        reduction: Reduction = "mean",
    ) -> None:
        super().__init__()
        _check_options(kind, reduction)
        self.costs = rows.constant_costs(cost_fn, cost_fp, cost_tp, cost_tn)
        self.kind, self.reduction = kind, reduction

    def forward(
        self,
        logits: Tensor,
        y: Tensor,
        cost_fn: Cost | None = None,
        cost_fp: Cost | None = None,
        cost_tp: Cost | None = None,
        cost_tn: Cost | None = None,
    ) -> Tensor:
        costs = (cost_fn, cost_fp, cost_tp, cost_tn)
        return _binary_loss(logits, y, costs, self.costs, self.kind, self.reduction)

    def extra_repr(self) -> str:
        return f"{rows.describe_costs(self.costs)}, kind={self.kind}, reduction={self.reduction}"


def cost_matrix_loss(
    logits: Tensor,
    y: Tensor,
    cost_matrix: Tensor,
    *,
    kind: Kind = "log",
    reduction: Reduction = "mean",
) -> Tensor:
    """The cost loss for K classes: `logits` `(N, K)`, classes `y` `(N,)`.

    `cost_matrix` is `(K, K)` or `(N, K, K)`, true classes by decisions. Decide by argmax.
    """
    _check_options(kind, reduction)
    logits = _widened(logits)
    n_rows = logits.shape[0]
    matrix = rows.per_row_matrix(cost_matrix, n_rows, logits.dtype, logits.device)
    if logits.shape != matrix.shape[:2]:
        raise InputError(
            f"logits must have shape {tuple(matrix.shape[:2])}; got {tuple(logits.shape)}"
        )
    y = rows.as_rows("y", y, n_rows)
    if y.is_floating_point():
        raise InputError(f"y must hold class positions as integers; got {y.dtype}")
    costs = matrix.gather(1, y.long()[:, None, None].expand(-1, 1, matrix.shape[2]))[:, 0]
    if kind == "expected":
        return _reduced((costs * logits.softmax(1)).sum(1), reduction)
    return _reduced(((costs - costs.amax(1, True)) * logits.log_softmax(1)).sum(1), reduction)


class CostMatrixLoss(nn.Module):
    """`cost_matrix_loss` with a `(K, K)` matrix, which one given in the call replaces."""

    def __init__(
        self, cost_matrix: Any = None, *, kind: Kind = "log", reduction: Reduction = "mean"
    ) -> None:
        super().__init__()
        _check_options(kind, reduction)
        self.cost_matrix = rows.constant_matrix(cost_matrix)
        self.kind, self.reduction = kind, reduction

    def forward(self, logits: Tensor, y: Tensor, cost_matrix: Tensor | None = None) -> Tensor:
        matrix = self.cost_matrix if cost_matrix is None else cost_matrix
        if matrix is None:
            raise InputError("give cost_matrix at construction or in the call")
        return cost_matrix_loss(logits, y, matrix, kind=self.kind, reduction=self.reduction)


def priced_losses(logits: Tensor, to_pass: Tensor, to_flag: Tensor, kind: Kind) -> Tensor:
    """Each logit's loss. For `kind="log"`, take the costs through `without_benefits` first."""
    if kind == "expected":
        return torch.addcmul(to_flag * logits.sigmoid(), to_pass, (-logits).sigmoid())
    # Two calls, since softplus(-z) = softplus(z) - z loses its digits on confident rows.
    # With beta -1 it gives -softplus(-z); past the limit it is linear to the last digit.
    limit = 20 if logits.dtype == torch.float32 else 40
    return to_flag * softplus(logits, 1, limit) - to_pass * softplus(logits, -1, limit)


def without_benefits(to_pass: Tensor, to_flag: Cost) -> tuple[Tensor, Tensor]:
    """Raise both costs of a row until neither is negative; else the log loss has no minimum."""
    ceiling = to_flag.clamp_max(0) if isinstance(to_flag, Tensor) else min(to_flag, 0.0)
    lowest = to_pass.clamp_max(ceiling)
    return to_pass - lowest, torch.rsub(lowest, to_flag)


def _binary_loss(
    logits: Tensor,
    y: Tensor,
    given: tuple[Cost | None, ...],
    constants: tuple[float, ...],
    kind: Kind,
    reduction: Reduction,
) -> Tensor:
    z = _widened(rows.as_rows("logits", logits))
    n_rows, dtype = z.shape[0], z.dtype
    y = _as(rows.as_rows("y", y, n_rows), dtype)
    fn, fp, tp, tn = [
        _as(cost, dtype) if isinstance(cost, Tensor) else cost
        for cost in rows.row_costs(given, constants, n_rows)
    ]
    to_pass = _by_label(y, fn, tn)
    if kind == "expected":
        losses = priced_losses(z, to_pass, _by_label(y, tp, fp), kind)
    else:
        one_price = not isinstance(tp, Tensor) and not isinstance(fp, Tensor) and tp == fp
        to_flag = tp if one_price else _by_label(y, tp, fp)
        losses = priced_losses(z, *without_benefits(to_pass, to_flag), kind)
    return losses.view_as(logits) if reduction == "none" else _reduced(losses, reduction)


def _by_label(y: Tensor, if_positive: Cost, if_negative: Cost) -> Tensor:
    if not isinstance(if_negative, Tensor) and if_negative == 0:
        return y * if_positive
    return y * if_positive + (1 - y) * if_negative


def _as(values: Tensor, dtype: torch.dtype) -> Tensor:
    return values if values.dtype == dtype else values.to(dtype)


def _widened(logits: Tensor) -> Tensor:
    """Half precision overflows on money, and on the CPU autocast does not widen softplus."""
    return logits if logits.dtype in (torch.float32, torch.float64) else logits.float()


def _reduced(losses: Tensor, reduction: Reduction) -> Tensor:
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def _check_options(kind: str, reduction: str) -> None:
    require_choice("kind", kind, ("log", "expected"))
    require_choice("reduction", reduction, ("mean", "sum", "none"))
