"""Which rows are held out: later ones where rows have a time, and whole cases otherwise."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.preparation.cases import Cases
from csloss.preparation.examples import Examples
from csloss.preparation.hashing import random_keys
from csloss.preparation.sampling import FOR_FITTING, FOR_VALIDATING
from csloss.preparation.timeline import Timeline

VALIDATION_SHARE = 0.15
FEWEST_TO_LEARN_FROM = 5
_PAST_SHARE = 0.5  # The earliest rows are only ever learned from.
_INNER_FOLDS, _PARTS_OF_A_PERIOD = 10, 4
_SEEDS_TRIED = range(0, 500, 10)  # Sampling uses the seeds just above the user's.


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Separation:
    """What keeps held-out rows apart from those that are learned from.

    `forward` in time a case may recur, as it will in use, unless the user named it as a `group`.
    """

    timeline: Timeline | None = None
    forward: bool = False
    cases: Cases | None = None
    group: bool = False

    def marked(self, examples: Examples) -> Examples:
        """With their case and time, from the columns of `examples.x`."""
        case = self.cases.codes(examples.x) if self.cases else None
        time = self.timeline.times(examples.x) if self.timeline else None
        return replace(examples, case=case, time=time)

    def folds(self, examples: Examples, n_folds: int, rng: np.random.Generator) -> list[Fold]:
        """Only those with enough of each class to learn from."""
        if self.forward and self.timeline and examples.time is not None:
            folds = forward_folds(examples.time, n_folds, self.timeline.gap)
            folds = [Fold(self.apart(examples.case, *fold), fold.test) for fold in folds]
        else:
            folds = random_folds(examples.y, n_folds, rng, examples.case)
        return [f for f in folds if fewest_of_a_class(examples.y[f.train]) >= FEWEST_TO_LEARN_FROM]

    def apart(self, case: np.ndarray | None, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """`train`, less the rows of a named group that is in `test`."""
        if case is None or not self.group:
            return train
        return train[~np.isin(case[train], case[test])]


@dataclass(frozen=True)
class Holdout:
    """One split into "train", "val" and "test" that a stream, and any process, can apply.

    Forward in time, validation starts at `starts[0]` and testing at `starts[1]`, if there is any.
    """

    val_size: float
    test_size: float
    seed: int
    separation: Separation = Separation()
    starts: list[float] | None = None

    @classmethod
    def plan(
        cls, examples: Examples, separation: Separation, sizes: tuple[float, float], seed: int
    ) -> Self:
        """The first that has both classes on each side: forward, or else at random by some seed.

        `examples.x` holds every column, indexed by row number.
        """
        at_random = replace(separation, forward=False)
        tried = [cls(*sizes, seed + step, at_random) for step in _SEEDS_TRIED]
        if separation.forward and separation.timeline:
            tried.insert(
                0, cls(*sizes, seed, separation, _starts(examples, separation.timeline, sizes))
            )
        sides = [
            side for side, size in zip(("train", "val", "test"), (1, *sizes), strict=True) if size
        ]
        for split in tried:
            counts = {
                side: fewest_of_a_class(examples.y[split.rows(side, examples.x)]) for side in sides
            }
            lacking = [side for side, count in counts.items() if not count]
            if not lacking:
                return split
        raise InputError(
            f"the {lacking[0]} rows lack a class with val_size={sizes[0]} and "
            f"test_size={sizes[1]}; change them, or give more rows"
        )

    @property
    def columns(self) -> list[str]:
        """Those that `rows` reads."""
        timeline, cases = self.separation.timeline, self.separation.cases
        return [*([timeline.name] if timeline else []), *(cases.columns if cases else [])]

    def rows(self, side: str, frame: pd.DataFrame) -> np.ndarray:
        """The positions in `frame` of one side's rows."""
        timeline, cases, numbers = self.separation.timeline, self.separation.cases, frame.index
        keys = cases.keys(frame, numbers.to_numpy()) if cases else numbers.to_numpy()
        if self.starts and timeline:
            place, (val, test, *_) = timeline.times(frame), [*self.starts, np.inf]
            bounds = [test, np.inf, val, test - timeline.gap, -np.inf, val]
        else:
            place, held = random_keys(keys, self.seed), self.test_size + self.val_size
            bounds = [0, self.test_size, self.test_size, held, held, 1]
        if timeline:
            place = np.where(timeline.unsettled(frame), np.nan, place)
        test_rows, val_rows, train_rows = (
            np.flatnonzero((place >= low) & (place < high))
            for low, high in np.reshape(bounds, (3, 2))
        )
        if side == "train":
            return self.separation.apart(keys, train_rows, np.append(val_rows, test_rows))
        return val_rows if side == "val" else test_rows


def fewest_of_a_class(y: np.ndarray) -> int:
    return int(min(y.sum(), (~y).sum()))


def fitting_samples(
    examples: Examples, rows: np.ndarray, rng: np.random.Generator, thins: bool = True
) -> tuple[Examples, Examples | None]:
    """Samples of `rows` to fit on and to validate on; unless it `thins`, all of them to fit on."""
    if not thins:
        return examples.take(rows), None
    y, case = examples.y, None if examples.case is None else examples.case[rows]
    held = _stratified_keys(y[rows], rng, case) < VALIDATION_SHARE
    train, validation = rows[~held], rows[held]
    if not all(fewest_of_a_class(y[side]) for side in (train, validation)):
        both = examples.sample(FOR_FITTING, rng, rows)  # Too few of a class to spare any.
        return both, both
    return examples.sample(FOR_FITTING, rng, train), examples.sample(
        FOR_VALIDATING, rng, validation
    )


def random_folds(
    y: np.ndarray, n_folds: int, rng: np.random.Generator, case: np.ndarray | None = None
) -> list[Fold]:
    """Every row is tested once."""
    part = (_stratified_keys(y, rng, case) * n_folds).astype(np.intp)
    return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in np.unique(part)]


def forward_folds(time: np.ndarray, n_folds: int, gap: float = 0) -> list[Fold]:
    """The later half is tested in periods, each after training on rows more than `gap` older."""
    shares = np.linspace(_PAST_SHARE, 1, n_folds, endpoint=False)
    return _periods(time, np.unique(np.nanquantile(time, shares, method="higher")), gap)


def inner_folds(examples: Examples, gap: float) -> list[Fold]:
    """Each row is tested once, apart from its case; in time, after labels that had arrived."""
    case, time = examples.case, examples.time
    keys = random_keys(np.arange(len(examples)) if case is None else pd.factorize(case)[0], 0)
    if time is None or np.isnan(time).all():
        rows = np.arange(len(examples))
        return _parted(Fold(rows, rows), (keys * _INNER_FOLDS).astype(np.intp))
    time = np.where(np.isnan(time), np.nanmin(time), time)
    starts = np.unique(np.quantile(time, np.arange(_INNER_FOLDS) / _INNER_FOLDS, method="higher"))
    periods, part = _periods(time, starts, gap), (keys * _PARTS_OF_A_PERIOD).astype(np.intp)
    return periods if case is None else [fold for p in periods for fold in _parted(p, part)]


def _parted(fold: Fold, part: np.ndarray) -> list[Fold]:
    train, test = part[fold.train], part[fold.test]
    return [Fold(fold.train[train != k], fold.test[test == k]) for k in np.unique(test)]


def _periods(time: np.ndarray, starts: np.ndarray, gap: float) -> list[Fold]:
    return [
        Fold(np.flatnonzero(time < start - gap), np.flatnonzero((time >= start) & (time < stop)))
        for start, stop in zip(starts, [*starts[1:], np.inf], strict=True)
    ]


def _starts(examples: Examples, timeline: Timeline, sizes: tuple[float, float]) -> list[float]:
    """The latest rows are tested, and the latest of those a gap before them are validated on."""
    times, (val_size, test_size) = timeline.times(examples.x), sizes

    def start(share: float, before: float) -> float:
        earlier = times[times < before]
        if not share or not len(earlier):
            return before
        return float(np.quantile(earlier, 1 - share, method="higher"))

    test = start(test_size, np.inf)
    val = start(val_size / (1 - test_size), test - timeline.gap)
    return [time for time in (val, test) if np.isfinite(time)]


def _stratified_keys(
    y: np.ndarray, rng: np.random.Generator, case: np.ndarray | None = None
) -> np.ndarray:
    """Random numbers in [0, 1), even within each class and equal within each case."""
    if case is not None:
        codes = pd.factorize(case)[0]
        return _stratified_keys(np.bincount(codes, y) > 0, rng)[codes]
    keys = np.empty(len(y))
    for rows in (np.flatnonzero(y), np.flatnonzero(~y)):
        keys[rows] = (rng.permutation(len(rows)) + 0.5) / len(rows)
    return keys
