"""From a user's table and the roles of its columns to checked, priced examples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.costs import cells
from csloss.costs.labels import are_positive
from csloss.costs.table import CostTable
from csloss.errors import InputError
from csloss.names import find_name, label_key, match_name
from csloss.preparation.examples import Examples
from csloss.preparation.features import IDENTIFIER, survey
from csloss.preparation.leaks import refuse_leak
from csloss.preparation.sampling import bounded_sample
from csloss.tables import Kind
from csloss.tables.user_table import UserTable

FEWEST_OF_A_CLASS = 10
_ROLES = ("target", "id", "weight", "group", "incumbent", "time")


@dataclass(frozen=True)
class Roles:
    """The columns that are not plain features. Only `time` is a feature too."""

    target: str
    positive: Any = None
    id: str | None = None
    exclude: Sequence[str] = ()
    weight: str | None = None
    time: str | None = None
    group: str | None = None
    incumbent: str | None = None
    include: Sequence[str] = ()

    def spelled_as(self, names: list[str]) -> Self:
        """With each name as the table spells it."""
        named = {role: getattr(self, role) for role in _ROLES if getattr(self, role) is not None}
        found = {role: find_name(str(name), names) for role, name in named.items()}
        for role, name in found.items():
            if role != "target" and name == found["target"]:
                raise InputError(f"`{name}` is the target, so it cannot be --{role} too")
        exclude, include = (_listed(given, names) for given in (self.exclude, self.include))
        if clash := set(include) & {*exclude, found["target"]}:
            raise InputError(
                f"`{clash.pop()}` is the target or is excluded, so it cannot be included"
            )
        return replace(self, exclude=exclude, include=include, **found)

    def set_aside(self) -> dict[str, str]:
        """Each column that is no feature, with the reason."""
        aside = dict.fromkeys(self.exclude, "left out: excluded")
        named = {getattr(self, role): role for role in reversed(_ROLES) if role != "time"}
        roles = {name: f"the {role}" for name, role in named.items() if name is not None}
        return aside | {name: role for name, role in roles.items() if name not in self.include}


def _listed(given: Sequence[str] | None, names: list[str]) -> list[str]:
    """Names, one to an entry or with commas between them."""
    entries = map(str, [given] if isinstance(given, str) else () if given is None else given)
    split = ([entry] if match_name(entry, names) else entry.split(",") for entry in entries)
    return [find_name(name, names) for entry in split for name in entry]


class Labels:
    """Reads a target column batch by batch, and holds it to two classes throughout."""

    def __init__(self, target: str, positive: Any) -> None:
        self.target, self.positive = target, positive
        self.seen: dict[str, Any] = {}

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        codes, found = pd.factorize(frame[self.target])
        if (codes < 0).any():
            raise InputError(
                f"the target `{self.target}` is missing in row {frame.index[codes.argmin()]}; "
                "remove the rows whose outcome is not known yet"
            )
        keys = [label_key(label) for label in found[:100]]
        self.seen |= dict(zip(keys, found, strict=False))
        try:
            flags = are_positive(self.seen, self.positive, "--positive (positive= in Python)")
        except InputError as error:
            # One label alone may be all that a first batch holds; the next can name both.
            if len(self.seen) > 1:
                raise InputError(f"the target `{self.target}`: {error}") from None
            flags = np.zeros(1, dtype=bool)
        return np.isin([label_key(label) for label in found], np.array([*self.seen])[flags])[codes]


@dataclass(frozen=True)
class Problem:
    """A table that is ready to learn from. `frame` also holds the columns that are no features."""

    frame: pd.DataFrame
    examples: Examples
    costs: CostTable
    roles: Roles
    uses: dict[str, str]
    n_rows: int

    @property
    def labels(self) -> dict[str, str]:
        target, y = self.frame[self.roles.target], self.examples.y
        rows = {"negative": y.argmin(), "positive": y.argmax()}
        return {side: label_key(target.iloc[row]) for side, row in rows.items()}

    @property
    def id(self) -> str | None:
        """The one that was named, or else the first identifier that no two rows share."""
        found = (name for name, use in self.uses.items() if use == IDENTIFIER)
        return self.roles.id or next((name for name in found if self.frame[name].is_unique), None)

    @property
    def amount_name(self) -> str:
        """What plots and volumes measure a row by: the first column of the cost of a miss."""
        return next(iter(self.costs.columns), "cost of a miss")

    @property
    def amount(self) -> np.ndarray:
        if not self.costs.columns:
            return self.examples.costs[:, 1, 0]
        return self.frame[self.amount_name].to_numpy(np.float64)


def labelled_batches(
    source: UserTable,
    roles: Roles,
    costs: CostTable,
    kinds: Mapping[str, Kind] = {},
    share: tuple[int, int] = (0, 1),
) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """The columns that training needs, with bool labels. Every row's costs are checked."""
    if roles.target in costs.columns:
        raise InputError(f"the target `{roles.target}` cannot be part of a cost")
    needed = {*costs.columns, roles.target, roles.weight, roles.time, roles.group, roles.incumbent}
    aside = roles.set_aside()
    columns = [name for name in source.names() if name in needed or name not in aside]
    kinds = {**kinds, **dict.fromkeys(costs.columns, "number")}
    kinds |= {roles.weight: "number"} if roles.weight else {}
    labels = Labels(roles.target, roles.positive)
    for frame in source.batches(columns, kinds, share):
        costs.matrix(frame)
        yield frame, labels(frame)


def priced(frame: pd.DataFrame, y: np.ndarray, roles: Roles, costs: CostTable) -> Examples:
    weight = np.ones(len(frame))
    if roles.weight:
        name = f"the weight `{roles.weight}`"
        weight = cells.checked_weights(name, frame[roles.weight], len(frame), frame.index)
    return Examples(frame, y, costs.matrix(frame), weight)


def choose_features(
    examples: Examples, roles: Roles, costs: CostTable
) -> tuple[list[str], dict[str, str]]:
    """The features, and what is done with each column. Refuses a table that cannot teach."""
    frame, y, aside = examples.x, examples.y, roles.set_aside()
    counted = y[examples.weight > 0]
    n_positive, n_negative = int(counted.sum()), int((~counted).sum())
    if min(n_positive, n_negative) == 0:
        raise InputError(f"the target `{roles.target}` has only one class; training needs both")
    if min(n_positive, n_negative) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"too few rows to learn from: `{roles.target}` has {n_positive:,} positives and "
            f"{n_negative:,} negatives, and each class needs at least {FEWEST_OF_A_CLASS}"
        )
    for name in (name for name in costs.columns if name not in roles.include):
        refuse_leak(f"the cost column `{name}`", frame[name].to_numpy(), y)
    candidates = frame[[name for name in frame if name not in aside]]
    features, uses = survey(candidates, y, [*costs.columns, roles.time or ""], roles.include)
    uses |= aside
    return features, uses | {name: f"{uses[name]}; in the costs" for name in costs.columns}


def load_problem(source: UserTable, roles: Roles, costs: CostTable, seed: int) -> Problem:
    names = source.names()
    roles = roles.spelled_as(names)
    frame, y, stands_for = bounded_sample(labelled_batches(source, roles, costs), seed)
    examples = priced(frame, y, roles, costs)
    features, uses = choose_features(examples, roles, costs)
    examples = replace(examples, x=frame[features], weight=examples.weight * stands_for)
    uses = {name: uses[name] for name in names}
    return Problem(frame, examples, costs, roles, uses, round(stands_for.sum()))
