"""Leaving out the noise among many encoded columns."""

from statistics import NormalDist

import numpy as np

from csloss.preparation.binned import Residuals, binned
from csloss.preparation.sampling import SampleSize, thinned

ALWAYS_KEPT = 32
_FOR_JUDGING = SampleSize(least=8_000, ratio=1, most=8_000)
_NOISE_AMONG_KEPT = 0.2


def evidence_alone(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By column of `x`, about a standard normal number if alone it says nothing of `y`."""
    rows = thinned(y, _FOR_JUDGING, np.random.default_rng(0))[0]
    return Residuals(y[rows]).evidence(binned(x[rows].T.copy()))


def worth_keeping(evidence: np.ndarray, least: int) -> np.ndarray:
    """By Benjamini and Hochberg's rule: weak columns stay where they are many."""
    order = np.argsort(-evidence, kind="stable")
    chances = np.array([NormalDist().cdf(-z) for z in evidence[order]])
    passed = np.flatnonzero(
        chances <= _NOISE_AMONG_KEPT * np.arange(1, len(order) + 1) / len(order)
    )
    return np.sort(order[: max(passed.max(initial=0) + 1, least)])
