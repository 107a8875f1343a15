"""`total_cost` and `savings_score`, in the style of scikit-learn's metrics."""

from typing import Any

import numpy as np

from csloss.costs import cells, money
from csloss.costs.labels import are_positive
from csloss.costs.table import CostTable
from csloss.errors import InputError


def total_cost(
    y_true: Any,
    y_pred: Any,
    *,
    cost_fn: Any = None,
    cost_fp: Any = None,
    cost_tp: Any = None,
    cost_tn: Any = None,
    cost_matrix: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
) -> float:
    """The money that the decisions `y_pred` lose.

    For two classes each cost is a number or has one value a row (by default a mistake costs 1),
    and `pos_label` names the positive class unless the labels are 0/1, yes/no or bool.
    For K classes, `cost_matrix` is `(K, K)` or `(N, K, K)`, true classes by decisions, in the
    order of `labels` (by default 0 to K - 1, or else the sorted labels).
    """
    costs = cells.named_costs(cost_fn, cost_fp, cost_tp, cost_tn, cost_matrix)
    return _totals(y_true, y_pred, costs, sample_weight, pos_label, labels)[0]


def savings_score(
    y_true: Any,
    y_pred: Any,
    *,
    cost_fn: Any = None,
    cost_fp: Any = None,
    cost_tp: Any = None,
    cost_tn: Any = None,
    cost_matrix: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
) -> float:
    """`(baseline - cost) / |baseline|`, the baseline being the cheapest single decision for all.

    The arguments are those of `total_cost`. NaN, with a warning, where the baseline is 0.
    """
    costs = cells.named_costs(cost_fn, cost_fp, cost_tp, cost_tn, cost_matrix)
    totals = _totals(y_true, y_pred, costs, sample_weight, pos_label, labels)
    return money.savings(*totals)


def _totals(
    y_true: Any,
    y_pred: Any,
    costs: dict[str, Any],
    sample_weight: Any,
    pos_label: Any,
    labels: Any,
) -> tuple[float, float]:
    """The decisions' cost and the baseline's."""
    index = cells.row_labels(y_true)
    cells.check_aligned("y_pred", y_pred, index)
    truth, decided = _labels("y_true", y_true), _labels("y_pred", y_pred)
    n_rows = len(truth)
    if len(decided) != n_rows:
        raise InputError(f"y_true has {n_rows} rows, but y_pred has {len(decided)}")
    matrix_shape = np.shape(costs.get("cost_matrix", 0))
    n_classes = matrix_shape[-1] if matrix_shape else 2
    rows = truth if index is None else y_true
    matrix = CostTable.given(costs, rows, n_classes).matrix(rows)
    if "cost_matrix" in costs:
        truth, decided = _class_positions(np.stack([truth, decided]), labels, n_classes)
    else:
        truth, decided = _two_classes(truth, decided, pos_label)
    by_action = money.action_costs(truth, matrix)
    if sample_weight is not None:
        by_action *= cells.checked_weights("sample_weight", sample_weight, n_rows, index)[:, None]
    return float(money.chosen(by_action, decided).sum()), float(by_action.sum(axis=0).min())


def _labels(name: str, values: Any) -> np.ndarray:
    labels = np.asarray(values)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise InputError(f"{name} must have one label a row; got shape {labels.shape}")
    if labels.dtype.kind == "f" and (cells.finite_numbers(name, labels) % 1).any():
        raise InputError(f"{name} must hold labels, not scores; decide first")
    return labels.ravel()


def _two_classes(truth: np.ndarray, decided: np.ndarray, pos_label: Any) -> list[np.ndarray]:
    if decided.dtype == bool and truth.dtype != bool:  # Flags, whatever the labels are called.
        return [_two_classes(truth, truth, pos_label)[0], decided]
    both = np.stack([truth, decided])
    ends = [both.min(), both.max()] if both.size and both.dtype.kind in "biu" else []
    if ends and int(ends[1]) - int(ends[0]) <= 1:  # The usual case, which needs no sort.
        distinct = np.unique(ends)
    else:
        distinct = np.array(list(dict.fromkeys(both.ravel().tolist())), dtype=both.dtype)
    positives = distinct[are_positive(distinct.tolist(), pos_label, "pos_label")]
    return list(both == positives[0] if len(positives) == 1 else np.isin(both, positives))


def _class_positions(values: np.ndarray, labels: Any, n_classes: int) -> np.ndarray:
    distinct, positions = np.unique(values, return_inverse=True)
    if labels is None:
        numbered = set(distinct.tolist()) <= set(range(n_classes))
        labels = range(n_classes) if numbered else distinct.tolist()
    order = {label: position for position, label in enumerate(labels)}
    if len(order) != n_classes or not set(distinct.tolist()) <= set(order):
        raise InputError(
            f"cost_matrix is for {n_classes} classes, but the labels are {distinct.tolist()}; "
            "give their order with labels="
        )
    return np.array([order[label] for label in distinct.tolist()], dtype=np.intp)[positions]
