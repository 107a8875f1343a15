"""Blending and calibrating models in one step, on rows that they did not learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from onnx import TensorProto
from scipy.optimize import minimize
from scipy.special import expit, softmax

from csloss.models.graph import Graph
from csloss.models.threads import one_native_thread
from csloss.preparation.examples import Examples
from csloss.preparation.sampling import rarer_class

# These pull towards a plain average, each as so many of the rarer class's rows would.
_EQUAL_WEIGHTS, _UNCHANGED = 5.0, 10.0
_FURTHEST = 50.0
_LEAST_SLOPE = 0.01


@dataclass(frozen=True)
class Blend:
    """`slope * logit(mean of probabilities by weights) + intercept`.

    In a mean of probabilities, unlike one of logits, one model's doubt is enough to check a large
    amount.
    """

    weights: np.ndarray
    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def average(cls, n_models: int) -> Self:
        return cls(np.full(n_models, 1 / n_models))

    @classmethod
    def fit(cls, rows: Examples) -> Self:
        """From logits `(N, models)` as `x`, by the least log loss."""
        y, n_models, rare = rows.y, rows.x.shape[1], rarer_class(rows.y, rows.weight)
        if not rows.weight[rare].any():
            return cls.average(n_models)
        # The rare class's cases are the evidence, however many rows each has.
        n_cases = rare.sum() if rows.case is None else len(np.unique(rows.case[rare]))
        weight = rows.weight * n_cases / rows.weight[rare].sum()
        base = np.log(weight[y].sum() / weight[~y].sum())
        chances = expit(np.stack([rows.x.T, -rows.x.T]).clip(-_FURTHEST, _FURTHEST))
        signs = np.where(y, -1, 1)

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            shares, away = softmax(values[2:]), values[:2] - [1, 0]
            mixed = np.einsum("m,smn->sn", shares, chances)
            z = np.log(mixed[0] / mixed[1]) - base
            wrong = signs * (values[0] * z + values[1] + base)
            loss = (weight * np.logaddexp(0, wrong)).sum()
            loss += _UNCHANGED * away @ away / 2 - _EQUAL_WEIGHTS * np.log(shares).mean()
            slopes = signs * weight * expit(wrong)
            by_share = np.einsum("smn,sn->m", chances, [[1], [-1]] * slopes / mixed) * values[0]
            by_share -= _EQUAL_WEIGHTS / n_models / shares
            by_line = np.array([(slopes * z).sum(), slopes.sum()]) + _UNCHANGED * away
            return loss, np.append(by_line, shares * (by_share - by_share @ shares))

        start = np.append([1, 0], np.zeros(n_models))
        bounds = [(_LEAST_SLOPE, None), (None, None)] + [(-20, 20)] * n_models
        with one_native_thread("blas"):
            found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-6).x
        return cls(softmax(found[2:]), float(found[0]), float(found[1] + base * (1 - found[0])))

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        z = logits[:, 0]
        if len(self.weights) > 1:
            shares = self.weights / (1 + (odds := np.exp(logits.clip(-_FURTHEST, _FURTHEST))))
            z = np.log((shares * odds).sum(axis=1) / shares.sum(axis=1))
        return self.slope * z + self.intercept

    def onnx(self, graph: Graph, logits: list[str]) -> str:
        """In float64, whose rounding is too small to turn a rise in a logit into a fall."""
        z = logits[0]
        if len(self.weights) > 1:
            z = graph("Clip", graph("Concat", *logits, axis=1), -_FURTHEST, _FURTHEST)
            odds = graph("Exp", graph("Cast", z, to=TensorProto.DOUBLE))
            one, weights = (graph("Cast", c, to=TensorProto.DOUBLE) for c in (1.0, self.weights))
            shares = graph("Div", weights, graph("Add", odds, one))
            sides = [graph("ReduceSum", side, [1]) for side in (graph("Mul", shares, odds), shares)]
            z = graph("Cast", graph("Log", graph("Div", *sides)), to=TensorProto.FLOAT)
        return graph("Add", graph("Mul", z, self.slope), self.intercept)
