"""Distributions of the score and the columns: kept at training, and compared with new rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from csloss.costs.decision import sigmoid
from csloss.policy.scoring import Scored
from csloss.preparation.encoding import Encoder

_DECILES = np.linspace(0.1, 0.9, 9)
_WATCHED_LEVELS = 12
_FLOOR = 1e-4
_LARGE_SHIFT = 0.2  # The usual bar for the population stability index.


def reference(scored: Scored, encoder: Encoder, weight: np.ndarray, skip: set[str]) -> dict:
    """Bins with their shares of these weighted rows. Dates always move, so they are not watched."""
    numbers = {
        name: _number_bins(scored.frame[name].to_numpy(np.float64), weight)
        for name in scored.frame
        if name not in skip and name not in encoder.dates and name not in encoder.levels
    }
    bins: dict[str, Any] = {
        "score": _number_bins(scored.logits, weight),
        "columns": numbers
        | {n: {"levels": _WATCHED_LEVELS} for n in encoder.levels if n not in skip},
    }
    counts = bin_counts(scored, encoder, bins, weight)
    for entry, count in zip([bins["score"], *bins["columns"].values()], counts, strict=True):
        entry["shares"] = count / count.sum()
    proba = sigmoid(scored.logits)
    mean = np.average(proba, weights=weight)
    return bins | {
        "rows": weight.sum() ** 2 / (weight**2).sum(),
        "mean_score": mean,
        "score_variance": np.average((proba - mean) ** 2, weights=weight),
    }


def bin_counts(
    scored: Scored, encoder: Encoder, bins: dict[str, Any], weight: np.ndarray
) -> list[np.ndarray]:
    """For the score, then for each watched column."""
    counts = [_count_numbers(scored.logits, bins["score"]["edges"], weight)]
    for name, entry in bins["columns"].items():
        column: pd.Series = scored.frame[name]
        if "edges" in entry:
            counts.append(_count_numbers(column.to_numpy(np.float64), entry["edges"], weight))
        else:
            ranks, other = encoder.ranks(name, column), entry["levels"]
            places = np.where(ranks < 0, other, ranks.clip(max=other))
            counts.append(np.bincount(places, weight, other + 1))
    return counts


def shift(
    shares: list[float], n_trained: float, counts: np.ndarray, n_rows: float, level: float
) -> dict[str, Any]:
    """The population stability index, and whether it is both large and beyond chance."""
    before, now = np.array(shares), counts / counts.sum()
    used = (before > 0) | (now > 0)
    before, now = before[used], now[used]
    floor = max(_FLOOR, 0.5 / min(n_rows, n_trained))
    index = float(((now - before) * np.log(now.clip(floor) / before.clip(floor))).sum())
    chance = chdtrc(max(used.sum() - 1, 1), index / (1 / n_rows + 1 / n_trained))
    return {"psi": index, "alarm": bool(index >= _LARGE_SHIFT and chance < level)}


def _number_bins(values: np.ndarray, weight: np.ndarray) -> dict[str, Any]:
    """Edges lie between distinct values, so that one saved with fewer digits stays in its bin."""
    known = ~np.isnan(values)
    distinct, place = np.unique(values[known], return_inverse=True)
    mass = np.bincount(place, weight[known]).cumsum()
    if len(distinct) < 2:
        return {"edges": [], "range": None}
    below = np.unique(np.searchsorted(mass, _DECILES * mass[-1]).clip(max=len(distinct) - 2))
    return {"edges": (distinct[below] + distinct[below + 1]) / 2, "range": distinct[[0, -1]]}


def _count_numbers(values: np.ndarray, edges: Any, weight: np.ndarray) -> np.ndarray:
    """The last bin counts the missing."""
    place = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return np.bincount(place, weight, len(edges) + 2)
