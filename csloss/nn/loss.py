"""Losses in which each row's mistakes have their own price."""

from collections.abc import Sequence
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
    mask: Tensor | None = None,
    kind: LossKind = "log",
    reduction: Reduction = "mean",
) -> Tensor:
    """The two-class cost loss. `logits`, `y`, `mask` and per-row costs have one shape.

    With `a` the cost of passing a row and `b` that of flagging it, `kind="log"` is
    `a softplus(-z) + b softplus(z)` and `kind="expected"` is `a sigmoid(-z) + b sigmoid(z)`.
    A model trained with it flags where its logit is above 0; that logit is no probability.
    A label between 0 and 1 mixes the two losses. A row counts unless its label is -100 or its
    `mask` is False.
    """
    _check_options(kind, reduction)
    costs = (cost_fn, cost_fp, cost_tp, cost_tn)
    return _binary_loss(logits, y, costs, rows.PLAIN, mask, kind, reduction)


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
        *,
        mask: Tensor | None = None,
    ) -> Tensor:
        costs = (cost_fn, cost_fp, cost_tp, cost_tn)
        return _binary_loss(logits, y, costs, self.costs, mask, self.kind, self.reduction)

    def extra_repr(self) -> str:
        return f"{rows.describe_costs(self.costs)}, kind={self.kind}, reduction={self.reduction}"


def cost_matrix_loss(
    logits: Tensor,
    y: Tensor,
    cost_matrix: Tensor,
    *,
    mask: Tensor | None = None,
    kind: LossKind = "log",
    reduction: Reduction = "mean",
) -> Tensor:
    """The cost loss for K classes. Shapes are those of torch's `cross_entropy`.

    `logits` is `(N, K, ...)`. `y` is `(N, ...)` classes, or each class's share as `(N, K, ...)`.
    `cost_matrix` is `(K, K)` or `(N, ..., K, K)`, true classes by decisions. Decide by argmax.
    """
    _check_options(kind, reduction)
    z, like = rows.classes_last("logits", logits)
    z = _widened(z)
    matrix = rows.per_row_matrix(cost_matrix, like, z.dtype)
    rows.require_classes("logits", z, like, matrix)
    if not rows.tensor("y", y).is_floating_point():
        y = rows.as_rows("y", y, like)
        kept = rows.labelled(y, mask, like, z.shape[1] - 1)
    elif y.shape == logits.shape:
        y = rows.moved(rows.classes_last("y", y)[0], z.device).to(z.dtype)
        # A row's shares are all from 0 to 1 if the one that lies furthest out is.
        furthest = y.gather(1, (y - 0.5).abs().argmax(1, keepdim=True))[:, 0]
        kept = rows.labelled(furthest, mask, like)
    else:
        raise InputError(
            f"y must hold classes as integers, or their shares in the shape {tuple(logits.shape)}; "
            f"got {y.dtype} of shape {tuple(y.shape)}"
        )
    z, y, matrix = (rows.zeroed(values, kept) for values in (z, y, matrix))
    if kind == "expected":
        losses = rows.action_costs(y, matrix) * z.softmax(1)
    elif y.ndim == 2:
        losses = rows.action_costs(y, matrix - matrix.amax(2, True)) * z.log_softmax(1)
    else:
        costs = rows.action_costs(y, matrix)
        losses = (costs - costs.amax(1, True)) * z.log_softmax(1)
    return _reduced(losses.sum(1), like, kept, reduction)


class CostMatrixLoss(nn.Module):
    """`cost_matrix_loss` with a `(K, K)` matrix, which one given in the call replaces."""

    def __init__(
        self, cost_matrix: Any = None, *, kind: LossKind = "log", reduction: Reduction = "mean"
    ) -> None:
        super().__init__()
        _check_options(kind, reduction)
        self.cost_matrix = rows.constant_matrix(cost_matrix)
        self.kind, self.reduction = kind, reduction

    def forward(
        self,
        logits: Tensor,
        y: Tensor,
        cost_matrix: Tensor | None = None,
        *,
        mask: Tensor | None = None,
    ) -> Tensor:
        matrix = self.cost_matrix if cost_matrix is None else cost_matrix
        if matrix is None:
            raise InputError("give cost_matrix at construction or in the call")
        return cost_matrix_loss(
            logits, y, matrix, mask=mask, kind=self.kind, reduction=self.reduction
        )


def priced_losses(logits: Tensor, to_pass: Tensor, to_flag: Tensor, kind: LossKind) -> Tensor:
    """Each logit's loss. For `kind="log"`, no cost may be negative."""
    if kind == "expected":
        return torch.addcmul(to_flag * logits.sigmoid(), to_pass, (-logits).sigmoid())
    up, down = _softpluses(logits)
    return to_flag * up - to_pass * down


def stakes(y: Tensor, costs: Sequence[TensorCost], kind: LossKind) -> tuple[Tensor, Tensor]:
    """What a loss charges each row if passed and if flagged, from its four `costs`."""
    fn, fp, tp, tn = costs
    if kind == "log":  # Before mixing, so that a soft label gives the mixture of two losses.
        (fn, tp), (tn, fp) = _without_benefits(fn, tp), _without_benefits(tn, fp)
    negative = 1 - y
    return y * fn + negative * tn, y * tp + negative * fp


def _without_benefits(to_pass: Any, to_flag: Any) -> tuple[Any, Any]:
    """Raise both costs until neither is negative; else the log loss has no minimum."""
    one, other = (to_pass, to_flag) if isinstance(to_pass, Tensor) else (to_flag, to_pass)
    other = other.clamp_max(0) if isinstance(other, Tensor) else min(other, 0.0)
    lowest = one.clamp_max(other) if isinstance(one, Tensor) else min(one, other)
    return to_pass - lowest, to_flag - lowest


def _softpluses(z: Tensor) -> tuple[Tensor, Tensor]:
    """`softplus(z)` and `-softplus(-z)`. One from the other would lose digits on confident rows."""
    limit = 20 if z.dtype is torch.float32 else 40  # Past it, softplus is linear to the last digit.
    return softplus(z, 1, limit), softplus(z, -1, limit)


def _summed_log_loss(z: Tensor, y: Tensor, costs: list[TensorCost], scale: float) -> Tensor:
    """The rows' losses, summed and scaled in the fewest steps that autograd must record."""
    fn, fp, tp, tn = costs
    large = z.shape[0] >= _MANY_ROWS and suits_large_sum(y, *costs)
    # With one price for any alert and none for a passed negative, only a miss can be a benefit.
    if type(fp) is type(tp) is type(tn) is float and tp == fp >= 0 and tn == 0:
        missed = y * fn
        if not large:
            lowest, (up, down) = missed.clamp_max(0), _softpluses(z)
            flagging = torch.rsub(lowest, tp * scale, alpha=scale).dot(up)
            return torch.add(flagging, (lowest - missed).dot(down), alpha=scale)
        if missed.min() >= 0:
            return LargeLogLoss.apply(z, missed, z.new_tensor(tp))[0] * scale
    to_pass, to_flag = stakes(y, costs, "log")
    if large:
        return LargeLogLoss.apply(z, to_pass, to_flag)[0] * scale
    up, down = _softpluses(z)
    return (to_flag.dot(up) - to_pass.dot(down)) * scale


def _binary_loss(
    logits: Tensor,
    y: Tensor,
    given: tuple[TensorCost | None, ...],
    constants: tuple[float, ...],
    mask: Tensor | None,
    kind: LossKind,
    reduction: Reduction,
) -> Tensor:
    z = _widened(logits if rows.tensor("logits", logits).ndim == 1 else logits.reshape(-1))
    y = rows.as_rows("y", y, logits, z.dtype)
    costs = rows.row_costs(given, constants, logits, z.dtype)
    kept, n_rows = rows.labelled(y, mask, logits), z.shape[0]
    if kept is not None:
        z, y = rows.zeroed(z, kept), rows.zeroed(y, kept)
        costs = [rows.zeroed(c, kept) if isinstance(c, Tensor) else c for c in costs]
    elif kind == "log" and reduction != "none" and n_rows:
        return _summed_log_loss(z, y, costs, 1 / n_rows if reduction == "mean" else 1)
    losses = priced_losses(z, *stakes(y, costs, kind), kind)
    return _reduced(rows.zeroed(losses, kept), logits, kept, reduction)


def _widened(logits: Tensor) -> Tensor:
    """Half precision overflows on money, and on the CPU autocast does not widen softplus."""
    return logits if logits.dtype in _WIDE else logits.float()


def _reduced(losses: Tensor, like: Tensor, kept: Tensor | None, reduction: Reduction) -> Tensor:
    """`losses` are 0 in the rows that are not `kept`."""
    if reduction == "none":
        return losses.view(like.shape)
    if reduction == "sum":
        return losses.sum()
    return losses.sum() / (max(losses.shape[0], 1) if kept is None else kept.sum().clamp_min(1))


def _check_options(kind: str, reduction: str) -> None:
    require_choice("kind", kind, ("log", "expected"))
    require_choice("reduction", reduction, ("mean", "sum", "none"))
