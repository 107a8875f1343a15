"""Leaks that show only in two columns together, as when a sum was changed after the outcome."""

from dataclasses import replace

import numpy as np

from csloss.preparation.encoding import Encoder
from csloss.preparation.history.columns import named_columns
from csloss.preparation.leaks import refuse_leaks
from csloss.preparation.problem import Problem
from csloss.preparation.sampling import SampleSize
from csloss.preparation.screening import WAY_ON

_FOR_JUDGING = SampleSize(least=10_000, ratio=1, most=10_000)


def refuse_leaking_formulas(problem: Problem, encoder: Encoder) -> None:
    """Those that `encoder` chose, which are judged like any column."""
    cleared = {*problem.roles.trusted, *(named_columns(problem.history) if problem.history else ())}
    # One with a category has learned from these rows' labels, so they cannot judge it.
    formulas = {
        formula.in_words(names): formula
        for formula, names in zip(encoder.formulas[::-1], encoder.sources[::-1], strict=False)
        if not formula.category and cleared.isdisjoint(names)
    }
    if not formulas:
        return
    rng, separation = np.random.default_rng(0), problem.separation
    examples = replace(problem.examples, weight=problem.stands_for).sample(_FOR_JUDGING, rng)
    x, ranks = encoder.plain(examples.x)
    values = {words: formula(x.T, ranks) for words, formula in formulas.items()}
    folds, case = separation.folds(examples, 2, rng), None if separation.group else examples.case
    refuse_leaks(values, examples.y, WAY_ON, (), folds, examples.weight, case)
