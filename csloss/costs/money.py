"""What decisions cost, summed in float64."""

import warnings

import numpy as np

from csloss.errors import InputWarning


def action_costs(y: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """`(N, A)`: what each action would cost, given the true classes `y` as positions."""
    if costs.ndim == 2:
        return costs[y.astype(np.intp)]
    if costs.shape[1] == 2:
        return np.where(y.astype(bool)[:, None], costs[:, 1], costs[:, 0])
    return costs[np.arange(len(y)), y]


def chosen(by_action: np.ndarray, action: np.ndarray) -> np.ndarray:
    """`(N,)`: each row's entry of `by_action` `(N, A)` for the action that it got."""
    if by_action.shape[1] == 2:
        return np.where(action, by_action[:, 1], by_action[:, 0])
    return np.take_along_axis(by_action, action.astype(np.intp)[:, None], axis=1)[:, 0]


def savings(cost: float, baseline: float) -> float:
    """The share of the baseline's cost that was saved."""
    if baseline == 0:
        warnings.warn(
            "savings is undefined where one action for all rows costs 0; use the total cost",
            InputWarning,
            stacklevel=3,
        )
        return float("nan")
    return (baseline - cost) / abs(baseline)
