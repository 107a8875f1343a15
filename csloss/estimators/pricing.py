"""A `CostTable` for an estimator's rows, and which of its labels each class of the table is."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csloss.costs import cells
from csloss.costs.labels import are_positive
from csloss.costs.table import CostTable
from csloss.errors import InputError
from csloss.estimators.unscaled import PIPELINE_GOES_INSIDE, check_unscaled


class RowCosts(NamedTuple):
    matrix: np.ndarray
    """`(N, K, K)`, true classes by decisions, both in the order of `labels`."""
    order: np.ndarray
    """`(K,)` positions in the sorted classes. With the four costs, the negative class is first."""
    labels: np.ndarray
    stated: Mapping[str, Any]


def is_per_row(name: str, cost: Any) -> bool:
    """Whether `cost` is an array with an entry for each row."""
    return np.ndim(cost) > (2 if name == "cost_matrix" else 0)


def cost_matrices(costs: Mapping[str, Any], X: Any, classes: np.ndarray) -> np.ndarray:
    """`(N, K, K)` from a `cost_matrix`, or else `(N, 2, 2)` from the four costs."""
    matrix = costs.get("cost_matrix")
    if isinstance(matrix, pd.DataFrame) and {*matrix.index} == {*matrix.columns} == {*classes}:
        costs = {"cost_matrix": matrix.reindex(index=classes, columns=classes)}
    try:
        table = CostTable.given(costs, X, len(classes))
    except InputError as error:
        if isinstance(X, pd.DataFrame) or not any(isinstance(c, str) for c in costs.values()):
            raise
        hint = f"X has no column names; if a step took them, {PIPELINE_GOES_INSIDE}"
        raise InputError(f"{error}. {hint}") from None
    matrices = table.matrix(X)
    check_unscaled(X, table.columns)
    return matrices


def price(costs: Mapping[str, Any], X: Any, classes: np.ndarray, pos_label: Any) -> RowCosts:
    matrix, order = cost_matrices(costs, X, classes), np.arange(len(classes))
    if "cost_matrix" in costs:
        return RowCosts(matrix, order, classes, costs)
    symmetric = np.array_equal(matrix[:, 0], matrix[:, 1, ::-1])
    if len(classes) != 2:
        if not symmetric:
            raise InputError(
                f"{', '.join(cells.COST_NAMES)} are for two classes, but y has {len(classes)}; "
                "give a cost_matrix"
            )
        matrix = matrix[:, 0, (order[:, None] != order).astype(np.intp)]
    elif pos_label is not None or not symmetric:
        order = negative_first(classes, pos_label)
    return RowCosts(matrix, order, classes[order], costs)


def negative_first(classes: np.ndarray, pos_label: Any) -> np.ndarray:
    """The positions in two `classes` of the negative one and of the positive one."""
    positive = are_positive(classes.tolist(), pos_label, "pos_label")
    if positive.sum() != 1:
        raise InputError(f"one of the labels {classes.tolist()} must be positive, and one negative")
    return np.argsort(positive)
