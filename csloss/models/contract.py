"""What every model family keeps to: it fits, gives logits, and writes itself as ONNX."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol, Self

import numpy as np

from csloss.errors import InputError
from csloss.models.graph import Graph
from csloss.preparation.examples import Examples
from csloss.training.recipes import RECIPES, Recipe, recipe_named


@dataclass(frozen=True)
class Settings:
    """`directions` has, by encoded column, 1 or -1 where the logit may only rise or only fall."""

    seed: int = 0
    recipe: Recipe = RECIPES["fast"]
    device: str = "auto"
    directions: np.ndarray | None = None

    @classmethod
    def stated(cls, seed: int, recipe: str, device: str) -> Self:
        if device not in ("auto", "cpu"):  # Trees alone should not wait for torch's import.
            from csloss.training.fitting import accelerator

            accelerator(device)
        if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
            raise InputError(f"--seed must be a whole number from 0 to {2**32 - 1}; got {seed}")
        return cls(seed, recipe_named(recipe), device)


class Fitted(Protocol):
    @property
    def length(self) -> int:
        """The steps or trees that validation chose; 0 where there is no such thing."""

    def logits(self, x: Any, costs: np.ndarray) -> np.ndarray:
        """`(N,)` from encoded rows `(N, width)` and their `costs` `(N, 2, A)`."""

    def onnx(self, graph: Graph) -> str:
        """Add the nodes that give the same logits, `(N, 1)`, and name the last."""


@dataclass(frozen=True)
class Family:
    """`fit(train, validation, settings, length)` stops by `validation`, or else at `length`.

    A family that is not `encoded` gets the typed DataFrame, and can only be compared.
    One that is `monotone` keeps to the settings' directions, by construction.
    """

    name: str
    title: str
    fit: Callable[[Examples, Examples | None, Settings, int | None], Fitted]
    encoded: bool = True
    monotone: bool = False
