"""Leaks that show only in two columns together, as when a sum was changed after the outcome."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from csloss.preparation.derived import Formula
from csloss.preparation.encoding import Encoder
from csloss.preparation.history.columns import named_columns
from csloss.preparation.leaks import refuse_leaks
from csloss.preparation.problem import Problem
from csloss.preparation.sampling import SampleSize, rarer_class
from csloss.preparation.screening import WAY_ON

_FOR_JUDGING = SampleSize(least=10_000, ratio=1, most=10_000)
_ALIKE, _ROWS_TO_COMPARE = 0.98, 200  # The first is a rank correlation.
_TINY = 1e-9  # As a scale, it puts all of a column on the log scale.


def refuse_leaking_formulas(problem: Problem, encoder: Encoder) -> None:
    """Those that `encoder` chose, and those of their columns' twins, are judged like any column."""
    # One with a category has learned from these rows' labels, so they cannot judge it.
    chosen = [formula for formula in encoder.formulas if not formula.category]
    if not chosen:
        return
    rng, separation = np.random.default_rng(0), problem.separation
    examples = replace(problem.examples, weight=problem.stands_for).sample(_FOR_JUDGING, rng)
    x, ranks = encoder.plain(examples.x)
    ordinary = x[~rarer_class(examples.y, examples.weight), : len(encoder.numbers)]
    cleared = {*problem.roles.trusted, *(named_columns(problem.history) if problem.history else ())}
    values = {}
    for formula in [*chosen, *_of_twins(chosen, ordinary)]:
        if cleared.isdisjoint(names := [encoder.sources[place][0] for place in formula.places]):
            values[formula.in_words(names)] = formula(x.T, ranks)
    folds, case = separation.folds(examples, 2, rng), None if separation.group else examples.case
    refuse_leaks(values, examples.y, WAY_ON, (), folds, examples.weight, case)


def _of_twins(chosen: list[Formula], x: np.ndarray) -> Iterator[Formula]:
    """Of two numbers that nearly agree the search may take only one, and a model sees both."""
    places = sorted({at for formula in chosen for at in formula.places if at < x.shape[1]})
    if not places:
        return
    x = x[:: len(x) // _ROWS_TO_COMPARE + 1]
    order = np.apply_along_axis(lambda values: np.sort(values).searchsorted(values), 0, x)
    order = order - order.mean(axis=0)
    order /= np.linalg.norm(order, axis=0) + 1e-9
    for place in places:
        for twin in np.flatnonzero(order[:, place] @ order > _ALIKE).tolist():
            if twin != place:
                yield Formula("difference", sorted([place, twin]), [])
                yield Formula("ratio", sorted([place, twin]), [_TINY, _TINY])
