"""Held-out folds, in which the tested rows have no part in any step of learning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from csloss.costs.capacity import NEEDS_DATES, Limit
from csloss.errors import InputError
from csloss.preparation.encoding import day_numbers, level_codes, require_times
from csloss.preparation.examples import Examples
from csloss.preparation.features import as_numbers
from csloss.preparation.problem import Problem
from csloss.preparation.splits import Fold, fitting_samples, forward_folds, random_folds
from csloss.tables import kind_of

_FEWEST_TO_LEARN_FROM = 5
_MOST_COPIES = 10
_GAP = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(d|days?|h|hours?|w|weeks?)?\s*", re.IGNORECASE)
_SECONDS = {"h": 3_600, "d": 86_400, "w": 7 * 86_400}


@dataclass(frozen=True)
class Validation:
    """`groups` holds a code for each of the problem's rows, where rows come in groups."""

    problem: Problem
    folds: list[Fold]
    groups: np.ndarray | None
    seed: int
    description: str

    @classmethod
    def plan(cls, problem: Problem, n_folds: int, gap: float | str | None, seed: int) -> Self:
        roles, y = problem.roles, problem.examples.y
        if not 2 <= n_folds <= len(y) // 2:
            raise InputError(f"--folds must be from 2 to half the rows; got {n_folds}")
        groups = _group_codes(problem.frame[roles.group]) if roles.group else None
        if roles.time:
            time, span = _times(problem.frame[roles.time], gap)
            folds = forward_folds(time, n_folds, span, groups)
            how = (
                f"Forward in time by `{roles.time}`: the later half of the rows in {len(folds)} "
                "periods, each decided by a model of earlier rows"
            ) + (f", with a gap of {gap}." if span else ".")
        elif gap is not None:
            raise InputError("--gap needs --time, the column that it is measured in")
        else:
            groups = _repeated_rows(problem.examples.x) if groups is None else groups
            folds = random_folds(y, n_folds, np.random.default_rng(seed), groups)
            how = f"{len(folds)} random folds: each row is decided by a model of the other folds."
        if roles.group:
            how += f" No `{roles.group}` is on both sides."
        elif groups is not None:
            how += f" {len(y) - groups.max() - 1:,} rows repeat another, and share its fold."
        for fold in folds:
            _check_teaches(y[fold.train], roles.time or roles.group or roles.target)
        return cls(problem, folds, groups, seed, how)

    @property
    def tested(self) -> np.ndarray:
        """The positions of the tested rows, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])

    def samples(self, plain: bool) -> Iterator[tuple[Examples, Examples | None, Examples]]:
        """For each fold: rows to fit on, rows to stop and blend on, and the rows to test."""
        examples = self.problem.examples
        for number, fold in enumerate(self.folds):
            rng = np.random.default_rng([self.seed, number])
            train, check = fitting_samples(examples, fold.train, rng, self.groups, plain)
            yield train, check, examples.take(fold.test)

    def limits_when_tested(self, limits: list[Limit]) -> list[Limit]:
        """Each limit as a number of the tested rows. One for the table shrinks with their share."""
        frame, weight = self.problem.frame, self.problem.examples.weight
        time, rows, scaled = self.problem.roles.time, self.tested, []
        for limit in limits:
            room = limit.rows(weight.sum()) * weight[rows].sum() / weight.sum()
            if limit.unit == "day":
                if not time or kind_of(frame[time]) != "date":
                    raise InputError(NEEDS_DATES)
                room = limit.size * _days_covered(frame[time], rows)
            scaled.append(Limit(limit.action, room, "table"))
        return scaled


def _days_covered(dates: pd.Series, rows: np.ndarray) -> float:
    """The days that have rows. One that is only partly among `rows` counts in part."""
    day = np.unique(day_numbers(dates), return_inverse=True)[1]
    return float((1 / np.bincount(day))[day[rows]].sum())


def _repeated_rows(features: pd.DataFrame) -> np.ndarray | None:
    """Group codes if many rows are copies, as after overlapping exports; a model would recall them.

    Where the features take few values, rows are alike by chance, and in large groups.
    """
    codes = pd.factorize(pd.util.hash_pandas_object(features, index=False))[0]
    copies = np.bincount(codes)[codes]
    are_copies = (copies > 1).mean() > 0.02 and (copies <= _MOST_COPIES).mean() > 0.9
    return codes if are_copies else None


def _group_codes(column: pd.Series) -> np.ndarray:
    codes = level_codes(column)[0] if kind_of(column) == "text" else pd.factorize(column)[0]
    alone = column.isna().to_numpy()  # Rows with no group have nothing in common.
    return np.where(alone, codes.max() + alone.cumsum(), codes)


def _times(column: pd.Series, gap: float | str | None) -> tuple[np.ndarray, float]:
    """The column and the gap as numbers in one unit."""
    kind, time = kind_of(column), as_numbers(column).astype(np.float64)
    if kind == "text":
        raise InputError(f"the time `{column.name}` must hold dates or numbers")
    require_times(column)
    parts = _GAP.fullmatch(str(gap or 0))
    if not parts or (parts[2] and kind != "date"):
        like = "30d, 12h or 2w" if kind == "date" else f"30, in the unit of `{column.name}`"
        raise InputError(f"--gap must be like {like}; got {gap}")
    unit = _SECONDS[(parts[2] or "d")[0].lower()] if kind == "date" else 1
    return time, float(parts[1]) * unit


def _check_teaches(y: np.ndarray, split_by: str) -> None:
    if min(y.sum(), (~y).sum()) < _FEWEST_TO_LEARN_FROM:
        raise InputError(
            f"split by `{split_by}`, one fold has only {y.sum()} positives and {(~y).sum()} "
            f"negatives to learn from; each class needs {_FEWEST_TO_LEARN_FROM}. Use more rows, "
            "a shorter --gap, or another --time or --group"
        )
