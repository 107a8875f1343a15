"""What a model's reviewer asks for: ranking, calibration at the line, and columns' effects."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from csloss.costs.capacity import Cutoffs
from csloss.costs.decision import expected_costs, sigmoid
from csloss.evaluation.ledger import Ledger
from csloss.policy.scoring import Scorer
from csloss.preparation.examples import Examples
from csloss.report.results import Calibration, Effect, Ranking

_CLOSE_ODDS = 2.0
_ROWS_A_BIN, _MOST_BINS = 200, 4
_CURVES, _LEVELS = 6, 6
_QUANTILES = (0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98)


def ranking(ledger: Ledger, logits: np.ndarray) -> Ranking:
    order = np.argsort(logits)
    y, weight = ledger.y[order], ledger.weight[order]
    ends = np.flatnonzero(np.append(logits[order][1:] != logits[order][:-1], True))
    # Each class's share at or below each distinct score.
    below = [np.append(0, (weight * side).cumsum()[ends]) for side in (~y, y)]
    negatives, positives = (part / (part[-1] or np.nan) for part in below)
    auc = float((np.diff(positives) * (negatives[1:] + negatives[:-1]) / 2).sum())
    return Ranking(auc=auc, gini=2 * auc - 1, ks=float(np.abs(negatives - positives).max()))


def close_calls(ledger: Ledger, proba: np.ndarray, cutoffs: Cutoffs) -> Calibration | None:
    """Calibration on the rows whose action would differ between half and twice their odds."""
    lower, higher = (
        ledger.decide(expected_costs(f * proba / (1 + (f - 1) * proba), ledger.costs), cutoffs)
        for f in (1 / _CLOSE_ODDS, _CLOSE_ODDS)
    )
    rows = np.flatnonzero((lower != higher) & (ledger.weight > 0))
    if not rows.size:
        return None
    rows = rows[np.argsort(proba[rows])]
    n_bins = int(np.clip(len(rows) // _ROWS_A_BIN, 1, _MOST_BINS))
    starts = np.arange(n_bins) * len(rows) // n_bins
    return binned(proba[rows], ledger.y[rows], ledger.weight[rows], starts)


def binned(proba: np.ndarray, y: np.ndarray, weight: np.ndarray, starts: np.ndarray) -> Calibration:
    """Of rows in order of risk, in bins that begin at `starts`."""
    rows, squares, predicted, observed = (
        np.add.reduceat(weight * values, starts) for values in (1, weight, proba, y)
    )
    with np.errstate(invalid="ignore"):  # A bin whose weights are all zero is left out.
        return Calibration(
            predicted=(predicted / rows).tolist(),
            observed=(observed / rows).tolist(),
            rows=(rows**2 / squares).tolist(),
        )


def effects(
    scorer: Scorer, sample: Examples, usual: pd.DataFrame, leading: Iterable[str]
) -> dict[str, Effect]:
    """The mean risk of the `sample`, with one column set to each of its `usual` values in turn."""
    names = [name for name in leading if scorer.kinds.get(name) in ("number", "text")][:_CURVES]
    grids = {name: grid for name in names if len(grid := _grid(usual[name], scorer.kinds[name]))}
    if not grids:
        return {}
    n_rows, edges = len(sample), np.cumsum([0, *map(len, grids.values())])
    rows = np.tile(np.arange(n_rows), edges[-1])
    frame = sample.x.take(rows).reset_index(drop=True)
    for (name, grid), start in zip(grids.items(), edges * n_rows, strict=False):
        column = frame[name].to_numpy(grid.dtype, copy=True)
        column[start : start + n_rows * len(grid)] = grid.repeat(n_rows)
        frame[name] = column
    risk = sigmoid(scorer.scored(frame, sample.costs[rows]).logits).reshape(-1, n_rows)
    means = np.split(np.average(risk, axis=1, weights=sample.weight), edges[1:-1])
    return {
        name: Effect(risk=mean.tolist(), **{"levels" if grid.dtype == object else "at": list(grid)})
        for (name, grid), mean in zip(grids.items(), means, strict=True)
    }


def _grid(column: pd.Series, kind: str) -> np.ndarray:
    known = column.dropna()
    if kind == "text" or known.empty:
        counts = known.value_counts()
        return counts.index[counts > 0][:_LEVELS].to_numpy(object)
    grid = np.unique(np.quantile(known.to_numpy(np.float64), _QUANTILES, method="nearest"))
    return grid if len(grid) > 1 else np.unique([known.min(), known.max()]).astype(np.float64)
