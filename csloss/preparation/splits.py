"""Which rows are held out: at random by class, by group, forward in time, or by row number."""

from typing import NamedTuple

import numpy as np

from csloss.preparation.examples import FOR_FITTING, FOR_VALIDATING, Examples

VALIDATION_SHARE = 0.15
_PAST_SHARE = 0.5  # The earliest rows are only ever learned from.


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def stratified_keys(
    y: np.ndarray, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Random numbers in [0, 1), even within each class and equal within each group."""
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        return stratified_keys(np.bincount(codes, y) > 0, rng)[codes]
    keys = np.empty(len(y))
    for rows in (np.flatnonzero(y), np.flatnonzero(~y)):
        keys[rows] = (rng.permutation(len(rows)) + 0.5) / len(rows)
    return keys


def row_keys(row_numbers: np.ndarray, seed: int) -> np.ndarray:
    """Random numbers in [0, 1) that depend on the row number alone, so any process agrees."""
    mixed = row_numbers.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(
        1, np.uint64
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2.0**53


def fitting_samples(
    examples: Examples,
    rows: np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
    plain: bool = False,
) -> tuple[Examples, Examples | None]:
    """Samples of `rows` to fit on and to validate on; with `plain`, all of them to fit on."""
    if plain:
        return examples.take(rows), None
    y = examples.y
    held = (
        stratified_keys(y[rows], rng, None if groups is None else groups[rows]) < VALIDATION_SHARE
    )
    train, validation = rows[~held], rows[held]
    if not all(0 < y[side].sum() < len(side) for side in (train, validation)):
        train = validation = rows  # Too few of a class to spare any.
    return examples.sample(train, FOR_FITTING, rng), examples.sample(
        validation, FOR_VALIDATING, rng
    )


def random_folds(
    y: np.ndarray, n_folds: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> list[Fold]:
    """Every row is tested once."""
    part = (stratified_keys(y, rng, groups) * n_folds).astype(np.intp)
    return [Fold(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in np.unique(part)]


def forward_folds(
    time: np.ndarray, n_folds: int, gap: float = 0, groups: np.ndarray | None = None
) -> list[Fold]:
    """The later half is tested in periods, each after training on rows more than `gap` older."""
    shares = np.linspace(_PAST_SHARE, 1, n_folds, endpoint=False)
    starts = np.unique(np.quantile(time, shares, method="higher"))
    folds = []
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=True):
        test, train = (time >= start) & (time < stop), time < start - gap
        if groups is not None:
            train &= ~np.isin(groups, groups[test])
        folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
    return folds
