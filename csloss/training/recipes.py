"""Named ways to train the network."""

from dataclasses import dataclass

from csloss.errors import require_choice

LOSSES = ("cost", "expected", "bce")


@dataclass(frozen=True)
class Recipe:
    members: int
    dropout: float
    input_noise: float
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
    "fast": Recipe(4, 0.0, 0.25, 1e-2, 0.2, 256, None),
    "article": Recipe(1, 0.2, 0.0, 1e-3, 0.0, 50, 2),
}


def recipe_named(name: str) -> Recipe:
    require_choice("recipe", name, RECIPES)
    return RECIPES[name]
