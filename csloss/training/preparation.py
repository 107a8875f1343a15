"""What a data module learns from its table: which rows are held out, and how rows are encoded."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.costs.table import Cost
from csloss.errors import InputError
from csloss.preparation.encoding import Encoder
from csloss.preparation.examples import Examples
from csloss.preparation.scaling import Scaler
from csloss.preparation.splits import row_keys
from csloss.training.recipes import RECIPES

_SEEDS_TRIED = range(0, 500, 10)  # Sampling uses the seeds just above the user's.


@dataclass(frozen=True)
class Split:
    """A row's side follows from its number alone, so a stream and any process agree on it."""

    val_size: float
    test_size: float
    seed: int

    @classmethod
    def with_both_classes(cls, sample: Examples, sizes: tuple[float, float], seed: int) -> Self:
        """In a small table a side may lack a class by chance, and then another seed is tried."""
        shares = {"train": 1, "val": sizes[0], "test": sizes[1]}
        for step in _SEEDS_TRIED:
            split = cls(*sizes, seed + step)
            sides = {side: sample.y[split.rows(side, sample.x)] for side in shares if shares[side]}
            lacking = [side for side, y in sides.items() if y.all() or not y.any()]
            if not lacking:
                return split
        raise InputError(
            f"the {lacking[0]} rows lack a class with val_size={sizes[0]} and "
            f"test_size={sizes[1]}; change them, or give more rows"
        )

    def rows(self, side: str, frame: pd.DataFrame) -> np.ndarray:
        """The positions in `frame` of the "train", "val" or "test" rows."""
        held = self.test_size + self.val_size
        low, high = {
            "test": (0, self.test_size),
            "val": (self.test_size, held),
            "train": (held, 1),
        }[side]
        keys = row_keys(frame.index.to_numpy(), self.seed)
        return np.flatnonzero((keys >= low) & (keys < high))


@dataclass(frozen=True)
class Preparation:
    """There is a scaler for each recipe, so that one data module serves any of the models."""

    fingerprint: str
    costs: dict[str, Cost]
    split: Split
    encoder: Encoder
    scalers: dict[str, Scaler]

    @classmethod
    def fit(cls, train: Examples, split: Split, fingerprint: str, costs: dict[str, Cost]) -> Self:
        encoder = Encoder.fit(train.x, train.y)
        x = encoder(train.x)
        scalers = {name: Scaler.fit(x, robust=r.robust_scaling) for name, r in RECIPES.items()}
        return cls(fingerprint, costs, split, encoder, scalers)

    def to_dict(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "costs": self.costs,
            "split": asdict(self.split),
            "encoder": self.encoder.to_dict(),
            "scalers": {name: scaler.to_dict() for name, scaler in self.scalers.items()},
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        scalers = {name: Scaler.from_dict(scaler) for name, scaler in saved["scalers"].items()}
        split, encoder = Split(**saved["split"]), Encoder(**saved["encoder"])
        return cls(saved["fingerprint"], saved["costs"], split, encoder, scalers)
