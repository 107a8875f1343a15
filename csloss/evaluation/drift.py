"""Distributions of the score and the columns: kept at training, and compared with new rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from csloss.costs.decision import sigmoid
from csloss.evaluation.clusters import dispersion
from csloss.evaluation.tails import chi_square_above, poisson_at_most
from csloss.policy.reference import Distribution, Reference, around
from csloss.policy.scoring import Scored
from csloss.preparation.dates import is_clock
from csloss.preparation.encoding import Encoder
from csloss.preparation.history.columns import named_columns
from csloss.preparation.history.training_rows import warm_rows
from csloss.preparation.problem import Problem
from csloss.report.results_in_use import Shift

_DECILES = np.linspace(0.1, 0.9, 9)
_WATCHED_LEVELS = 12
_FLOOR = 1e-4
_LARGE_SHIFT = 0.2  # The usual bar for the population stability index.
_NEARLY_NONE = 0.1  # Of the filled, or the uncommon, cells that training leads one to expect.
_BUSY_DAY = 3  # Times the rows of training's commonest time.
_ROWS_FOR_COMMONEST = 200


def reference(problem: Problem, encoder: Encoder, scored: Scored, weight: np.ndarray) -> Reference:
    """From a weighted sample of the problem's rows."""
    clocks = {name for name in scored.frame if is_clock(problem.frame[name])}
    times = (clocks - set(problem.costs.columns)) | {*encoder.dates, problem.time}
    made = named_columns(problem.history) if problem.history else {}
    is_warm = warm_rows(problem.history, problem.examples) is not None
    unwatched = [name for name, column in made.items() if not (column.watched and is_warm)]
    examples, proba = problem.examples, sigmoid(scored.logits)
    mean = float(np.average(proba, weights=weight))
    return Reference(
        score=_distribution(pd.Series(scored.logits), weight, encoder),
        columns={
            name: _distribution(column, weight, encoder, binned=name not in times)
            for name, column in scored.frame.items()
            if name not in unwatched
        },
        rows=weight.sum() ** 2 / (weight**2).sum(),
        table_rows=problem.n_rows,
        mean_score=mean,
        score_variance=float(np.average((proba - mean) ** 2, weights=weight)),
        positives=int(examples.y.sum()),
        positive_share=float(np.average(examples.y, weights=examples.weight)),
        dispersion=dispersion(examples.y, examples.case, examples.time),
    )


@dataclass
class Watch:
    """One column's new rows, batch by batch, against its distribution `before`."""

    before: Distribution
    encoder: Encoder
    counts: Any = 0.0
    total: float = 0.0
    filled: float = 0.0
    uncommon: float = 0.0  # Filled with another value than the commonest of the first rows.
    commonest: Any = None

    def add(self, column: pd.Series, weight: np.ndarray) -> None:
        known = column.notna().to_numpy()
        if self.commonest is None and known.any():
            self.commonest = column[known].iloc[:_ROWS_FOR_COMMONEST].mode().iloc[0]
        self.total += weight.sum()
        self.filled += weight[known].sum()
        self.uncommon += weight[known & (column != self.commonest).to_numpy()].sum()
        if self.before.shares:
            self.counts += _bin_counts(column, weight, self.before, self.encoder)

    def shift(self, reference: Reference, n_rows: float, level: float) -> Shift:
        """`n_rows` is the new rows' effective number, and `level` the chance of a false alarm."""
        gone = self._gone(reference, n_rows, level)
        if not self.before.shares:
            return Shift(psi=0.0, alarm=bool(gone), gone=gone)
        before, now = np.array(self.before.shares), self.counts / self.total
        used = (before > 0) | (now > 0)
        before, now = before[used], now[used]
        floor = max(_FLOOR, 0.5 / min(n_rows, reference.rows))
        index = float(((now - before) * np.log(now.clip(floor) / before.clip(floor))).sum())
        chance = chi_square_above(index / (1 / n_rows + 1 / reference.rows), max(used.sum() - 1, 1))
        shifted = index >= _LARGE_SHIFT and chance < level
        return Shift(psi=index, alarm=bool(shifted or gone), gone=gone)

    def _gone(self, reference: Reference, n_rows: float, level: float) -> str | None:
        before, scale = self.before, n_rows / self.total

        def nearly_none(found: float, usual: float) -> bool:
            return (
                found <= _NEARLY_NONE * usual
                and poisson_at_most(found * scale, usual * scale) < level
            )

        if nearly_none(self.filled, self.total * before.filled):
            return "empty"
        # One day's file rightly has one date.
        one_day = (
            not before.shares and n_rows <= _BUSY_DAY * before.commonest * reference.table_rows
        )
        if not one_day and nearly_none(self.uncommon, self.filled * (1 - before.commonest)):
            return "constant"
        return None


def _distribution(
    column: pd.Series, weight: np.ndarray, encoder: Encoder, binned: bool = True
) -> Distribution:
    place, distinct = pd.factorize(column, sort=True)
    mass = np.bincount(place + 1, weight)[1:]
    found = Distribution(mass.sum() / weight.sum(), mass.max(initial=0) / (mass.sum() or 1))
    if not binned or not len(distinct):
        return found
    if column.name in encoder.levels:
        found = replace(found, levels=_WATCHED_LEVELS)
    else:
        found = replace(found, **_number_bins(distinct.to_numpy(np.float64), mass.cumsum()))
    return replace(
        found, shares=(_bin_counts(column, weight, found, encoder) / weight.sum()).tolist()
    )


def _number_bins(distinct: np.ndarray, mass: np.ndarray) -> dict[str, Any]:
    """Edges lie between distinct values, so that one saved with fewer digits stays in its bin."""
    if len(distinct) == 1:
        return around(float(distinct[0]))
    below = np.unique(np.searchsorted(mass, _DECILES * mass[-1]).clip(max=len(distinct) - 2))
    edges = (distinct[below] + distinct[below + 1]) / 2
    return {"edges": edges.tolist(), "range": distinct[[0, -1]].tolist()}


def _bin_counts(
    column: pd.Series, weight: np.ndarray, bins: Distribution, encoder: Encoder
) -> np.ndarray:
    if bins.levels:
        ranks, other = encoder.ranks(str(column.name), column), bins.levels
        return np.bincount(np.where(ranks < 0, other, ranks.clip(max=other)), weight, other + 1)
    values, edges = column.to_numpy(np.float64), bins.edges or []
    place = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return np.bincount(place, weight, len(edges) + 2)
