"""The one loop: all of training repeated in each fold, and its other rows scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from csloss.evaluation.methods import Method
from csloss.evaluation.side_by_side import side_by_side
from csloss.evaluation.validation import Validation
from csloss.models.blend import Blend
from csloss.models.contract import Family, Settings
from csloss.models.fitted import Models
from csloss.preparation.sampling import FOR_FITTING, FOR_HOLDING

# The final models have more rows than a fold's, so they train for longer.
_LONGER = 1.2
_CELLS_AT_ONCE = 25_000_000


@dataclass(frozen=True)
class HeldOut:
    """`(N,)` logits of the tested rows, and each one's `base_rate` in the rows learned from.

    `final` holds the first method's families fitted on all rows, if that was asked for.
    """

    by_family: dict[Family, np.ndarray]
    by_method: dict[Method, np.ndarray]
    base_rate: np.ndarray
    final: Models | None


class _Tested(NamedTuple):
    """One fold's logits, `(N, families)` and `(N, methods)`, and its families' lengths."""

    raw: np.ndarray
    blended: np.ndarray
    base_rate: np.ndarray
    lengths: list[int]


def cross_validate(
    validation: Validation,
    methods: Sequence[Method],
    settings: Settings,
    advance: Callable[[], None],
    final: bool = False,
) -> HeldOut:
    """A family that several methods use is fitted once a fold."""
    families = list(dict.fromkeys(family for method in methods for family in method.families))
    n_folds, folds, models = len(validation.folds), [], None
    job = partial(_test_fold, validation, methods, families, settings)
    with side_by_side(job, n_folds, _folds_at_once(validation, settings)) as results:
        for fold in results:
            folds.append(fold)
            advance()
            # The last fold has no say in the lengths, so that it and the final fit can overlap.
            if final and len(folds) == max(n_folds - 1, 1):
                lengths = np.mean([fold.lengths for fold in folds], axis=0) * _LONGER
                by_family = dict(zip(families, map(round, lengths), strict=True))
                models = _fit_on_all(validation, methods[0], settings, by_family)
    return HeldOut(
        dict(zip(families, np.vstack([fold.raw for fold in folds]).T, strict=True)),
        dict(zip(methods, np.vstack([fold.blended for fold in folds]).T, strict=True)),
        np.concatenate([fold.base_rate for fold in folds]),
        models,
    )


def _test_fold(
    validation: Validation,
    methods: Sequence[Method],
    families: list[Family],
    settings: Settings,
    number: int,
) -> _Tested:
    train, check, test = validation.samples(number, settings.recipe.thins)
    models = Models.fit(families, train, check, validation.problem.features, settings)
    raw, blended = models.logits(test), {}
    for own, calibrated in dict.fromkeys((m.families, m.calibrated) for m in methods):
        at = [families.index(family) for family in own]
        blend = Blend.average(len(at))
        if calibrated and (checked := models.validated):
            blend = Blend.fit(replace(checked, x=checked.x[:, at]))
        blended[own, calibrated] = blend(raw[:, at])
    return _Tested(
        raw,
        np.column_stack([blended[method.families, method.calibrated] for method in methods]),
        np.full(len(test), np.average(train.y, weights=train.weight)),
        [model.length for model in models.fitted.values()],
    )


def _fit_on_all(
    validation: Validation, method: Method, settings: Settings, lengths: dict[Family, int]
) -> Models:
    problem, size = validation.problem, FOR_FITTING if settings.recipe.thins else None
    rows = problem.examples.sample(size, np.random.default_rng(settings.seed))
    return Models.fit(method.families, rows, None, problem.features, settings, lengths)


def _folds_at_once(validation: Validation, settings: Settings) -> int:
    """Large fits keep the cores busy by themselves, and several would only take more memory."""
    examples, size = (
        validation.problem.examples,
        FOR_FITTING if settings.recipe.thins else FOR_HOLDING,
    )
    counts = np.bincount(examples.y, minlength=2)
    return _CELLS_AT_ONCE // int(np.minimum(counts, size.room(counts)).sum() * examples.x.shape[1])
