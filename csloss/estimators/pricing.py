"""From costs as users give them (numbers, formulas, arrays, matrices) to one matrix a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from csloss.costs import cells
from csloss.costs.formula import Formula
from csloss.costs.labels import are_positive
from csloss.errors import InputError
from csloss.estimators.unscaled import PIPELINE_GOES_INSIDE, check_unscaled

COST_ARGUMENTS = (*cells.COST_NAMES, "cost_matrix")


@dataclass(frozen=True)
class RowCosts:
    """What each decision would cost for some rows."""

    matrix: np.ndarray
    """`(K, K)` or `(N, K, K)`, true classes by decisions, both in the order of `labels`."""
    order: np.ndarray
    """`(K,)` positions in the sorted classes. With the four costs, the negative class is first."""
    labels: np.ndarray

    def cell(self, name: str) -> np.ndarray:
        """One of the four costs of two classes, `()` or `(N,)`."""
        return self.matrix[(..., *cells.CELLS[name])]


def named_costs(*costs: Any) -> dict[str, Any]:
    """Those of the costs, listed as in `COST_ARGUMENTS`, that were given."""
    pairs = zip(COST_ARGUMENTS, costs, strict=True)
    named = {name: cost for name, cost in pairs if cost is not None}
    if "cost_matrix" in named and len(named) > 1:
        raise InputError(cells.MATRIX_OR_FOUR)
    return named


def is_per_row(name: str, cost: Any) -> bool:
    """Whether `cost` is an array with an entry for each row."""
    return np.ndim(cost) > (2 if name == "cost_matrix" else 0)


def evaluated(name: str, cost: Any, X: Any) -> np.ndarray:
    """A number, an array or a formula over the columns of X, as `()` or `(N,)` finite numbers."""
    index = cells.row_labels(X)
    if isinstance(cost, str):
        name, cost = f"{name} ({cost})", _formula_values(name, cost, X)
    return cells.checked_cost(name, cost, np.shape(X)[0], index)


def price(costs: Mapping[str, Any], X: Any, classes: np.ndarray, pos_label: Any) -> RowCosts:
    """The rows' costs, from a `cost_matrix` or else from all four costs."""
    order = np.arange(len(classes))
    if "cost_matrix" in costs:
        given = in_class_order(costs["cost_matrix"], classes)
        return RowCosts(cells.checked_matrix(given, X.shape[0], len(classes)), order, classes)
    fn, fp, tp, tn = (evaluated(name, costs[name], X) for name in cells.COST_NAMES)
    symmetric = bool((fn == fp).all() and (tp == tn).all())
    if len(classes) != 2:
        if not symmetric:
            raise InputError(
                f"cost_fn, cost_fp, cost_tp and cost_tn are for two classes, but y has "
                f"{len(classes)}; give a cost_matrix"
            )
        matrix = cells.stack_cells([[tp if i == j else fn for j in order] for i in order])
        return RowCosts(matrix, order, classes)
    if pos_label is not None or not symmetric:
        order = negative_first(classes, pos_label)
    return RowCosts(cells.binary_matrix(fn, fp, tp, tn), order, classes[order])


def negative_first(classes: np.ndarray, pos_label: Any) -> np.ndarray:
    """The positions in two `classes` of the negative one and of the positive one."""
    positive = are_positive(classes.tolist(), pos_label, "pos_label")
    if positive.sum() != 1:
        raise InputError(f"one of the labels {classes.tolist()} must be positive, and one negative")
    return np.argsort(positive)


def in_class_order(matrix: Any, classes: np.ndarray) -> Any:
    """A matrix that is labelled with the classes is read by its labels."""
    if isinstance(matrix, pd.DataFrame) and {*matrix.index} == {*matrix.columns} == {*classes}:
        return matrix.reindex(index=classes, columns=classes)
    return matrix


def _formula_values(name: str, text: str, X: Any) -> Any:
    named = isinstance(X, pd.DataFrame)
    try:
        formula = Formula(text, X.columns if named else [])
    except InputError as error:
        hint = (
            "" if named else f". X has no column names; if a step took them, {PIPELINE_GOES_INSIDE}"
        )
        raise InputError(f"{name}: {error}{hint}") from None
    return formula({column: _money(name, column, X) for column in formula.columns})


def _money(name: str, column: Any, X: pd.DataFrame) -> np.ndarray:
    described = f"the column `{column}` of {name}"
    if X[column].dtype.kind in "mM":
        raise InputError(f"{described} must be numbers; it holds {X[column].dtype}")
    values = cells.finite_numbers(described, X[column].to_numpy(na_value=np.nan), X.index)
    check_unscaled(column, values)
    return values
