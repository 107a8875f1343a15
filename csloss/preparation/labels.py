"""Reading a target column as negative, positive or not known yet."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from csloss.costs.labels import are_positive
from csloss.errors import BadRows, InputError
from csloss.names import label_key, quoted

NEGATIVE, POSITIVE, UNKNOWN = range(3)


class Labels:
    """Reads a target column batch by batch, and holds it to two classes throughout."""

    def __init__(self, target: str, positive: Any) -> None:
        self.target, self.positive = target, positive
        self.seen: dict[str, Any] = {}

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        """`(N,)` of `NEGATIVE`, `POSITIVE` and, for an empty cell, `UNKNOWN`."""
        codes, found = pd.factorize(frame[self.target])
        keys = [label_key(label) for label in found[:100]]
        self.seen |= dict(zip(keys, found, strict=False))
        try:
            flags = are_positive(self.seen, self.positive, "--positive (positive= in Python)")
        except InputError as error:
            # One label alone may be all that a first batch holds; the next can name both.
            if len(self.seen) > 1:
                raise InputError(f"the target `{self.target}`: {error}") from None
            flags = np.zeros(len(self.seen), dtype=bool)
        positives = {key for key, flag in zip(self.seen, flags, strict=True) if flag}
        classes = [label_key(label) in positives for label in found]
        return np.array([*classes, UNKNOWN], np.int8)[codes]


def unknown_in_words(n_rows: int, target: str) -> str:
    rows = "1 row has" if n_rows == 1 else f"{n_rows:,} rows have"
    return f"{rows} an empty `{target}`; such rows are left out"


def spellings(target: pd.Series, classes: np.ndarray) -> dict[str, str]:
    """How these rows spell "negative" and "positive". One that they lack is 0 or 1."""
    sides = {"negative": NEGATIVE, "positive": POSITIVE}
    found = {side: target[classes == label].iloc[:1] for side, label in sides.items()}
    return {side: label_key(next(iter(found[side]), label)) for side, label in sides.items()}


def is_positive(label: object, labels: Mapping[str, str]) -> bool:
    """Whether it is training's `labels["positive"]`."""
    try:
        return bool(are_positive([label, *labels.values()], labels["positive"], "")[0])
    except InputError:
        raise InputError(
            f"`{label}` is not one of training's labels, {quoted(labels.values())}; leave the "
            "cell empty if the outcome is not known yet"
        ) from None


def known_outcomes(column: pd.Series, labels: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a label, and for those whether it is training's `labels["positive"]`."""
    codes, found = pd.factorize(column)
    flags, faults = [], {}
    for code, label in enumerate(found):
        try:
            flags.append(is_positive(label, labels))
        except InputError as error:
            faults[code] = error
    if faults:
        raise BadRows.of(
            np.isin(codes, list(faults)),
            lambda at: f"column `{column.name}`, row {column.index[at]}: {faults[codes[at]]}",
        )
    known = codes >= 0
    return known, np.array(flags, dtype=bool)[codes[known]]
