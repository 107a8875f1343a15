"""Rows to be scored, prepared as training's were: a table in batches, or one row by itself."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from operator import itemgetter
from struct import pack
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csloss.costs.table import CostTable
from csloss.errors import BadRows, InputError
from csloss.names import find_name
from csloss.preparation import zones
from csloss.preparation.encoding import FLOAT32_MAX, Encoder, warn_of_unseen
from csloss.preparation.units import batches_in_units, without_unit
from csloss.tables import Kind, ReadOptions, has_zone, typed_value, zone_of
from csloss.tables.options import DEFAULT_OPTIONS
from csloss.tables.source import WHOLE, Share
from csloss.tables.user_table import UserTable


class PreparedRow(NamedTuple):
    """`x` `(1, width)`, each action's two costs, and the columns with an unseen category.

    `priced` holds the values of the costs' columns, and `numbers` those of `Preparer.numbers`.
    """

    x: np.ndarray
    costs: list[tuple[float, float]]
    unseen: list[str]
    priced: dict[str, float]
    numbers: np.ndarray


@dataclass(frozen=True)
class Preparer:
    """Without `costs`, the caller prices the rows."""

    encoder: Encoder
    costs: CostTable | None = None

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Every column that a row must have."""
        return self.encoder.kinds | dict.fromkeys(self._cost_columns, "number")

    def frames(
        self, source: UserTable, extra: Mapping[str, Kind] = {}, share: Share = WHOLE
    ) -> Iterator[pd.DataFrame]:
        """Typed as in training, with the `extra` columns too."""
        kinds = {**extra, **self.kinds}
        zoned = self.encoder.calendar.zoned
        batches = batches_in_units(
            source, [*kinds, *map(zone_of, zoned)], kinds, self._units, share
        )
        return map(self.checked, batches)

    def checked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Refuses rows whose zones are not of training's sort, or whose probability is none."""
        if name := self.encoder.probability:
            scores, rows = frame[name].to_numpy(), frame.index
            bad = ((scores < 0) | (scores > 1)) & ~np.isin(scores, self.encoder.marks.get(name, []))
            if bad.any():
                raise BadRows.of(bad, lambda at: _no_probability(name, scores[at], rows[at]))
        return zones.checked(frame, self.encoder.calendar.zoned)

    def encoded(self, source: UserTable) -> np.ndarray:
        """`(N, width)`."""
        return self.encoder(self.whole(source))

    def whole(self, source: UserTable) -> pd.DataFrame:
        """All of a table, typed, with a warning of unseen categories."""
        frame = pd.concat(self.frames(source))
        warn_of_unseen(self.encoder.count_unseen(frame))
        return frame

    def one(self, row: Mapping[str, Any], read: ReadOptions = DEFAULT_OPTIONS) -> PreparedRow:
        """Without the cost of a DataFrame."""
        try:
            cells = self._numbers_of(row)
            others = {name: typed_value(row[name], kind, name, read) for name, kind in self._others}
        except KeyError:
            return self.one({name: row[find_name(name, row.keys())] for name in self.kinds}, read)
        except (TypeError, IndexError):
            raise InputError(f"a row must be a dict by column; got {type(row).__name__}") from None
        for name, had_zones in self.encoder.calendar.zoned.items():
            if has_zone(row[name]) != had_zones and others[name] is not pd.NaT:
                raise zones.other_sort(name, had_zones)
        if _plain_numbers(cells):
            numbers = features = _array(cells)
        else:
            bare = map(without_unit, cells, map(self._units.get, self.numbers))
            numbers = _array(list(map(_number, bare, self.numbers, repeat(read))))
            features = numbers.clip(-FLOAT32_MAX, FLOAT32_MAX)
        if score := self.encoder.probability:
            value = numbers[0]
            if (value < 0 or value > 1) and value not in self.encoder.marks.get(score, ()):
                raise InputError(_no_probability(score, value))
        priced = {name: float(numbers[at]) for name, at in self._cost_places}
        costs = self.costs.of_one(priced) if self.costs else []
        x, unseen = self.encoder.one(features[: len(self.encoder.numbers)], others)
        return PreparedRow(x, costs, unseen, priced, numbers)

    @property
    def _units(self) -> dict[str, str]:
        return self.costs.units if self.costs else {}

    @property
    def _cost_columns(self) -> list[str]:
        return self.costs.columns if self.costs else []

    @cached_property
    def numbers(self) -> list[str]:
        return list(dict.fromkeys([*self.encoder.numbers, *self._cost_columns]))

    @cached_property
    def _numbers_of(self) -> Callable[[Mapping[str, Any]], Sequence[Any]]:
        """Twice as fast as a loop, but only for several names does `itemgetter` give a tuple."""
        if len(self.numbers) > 1:
            return itemgetter(*self.numbers)
        return partial(_values, self.numbers)

    @cached_property
    def _others(self) -> list[tuple[str, Kind]]:
        return [
            (name, kind)
            for name, kind in self.kinds.items()
            if kind != "number" or name in self.encoder.categories
        ]

    @cached_property
    def _cost_places(self) -> list[tuple[str, int]]:
        return [(name, self.numbers.index(name)) for name in self._cost_columns]


def _no_probability(name: str, value: float, row: Any = None) -> str:
    where = "" if row is None else f" in row {row}"
    return (
        f"the score `{name}` is {float(value):.15g}{where}, but in training it was a probability; "
        "give one from 0 to 1, or leave it empty if there is no score"
    )


def _values(names: list[str], row: Mapping[str, Any]) -> list[Any]:
    return [row[name] for name in names]


def _plain_numbers(values: Sequence[Any]) -> bool:
    """Whether all are numbers that float32 holds. One call checks them all."""
    try:
        return math.hypot(*values) < FLOAT32_MAX
    except (TypeError, OverflowError):
        return False


def _array(numbers: Sequence[float]) -> np.ndarray:
    return np.frombuffer(pack(f"{len(numbers)}d", *numbers))  # Twice as fast as np.array.


def _number(value: Any, name: str, read: ReadOptions) -> float:
    if value is None or (isinstance(value, float) and not math.isinf(value)):
        return math.nan if value is None else value
    return typed_value(value, "number", name, read)
