"""Logistic regression on scaled columns."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from csloss.models.threads import one_native_thread
from csloss.preparation.examples import Examples
from csloss.preparation.scaling import Scaler
from csloss.training.recipes import RECIPES, Recipe


@dataclass(frozen=True)
class FittedLinear:
    scaler: Scaler
    weights: np.ndarray
    intercept: float
    length: int = 0

    def logits(self, x: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
        # Not a matrix product: BLAS would leave its threads spinning against the trees' own.
        return np.einsum("nd,d->n", self.scaler(x), self.weights).astype(float) + self.intercept


def fit_linear(train: Examples, recipe: Recipe = RECIPES["fast"]) -> FittedLinear:
    weight, shift = train.levelled()
    scaler = Scaler.fit(train.x, robust=recipe.robust_scaling)
    model = LogisticRegression(C=recipe.linear_c)
    with one_native_thread("blas"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Held-out rows judge the result.
        model.fit(scaler(train.x), train.y, sample_weight=weight)
    return FittedLinear(scaler, model.coef_[0], float(model.intercept_[0]) + shift)
