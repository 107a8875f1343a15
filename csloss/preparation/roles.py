"""What a user says of a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from csloss.errors import InputError
from csloss.names import find_name, match_name, name_key

_ONE_COLUMN = ("target", "id", "weight", "group", "incumbent", "time")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that are not plain features. The arguments are `csloss.train`'s.

    `time` and `group` are found in the table unless they are named, or are `switched_off`.
    """

    target: str
    positive: Any = None
    id: str | None = None
    exclude: Sequence[str] | None = ()
    include: Sequence[str] | None = ()
    weight: str | None = None
    time: str | None = None
    gap: float | str | None = None
    group: str | None = None
    incumbent: str | None = None
    switched_off: frozenset[str] = frozenset()

    def spelled_as(self, names: list[str]) -> Self:
        """With each name as the table spells it."""
        named = {role: str(v) for role in _ONE_COLUMN if (v := getattr(self, role)) is not None}
        off = {r for r in ("time", "group") if name_key(named.get(r, "")) == "none"}
        found: dict[str, Any] = {r: None if r in off else find_name(named[r], names) for r in named}
        for role, name in found.items():
            if role != "target" and name == found["target"]:
                raise InputError(f"`{name}` is the target, so it cannot be --{role} too")
        exclude, include = (_listed(given, names) for given in (self.exclude, self.include))
        if clash := set(include) & {*exclude, found["target"]}:
            raise InputError(
                f"`{clash.pop()}` is the target or is excluded, so it cannot be included"
            )
        switched_off = self.switched_off | off
        return replace(self, exclude=exclude, include=include, switched_off=switched_off, **found)

    @property
    def trusted(self) -> set[str]:
        """The columns to learn from even if they look like identifiers or leaks."""
        return set(self.include or ())

    def set_aside(self) -> dict[str, str]:
        """Each column that is no feature, with the reason."""
        aside = dict.fromkeys(self.exclude or (), "left out: excluded")
        named = {getattr(self, role): role for role in reversed(_ONE_COLUMN) if role != "time"}
        roles = {name: f"the {role}" for name, role in named.items() if name is not None}
        return aside | {name: role for name, role in roles.items() if name not in self.trusted}


def _listed(given: Sequence[str] | None, names: list[str]) -> list[str]:
    """Names, one to an entry or with commas between them."""
    entries = map(str, [given] if isinstance(given, str) else () if given is None else given)
    split = ([entry] if match_name(entry, names) else entry.split(",") for entry in entries)
    return [find_name(name, names) for entry in split for name in entry]
