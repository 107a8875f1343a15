"""The errors and the one warning that users' input can cause."""

from collections.abc import Callable, Collection
from typing import Any, Self


class InputError(ValueError):
    """Input that csloss refuses. The message names the cause and the mend."""


class NoRows(InputError):
    """A table has its header alone."""


class BadRows(InputError):
    """A fault of some rows alone. The message is the first one's.

    `rows` is a mask of those that were checked, and `say` words the fault at a position in it.
    """

    rows: Any
    say: Callable[[int], str]

    @classmethod
    def of(cls, rows: Any, say: Callable[[int], str]) -> Self:
        error = cls(say(int(rows.argmax())))
        error.rows, error.say = rows, say
        return error

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args  # Another process has no use for the rows.


class InputWarning(UserWarning):
    """Input that csloss can use, but that its owner should know about."""


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        listed = ", ".join(str(choice) for choice in choices if choice is not None)
        raise InputError(f"{option} must be one of {listed}; got {value!r}")
