"""Made-up rows with their logits, which show on loading whether a runtime scores rightly."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from csloss.policy.model import Model, wrong_runtime

_ROWS = 16
_TOLERANCE = 1e-3
_COSTS = np.array([[0.0, 3.0], [100.0, 3.0]])  # For a network that takes them.


@dataclass(frozen=True)
class Probe:
    x: list[list[float]]
    logits: list[float]

    @classmethod
    def of(cls, model: Model, encoded: np.ndarray, seed: int) -> Self:
        """Each value is drawn by itself from its column's usual range, so no row is a real one."""
        ordered, last = (
            np.sort(encoded, axis=0),
            np.maximum((~np.isnan(encoded)).sum(axis=0) - 1, 0),
        )
        ends = np.array([last // 50, last - last // 50])
        low, high = np.nan_to_num(np.take_along_axis(ordered, ends, axis=0))
        rng, shape = np.random.default_rng(seed), (_ROWS, encoded.shape[1])
        missing = rng.random(shape) < np.isnan(encoded).mean(axis=0)
        x = np.where(missing, np.nan, rng.uniform(low, high, shape)).astype(np.float32).tolist()
        return cls(x, _logits(model, x).tolist())

    def check(self, model: Model) -> None:
        if not np.allclose(_logits(model, self.x), self.logits, _TOLERANCE, _TOLERANCE):
            raise wrong_runtime("does not give the scores that this policy was saved with")


def _logits(model: Model, x: list[list[float]]) -> np.ndarray:
    return model.logits(np.array(x, np.float32), np.tile(_COSTS, (len(x), 1, 1)))
