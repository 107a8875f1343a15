"""Rows that count as one in an interval, as their outcomes move together."""

import numpy as np

from csloss.preparation.examples import stretches

_BURSTY = 2.0  # The variance of a stretch's positives, over what independent rows would give.


def clusters(y: np.ndarray, case: np.ndarray | None, time: np.ndarray | None) -> np.ndarray | None:
    """Each row's code: that of its `case`, or of its stretch of `time` if positives are bursty."""
    if time is None or np.isnan(time).all():
        return case
    stretch = stretches(time)
    usual = y.var() * len(y) * _BURSTY if case is None else _BURSTY * _spread(y, case)
    return stretch if _spread(y, stretch) > usual else case


def dispersion(y: np.ndarray, case: np.ndarray | None, time: np.ndarray | None) -> float:
    """How many times more a count of positives varies than that of independent rows."""
    codes = clusters(y, case, time)
    return 1.0 if codes is None else max(_spread(y, codes) / float(y.var() * len(y)), 1.0)


def _spread(y: np.ndarray, codes: np.ndarray) -> float:
    """The variance of the number of positives, if rows with one code move together."""
    return float(np.square(np.bincount(codes, y - y.mean())).sum())
