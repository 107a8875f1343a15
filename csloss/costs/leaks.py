"""Refusing values that were written down after the outcome, and so give away the label."""

import numpy as np

from csloss.errors import InputError

_FEWEST_ROWS = 10
_NEARLY_ALL = 0.9


def refuse_leak(name: str, values: np.ndarray, y: np.ndarray) -> None:
    """`values` are numbers or category codes, NaN or 0 where not set; `y` is bool."""
    values, y = np.asarray(values), np.asarray(y, dtype=bool)
    if _cleared_by_first_rows(values, y) or min(y.sum(), (~y).sum()) < _FEWEST_ROWS:
        return
    values = np.nan_to_num(values)
    positives, negatives = values[y], values[~y]
    if np.ptp(negatives) == 0 and np.mean(positives != negatives[0]) >= _NEARLY_ALL:
        pattern = "is empty, zero or the same for every negative, and set for nearly every positive"
    elif not positives.any() and negatives.all():
        pattern = "is empty or zero for every positive, and set for every negative"
    else:
        return
    raise InputError(
        f"{name} gives away the label: it {pattern}. Features and costs must be known before "
        "the decision, so exclude it, and price with what was at stake"
    )


def _cleared_by_first_rows(values: np.ndarray, y: np.ndarray) -> bool:
    negatives = np.nan_to_num(values[:256][~y[:256]])
    if negatives.size == 0 or np.ptp(negatives) == 0:
        return False
    return not negatives.all() or bool(np.nan_to_num(values[y.argmax()]))
