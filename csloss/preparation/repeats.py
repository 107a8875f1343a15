"""Rows that are one case: a customer's rows, copies of a positive, a row exported twice.

A model that met one of them would recall the label of the others.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from csloss.preparation.cases import Cases
from csloss.preparation.hashing import mixed, row_hashes
from csloss.preparation.roles import PERSON
from csloss.preparation.sampling import SampleSize, rarer_class, thinned
from csloss.preparation.values import as_numbers

_MANY_VALUES = 50
_PLACEHOLDER_SHARE = 0.05  # A value as common as this, such as 0 or `unknown`, links no rows.
_NEARLY_ALWAYS = 0.9
_OFTEN = 0.1
_A_PERSON = re.compile(rf"(?i)({PERSON})[\W_]?(id|key|no|num|number)?")
_FEWEST_ROWS, _LEAST_SHARE = 10, 0.05  # Of the rarer class, that have a fellow.
_FEWEST_CASES = 3
_FOR_SEARCHING = SampleSize(20_000, 1, 50_000)
_PROBES, _RIVALS = 100, 10_000


class _Agreement(NamedTuple):
    """Of the rarer class's rows that have a fellow: how many, and how far the fellows share it.

    `purity` is 0 by chance, and 1 where they always do.
    """

    rows: int = 0
    purity: float = 0.0
    cases: int = 0

    @property
    def rank(self) -> tuple[float, int]:
        """Of two that link as many rows the coarser wins: a customer, over a payment's copies."""
        return -self.rows * self.purity, self.cases


def find_cases(frame: pd.DataFrame, y: np.ndarray, weight: np.ndarray) -> Cases | None:
    """`weight` is how many of the table's rows each one stands for."""
    rare = rarer_class(y, weight)
    # Positives that were copied to balance the classes may no longer be the rarer.
    return _find(frame, y, weight) or (None if rare is y else _find(frame, rare, weight))


def find_people(frame: pd.DataFrame, y: np.ndarray, weight: np.ndarray) -> Cases | None:
    """A column named like a customer, whose rows go together at all. For a table with no dates.

    Nothing then shows that the same people come back, so the estimate must hold for new ones.
    """
    rare = rarer_class(y, weight)
    for name in filter(_A_PERSON.fullmatch, frame.columns):
        cases = _cases_of(frame, [name])
        if _agreement(cases.codes(frame), rare, weight).purity >= _OFTEN:
            return cases
    return None


def _cases_of(frame: pd.DataFrame, columns: list[str]) -> Cases:
    hashes, counts = np.unique(row_hashes(frame, columns), return_counts=True)
    return Cases(columns, hashes[counts > _PLACEHOLDER_SHARE * len(frame)].tolist())


def _find(frame: pd.DataFrame, rare: np.ndarray, weight: np.ndarray) -> Cases | None:
    rows, boost = thinned(rare, _FOR_SEARCHING, np.random.default_rng(0))
    some, some_rare, some_weight = frame.take(rows), rare[rows], weight[rows] * boost
    codes = {}
    for name in sorted(frame.columns):
        values = as_numbers(some[name])
        if len(pd.unique(values[some_rare])) < some_rare.sum():
            codes[name] = pd.factorize(values)[0]
    candidates = list(_candidates(codes, some_rare, some_weight))
    for columns, _ in sorted(candidates, key=lambda found: found[1].rank):
        cases = _cases_of(frame, columns)
        if _agreement(cases.codes(frame), rare, weight).purity >= _NEARLY_ALWAYS:
            return cases
    return None


def _candidates(
    codes: dict[str, np.ndarray], rare: np.ndarray, weight: np.ndarray
) -> Iterator[tuple[list[str], _Agreement]]:
    """Each column that marks cases alone, and the fewest that mark them together."""

    def agreement(columns: list[str]) -> _Agreement:
        hashes = np.zeros(len(rare), np.uint64)
        for name in columns:
            hashes = mixed(hashes + codes[name].astype(np.uint64))
        return _agreement(pd.factorize(hashes)[0], rare, weight)

    for name, values in codes.items():
        if (found := _agreement(values, rare, weight)).purity >= _NEARLY_ALWAYS:
            yield [name], found
    columns = _columns_that_twins_share({name: values[rare] for name, values in codes.items()})
    if (found := agreement(columns)).purity >= _NEARLY_ALWAYS:
        bar = max(found.purity - 0.02, _NEARLY_ALWAYS)
        for name in list(columns):
            fewer = [other for other in columns if other != name]
            if (wider := agreement(fewer)).purity >= bar and wider.rows >= found.rows:
                columns, found = fewer, wider
        yield columns, found


def _agreement(codes: np.ndarray, rare: np.ndarray, weight: np.ndarray) -> _Agreement:
    """A code below 0 stands for a missing value."""
    codes = codes + 1
    sizes = np.bincount(codes)
    links = (sizes > 1) & (sizes <= _PLACEHOLDER_SHARE * len(codes))
    links[0] = False
    rows = np.flatnonzero(rare & links[codes])
    own = codes[rows]
    enough = len(rows) >= max(_FEWEST_ROWS, _LEAST_SHARE * rare.sum())
    n_cases = len(pd.unique(own))
    if len(sizes) <= _MANY_VALUES or not enough or n_cases < _FEWEST_CASES:
        return _Agreement()
    alike, fellows = (np.bincount(codes, w)[own] - weight[rows] for w in (weight * rare, weight))
    chance = np.average(rare, weights=weight)
    return _Agreement(len(rows), float((np.mean(alike / fellows) - chance) / (1 - chance)), n_cases)


def _columns_that_twins_share(codes: dict[str, np.ndarray]) -> list[str]:
    """Where the pairs of rows that are most surprisingly alike nearly always agree."""
    if not codes:
        return []
    table = np.array([values[:_RIVALS] + 1 for values in codes.values()], np.int32)
    n_rows = table.shape[1]
    probes = np.unique(np.linspace(0, n_rows - 1, _PROBES).astype(np.intp))
    surprise = np.zeros((len(probes), n_rows), np.float32)
    for values in table:
        rarity = np.log(n_rows / np.bincount(values)[values[probes]], dtype=np.float32)
        surprise += (values[probes, None] == values) * rarity[:, None]
    surprise[np.arange(len(probes)), probes] = -1
    closest = np.argsort(-surprise.max(axis=1), kind="stable")[:_FEWEST_ROWS]
    agree = table[:, probes[closest]] == table[:, surprise[closest].argmax(axis=1)]
    return [name for name, pairs in zip(codes, agree, strict=True) if pairs.mean() >= 0.8]
