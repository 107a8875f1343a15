"""Logistic regression on scaled columns."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from csloss.models.contract import Family, Settings
from csloss.models.graph import Graph
from csloss.models.threads import one_native_thread
from csloss.preparation.examples import Examples
from csloss.preparation.scaling import Scaler


@dataclass(frozen=True)
class FittedLinear:
    scaler: Scaler
    weights: np.ndarray
    intercept: float
    length: int = 0

    def logits(self, x: np.ndarray, costs: np.ndarray) -> np.ndarray:
        # Not a matrix product: BLAS would leave its threads spinning against the trees' own.
        return np.einsum("nd,d->n", self.scaler(x), self.weights).astype(float) + self.intercept

    def onnx(self, graph: Graph) -> str:
        return graph("Gemm", graph.scaled(self.scaler), self.weights[:, None], [self.intercept])


def _fit(
    train: Examples, validation: Examples | None, settings: Settings, length: int | None
) -> FittedLinear:
    weight, shift = train.levelled()
    scaler = settings.recipe.scaler(train.x, train.y, bends=False)
    # Heavier rows do what a weaker penalty does, whose option scikit-learn 1.10 renames.
    weight = settings.recipe.linear_c * (np.ones(len(train)) if weight is None else weight)
    model = LogisticRegression()
    z, signs = scaler(train.x), np.zeros(scaler.width)
    if settings.directions is not None:
        kept = slice(None) if scaler.kept is None else scaler.kept
        signs[: len(scaler.gain)] = settings.directions[kept]
    with one_native_thread("blas"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Held-out rows judge the result.
        while (wrong := model.fit(z, train.y, sample_weight=weight).coef_[0] * signs < 0).any():
            z[:, wrong] = 0  # Their weights then stay at 0.
    return FittedLinear(scaler, model.coef_[0], float(model.intercept_[0]) + shift)


FAMILY = Family("linear", "linear model", _fit, monotone=True)
