"""A table of any length, read once and held as a bounded sample of each class."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.costs.fixed import FixedCosts
from csloss.costs.table import CostTable
from csloss.errors import InputError
from csloss.preparation import sampling
from csloss.preparation.examples import Examples, row_weights
from csloss.preparation.hashing import random_keys
from csloss.preparation.history.plan import History
from csloss.preparation.labels import POSITIVE, UNKNOWN, Labels
from csloss.preparation.roles import Roles
from csloss.preparation.units import batches_in_units
from csloss.preparation.zones import parted, with_zones
from csloss.tables import Kind, kind_of, typed_frame
from csloss.tables.source import WHOLE, Share
from csloss.tables.user_table import UserTable

MAX_CELLS_PER_CLASS = 40_000_000
_COLUMNS_OF_AN_ENTITY = 28  # About as many as its history adds.
_UNKNOWN_ROWS = 50_000  # They only show where in time labels are lacking.
_SLACK = 1.25  # Thinning copies the sample, so it waits until a class is this far over.

FromEach = Callable[[Callable[[], Any], Share], list[Any]]


@dataclass(frozen=True)
class TableSample:
    """Rows in the table's order. `seen` counts the whole table's rows of each class.

    `numbers` counts a table's rows from 1; in a process's share of one, it is the frame's index.
    `zones` holds the zones of the frame's dates, row for row.
    """

    frame: pd.DataFrame
    classes: np.ndarray
    numbers: np.ndarray
    seen: np.ndarray
    fixed: FixedCosts | None
    zones: pd.DataFrame
    history: History | None = None  # Once its columns are in the frame.

    @property
    def stands_for(self) -> np.ndarray:
        return sampling.stands_for(self.classes, self.seen)

    def take(self, rows: np.ndarray) -> Self:
        return self if len(rows) == len(self.classes) else self.picked(rows)

    def picked(self, rows: np.ndarray) -> Self:
        frame, zones = self.frame.take(rows), self.zones.take(rows)
        classes, numbers = self.classes[rows], self.numbers[rows]
        return replace(self, frame=frame, zones=zones, classes=classes, numbers=numbers)

    def thinned(self, room: np.ndarray, seed: int) -> Self:
        keys = random_keys(self.numbers, seed + 1)
        return self.take(sampling.lowest_keys(self.classes, keys, np.append(room, _UNKNOWN_ROWS)))

    def with_kinds(self, kinds: Mapping[str, Kind]) -> Self:
        """As if these columns had been read as these kinds."""
        kinds = {name: kind for name, kind in kinds.items() if kind != kind_of(self.frame[name])}
        typed = typed_frame(self.frame[list(kinds)], kinds=kinds, totals=False) if kinds else {}
        return replace(self, frame=self.frame.assign(**{n: typed[n].array for n in kinds}))

    def examples(self, rows: np.ndarray, roles: Roles, costs: CostTable) -> Examples:
        """Of `rows` that have a label. `x` holds every column that was read."""
        part = self.take(rows)
        weight = row_weights(part.frame, roles.weight) * self.stands_for[rows]
        y = part.classes == POSITIVE
        return Examples(part.frame, y, costs.matrix(part.frame), weight, self.fixed)


def _alone(work: Callable[[], Any], share: Share) -> list[Any]:
    return [work()]


def read_sample(
    source: UserTable,
    roles: Roles,
    costs: CostTable,
    seed: int,
    size: sampling.SampleSize = sampling.FOR_HOLDING,
    share: Share = WHOLE,
    from_each: FromEach = _alone,
) -> TableSample:
    """With several processes, each reads its `share`, and all end with the same sample."""
    if roles.target in costs.columns:
        raise InputError(f"the target `{roles.target}` cannot be part of a cost")
    if priced := set(roles.protected) & set(costs.columns):
        raise InputError(f"`{min(priced)}` is protected, so it cannot be part of a cost")
    needed = {*costs.columns, roles.target, roles.weight, roles.time, roles.group, roles.incumbent}
    needed |= {*roles.protected, roles.score} | (set(source.names()) - roles.set_aside().keys())
    kinds: dict[str, Kind] = {name: "text" for name in roles.unused_ids if name not in needed}
    kinds |= {n: "number" for n in (*costs.columns, roles.weight, *roles.directions) if n}
    columns = [name for name in source.names() if name in needed or name in kinds]
    width = len(columns) + _COLUMNS_OF_AN_ENTITY * len(roles.entity or ())
    most = min(size.most, MAX_CELLS_PER_CLASS // width)
    own: list[TableSample] = []
    if roles.entity:  # History takes the whole log, so each process reads it all.
        share, from_each = WHOLE, _alone

    def read() -> np.ndarray:
        frames = batches_in_units(source, with_zones(columns), kinds, costs.units, share)
        own.extend(_bounded(_batches(frames, roles, costs, share), most, seed))
        return sum((part.seen for part in own), np.zeros(3, np.int64))

    room = size.room(np.sum(from_each(read, share), axis=0)).clip(max=most)
    shares = from_each(lambda: [_joined(own).thinned(room, seed)] if own else [], share)
    sample = _joined([part for parts in shares for part in parts]).thinned(room, seed)
    return sample if share == WHOLE else sample.picked(np.argsort(sample.numbers))


def _batches(
    frames: Iterator[pd.DataFrame], roles: Roles, costs: CostTable, share: Share
) -> Iterator[TableSample]:
    """Every labelled row's costs are checked, whether or not the sample keeps it."""
    labels, n_rows = Labels(roles.target, roles.positive), 0
    for frame, zones in map(parted, filter(len, frames)):
        classes, first = labels(frame), n_rows + 1
        n_rows += len(frame)
        numbers = np.arange(first, n_rows + 1) if share == WHOLE else frame.index.to_numpy()
        priced = frame.loc[classes != UNKNOWN, costs.columns]
        fixed = FixedCosts.of(costs.matrix(priced)) if len(priced) else None
        yield TableSample(frame, classes, numbers, np.bincount(classes, minlength=3), fixed, zones)


def _bounded(batches: Iterator[TableSample], most: int, seed: int) -> list[TableSample]:
    """Parts that hold the `most` lowest keys of each class, and few other rows."""
    parts, room, bars = [], np.array([most, most, _UNKNOWN_ROWS]), np.ones(3)
    for batch in batches:
        under = random_keys(batch.numbers, seed + 1) < bars[batch.classes]
        parts.append(batch.take(np.flatnonzero(under)))
        held = sum(np.bincount(part.classes, minlength=3) for part in parts)
        if (full := held > _SLACK * room).any():
            parts = [whole := _joined(parts).thinned(room[:2], seed)]
            keys = random_keys(whole.numbers, seed + 1)
            bars[full] = [keys[whole.classes == label].max() for label in np.flatnonzero(full)]
    return parts


def _joined(parts: list[TableSample]) -> TableSample:
    if len(parts) == 1:
        return parts[0]
    fixed = [part.fixed for part in parts if part.fixed]
    return TableSample(
        pd.concat(part.frame for part in parts),
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.numbers for part in parts]),
        np.sum([part.seen for part in parts], axis=0),
        reduce(and_, fixed) if fixed else None,
        pd.concat(part.zones for part in parts),
    )
