"""Losses in which each row's mistakes have their own price."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from csloss.errors import InputError, require_choice
from csloss.nn import rows
from csloss.nn.large_sum import LargeLogLoss, suits_large_sum
from csloss.nn.rows import TensorCost

LossKind = Literal["log", "expected"]
Reduction = Literal["mean", "sum", "none"]
_WIDE = (torch.float32, torch.float64)
_MANY_ROWS = 20_000


def cost_sensitive_loss(
    logits: Tensor,
    y: Tensor,
    cost_fn: TensorCost = 1.0,
    cost_fp: TensorCost = 1.0,
    cost_tp: TensorCost = 0.0,
    cost_tn: TensorCost = 0.0,
    *,
    kind: LossKind = "log",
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
        kind: LossKind = "log",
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
        cost_fn: TensorCost | None = None,
        cost_fp: TensorCost | None = None,
        cost_tp: TensorCost | None = None,
        cost_tn: TensorCost | None = None,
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
    kind: LossKind = "log",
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
        self, cost_matrix: Any = None, *, kind: LossKind = "log", reduction: Reduction = "mean"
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


def priced_losses(logits: Tensor, to_pass: Tensor, to_flag: Tensor, kind: LossKind) -> Tensor:
    """Each logit's loss. For `kind="log"`, take the costs through `without_benefits` first."""
    if kind == "expected":
        return torch.addcmul(to_flag * logits.sigmoid(), to_pass, (-logits).sigmoid())
    up, down = _softpluses(logits)
    return to_flag * up - to_pass * down


def without_benefits(to_pass: Tensor, to_flag: TensorCost) -> tuple[Tensor, Tensor]:
    """Raise both costs of a row until neither is negative; else the log loss has no minimum."""
    lowest = _lowest(to_pass, to_flag)
    return to_pass - lowest, torch.rsub(lowest, to_flag)


def _lowest(to_pass: Tensor, to_flag: TensorCost) -> Tensor:
    return to_pass.clamp_max(
        to_flag.clamp_max(0) if isinstance(to_flag, Tensor) else min(to_flag, 0.0)
    )


def _softpluses(z: Tensor) -> tuple[Tensor, Tensor]:
    """`softplus(z)` and `-softplus(-z)`. One from the other would lose digits on confident rows."""
    limit = 20 if z.dtype is torch.float32 else 40  # Past it, softplus is linear to the last digit.
    return softplus(z, 1, limit), softplus(z, -1, limit)


def _summed_log_loss(z: Tensor, to_pass: Tensor, to_flag: TensorCost, scale: float) -> Tensor:
    """The rows' losses, summed and scaled in the fewest steps that autograd must record."""
    if z.shape[0] >= _MANY_ROWS and suits_large_sum(to_pass, to_flag):
        if isinstance(to_flag, Tensor) or to_flag < 0 or to_pass.min() < 0:
            to_pass, to_flag = without_benefits(to_pass, to_flag)
        return LargeLogLoss.apply(z, to_pass, torch.as_tensor(to_flag, dtype=z.dtype))[0] * scale
    lowest, (up, down) = _lowest(to_pass, to_flag), _softpluses(z)
    flagging = torch.rsub(lowest, to_flag * scale, alpha=scale).dot(up)
    return torch.add(flagging, (lowest - to_pass).dot(down), alpha=scale)


def _binary_loss(
    logits: Tensor,
    y: Tensor,
    given: tuple[TensorCost | None, ...],
    constants: tuple[float, ...],
    kind: LossKind,
    reduction: Reduction,
) -> Tensor:
    z = _widened(rows.as_rows("logits", logits))
    n_rows, dtype = z.shape[0], z.dtype
    y = rows.as_rows("y", y, n_rows, dtype)
    fn, fp, tp, tn = rows.row_costs(given, constants, n_rows, dtype)
    to_pass = y * fn if type(tn) is float and tn == 0 else y * fn + (1 - y) * tn
    one_price = kind == "log" and type(tp) is float and type(fp) is float and tp == fp
    to_flag: Any = tp if one_price else y * tp + (1 - y) * fp
    if kind == "log":
        if reduction != "none" and n_rows:
            return _summed_log_loss(z, to_pass, to_flag, 1 / n_rows if reduction == "mean" else 1)
        to_pass, to_flag = without_benefits(to_pass, to_flag)
    losses = priced_losses(z, to_pass, to_flag, kind)
    return losses.view_as(logits) if reduction == "none" else _reduced(losses, reduction)


def _widened(logits: Tensor) -> Tensor:
    """Half precision overflows on money, and on the CPU autocast does not widen softplus."""
    return logits if logits.dtype in _WIDE else logits.float()


def _reduced(losses: Tensor, reduction: Reduction) -> Tensor:
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def _check_options(kind: str, reduction: str) -> None:
    require_choice("kind", kind, ("log", "expected"))
    require_choice("reduction", reduction, ("mean", "sum", "none"))
