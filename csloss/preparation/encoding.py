"""From typed columns to numbers: numbers, dates in parts, categories, and derived columns."""

import warnings
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from csloss.errors import InputWarning
from csloss.preparation.categories import UNSEEN, Category
from csloss.preparation.derived import Formula, Rate
from csloss.preparation.values import DAY, as_born, seconds_of
from csloss.tables import Kind

FLOAT32_MAX = float(np.finfo(np.float32).max)

# Each from a date and the event date, as seconds: one of each, or arrays of them.
_DATE_PARTS: dict[str, Callable[[Any, Any], Any]] = {
    "day": lambda seconds, _: seconds / DAY,
    "age": lambda seconds, event: (event - seconds) / DAY,
    "hour": lambda seconds, _: seconds % DAY / 3_600,
    "weekday": lambda seconds, _: (seconds // DAY + 3) % 7,
    "season": lambda seconds, _: seconds / DAY % 365.2425,
}


@dataclass(frozen=True)
class Calendar:
    """The `parts` that each date column gives. "age" is its days before the `event` date.

    `zoned` says whether a column's times had zones. One that it lacks takes either sort.
    `births` are birth dates, which never lie ahead.
    """

    parts: dict[str, list[str]] = field(default_factory=dict)
    event: str | None = None
    zoned: dict[str, bool] = field(default_factory=dict)
    births: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Encoder:
    """Gives `(N, width)` float32, NaN where a number is missing.

    In order: `numbers` less their `offsets`, dates in parts, a column for each named level, one for
    each of a number's `marks`, then `rates` and `formulas`. A number that proved to be a code is
    among the `categories` too. Labels arrive `gap` after their rows. A `probability` is a score.
    """

    numbers: list[str]
    calendar: Calendar
    categories: dict[str, Category]
    offsets: dict[str, float] = field(default_factory=dict)
    marks: dict[str, list[float]] = field(default_factory=dict)
    rates: list[Rate] = field(default_factory=list)
    formulas: list[Formula] = field(default_factory=list)
    gap: float = 0.0
    probability: str | None = None

    @property
    def dates(self) -> dict[str, list[str]]:
        return self.calendar.parts

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each category's named levels."""
        return {name: c.levels for name, c in self.categories.items() if c.levels}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = dict.fromkeys(self.numbers, "number")
        kinds |= dict.fromkeys(self.dates, "date")
        return kinds | {name: category.kind for name, category in self.categories.items()}

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each column's number, date parts or named levels lie in the result."""
        widths = dict.fromkeys(self.numbers, 1)
        widths |= {name: len(own) for name, own in (self.dates | self.levels).items()}
        edges = np.cumsum([0, *widths.values()]).tolist()
        return {name: slice(*edges[i : i + 2]) for i, name in enumerate(widths)}

    @cached_property
    def sources(self) -> list[tuple[str, ...]]:
        """For each encoded column, the table's columns that it is made from."""
        sources: list[tuple[str, ...]]
        sources = [(name,) for name, at in self.spans.items() for _ in range(at.start, at.stop)]
        sources += [(name,) for name, _, _ in self._marks]
        for column in self.derived:
            names = [sources[place][0] for place in column.places]
            sources.append((*names, column.category) if column.category else tuple(names))
        return sources

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """For each of the table's columns, every encoded one that it has a part in."""
        places: dict[str, list[int]] = {name: [] for name in self.kinds}
        for place, names in enumerate(self.sources):
            for name in dict.fromkeys(names):
                places[name].append(place)
        return places

    @cached_property
    def width(self) -> int:
        return len(self.sources)

    def findings(self) -> dict[str, list[str]]:
        """By column, what fitting made of it beyond its kind, in words."""
        found = {
            name: [f"{mark:.15g} is a mark" for mark in own] for name, own in self.marks.items()
        }
        for name in self.categories.keys() - self.levels.keys():
            found.setdefault(name, []).append("also a category")
        for formula, names in zip(self.formulas[::-1], self.sources[::-1], strict=False):
            found.setdefault(names[0], []).append(f"also {formula.in_words(names)}")
        return found

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        return np.ascontiguousarray(self.by_column(frame))

    def by_column(self, frame: pd.DataFrame, skip: Set[str] = frozenset()) -> np.ndarray:
        """The same values, with each column together in memory, as they are quickest to make.

        The numbers in `skip` are not filled in.
        """
        x, ranks = self.plain(frame, skip)
        for place, column in enumerate(self.derived, self.first_derived):
            x[:, place] = finite(column(x.T, ranks))
        return x

    def one(self, numbers: np.ndarray, others: Mapping[str, Any]) -> tuple[np.ndarray, list[str]]:
        """`(1, width)` for one typed row, and its columns with a level that training lacked."""
        stamps = ((name, others[name]) for name in self.dates)
        seconds = {name: np.nan if at is pd.NaT else at.timestamp() // 1 for name, at in stamps}
        row, ranks = np.zeros(self.width, np.float32), {}
        row[: len(numbers)] = numbers
        for place, part in enumerate(self._date_parts(seconds), len(numbers)):
            row[place] = part
        for name, category in self.categories.items():
            ranks[name] = rank = category.rank_of_one(others[name])
            if 0 <= rank < len(category.levels):
                row[self.spans[name].start + rank] = 1.0
        for name, offset in self.offsets.items():
            at = self.spans[name].start
            row[at] = numbers[at] - offset
        for place, (_, at, mark) in enumerate(self._marks, self.first_derived - len(self._marks)):
            if numbers[at] == mark:
                row[at], row[place] = np.nan, 1.0
        for place, column in enumerate(self.derived, self.first_derived):
            row[place] = min(max(column(row, ranks), -FLOAT32_MAX), FLOAT32_MAX)
        return row[None], [name for name in self.levels if ranks[name] == UNSEEN]

    def typical(self, x: np.ndarray) -> list[float]:
        """An ordinary row among these encoded ones: medians, and each category's commonest."""
        ordered = np.sort(x, axis=0)
        row = np.nan_to_num(ordered[(~np.isnan(x)).sum(axis=0) // 2, np.arange(self.width)])
        for span in map(self.spans.__getitem__, self.levels):
            counts = x[:, span].sum(axis=0)
            row[span] = (np.arange(len(counts)) == counts.argmax()) & (counts.sum() > len(x) / 2)
        return row.tolist()

    def ranks(self, name: str, column: pd.Series) -> np.ndarray:
        """Each row's position among the category's named levels; below 0 for any other."""
        ranks = self.categories[name].ranks(column)
        return np.where(ranks < len(self.levels[name]), ranks, UNSEEN)

    def count_unseen(self, frame: pd.DataFrame) -> dict[str, int]:
        """By category, the rows whose level training did not have."""
        counts = {n: (self.categories[n].ranks(frame[n]) == UNSEEN).sum() for n in self.levels}
        return {name: int(count) for name, count in counts.items() if count}

    @cached_property
    def derived(self) -> Sequence[Rate | Formula]:
        return [*self.rates, *self.formulas]

    @cached_property
    def first_derived(self) -> int:
        return self.width - len(self.derived)

    @cached_property
    def _marks(self) -> list[tuple[str, int, float]]:
        return [(n, self.spans[n].start, mark) for n, marks in self.marks.items() for mark in marks]

    @cached_property
    def parts(self) -> list[tuple[str, str]]:
        return [(name, part) for name, parts in self.dates.items() for part in parts]

    def _date_parts(self, seconds: Mapping[str, Any]) -> list[Any]:
        event = seconds.get(self.calendar.event or "", np.nan)
        seconds = {**seconds, **{n: as_born(seconds[n], event) for n in self.calendar.births}}
        return [_DATE_PARTS[part](seconds[name], event) for name, part in self.parts]

    def plain(
        self, frame: pd.DataFrame, skip: Set[str] = frozenset()
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """All but the derived columns, and each category's ranks."""
        x = np.empty((len(frame), self.width), np.float32, order="F")
        x[:, len(self.numbers) :] = 0
        with np.errstate(over="ignore", invalid="ignore"):
            for place, name in enumerate(self.numbers):
                x[:, place] = 0 if name in skip else frame[name].to_numpy()
            for name, offset in self.offsets.items():
                x[:, self.spans[name].start] = frame[name].to_numpy(np.float64) - offset
            seconds = {name: seconds_of(frame[name]) for name in self.dates}
            for place, part in enumerate(self._date_parts(seconds), len(self.numbers)):
                x[:, place] = part
        ranks = {name: category.ranks(frame[name]) for name, category in self.categories.items()}
        for name, levels in self.levels.items():
            rows = np.flatnonzero((ranks[name] >= 0) & (ranks[name] < len(levels)))
            x[rows, self.spans[name].start + ranks[name][rows]] = 1
        first = self.first_derived - len(self._marks)
        for place, (name, at, mark) in enumerate(self._marks, first):
            rows = frame[name].to_numpy() == mark
            x[rows, at], x[rows, place] = np.nan, 1
        return np.clip(x, -FLOAT32_MAX, FLOAT32_MAX, out=x), ranks


def finite(values: np.ndarray) -> np.ndarray:
    return values.clip(-FLOAT32_MAX, FLOAT32_MAX)


def warn_of_unseen(counts: Mapping[str, int]) -> None:
    if counts:
        listed = ", ".join(f"{count:,} in `{name}`" for name, count in counts.items())
        message = f"rows with a category unseen in training are decided without it: {listed}"
        warnings.warn(message, InputWarning, stacklevel=3)
