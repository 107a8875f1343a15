"""Noticing input that training never met, which is decided all the same."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd

from csloss.errors import InputWarning
from csloss.policy.reference import Distribution
from csloss.preparation.encoding import Encoder, warn_of_unseen

# A few such rows are ordinary. Many mean a broken feed, or another unit.
_MANY, _FEWEST_ROWS = 0.2, 20
_CHECKED_ROWS = 500


class UnfamiliarRows:
    """`watched` is the `columns` of a policy's reference."""

    def __init__(self, encoder: Encoder, watched: dict[str, Distribution]) -> None:
        self._encoder, self._unseen = encoder, Counter[str]()
        self._numbers = {name: entry.range for name, entry in watched.items() if entry.range}
        self._watched = watched
        self._rows, self._empty, self._outside = 0, Counter[str](), Counter[str]()

    def add(self, frame: pd.DataFrame, x: np.ndarray) -> None:
        """`x` is the encoded `frame`."""
        self._unseen.update(self._encoder.count_unseen(frame))
        spans, changed = self._encoder.spans, {*self._encoder.offsets, *self._encoder.marks}
        features = [name for name in self._numbers if name in spans and name not in changed]
        others = [name for name in self._numbers.keys() - features if name in frame]
        names, some = features + others, slice(None, None, len(frame) // _CHECKED_ROWS + 1)
        encoded = x[some, [spans[name].start for name in features]]
        values = np.column_stack([encoded, *(frame[name].to_numpy()[some] for name in others)])
        low, high = np.reshape([self._numbers[name] for name in names], (-1, 2)).T
        slack = 1e-6 * (abs(high) + abs(low))  # For the digits that float32 drops.
        outside = (values < low - slack) | (values > high + slack)
        self._rows += len(values)
        self._empty.update(dict(zip(names, np.isnan(values).sum(axis=0), strict=True)))
        self._outside.update(dict(zip(names, outside.sum(axis=0), strict=True)))

    def warn(self) -> None:
        warn_of_unseen(self._unseen)
        for name, (low, high) in self._numbers.items() if self._rows >= _FEWEST_ROWS else ():
            empty_before = 1 - self._watched[name].filled
            if (empty := self._empty[name] / self._rows) > 2 * empty_before + _MANY:
                _say(f"`{name}` is empty in {empty:.0%} of rows; in training, {empty_before:.0%}")
            if (outside := self._outside[name] / self._rows) > _MANY:
                _say(
                    f"`{name}` is outside training's range, {low:,.6g} to {high:,.6g}, in "
                    f"{outside:.0%} of rows; check its unit"
                )


def _say(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=4)
