"""The one error and the one warning that users' input can cause."""

from collections.abc import Collection


class InputError(ValueError):
    """Input that csloss refuses. The message names the cause and the mend."""


class InputWarning(UserWarning):
    """Input that csloss can use, but that its owner should know about."""


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        listed = ", ".join(str(choice) for choice in choices if choice is not None)
        raise InputError(f"{option} must be one of {listed}; got {value!r}")
