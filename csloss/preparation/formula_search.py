"""Finding the few formulas that say more than their columns do one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from csloss.preparation.binned import Residuals, binned
from csloss.preparation.derived import Formula, Known

_MODELLED = 24
_PAIRED, _GROUPED, _CATEGORIES = 7, 3, 4
_MOST_FORMULAS = 6
_SURE = 3.5  # Standard errors. Of a hundred formulas, chance takes none this far.
_SHORTLIST = 12


def useful_formulas(
    known: Known, numbers: Sequence[int], ages: Sequence[int], sizes: Mapping[str, int]
) -> list[Formula]:
    """`numbers` and `ages` are the places that may be used, and `sizes` each category's table's."""
    if not numbers and len(ages) < 2:
        return []
    bins, residuals = binned(known.x), Residuals(known.y)
    evidence = residuals.evidence(bins)
    order = np.argsort(-evidence, kind="stable")
    telling = order[: min(_MODELLED, (evidence > 1).sum())]
    for place in [*telling, *telling]:
        residuals.add(bins[place])
    ranked = [int(place) for place in order if place in numbers and len(set(bins[place][:500])) > 4]
    formulas = _candidates(known, ranked[:_PAIRED], ages, sizes)
    if not formulas:
        return []
    # Without labels, or a level's usual value would be that of its own negatives.
    blind = known._replace(y=np.zeros_like(known.y))
    values = [formula.learned(blind)(known.x, known.ranks) for formula in formulas]
    bins, chosen = binned(np.array(values, np.float32)), list[Formula]()
    left = np.arange(len(formulas))
    while len(left) and len(chosen) < _MOST_FORMULAS:
        evidence = residuals.evidence(bins[left])
        if evidence.max() < _SURE:
            break
        best, *others = left[np.argsort(-evidence, kind="stable")[:_SHORTLIST]]
        chosen.append(formulas[best])
        residuals.add(bins[best])
        left = np.array(others, np.intp)
    return chosen


def _candidates(
    known: Known, ranked: list[int], ages: Sequence[int], sizes: Mapping[str, int]
) -> list[Formula]:
    scales = {place: _scale(known.x[place]) for place in ranked}

    def on_log_scale(operation: str, *places: int) -> Formula:
        return Formula(operation, list(places), [scales[place] for place in places])

    pairs = list(combinations(ranked, 2))
    plain = [on_log_scale(name, *pair) for pair in pairs for name in ("ratio", "product")]
    plain += [Formula("difference", list(pair), []) for pair in [*pairs, *combinations(ages, 2)]]
    grouped = [on_log_scale("size", place) for place in ranked[:_GROUPED]]
    grouped += [on_log_scale("ratio", *pair) for pair in combinations(ranked[:_GROUPED], 2)]
    largest = sorted(sizes, key=lambda name: -sizes[name])[:_CATEGORIES]
    return plain + [
        replace(formula, category=name, usual=[np.nan] * sizes[name])
        for name in largest
        for formula in grouped
    ]


def _scale(values: np.ndarray) -> float:
    """Well below the column's usual size, so that most of it is on a log scale."""
    sizes = np.sort(np.abs(values[np.abs(values) > 0]))
    return float(sizes[len(sizes) // 20])
