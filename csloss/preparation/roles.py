"""What a user says of a table's columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from csloss.errors import InputError
from csloss.names import as_list, find_name, match_name, name_key

# What a column that names a person is called, as a part of a regular expression.
PERSON = "cust(omer)?|client|account|user|member|card(holder)?|borrower|patient|person"
_WHO_WORD = re.compile(rf"(?i:(^|[\W_])id$|{PERSON})|[a-z](Id|ID)$")
_ONE_COLUMN = ("target", "id", "weight", "group", "incumbent", "score", "time")
_SEVERAL_COLUMNS = (
    "entity",
    "exclude",
    "include",
    "categories",
    "protected",
    "increasing",
    "decreasing",
)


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
    categories: Sequence[str] | None = ()
    weight: str | None = None
    time: str | None = None
    gap: float | str | None = None
    group: str | None = None
    entity: Sequence[str] | None = ()
    incumbent: str | None = None
    score: str | None = None
    protected: Sequence[str] = ()
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    switched_off: frozenset[str] = frozenset()

    def spelled_as(self, names: list[str]) -> Self:
        """With each name as the table spells it."""
        named = {role: str(v) for role in _ONE_COLUMN if (v := getattr(self, role)) is not None}
        off = {r for r in ("time", "group") if name_key(named.get(r, "")) == "none"}
        found: dict[str, Any] = {r: None if r in off else find_name(named[r], names) for r in named}
        for role, name in found.items():
            if role != "target" and name == found["target"]:
                raise InputError(f"`{name}` is the target, so it cannot be --{role} too")
        found |= {role: listed_names(getattr(self, role), names) for role in _SEVERAL_COLUMNS}
        if clash := set(found["include"]) & {*found["exclude"], found["target"]}:
            raise InputError(
                f"`{clash.pop()}` is the target or is excluded, so it cannot be included"
            )
        if found["target"] in found["entity"]:
            raise InputError(f"`{found['target']}` is the target, so it cannot be an --entity too")
        if clash := set(found["categories"]) & {
            *found["exclude"],
            found["target"],
            found.get("time"),
        }:
            raise InputError(
                f"`{clash.pop()}` is the target, the time or excluded, so it cannot be a category"
            )
        _require_no_clash(found)
        return replace(self, switched_off=self.switched_off | off, **found)

    @property
    def directions(self) -> dict[str, int]:
        """1 for each column that risk may only rise with, and -1 where it may only fall."""
        return dict.fromkeys(self.increasing, 1) | dict.fromkeys(self.decreasing, -1)

    @property
    def trusted(self) -> set[str]:
        """The columns to learn from even if they look like identifiers or leaks."""
        return set(self.include or ())

    @property
    def unused_ids(self) -> list[str]:
        """Never learned from, but read all the same, as they may show which rows are one case."""
        excluded = [name for name in self.exclude or () if _WHO_WORD.search(name)]
        return [name for name in dict.fromkeys([self.id, *excluded]) if name]

    @property
    def spoken_for(self) -> set[str]:
        """The columns that the user gave a use, so that none is guessed for them."""
        return {*self.set_aside(), *self.directions, *(self.categories or ())}

    def set_aside(self) -> dict[str, str]:
        """Each column that is no feature, with the reason."""
        aside = dict.fromkeys(self.exclude or (), "left out: excluded")
        aside |= dict.fromkeys(self.protected, "left out: protected")
        named = {getattr(self, role): role for role in reversed(_ONE_COLUMN) if role != "time"}
        roles = {name: f"the {role}" for name, role in named.items() if name is not None}
        roles |= dict.fromkeys(self.entity or (), "an entity: its history is learned from")
        return aside | {name: role for name, role in roles.items() if name not in self.trusted}


def _require_no_clash(found: dict[str, Any]) -> None:
    """A protected column has no other use, and one with a direction is learned from."""
    learned = {"include", "incumbent"}
    goes_with = {"protected": {"exclude", "group"}, "increasing": learned, "decreasing": learned}
    for role, allowed in goes_with.items():
        for other in sorted(found.keys() - {role, *allowed}):
            theirs = found[other] if isinstance(found[other], list) else [found[other]]
            if clash := set(found[role]) & set(theirs):
                raise InputError(f"`{min(clash)}` cannot be both --{role} and --{other}")


def listed_names(given: Sequence[str] | None, names: list[str]) -> list[str]:
    """Names, one to an entry or with commas between them."""
    split = ([entry] if match_name(entry, names) else entry.split(",") for entry in as_list(given))
    return list(dict.fromkeys(find_name(name, names) for entry in split for name in entry))
