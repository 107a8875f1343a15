"""Reading the outcomes that have arrived for rows that a policy decides."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from csloss.costs.cells import checked_weights
from csloss.costs.labels import are_positive
from csloss.errors import InputError
from csloss.names import quoted


def known_outcomes(column: pd.Series, labels: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a label, and for those whether it is training's `labels["positive"]`."""
    codes, found = pd.factorize(column)
    flags = []
    for code, label in enumerate(found):
        try:
            flags.append(are_positive([label, *labels.values()], labels["positive"], "")[0])
        except InputError:
            raise InputError(
                f"column `{column.name}`, row {column.index[(codes == code).argmax()]}: "
                f"`{label}` is not one of training's labels, {quoted(labels.values())}; leave the "
                "cell empty if the outcome is not known yet"
            ) from None
    known = codes >= 0
    return known, np.array(flags, dtype=bool)[codes[known]]


def row_weights(frame: pd.DataFrame, name: str | None) -> np.ndarray:
    """Training's weight column if these rows have it; else each row stands for itself."""
    if name not in frame:
        return np.ones(len(frame))
    return checked_weights(f"the weight `{name}`", frame[name], len(frame), frame.index)
