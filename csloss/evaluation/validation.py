"""Held-out folds, in which the tested rows have no part in any step of learning."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from csloss.costs.capacity import NEEDS_DATES, Limit
from csloss.errors import InputError
from csloss.evaluation.clusters import clusters
from csloss.preparation.examples import Examples
from csloss.preparation.periods import periods_covered
from csloss.preparation.problem import Problem
from csloss.preparation.splits import FEWEST_TO_LEARN_FROM, Fold, fitting_samples
from csloss.preparation.zones import days_as_written
from csloss.tables import kind_of


@dataclass(frozen=True)
class Validation:
    problem: Problem
    folds: list[Fold]
    seed: int

    @classmethod
    def plan(cls, problem: Problem, n_folds: int, seed: int) -> Self:
        if not 2 <= n_folds <= len(problem.examples) // 2:
            raise InputError(f"--folds must be from 2 to half the rows; got {n_folds}")
        folds = problem.separation.folds(problem.examples, n_folds, np.random.default_rng(seed))
        if not folds:
            roles = problem.roles
            raise InputError(
                f"split by `{problem.time or roles.group or roles.target}`, no fold has "
                f"{FEWEST_TO_LEARN_FROM} rows of each class to learn from. Use more rows, a "
                "shorter --gap, or another --time or --group"
            )
        return cls(problem, folds, seed)

    @cached_property
    def tested(self) -> np.ndarray:
        """The positions of the tested rows, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def description(self) -> str:
        separation, n_folds = self.problem.separation, len(self.folds)
        how = (
            f"The later rows are in {n_folds} periods, each decided by a model of earlier rows."
            if separation.forward
            else f"{n_folds} random folds: each row is decided by a model of the other folds."
        )
        return " ".join([*self.problem.separation_in_words(), how])

    def samples(self, number: int, thins: bool) -> tuple[Examples, Examples | None, Examples]:
        """For one fold: rows to fit on, rows to stop and blend on, and the rows to test."""
        examples, fold = self.problem.examples, self.folds[number]
        rng = np.random.default_rng([self.seed, number])
        return *fitting_samples(examples, fold.train, rng, thins), examples.take(fold.test)

    def clusters(self) -> np.ndarray | None:
        """Codes of tested rows that count as one in an interval: a case, or a burst in time."""
        examples, rows = self.problem.examples, self.tested
        case, time = (
            None if all_ is None else all_[rows] for all_ in (examples.case, examples.time)
        )
        return clusters(examples.y[rows], case, time)

    def limits_when_tested(self, limits: list[Limit]) -> list[Limit]:
        """Each limit as a total for the tested rows. One for the table shrinks with their share."""
        frame, weight = self.problem.frame, self.problem.examples.weight
        time, rows, scaled = self.problem.time, self.tested, []
        for limit in limits:
            room = limit.room(weight.sum()) * weight[rows].sum() / weight.sum()
            if limit.period:
                if not time or kind_of(frame[time]) != "date":
                    raise InputError(NEEDS_DATES)
                days = days_as_written(frame[time], self.problem.zones)
                room = limit.size * periods_covered(days, rows, limit.period)
            scaled.append(Limit(limit.pool, room))
        return scaled
