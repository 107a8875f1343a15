"""Noticing input that training never met, which is decided all the same."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd

from csloss.errors import InputWarning
from csloss.policy.far_outside import bounds
from csloss.policy.reference import Distribution
from csloss.preparation.encoding import FLOAT32_MAX, Encoder, warn_of_unseen

# A few such rows are ordinary. Many mean a broken feed, or another unit.
_MANY, _FEWEST_ROWS = 0.2, 20
_CHECKED_ROWS = 500


class UnfamiliarRows:
    """`watched` holds those `columns` of a policy's reference that decisions depend on."""

    def __init__(self, encoder: Encoder, watched: dict[str, Distribution]) -> None:
        self._encoder, self._unseen = encoder, Counter[str]()
        self._numbers = {name: entry.range for name, entry in watched.items() if entry.range}
        self._watched, self._first_far = watched, dict[str, str]()
        self._ends = {name: [*seen, *bounds(seen)] for name, seen in self._numbers.items()}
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
        ends = np.reshape([self._ends[name] for name in names], (-1, 4))
        low, high, least, most = ends.clip(-FLOAT32_MAX, FLOAT32_MAX).T
        slack = 1e-6 * (abs(high) + abs(low))  # For the digits that float32 drops.
        outside = (values < low - slack) | (values > high + slack)
        if (far := outside & ((values < least) | (values > most))).any():
            for at in np.flatnonzero(far.any(axis=0)):
                row = far[:, at].argmax()
                found = f"{values[row, at]:,.6g} in row {frame.index[some][row]}"
                self._first_far.setdefault(names[at], found)
        self._rows += len(values)
        self._empty.update(dict(zip(names, np.isnan(values).sum(axis=0), strict=True)))
        self._outside.update(dict(zip(names, outside.sum(axis=0), strict=True)))

    def warn(self) -> None:
        warn_of_unseen(self._unseen)
        enough = self._rows >= _FEWEST_ROWS
        for name, (low, high) in self._numbers.items():
            empty_before = 1 - self._watched[name].filled
            if enough and (empty := self._empty[name] / self._rows) > 2 * empty_before + _MANY:
                _say(f"`{name}` is empty in {empty:.0%} of rows; in training, {empty_before:.0%}")
            if enough and (outside := self._outside[name] / self._rows) > _MANY:
                _say(
                    f"`{name}` is outside training's range, {low:,.6g} to {high:,.6g}, in "
                    f"{outside:.0%} of rows; check its unit"
                )
            elif name in self._first_far:
                _say(
                    f"`{name}` has values far outside training's range, {low:,.6g} to {high:,.6g}, "
                    f"such as {self._first_far[name]}; check their unit"
                )


def _say(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=4)
