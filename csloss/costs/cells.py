"""The four costs of a two-class row, and their checks.

Everywhere in csloss a cost matrix has true classes as rows and actions as columns:
`[[cost_tn, cost_fp], [cost_fn, cost_tp]]`.
"""

from typing import Any

import numpy as np

from csloss.errors import BadRows, InputError

DEFAULT_COSTS = {"cost_fn": 1.0, "cost_fp": 1.0, "cost_tp": 0.0, "cost_tn": 0.0}
MATRIX_OR_FOUR = "give cost_matrix or the four costs, not both"
COST_NAMES = tuple(DEFAULT_COSTS)
COST_ARGUMENTS = (*COST_NAMES, "cost_matrix")
CELLS = {"cost_fn": (1, 0), "cost_fp": (0, 1), "cost_tp": (1, 1), "cost_tn": (0, 0)}


def named_costs(*costs: Any) -> dict[str, Any]:
    """Those of the costs, listed as in `COST_ARGUMENTS`, that were given."""
    pairs = zip(COST_ARGUMENTS, costs, strict=True)
    named = {name: cost for name, cost in pairs if cost is not None}
    if "cost_matrix" in named and len(named) > 1:
        raise InputError(MATRIX_OR_FOUR)
    return named


def binary_matrix(cost_fn: Any, cost_fp: Any, cost_tp: Any, cost_tn: Any) -> np.ndarray:
    """`(2, 2)` from four numbers, or `(N, 2, 2)` if any is an `(N,)` array."""
    return stack_cells([[cost_tn, cost_fp], [cost_fn, cost_tp]])


def stack_cells(cells: list[list[Any]]) -> np.ndarray:
    """`(K, A)` from K lists of A numbers, or `(N, K, A)` if any is an `(N,)` array."""
    rows = max(np.shape(cell) for row in cells for cell in row)
    # Each cell stays contiguous, which is how every sum over rows reads it.
    stacked = np.empty((len(cells), len(cells[0]), *rows))
    for k, row in enumerate(cells):
        for a, cell in enumerate(row):
            stacked[k, a] = cell
    return stacked.transpose(2, 0, 1) if rows else stacked


def row_labels(data: Any) -> Any:
    """The index of a pandas object, or None for anything else."""
    return data.index if hasattr(data, "iloc") else None


def check_aligned(name: str, values: Any, index: Any) -> None:
    """Refuse a Series whose rows are not those of `index`, in that order."""
    own = row_labels(values)
    if own is not None and index is not None and not own.equals(index):
        raise InputError(
            f"{name} has another index than the rows it belongs to; reindex it, "
            "or pass `.to_numpy()` to match by position"
        )


def finite_numbers(name: str, values: Any, index: Any = None) -> np.ndarray:
    """`values` as float64. A missing or infinite one is an error that names its row."""
    if getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise InputError(f"{name} must be numbers; it holds {values.dtype}")
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    finite = np.isfinite(numbers)
    if not finite.all():

        def say(at: int) -> str:
            value = numbers[at][~finite[at]].flat[0] if numbers.ndim else numbers
            place = f" in row {at if index is None else index[at]}" if numbers.ndim else ""
            fault = "missing" if np.isnan(value) else "infinite"
            return f"{name} is {fault}{place}; it must be a finite number"

        if not numbers.ndim:
            raise InputError(say(0))
        raise BadRows.of(~finite.reshape(len(finite), -1).all(axis=1), say)
    return numbers


def checked_cost(name: str, cost: Any, n_rows: int, index: Any = None) -> np.ndarray:
    """One cost for all rows, `()`, or one for each, `(n_rows,)`. `index` is the rows' own."""
    if type(cost) in (int, float) and abs(cost) < 1e300:  # The usual case needs no array's checks.
        return np.array(cost, np.float64)
    if np.ndim(cost) and np.shape(cost) not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} must be a number or have one value a row, ({n_rows},); got {np.shape(cost)}"
        )
    check_aligned(name, cost, index)
    numbers = finite_numbers(name, cost, row_labels(cost) if index is None else index)
    return numbers.reshape(n_rows) if numbers.ndim else numbers


def checked_matrix(cost_matrix: Any, n_rows: int, n_classes: int) -> np.ndarray:
    """A `(K, K)` or `(n_rows, K, K)` cost matrix."""
    matrix = finite_numbers("cost_matrix", cost_matrix)
    square = (n_classes, n_classes)
    if matrix.shape not in (square, (n_rows, *square)):
        raise InputError(
            f"cost_matrix must have shape {square} or {(n_rows, *square)}; got {matrix.shape}"
        )
    return matrix


def checked_weights(name: str, weights: Any, n_rows: int, index: Any = None) -> np.ndarray:
    """`(n_rows,)` weights, none negative."""
    numbers = np.broadcast_to(checked_cost(name, weights, n_rows, index), n_rows)
    if (numbers < 0).any():
        row = int(np.argmax(numbers < 0))
        raise InputError(f"{name} is negative in row {row if index is None else index[row]}")
    return numbers
