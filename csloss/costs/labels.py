"""Which of two labels is the positive class: named, or plain from the words, never guessed."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from csloss.errors import InputError
from csloss.names import label_key, quoted

POSITIVE_WORDS = frozenset({"1", "yes", "y", "t"})
NEGATIVE_WORDS = frozenset({"0", "-1", "no", "n", "f"})


def are_yes_or_no(keys: set[str]) -> bool:
    """Whether these labels all spell yes or no. F beside N does not: it may stand for fraud."""
    clash = {"0", "-1"} <= keys or bool(keys & {"t", "f"} and keys & {"y", "n"})
    return keys <= POSITIVE_WORDS | NEGATIVE_WORDS and not clash


def are_positive(labels: Iterable[Any], positive: Any, option: str) -> np.ndarray:
    """For each of the distinct `labels`, whether it is the positive class.

    `option` is how the caller's users name that class, for the message.
    """
    labels = list(labels)
    keys = [label_key(label) for label in labels]
    wanted = None if positive is None else label_key(positive)
    if are_yes_or_no({*keys, wanted or "1"}):
        words = NEGATIVE_WORDS if wanted in NEGATIVE_WORDS else POSITIVE_WORDS
        return np.array([key in words for key in keys], dtype=bool)
    if len(set(keys)) > 2:
        raise InputError(f"there must be two classes; found {quoted(labels)}")
    if wanted is None:
        raise InputError(f"which of {quoted(labels)} is the positive class? Name it with {option}")
    if wanted not in keys and len(set(keys)) == 2:
        raise InputError(f"{option} is `{positive}`, but the labels are {quoted(labels)}")
    return np.array([key == wanted for key in keys], dtype=bool)
