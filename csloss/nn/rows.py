"""Costs and labels as flat tensors, a row for each logit. Nothing here waits for a GPU."""

import math
from contextlib import suppress
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from csloss.costs.cells import COST_NAMES, DEFAULT_COSTS, MATRIX_OR_FOUR
from csloss.errors import InputError

TensorCost = float | Tensor
PLAIN = tuple(DEFAULT_COSTS.values())
MASKED = -100  # The label that torch's cross-entropy ignores.


def as_rows(name: str, values: Any, like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """`values` flattened, on the device of `like`, whose shape they must have."""
    if (shape := tensor(name, values).shape) != like.shape:
        require_shape(name, shape, like.shape)
    values = values if len(shape) == 1 else values.reshape(-1)
    if not (values.is_cpu and like.is_cpu) and values.device != like.device:
        values = moved(values, like.device)
    return values if dtype is None or values.dtype is dtype else values.to(dtype)


def require_shape(name: str, shape: torch.Size, wanted: torch.Size) -> None:
    """A last dimension of 1 may be there or not. Any other difference would broadcast."""
    if shape == wanted or shape == (*wanted, 1) or wanted == (*shape, 1):
        return
    fault = f"{name} must have shape {tuple(wanted)}; got {tuple(shape)}"
    if wanted[:-1] == shape:
        fault += ". Expand one value for a whole sequence to each of its steps"
    if wanted == (*shape, 2):
        fault += (
            "; or from a head of two logits pass logits[..., 1] - logits[..., 0], and of two "
            "probabilities the second"
        )
    raise InputError(fault)


def without_column(values: Tensor) -> Tensor:
    """`(N, ...)` from `(N, ..., 1)`."""
    return values.squeeze(-1) if values.ndim > 1 else values


def tensor(name: str, values: Any) -> Tensor:
    if not isinstance(values, Tensor):
        raise InputError(f"{name} must be a tensor; got {type(values).__name__}")
    return values


def moved(values: Tensor, device: torch.device) -> Tensor:
    dtype = exact_dtype(device) if values.dtype is torch.float64 else values.dtype
    # A copy to the host must finish before it is read; one to a GPU need not.
    return values.to(device, dtype, non_blocking=device.type == "cuda")


def require_all(holds: Tensor, rule: str) -> None:
    """An error on the CPU; elsewhere an assertion on the device, as in torch's own losses."""
    if holds.is_cpu and not torch.compiler.is_compiling():
        with suppress(RuntimeError):  # Under vmap, and in a fake tensor, there is no value to read.
            if not holds.all():
                raise InputError(rule)
    elif holds.device.type != "mps":
        torch._assert_async(holds.all(), rule)


def labelled(y: Tensor, mask: Tensor | None, like: Tensor, most: int = 1) -> Tensor | None:
    """Which of the flat labels `y` count; None where all do. They must lie from 0 to `most`."""
    if mask is None and (y.dtype is torch.bool or _known_within(y, most)):
        return None
    kept = y != MASKED if y.dtype.is_signed else torch.ones_like(y, dtype=torch.bool)
    if mask is not None:
        kept = kept & as_rows("mask", mask, like, torch.bool)
    rule = f"y must lie from 0 to {most}, or be {MASKED} for a row without a label"
    require_all(((y >= 0) & (y <= most)) | ~kept, rule)
    return kept


def _known_within(y: Tensor, most: int) -> bool:
    """A quick look, where looking is free."""
    if not y.is_cpu or torch.compiler.is_compiling():
        return False
    try:
        low, high = y.aminmax()
        return low.item() >= 0 and high.item() <= most
    except (RuntimeError, IndexError):  # No rows, or as in `require_all`.
        return not y.numel()


def is_given(cost: TensorCost | None) -> bool:
    """False for None, and for the `(N, 0)` tensor by which a batch says "not given"."""
    if isinstance(cost, Tensor):
        return cost.ndim != 2 or cost.shape[1] != 0
    return cost is not None


def row_costs(
    given: tuple[TensorCost | None, ...],
    constants: tuple[float, ...],
    like: Tensor,
    dtype: torch.dtype | None = None,
) -> list[TensorCost]:
    """The four costs, each a number or flat: the one given in a call, else the constant."""
    costs: list[TensorCost] = list(constants)
    for cell, cost in enumerate(given):
        if cost is None:
            continue
        if not isinstance(cost, Tensor) and isinstance(cost, Real):
            costs[cell] = float(cost)
        elif (values := tensor(COST_NAMES[cell], cost)).ndim == 0:
            costs[cell] = moved(values, like.device)
        elif values.numel() or (not like.numel() and is_given(values)):
            costs[cell] = as_rows(COST_NAMES[cell], values, like, dtype)
    return costs


def constant_costs(*costs: Any) -> tuple[float, ...]:
    """The four costs of a constructor as Python floats, which no `.half()` can round."""
    for name, cost in zip(COST_NAMES, costs, strict=True):
        if isinstance(cost, str) or getattr(cost, "ndim", False) or not hasattr(cost, "__float__"):
            raise InputError(f"{name} must be one number here; per-row costs go in the call")
        if not math.isfinite(cost):
            raise InputError(f"{name} must be a finite number; got {cost}")
    return tuple(float(cost) for cost in costs)


def describe_costs(constants: tuple[float, ...]) -> str:
    return ", ".join(f"{name}={cost:g}" for name, cost in zip(COST_NAMES, constants, strict=True))


def exact_dtype(device: torch.device) -> torch.dtype:
    """The widest float that the device has."""
    return torch.float32 if device.type == "mps" else torch.float64


def row_matrices(
    given: tuple[TensorCost | None, ...],
    constants: tuple[float, ...],
    cost_matrix: Any,
    like: Tensor,
) -> Tensor:
    """`(N, K, K)` exact costs, from `cost_matrix` if there is one, else `(N, 2, 2)`."""
    n_rows, dtype = like.numel(), exact_dtype(like.device)
    if cost_matrix is not None:
        if any(is_given(cost) for cost in given):
            raise InputError(MATRIX_OR_FOUR)
        return per_row_matrix(cost_matrix, like, dtype)
    fn, fp, tp, tn = (
        cost.to(dtype).expand(n_rows)
        if isinstance(cost, Tensor)
        else like.new_full((n_rows,), cost, dtype=dtype)
        for cost in row_costs(given, constants, like)
    )
    return torch.stack([tn, fp, fn, tp]).T.unflatten(1, (2, 2))


def per_row_matrix(matrix: Any, like: Tensor, dtype: torch.dtype) -> Tensor:
    """`(N, K, K)` from one `(K, K)` matrix, or from one for each entry of `like`."""
    matrix = matrix if isinstance(matrix, Tensor) else torch.tensor(matrix, dtype=dtype)
    shape, rows = tuple(matrix.shape), tuple(like.shape)
    fits = len(shape) == 2 or rows in (shape[:-2], (*shape[:-2], 1))
    if len(shape) < 2 or shape[-1] != shape[-2] or not fits:
        raise InputError(f"cost_matrix must have shape (K, K) or {rows} + (K, K); got {shape}")
    matrix = moved(matrix, like.device).to(dtype)
    return matrix.reshape(-1, *shape[-2:]).expand(like.numel(), -1, -1)


def classes_last(name: str, values: Tensor) -> tuple[Tensor, Tensor]:
    """`(N, K)` from `(K,)` or torch's `(B, K, ...)`, and a tensor with the shape of the rows."""
    if tensor(name, values).ndim == 0:
        raise InputError(f"{name} must have a value for each class; got one number")
    values = values.movedim(min(1, values.ndim - 1), -1)
    return values.reshape(-1, values.shape[-1]), values[..., 0]


def require_classes(name: str, values: Tensor, like: Tensor, costs: Tensor) -> None:
    """That `values` had as many classes as `costs` `(N, K, K)` has."""
    if values.shape[1] != costs.shape[1]:
        wanted, found = (
            (*like.shape[:1], n, *like.shape[1:]) for n in (costs.shape[1], values.shape[1])
        )
        raise InputError(f"{name} must have shape {wanted}, with the classes second; got {found}")


def action_costs(y: Tensor, costs: Tensor) -> Tensor:
    """`(N, A)` from `costs` `(N, K, A)`. `y` is `(N,)` positions or `(N, K)` shares of classes.

    For two classes, a float `y` `(N,)` is the positive one's share.
    """
    if y.ndim == 2:
        return (y[:, :, None] * costs).sum(1)
    if y.is_floating_point() and costs.shape[1] == 2:
        return torch.lerp(costs[:, 0], costs[:, 1], y.to(costs.dtype)[:, None])
    return costs.gather(1, y.long()[:, None, None].expand(-1, 1, costs.shape[2]))[:, 0]


def zeroed(values: Tensor, kept: Tensor | None) -> Tensor:
    """With 0 in the rows that do not count, whatever they held. No gradient reaches those."""
    if kept is None:
        return values
    return values.masked_fill(~kept.view(-1, *[1] * (values.ndim - 1)), 0)


def constant_matrix(cost_matrix: Any, constants: tuple[float, ...] = PLAIN) -> Tensor | None:
    """A constructor's `(K, K)` matrix. Keep it out of buffers, which `.half()` would round."""
    if cost_matrix is None:
        return None
    if constants != PLAIN:
        raise InputError(MATRIX_OR_FOUR)
    matrix = torch.as_tensor(cost_matrix, dtype=torch.float64).detach().cpu().clone()
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"cost_matrix must be (K, K) here; got {tuple(matrix.shape)}. "
            "Per-row costs go in the call"
        )
    if not matrix.isfinite().all():
        raise InputError("cost_matrix must hold finite numbers")
    return matrix
