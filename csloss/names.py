"""Matching names and labels as people mean them: case and spacing do not count."""

import numbers
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from csloss.errors import InputError

_WHOLE_NUMBER_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_TRUTH_WORDS = {"true": "yes", "false": "no"}


def name_key(name: object) -> str:
    """What two spellings of one name have in common."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def label_key(value: object) -> str:
    """As `name_key`, for cells: 1, 1.0 and "1" are one label, and so are True and "yes"."""
    key = name_key(value)
    if key.endswith("0") and "." in key and isinstance(value, str | numbers.Real):
        whole = _WHOLE_NUMBER_WITH_POINT.fullmatch(key)
        return whole[1] if whole else key
    return _TRUTH_WORDS.get(key, key)


def match_name(name: object, names: Iterable[Any]) -> Any | None:
    """The one of `names` that `name` means, or None. An exact match wins."""
    names = list(names)
    if name in names:
        return names[names.index(name)]
    key = name_key(str(name).replace("_", " "))
    matches = [other for other in names if name_key(str(other).replace("_", " ")) == key]
    if len(matches) > 1:
        raise InputError(f"`{name}` could be `{matches[0]}` or `{matches[1]}`; rename one")
    return matches[0] if matches else None


def find_name(name: object, names: Iterable[Any], what: str = "column") -> Any:
    """As `match_name`, but an unknown name is an error that suggests the nearest."""
    names = list(names)
    if (found := match_name(name, names)) is not None:
        return found
    import difflib  # Only an error needs it.

    by_key = {name_key(other): other for other in names}
    if close := difflib.get_close_matches(name_key(name), by_key, n=1, cutoff=0.7):
        raise InputError(f"no {what} `{name}`; did you mean `{by_key[close[0]]}`?")
    known = f"; there are {quoted(names)}" if names else ""
    raise InputError(f"no {what} `{name}`{known}")


def as_list(given: Iterable[object] | None) -> list[str]:
    """An option that takes one name, several or none."""
    return [given] if isinstance(given, str) else [] if given is None else list(map(str, given))


def quoted(names: Iterable[object], most: int = 8) -> str:
    """A short list for a message."""
    names = list(names)
    shown = ", ".join(f"`{name}`" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
