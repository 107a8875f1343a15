"""What `--increasing` and `--decreasing` ask of the model families."""

from collections.abc import Mapping, Sequence

import numpy as np

from csloss.errors import InputError
from csloss.models.contract import Family
from csloss.preparation.encoding import Encoder


def encoded_directions(
    families: Sequence[Family], encoder: Encoder, directions: Mapping[str, int]
) -> np.ndarray | None:
    """`(width,)` of 1, -1 and 0, or None if no column has a direction."""
    if not directions:
        return None
    for family in families:
        if not family.monotone:
            raise InputError(
                f"`{family.name}` cannot promise --increasing or --decreasing; "
                "train the blend, or --model trees or linear"
            )
    encoded = np.zeros(encoder.width, np.int8)
    for name, direction in directions.items():
        encoded[encoder.spans[name]] = direction
    return encoded
