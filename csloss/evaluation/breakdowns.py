"""The numbers behind the report's tables and plots, from decisions on held-out rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from csloss.costs import cells
from csloss.costs.decision import cheapest_range, expected_costs
from csloss.costs.table import CostTable
from csloss.errors import InputError
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.review import binned
from csloss.report.results import (
    Boundary,
    Calibration,
    CapacityCurve,
    Outcome,
    Scatter,
    Sensitivity,
)

_POINTS_PER_CLASS = 600
_BOUNDARY_STEPS = 60
_CURVE_POINTS = 80
_CALIBRATION_BINS = 10
_FACTORS = (0.5, 2.0)


def outcomes(ledger: Ledger, action: np.ndarray, amount: np.ndarray | None) -> list[Outcome]:
    """Rows, money lost and volume for each class and action."""
    n_actions = ledger.costs.shape[2]
    cell = ledger.y * n_actions + action

    def totals(values: np.ndarray) -> np.ndarray:
        return np.bincount(cell, values, minlength=2 * n_actions)

    rows, cost = totals(ledger.weight), totals(ledger.cost(action))
    volume = [None] * len(rows) if amount is None else totals(ledger.weight * amount)
    return [
        Outcome(
            positive=at >= n_actions,
            action=at % n_actions,
            rows=round(rows[at]),
            cost=cost[at],
            volume=volume[at],
        )
        for at in range(2 * n_actions)
    ]


def scatter(y: np.ndarray, score: np.ndarray, action: np.ndarray, amount: np.ndarray) -> Scatter:
    """Some rows of each class, and more of the negatives that raised an alert."""
    rng = np.random.default_rng(0)
    kinds = (~y & (action == 0), ~y & (action > 0), y)
    rows = np.concatenate(
        [rng.choice(np.flatnonzero(k), min(k.sum(), _POINTS_PER_CLASS), False) for k in kinds]
    )
    return Scatter(
        score=_rounded(score[rows]),
        amount=_rounded(amount[rows]),
        positive=y[rows].astype(int).tolist(),
        action=action[rows].tolist(),
    )


def boundary(costs: np.ndarray, amount: np.ndarray) -> Boundary:
    """By amount, the risk from which each action after the first is taken, for the median row."""
    scale = np.arcsinh(amount / (np.abs(amount).mean() / 1_000 or 1))
    step = ((scale - scale.min()) / (np.ptp(scale) or 1) * _BOUNDARY_STEPS).astype(np.int8)
    order = np.argsort(step, kind="stable")
    bins = np.split(order, np.flatnonzero(np.diff(step[order])) + 1)
    amounts, starts = [], []
    for rows in (rows[:: len(rows) // 101 + 1] for rows in bins):
        low, high = cheapest_range(costs[rows])
        amounts.append(np.quantile(amount[rows], 0.5, method="lower"))
        starts.append(np.quantile(np.where(low < high, low, np.inf), 0.5, 0, method="higher"))
    sizes = np.array([len(rows) for rows in bins], np.float64)
    lines = [_without_zigzags(line, sizes).tolist() for line in np.array(starts).T[1:]]
    return Boundary(amount=amounts, starts=lines)


def _without_zigzags(line: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Where other columns move the costs too, the nearest line that only rises or only falls.

    A gap, where the action is never taken, is a risk above all others.
    """
    risk = line.clip(max=1)
    moves = np.diff(risk).round(9)
    if np.count_nonzero(np.diff(np.sign(moves[moves != 0]))) <= 1:
        return line
    fits = [isotonic_regression(risk, weights=sizes, increasing=up).x for up in (True, False)]
    nearest = min(fits, key=lambda fit: sizes @ (fit - risk) ** 2)
    return np.where(nearest < 1, nearest, np.inf)


def capacity_curve(ledger: Ledger, proba: np.ndarray) -> dict[str, CapacityCurve]:
    """Money saved against the alerts allowed, when they go by expected gain and by risk."""
    expected = expected_costs(proba, ledger.costs)
    alert = 1 + expected[:, 1:].argmin(axis=1)
    gain = expected[:, 0] - expected[:, 1:].min(axis=1)
    realised = ledger.by_action[:, 0] - ledger.cost(alert)
    start = ledger.baseline.sum() - ledger.by_action[:, 0].sum()
    most = min(max(2 * int((gain > 0).sum()), 20), len(gain))
    points = np.linspace(0, most, _CURVE_POINTS).astype(np.intp)
    curves = {}
    for name, rank in (("by_gain", gain), ("by_risk", proba)):
        top = np.argpartition(-rank, most - 1)[:most]
        top = top[np.argsort(-rank[top])]
        curves[name] = CapacityCurve(
            alerts=np.append(0, ledger.weight[top].cumsum())[points].tolist(),
            saved=(start + np.append(0, realised[top].cumsum())[points]).tolist(),
        )
    return curves


def calibration(ledger: Ledger, proba: np.ndarray) -> Calibration:
    """Predicted and observed shares of positives, in bins that narrow as the risk rises."""
    order = np.argsort(proba)
    proba, y, weight = proba[order], ledger.y[order], ledger.weight[order]
    mass = (weight * np.sqrt(proba)).cumsum()
    n_bins = int(np.clip(y.sum() // 10, 2, _CALIBRATION_BINS))
    starts = np.unique(np.searchsorted(mass, np.arange(n_bins) / n_bins * mass[-1]))
    return binned(proba, y, weight, starts)


def sensitivity(
    ledger: Ledger,
    proba: np.ndarray,
    action: np.ndarray,
    table: CostTable,
    cost_columns: Any,
) -> list[Sensitivity]:
    """If a cost were half or twice as large: the money saved as is, and by deciding again.

    The baseline stays the headline's action, even where another would then be cheaper.
    """
    results = []
    for name, factor, costs in _varied(table, ledger.costs, cost_columns):
        varied = replace(ledger, costs=costs)
        again = varied.decide(expected_costs(proba, costs))
        kept = varied.cost(action)
        results.append(
            Sensitivity(
                cost=name,
                factor=factor,
                saved_as_is=(varied.by_action[:, ledger.baseline_action] - kept).sum(),
                gain_of_deciding_again=varied.gain(again, action),
            )
        )
    return results


def _varied(table: CostTable, costs: np.ndarray, rows: Any) -> Iterator[tuple[str, float, Any]]:
    """Each named parameter scaled or, where there is none, each cost that is not zero."""
    for name, value in table.parameters.items():
        for factor in _FACTORS:
            with suppress(InputError):  # A formula need not be finite at another value.
                yield name, factor, table.changed({name: value * factor}).matrix(rows)
    if table.parameters:
        return
    names = {cell: name for name, cell in cells.CELLS.items() if len(table.actions) == 2}
    for label, action in sorted(
        np.argwhere(costs.any(axis=0)).tolist(), key=lambda c: (c[1], -c[0])
    ):
        name = f"{table.actions[action]} if {'positive' if label else 'negative'}"
        for factor in _FACTORS:
            scaled = costs.copy(order="K")
            scaled[:, label, action] *= factor
            yield names.get((label, action), name), factor, scaled


def _rounded(values: np.ndarray) -> list[float]:
    """Enough digits for a plot, and too few to be a record of any one row."""
    return [float(f"{value:.3g}") for value in values.tolist()]
