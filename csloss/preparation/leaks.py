"""Refusing values that were written down after the outcome, and so give away the label.

Such a column alone picks out most of the rarer class on held-out rows, with almost none of the
other. A good score does that too, but it also has a grey zone, which a leak lacks. Or it
holds details, such as a date or a sum, that many rows of the rarer class have and no others do.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.preparation.sampling import SampleSize, rarer_class, thinned
from csloss.preparation.splits import Fold, random_folds

_FEWEST_ROWS, _MOST_COPIES = 8, 100
_SURE, _GREY = 0.8, 0.1  # A bin's risk; the second is counted from the base rate up.
_MOST, _NARROW = 0.5, 0.1
_ALMOST_NONE, _OF_THE_OTHERS = 0.07, 0.015  # Of those picked, and of their own class.
# Of a column that is filled for one class: cases, their share of it, and others among the filled.
_MANY_FILLED, _SOME, _STRAYS = 50, 0.1, 0.02
_MOST_BINS = 20
_HEAD = 500
_FOR_SCREENING = SampleSize(4_000, 1, 4_000)


def refuse_leaks(
    columns: Mapping[str, np.ndarray],
    y: np.ndarray,
    way_on: str,
    unordered: Collection[str] = (),
    folds: Sequence[Fold] = (),
    weight: np.ndarray | None = None,
    case: np.ndarray | None = None,
) -> None:
    """`columns` holds numbers, NaN where missing, by what the message should call them.

    Those that are `unordered` are judged by their common values alone, and not by ranges.
    Rows of one `case` share their label, so it takes more of them to rule out luck.
    """
    rng, weight = np.random.default_rng(0), np.ones(len(y)) if weight is None else weight
    rare = rarer_class(y, weight)
    if not columns or rare.sum() <= _FEWEST_ROWS:
        return
    copies = 1.0 if case is None else min(rare.sum() / len(np.unique(case[rare])), _MOST_COPIES)
    folds = folds or random_folds(y, 2, rng)
    # Most columns are cleared on a sample, in which each row stands for several.
    samples = [thinned(rare[side], _FOR_SCREENING, rng) for side in folds[-1]]
    few = Fold(*(side[kept] for side, (kept, _) in zip(folds[-1], samples, strict=True)))
    boosted = weight.copy()
    boosted[np.concatenate(few)] *= np.concatenate([boost for _, boost in samples])

    def gives_away(values: np.ndarray, by_range: bool) -> bool:
        picked, wrong, grey, total, _ = _tally(values, rare, boosted, few, by_range)
        if picked < 0.7 * _MOST * total or max(wrong, grey) > picked / 2:
            return False
        tallies = [_tally(values, rare, weight, fold, by_range) for fold in folds]
        # The last fold alone too, as a log may have recorded the outcome only of late.
        return any(_is_leak(copies, *tally) for tally in (np.sum(tallies, axis=0), tallies[-1]))

    leaks = [
        name
        for name, values in columns.items()
        if gives_away(values, False)
        or (name not in unordered and gives_away(values, True))
        or _is_filled_for_one_class(values, rare, weight, copies)
    ]
    if leaks:
        *others, last = leaks
        subject = f"{', '.join(others)} and {last} give" if others else f"{last} gives"
        raise InputError(
            f"{subject} away the label: {'each' if others else 'it'} alone picks out many rows of "
            "one class, with almost none of the other. Features and costs must be known before the "
            f"decision. {way_on}"
        )


def whether_set(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """0 for the usual value of the commoner class, 1 for any other, and NaN where missing."""
    usual = pd.Series(values[:_HEAD][y[:_HEAD] == (y.mean() > 0.5)]).mode()
    return np.where(np.isnan(values), np.nan, ~np.isin(values, usual[:1]))


def _is_leak(
    copies: float, picked: float, wrong: float, grey: float, total: float, others: float
) -> bool:
    most = picked > _MOST * total and picked >= _FEWEST_ROWS * copies
    almost_none = wrong <= min(_ALMOST_NONE * picked, _OF_THE_OTHERS * others) + 1
    return most and almost_none and grey <= _NARROW * picked


def _is_filled_for_one_class(
    values: np.ndarray, rare: np.ndarray, weight: np.ndarray, copies: float
) -> bool:
    """The commoner class has one value throughout, such as empty or 0, and some rare rows do not.

    A plain yes or no is let pass: it may be an honest rule, as that an amount is over a limit.
    """
    spread = np.arange(0, len(values), len(values) // _HEAD + 1)
    some, counts = np.unique(values[spread[~rare[spread]]], return_counts=True)
    if counts.max(initial=0) <= 0.9 * counts.sum():  # Most columns are cleared on a few rows.
        return False
    blank = some[counts.argmax()]
    filled = ~np.isnan(values) & (values != blank)
    rows = np.flatnonzero(filled & rare)
    picked, wrong = weight[rows].sum(), weight[filled & ~rare].sum()
    many = len(rows) >= _MANY_FILLED * copies and picked >= _SOME * weight[rare].sum()
    if not many or wrong > _STRAYS * picked + 1:
        return False
    return bool(np.isnan(blank) or np.ptp(values[rows]))


def _tally(
    values: np.ndarray, rare: np.ndarray, weight: np.ndarray, fold: Fold, by_range: bool
) -> tuple[float, ...]:
    """Of the tested rows: rare ones picked, others picked, the rare in grey, each class."""
    learned, tested = _bins(values[fold.train], values[fold.test], rare[fold.train], by_range)
    size = max(learned.max(initial=0), tested.max(initial=0)) + 1
    known, weights = weight[fold.train], weight[fold.test]
    rare_weight, all_weight = (
        np.bincount(learned, w, size) for w in (known * rare[fold.train], known)
    )
    risk = (rare_weight / np.maximum(all_weight, 1e-9))[tested]
    base, is_rare = rare_weight.sum() / max(all_weight.sum(), 1e-9), rare[fold.test]
    sure, grey = risk >= _SURE, (risk < _SURE) & (risk > base + _GREY * (1 - base))
    groups = (sure & is_rare, sure & ~is_rare, grey & is_rare, is_rare, ~is_rare)
    return tuple(float(weights[rows].sum()) for rows in groups)


def _bins(
    learned: np.ndarray, tested: np.ndarray, rare: np.ndarray, by_range: bool
) -> Iterator[np.ndarray]:
    """Too few to recall single customers: ranges, or else the commonest values and the rest."""
    if by_range:
        edges = _edges(learned.astype(np.float64), rare)
        return (np.where(np.isnan(v), 0, 1 + np.searchsorted(edges, v)) for v in (learned, tested))
    codes = pd.factorize(np.concatenate([learned, tested]), use_na_sentinel=False)[0]
    sides = np.split(codes, [len(learned)])
    before, after = (np.bincount(side, minlength=codes.max() + 1) for side in sides)
    common = np.flatnonzero((before >= 3) & (after > 0))
    common = common[np.argsort(-before[common], kind="stable")[:_MOST_BINS]]
    bins = np.zeros(len(before), np.intp)
    bins[common] = 1 + np.arange(len(common))
    return (bins[side] for side in sides)


def _edges(values: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """Of ranges with as many rare rows each. The last reaches on, as counters rise with time."""
    own = np.sort(values[rare & ~np.isnan(values)])
    if not len(own):
        return own
    n_ranges = np.clip(len(own) // 5, 1, _MOST_BINS)
    above = values.min(where=values > own[-1], initial=np.inf)
    inner = own[np.arange(1, n_ranges) * len(own) // n_ranges]
    return np.array([np.nextafter(own[0], -np.inf), *inner, np.nextafter(above, -np.inf)])
