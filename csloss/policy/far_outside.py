"""Numbers of one row that lie so far from training's that their unit is in doubt."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from csloss.policy.reference import Distribution

_WIDTHS = 5  # Of training's range, beyond either end. A large amount is seldom that far out.
_NARROW, _SMALLER = 20, 10


class FarOutside:
    """`names` are those of a row's numbers, in order, and `watched` a reference's `columns`."""

    def __init__(self, names: Sequence[str], watched: Mapping[str, Distribution]) -> None:
        ends = [bounds(watched[name].range if name in watched else None) for name in names]
        self._names, self._low, self._high = names, *np.reshape(ends, (-1, 2)).T.copy()

    def __call__(self, numbers: np.ndarray) -> list[str]:
        outside = (numbers < self._low) | (numbers > self._high)
        return [self._names[at] for at in outside.nonzero()[0].tolist()]


def bounds(seen: list[float] | None) -> tuple[float, float]:
    if not seen:
        return -math.inf, math.inf
    low, high = seen
    slack = _WIDTHS * (high - low or abs(high) or 1)
    # Where training had 5 to 31, 0.14 is near by distance, and a hundred times too small.
    least = low / _SMALLER if 0 < high <= _NARROW * low else -math.inf
    return max(low - slack, least), high + slack
