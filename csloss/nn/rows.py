"""Checks on per-row tensors. None of them makes the host wait for a GPU."""

import math
from numbers import Real
from typing import Any

import torch
from torch import Tensor

from csloss.costs.cells import COST_NAMES, DEFAULT_COSTS, MATRIX_OR_FOUR
from csloss.errors import InputError

TensorCost = float | Tensor
PLAIN = tuple(DEFAULT_COSTS.values())


def as_rows(
    name: str, values: Any, n_rows: int | None = None, dtype: torch.dtype | None = None
) -> Tensor:
    """`(N,)` from `(N,)` or `(N, 1)`. Any other shape would broadcast into a wrong sum."""
    if not isinstance(values, Tensor):
        raise InputError(f"{name} must be a tensor; got {type(values).__name__}")
    shape = values.shape
    if len(shape) == 2 and shape[1] == 1 and (n_rows is None or shape[0] == n_rows):
        values = values.squeeze(1)
    elif len(shape) != 1 or (n_rows is not None and shape[0] != n_rows):
        n = "N" if n_rows is None else n_rows
        raise InputError(f"{name} must have shape ({n},) or ({n}, 1); got {tuple(shape)}")
    return values if dtype is None or values.dtype is dtype else values.to(dtype)


def require_all(holds: Tensor, rule: str) -> None:
    """An error on the CPU; elsewhere an assertion on the device, as in torch's own losses."""
    if holds.device.type == "cpu" and not torch.compiler.is_compiling():
        if not holds.all():
            raise InputError(rule)
    elif holds.device.type != "mps":
        torch._assert_async(holds.all(), rule)


def is_given(cost: TensorCost | None) -> bool:
    """False for None, and for the `(N, 0)` tensor by which a batch says "not given"."""
    if isinstance(cost, Tensor):
        return cost.ndim != 2 or cost.shape[1] != 0
    return cost is not None


def row_costs(
    given: tuple[TensorCost | None, ...],
    constants: tuple[float, ...],
    n_rows: int,
    dtype: torch.dtype | None = None,
) -> list[TensorCost]:
    """The four costs, each a number or `(N,)`: the one given in a call, else the constant."""
    costs: list[TensorCost] = list(constants)
    for cell, cost in enumerate(given):
        if cost is None:
            continue
        if not isinstance(cost, Tensor):
            costs[cell] = float(cost) if isinstance(cost, Real) else as_rows(COST_NAMES[cell], cost)
        elif (ndim := cost.ndim) == 0:
            costs[cell] = cost
        elif ndim == 1 or is_given(cost):
            costs[cell] = as_rows(COST_NAMES[cell], cost, n_rows, dtype)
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
    rows: Tensor,
) -> Tensor:
    """`(N, K, K)` exact costs for `rows`, from `cost_matrix` if there is one, else `(N, 2, 2)`."""
    n_rows, dtype = rows.shape[0], exact_dtype(rows.device)
    if cost_matrix is not None:
        if any(is_given(cost) for cost in given):
            raise InputError(MATRIX_OR_FOUR)
        return per_row_matrix(cost_matrix, n_rows, dtype, rows.device)
    fn, fp, tp, tn = (
        cost.to(dtype).expand(n_rows)
        if isinstance(cost, Tensor)
        else rows.new_full((n_rows,), cost, dtype=dtype)
        for cost in row_costs(given, constants, n_rows)
    )
    return torch.stack([tn, fp, fn, tp]).T.unflatten(1, (2, 2))


def per_row_matrix(matrix: Any, n_rows: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """`(N, K, K)` from `(K, K)` or `(N, K, K)`."""
    matrix = matrix if isinstance(matrix, Tensor) else torch.tensor(matrix, dtype=dtype)
    shape = tuple(matrix.shape)
    if len(shape) < 2 or shape[-1] != shape[-2] or shape[:-2] not in ((), (n_rows,)):
        raise InputError(f"cost_matrix must have shape (K, K) or ({n_rows}, K, K); got {shape}")
    # A copy to the host must finish before it is read; one to a GPU need not.
    matrix = matrix.to(device, dtype, non_blocking=device.type == "cuda")
    return matrix.expand(n_rows, -1, -1)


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
