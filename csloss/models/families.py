"""Fitting each family of models to the same encoded rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from csloss.errors import InputError
from csloss.models.linear import FittedLinear, fit_linear
from csloss.models.trees import FittedTrees, fit_trees
from csloss.preparation.encoding import Encoder
from csloss.preparation.examples import Examples
from csloss.training.fitting import FittedNetwork, accelerator, fit_network
from csloss.training.recipes import recipe_named

Fitted = FittedLinear | FittedNetwork | FittedTrees
BLENDED = ("mlp", "trees", "linear")
# The families that are networks, with the loss that each learns by.
NETWORK_LOSSES = {"mlp": "bce", "cost": "cost", "expected": "expected"}
_SCORING_ROWS = 65_536


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    recipe: str = "fast"
    device: str = "auto"

    def __post_init__(self) -> None:
        accelerator(self.device)
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise InputError(
                f"--seed must be a whole number from 0 to {2**32 - 1}; got {self.seed}"
            )

    @property
    def plain(self) -> bool:
        return not recipe_named(self.recipe).thins


@dataclass(frozen=True)
class Models:
    """Fitted families by name, with the encoding that they share."""

    encoder: Encoder
    fitted: dict[str, Fitted]

    @classmethod
    def fit(
        cls,
        families: Sequence[str],
        train: Examples,
        validation: Examples | None,
        settings: Settings,
        lengths: Mapping[str, int] = {},
    ) -> Self:
        """Each trains until `validation` stops improving, or for its `lengths` entry."""
        encoder = Encoder.fit(train.x, train.y)
        train, validation = train.mapped(encoder), validation and validation.mapped(encoder)
        fitted = {
            name: _fit(name, train, validation, settings, lengths.get(name)) for name in families
        }
        return cls(encoder, fitted)

    def logits(self, examples: Examples) -> np.ndarray:
        """`(N, families)`."""
        logits = np.empty((len(examples), len(self.fitted)))
        for start in range(0, len(examples), _SCORING_ROWS):
            part = slice(start, start + _SCORING_ROWS)
            x = self.encoder(examples.x.iloc[part])
            for column, model in enumerate(self.fitted.values()):
                logits[part, column] = model.logits(x, examples.costs[part])
        return logits


def _fit(
    family: str,
    train: Examples,
    validation: Examples | None,
    settings: Settings,
    length: int | None,
) -> Fitted:
    if family == "linear":
        return fit_linear(train, recipe_named(settings.recipe))
    if family == "trees":
        return fit_trees(train, validation, seed=settings.seed, length=length)
    return fit_network(
        train,
        validation,
        seed=settings.seed,
        length=length,
        device=settings.device,
        loss=NETWORK_LOSSES[family],
        recipe=settings.recipe,
    )
