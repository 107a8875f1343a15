"""Refuse to read money from a column that a scaler has changed.

A scaler that returns an array drops the column's name, which no formula then finds. With
`set_output(transform="pandas")` the name stays, and only the scaler's mark on the values tells.
"""

import numpy as np
import pandas as pd

from csloss.errors import InputError

PIPELINE_GOES_INSIDE = (
    "put the pipeline inside the estimator, as in "
    "MinimumCostClassifier(make_pipeline(StandardScaler(), model), ...), "
    "or pass the costs as arrays to fit and predict"
)
_FEWEST_ROWS = 10
_LARGEST_LOGARITHM = 30
_SAMPLE_ROWS = 2_000
_NEAR = 0.25  # A fold of a scaled table keeps its centre and spread only roughly.


def check_unscaled(X: pd.DataFrame, columns: list[str]) -> None:
    for column in columns:
        values = _fractions(X[column])
        if values is None:
            continue
        # Rates and shares reach 1 too, but are typed with few decimals, among unscaled columns.
        squeezed = _reaches_one(values) and (not _are_typed(values) or _all_reach_one(X))
        if squeezed or _is_standardised(values) or _is_logarithm(values):
            raise InputError(
                f"the cost column `{column}` was scaled by an earlier step, so it is not money; "
                f"{PIPELINE_GOES_INSIDE}"
            )


def _fractions(column: pd.Series) -> np.ndarray | None:
    """The known values, unless they are too few to judge, or whole, as no scaler leaves them."""
    if column.dtype.kind != "f" or len(column) < _FEWEST_ROWS:
        return None
    values = column.dropna().to_numpy(np.float64)
    return None if np.array_equal(values, values.round()) else values


def _is_standardised(values: np.ndarray) -> bool:
    """To a mean of 0 and a deviation of 1, or to a median of 0 and quartiles 1 apart."""
    low, median, high = np.quantile(values[:: len(values) // _SAMPLE_ROWS + 1], [0.25, 0.5, 0.75])
    deviation = values.std()
    marks = [(values.mean(), deviation), (median, high - low)]
    centred = any(max(abs(centre), abs(spread - 1)) < _NEAR for centre, spread in marks)
    return bool(centred and values.min() < 0) or abs(deviation - 1) < 1e-6


def _is_logarithm(values: np.ndarray) -> bool:
    """Undone, it gives whole cents."""
    some = np.unique(values[:_SAMPLE_ROWS])
    if len(some) < _FEWEST_ROWS or np.abs(some).max() > _LARGEST_LOGARITHM or _are_typed(some):
        return False
    undone = (100 * undo(some) for undo in (np.exp, np.sinh, lambda logs: 10**logs))
    return any(
        np.ptp(c) > 100 and np.median(np.abs(c - c.round())) < 0.02
        for c in undone
        if np.median(c) < 1e12
    )


def _reaches_one(values: np.ndarray) -> bool:
    return abs(np.abs(values).max() - 1) < 1e-6


def _are_typed(values: np.ndarray) -> bool:
    return np.allclose(values, values.round(4), rtol=0, atol=1e-7)


def _all_reach_one(X: pd.DataFrame) -> bool:
    columns = [values for _, column in X.items() if (values := _fractions(column)) is not None]
    return len(columns) > 1 and all(map(_reaches_one, columns))
