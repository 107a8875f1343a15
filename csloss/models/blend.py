"""Blending and calibrating models' logits in one step, on rows that they did not learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from csloss.models.threads import one_native_thread

# These pull towards a plain average. Models that nearly agree leave their weights' ratio to chance,
# so the weights are pulled together harder than their sum is held.
_PRIOR, _TOGETHER = 10.0, 50.0


@dataclass(frozen=True)
class Blend:
    """`logits @ weights + intercept`, with no weight below zero."""

    weights: np.ndarray
    intercept: float = 0.0

    @classmethod
    def average(cls, n_models: int) -> Self:
        return cls(np.full(n_models, 1 / n_models))

    @classmethod
    def fit(cls, logits: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Self:
        """From `logits` `(N, models)`, by the least log loss."""
        n_models, rare = logits.shape[1], y if y.mean() < 0.5 else ~y
        if not weight[rare].any():
            return cls.average(n_models)
        weight = weight / weight[rare].mean()  # The rare class's rows are the evidence.
        base = np.log(weight[y].sum() / weight[~y].sum())
        design = np.vstack([logits.T - base, np.ones(len(y))])
        start = np.append(cls.average(n_models).weights, 0.0)
        prior = _PRIOR * np.eye(n_models + 1)
        prior[:-1, :-1] += _TOGETHER * (np.eye(n_models) - 1 / n_models)

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            z, away = np.einsum("m,mn->n", values, design) + base, values - start
            loss = (weight * (np.logaddexp(0, z) - y * z)).sum() + away @ prior @ away / 2
            return loss, np.einsum("mn,n->m", design, weight * (expit(z) - y)) + prior @ away

        bounds = [(0, None)] * n_models + [(None, None)]
        with one_native_thread("blas"):
            found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-7).x
        return cls(found[:-1], float(found[-1] + base * (1 - found[:-1].sum())))

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        return np.einsum("nm,m->n", logits, self.weights) + self.intercept
