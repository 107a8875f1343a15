"""Named ways to train the network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from csloss.errors import InputError, require_choice
from csloss.preparation.scaling import Scaler

LOSSES = ("cost", "expected", "bce")


@dataclass(frozen=True)
class Recipe:
    """The defaults are the fast recipe's."""

    name: str
    members: int = 4
    dropout: float = 0.0
    input_noise: float = 1.0  # Its deviation is this times rows ** -0.2.
    learning_rate: float = 1e-2
    weight_decay: float = 0.2
    batch_size: int = 256
    # Whole, even passes. None draws short rounds, and averages weights until validation stalls.
    epochs: int | None = None
    thins: bool = True  # Classes are thinned, and rows are held back to validate on.
    robust_scaling: bool = True
    derives: bool = True  # Ratios and the like join the columns where they help.
    cost_inputs: bool = True  # A cost-trained network sees each row's costs.
    glorot: bool = False
    starts_at_base_rate: bool = True
    linear_c: float = 0.1  # The inverse penalty of the logistic regression beside the network.

    @property
    def in_rounds(self) -> bool:
        return self.epochs is None

    def scaler(self, x: np.ndarray, y: np.ndarray, bends: bool = True) -> Scaler:
        return Scaler.selective(x, y, bends) if self.robust_scaling else Scaler.fit(x, robust=False)

    def is_over(self, epochs_done: int) -> bool:
        return self.epochs is not None and epochs_done >= self.epochs


_ARTICLE = Recipe(
    "article",
    members=1,
    dropout=0.2,
    input_noise=0.0,
    learning_rate=1e-3,
    weight_decay=0.0,
    batch_size=50,
    epochs=2,
    thins=False,
    robust_scaling=False,
    derives=False,
    cost_inputs=False,
    glorot=True,
    starts_at_base_rate=False,
    linear_c=1.0,
)
# For a network of unknown depth, whose inputs may be codes.
OWN_NETWORK = Recipe("fast", input_noise=0.0, learning_rate=3e-3, weight_decay=0.01)
RECIPES = {recipe.name: recipe for recipe in (Recipe("fast"), _ARTICLE)}


_LIMITS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "in_features": (lambda n: n >= 1, "at least 1"),
    "hidden": (lambda widths: all(width >= 1 for width in widths), "widths of at least 1"),
    "members": (lambda n: n >= 1, "at least 1"),
    "dropout": (lambda share: 0 <= share < 1, "from 0 to below 1"),
    "learning_rate": (lambda rate: rate > 0, "above 0"),
    "weight_decay": (lambda decay: decay >= 0, "at least 0"),
    "patience": (lambda n: n >= 1, "at least 1"),
}


def check_settings(settings: Mapping[str, Any]) -> None:
    for name, (holds, rule) in _LIMITS.items():
        if settings.get(name) is not None and not holds(settings[name]):
            raise InputError(f"{name} must be {rule}; got {settings[name]}")


def recipe_named(name: str) -> Recipe:
    require_choice("recipe", name, RECIPES)
    return RECIPES[name]
