"""The one loop: all of training repeated in each fold, and its other rows scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from csloss.evaluation.methods import Method
from csloss.evaluation.validation import Validation
from csloss.models.blend import Blend
from csloss.models.contract import Family, Settings
from csloss.models.fitted import Models


@dataclass(frozen=True)
class HeldOut:
    """`(N,)` logits of the tested rows, and each one's `base_rate` in the rows learned from."""

    by_family: dict[Family, np.ndarray]
    by_method: dict[Method, np.ndarray]
    base_rate: np.ndarray
    lengths: dict[Family, float]


def cross_validate(
    validation: Validation,
    methods: Sequence[Method],
    settings: Settings,
    advance: Callable[[], None],
) -> HeldOut:
    """A family that several methods use is fitted once a fold."""
    families = list(dict.fromkeys(family for method in methods for family in method.families))
    places = {method: [families.index(family) for family in method.families] for method in methods}
    calibrated = {method.families: places[method] for method in methods if method.calibrated}
    raw, blended, rates, lengths = [], [], [], []
    for train, check, test in validation.samples(settings.recipe.thins):
        models = Models.fit(families, train, check, validation.problem.features, settings)
        blends = {}
        if calibrated and check is not None:
            logits = models.logits(check)
            blends = {
                own: Blend.fit(logits[:, at], check.y, check.weight)
                for own, at in calibrated.items()
            }
        raw.append(models.logits(test))
        blended.append(
            [
                (blends[m.families] if m.calibrated else Blend.average(len(at)))(raw[-1][:, at])
                for m, at in places.items()
            ]
        )
        rates.append(np.full(len(test), np.average(train.y, weights=train.weight)))
        lengths.append([model.length for model in models.fitted.values()])
        advance()
    return HeldOut(
        dict(zip(families, np.concatenate(raw).T, strict=True)),
        dict(zip(methods, np.concatenate(blended, axis=1), strict=True)),
        np.concatenate(rates),
        dict(zip(families, np.mean(lengths, axis=0).tolist(), strict=True)),
    )
