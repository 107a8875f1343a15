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
    # A model can tell empty from zero, so each way of being unset is tried.
    for view in (np.nan_to_num(values), 1.0 - np.isnan(values)):
        positives, negatives = view[y], view[~y]
        if np.ptp(negatives) == 0 and np.mean(positives != negatives[0]) >= _NEARLY_ALL:
            pattern = (
                "is empty, zero or the same for every negative, and set for nearly every positive"
            )
            raise _leak(name, pattern)
        if not positives.any() and negatives.all():
            raise _leak(name, "is empty or zero for every positive, and set for every negative")


def refuse_telling_levels(name: str, codes: np.ndarray, y: np.ndarray) -> None:
    """For a category with few levels, such as a status of `chargeback` or `settled`."""
    negatives, positives = (np.bincount(codes[rows], minlength=codes.max() + 1) for rows in (~y, y))
    telling = positives[(negatives == 0) & (positives >= _FEWEST_ROWS)].sum()
    if telling >= _NEARLY_ALL * y.sum():
        raise _leak(name, "has values on nearly every positive that no negative has")


def _leak(name: str, pattern: str) -> InputError:
    return InputError(
        f"{name} gives away the label: it {pattern}. Features and costs must be known before "
        "the decision, so exclude it, and price with what was at stake"
    )


def _cleared_by_first_rows(values: np.ndarray, y: np.ndarray) -> bool:
    """Most columns vary among the first negatives and are set for the first positive."""
    negatives = np.nan_to_num(values[:256][~y[:256]])
    return negatives.size > 0 and np.ptp(negatives) > 0 and bool(np.nan_to_num(values[y.argmax()]))
