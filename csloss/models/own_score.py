"""A user's own score as a family: nothing is learned but a curve from it to the log-odds.

The curve only rises or only falls. A probability is taken as it is, and a straight line is bent,
only where the rows show that this is better.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from csloss.models.contract import Family, Settings
from csloss.models.graph import Graph
from csloss.models.threads import one_native_thread
from csloss.preparation.examples import Examples

_PIECES = 5
_SMALLEST_SHARE = 1e-7
_TAIL = 0.005  # Of each class. Scores further out count as the last one within.
_STRAIGHT, _ALIKE = 10.0, 50.0  # Pulls on the pieces' weights: towards the line, and together.
_PENALTY = 0.01  # On the line's slope. Rows are weighted by its inverse, as in `families/linear`.
_PRICE_OF_A_PARAMETER = 2.0  # In log-likelihood, where a row of the rarer class counts once.


@dataclass(frozen=True)
class Curve:
    """Straight from knot to knot, and level beyond them. `missing` is for a row with no score.

    Each of the `marks`, the codes for no score that follow it in `x`, adds its own to that.
    With a `whole` of 1 or 100 the score is a probability, and the knots are on its log-odds.
    """

    whole: float | None
    knots: np.ndarray
    heights: np.ndarray
    missing: float
    marks: np.ndarray
    length: int = 0

    def logits(self, x: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
        along = np.interp(_straightened(x[:, 0], self.whole), self.knots, self.heights)
        return np.where(np.isnan(x[:, 0]), self.missing + x[:, 1:] @ self.marks, along)

    def onnx(self, graph: Graph) -> str:
        z = score = graph("Gather", "x", np.zeros(1, np.int64), axis=1)
        if self.whole:
            share = graph("Div", score, self.whole)
            sides = (graph("Max", s, _SMALLEST_SHARE) for s in (share, graph("Sub", 1.0, share)))
            z = graph("Log", graph("Div", *sides))
        starts, ends = self.knots[:-1], self.knots[1:]
        covered = graph("Sub", graph("Min", graph("Max", z, starts), ends), starts)
        slopes = np.diff(self.heights) / np.diff(self.knots)
        along = graph("Gemm", covered, slopes[:, None], self.heights[:1])
        missing: str | float = self.missing
        if len(self.marks):
            marked = graph("Gather", "x", np.arange(1, len(self.marks) + 1, dtype=np.int64), axis=1)
            missing = graph("Gemm", marked, self.marks[:, None], np.array([self.missing]))
        return graph("Where", graph("IsNaN", score), missing, along)


def _fit(
    train: Examples, validation: Examples | None, settings: Settings, length: int | None
) -> Curve:
    parts = [train] if validation is None else [train, validation]  # There is nothing to stop.
    x, y, weight = (np.concatenate([getattr(p, n) for p in parts]) for n in ("x", "y", "weight"))
    rate = np.average(y, weights=weight)
    weight = weight / weight[(y if rate < 0.5 else ~y) & (weight > 0)].mean()
    known, unknown = ~np.isnan(x[:, 0]) & (weight > 0), np.isnan(x[:, 0])
    # As if one more row of the rarer class, and its share of the other, had no score.
    prior = 1 / min(rate, 1 - rate)
    kinds = np.column_stack([unknown & ~x[:, 1:].any(axis=1), x[:, 1:]])
    own = logit(((weight * y) @ kinds + prior * rate) / (weight @ kinds + prior))
    level = Curve(
        None, np.array([0.0, 1.0]), np.full(2, logit(rate)), float(own[0]), own[1:] - own[0]
    )
    x, y, weight = x[known], y[known], weight[known]
    if y.all() or not y.any():
        return level

    def price(candidate: tuple[Curve, int]) -> float:
        z = candidate[0].logits(x)
        return (weight * (np.logaddexp(0, z) - y * z)).sum() + _PRICE_OF_A_PARAMETER * candidate[1]

    candidates = []
    for whole in (None, 1.0, 100.0):
        if whole is None or np.mean((x[:, 0] >= 0) & (x[:, 0] <= whole)) > 0.9:
            candidates += _curves(replace(level, whole=whole), x[:, 0], y, weight)
    return min(candidates, key=price)[0] if candidates else level


def _curves(
    start: Curve, score: np.ndarray, y: np.ndarray, weight: np.ndarray
) -> list[tuple[Curve, int]]:
    """On one scale, ever freer curves, each with its number of parameters."""
    z = _straightened(score, start.whole)
    tails = [np.quantile(z[rows], [_TAIL, 1 - _TAIL], method="nearest") for rows in (y, ~y)]
    ends = np.array([np.min(tails), np.max(tails)])
    if ends[0] == ends[1]:
        return []
    z, span = z.clip(*ends), np.ptp(ends)
    with one_native_thread("blas"):
        line = LogisticRegression(solver="newton-cholesky")
        line.fit(((z - ends[0]) / span)[:, None], y, sample_weight=weight / _PENALTY)
    heights = line.decision_function([[0], [1]])
    # Each piece has as many rows of the rarer class.
    inner = np.quantile(z[y if y.mean() < 0.5 else ~y], np.arange(1, _PIECES) / _PIECES)
    knots = np.unique(np.append(inner, ends).astype(np.float32)).astype(np.float64)
    curves = [(replace(start, knots=ends, heights=heights), 2)]
    if len(knots) > 2:
        bent = _bent(np.interp(knots, ends, heights), np.interp(z, ends, heights), y, weight)
        curves.append((replace(start, knots=knots, heights=bent), len(knots)))
    if start.whole:
        widest = np.array([1, -1]) * np.log(_SMALLEST_SHARE)
        curves.append((replace(start, knots=widest, heights=widest), 0))
    return curves


def _bent(heights: np.ndarray, logits: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """New `heights` for a line's knots. No piece's weight is below 0, so none turns round."""
    base = logit(np.average(y, weights=weight))
    low, high = np.sort([heights[:-1], heights[1:]], axis=0)

    def pieces(values: np.ndarray) -> np.ndarray:
        own = len(low) * (values[:, None].clip(low, high) - base.clip(low, high))
        return np.vstack([own.T, np.ones(len(values))])

    design, start = pieces(logits), np.append(np.full(len(low), 1 / len(low)), 0.0)
    prior = _STRAIGHT * np.eye(len(start))
    prior[:-1, :-1] += _ALIKE * (np.eye(len(low)) - 1 / len(low))

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        z, away = values @ design + base, values - start
        loss = (weight * (np.logaddexp(0, z) - y * z)).sum() + away @ prior @ away / 2
        return loss, design @ (weight * (expit(z) - y)) + prior @ away

    bounds = [(0, None)] * len(low) + [(None, None)]
    with one_native_thread("blas"):
        found = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-7).x
    return found @ pieces(heights) + base


def _straightened(score: np.ndarray, whole: float | None) -> np.ndarray:
    if whole is None:
        return score.astype(np.float64)
    share = score / np.float32(whole)  # In float32, as the graph does.
    sides = np.maximum([share, 1 - share], _SMALLEST_SHARE).astype(np.float64)
    return np.log(sides[0] / sides[1])


FAMILY = Family("score", "your score", _fit)
