"""Named ways to train the network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from csloss.errors import InputError, require_choice

LOSSES = ("cost", "expected", "bce")


@dataclass(frozen=True)
class Recipe:
    members: int
    dropout: float
    input_noise: float  # Its deviation is this times rows ** -0.2.
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int | None  # Whole passes; None draws short rounds until validation stops improving.

    @property
    def plain(self) -> bool:
        """No sampling, averaging, robust scaling or cost inputs; Glorot initialisation."""
        return self.epochs is not None

    def is_over(self, epochs_done: int) -> bool:
        return self.epochs is not None and epochs_done >= self.epochs


RECIPES = {
    "fast": Recipe(4, 0.0, 1.0, 1e-2, 0.2, 256, None),
    "article": Recipe(1, 0.2, 0.0, 1e-3, 0.0, 50, 2),
}


_LIMITS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "in_features": (lambda n: n >= 1, "at least 1"),
    "hidden": (lambda widths: all(width >= 1 for width in widths), "widths of at least 1"),
    "members": (lambda n: n >= 1, "at least 1"),
    "dropout": (lambda share: 0 <= share < 1, "from 0 to below 1"),
    "learning_rate": (lambda rate: rate > 0, "above 0"),
    "patience": (lambda n: n >= 1, "at least 1"),
}


def check_settings(settings: Mapping[str, Any]) -> None:
    for name, (holds, rule) in _LIMITS.items():
        if settings[name] is not None and not holds(settings[name]):
            raise InputError(f"{name} must be {rule}; got {settings[name]}")


def recipe_named(name: str) -> Recipe:
    require_choice("recipe", name, RECIPES)
    return RECIPES[name]
