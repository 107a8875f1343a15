"""From typed columns to numbers: numbers as they are, dates in parts, categories one-hot."""

import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.costs.labels import NEGATIVE_WORDS, POSITIVE_WORDS, are_yes_or_no
from csloss.errors import InputWarning
from csloss.names import label_key, name_key
from csloss.preparation.dates import Calendar
from csloss.preparation.values import DAY, MISSING_LEVEL, level_codes, seconds_of
from csloss.tables import Kind, kind_of

MAX_LEVELS = 64
_MAX_REMEMBERED_LEVELS = 20_000
_RARE, _UNSEEN = -1, -2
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
class Encoder:
    """Gives `(N, width)` float32 with NaN for missing numbers: numbers, then dates, then levels.

    Each of a category's `levels` gets a column. Its `rare` ones get none, and are remembered by
    checksum alone, to be told from unseen ones; None stands for too many to remember.
    """

    numbers: list[str]
    calendar: Calendar
    levels: dict[str, list[str]]
    rare: dict[str, list[int] | None] = field(default_factory=dict)

    @classmethod
    def fit(cls, frame: pd.DataFrame, y: np.ndarray, calendar: Calendar) -> Self:
        # By name, so that the order of a file's columns changes no result.
        kinds = {name: kind_of(frame[name]) for name in sorted(frame.columns, key=name_key)}
        ranked = {name: _ranked_levels(frame[name], y) for name in kinds if kinds[name] == "text"}
        return cls(
            [name for name, kind in kinds.items() if kind == "number"],
            replace(calendar, parts={n: calendar.parts[n] for n in kinds if kinds[n] == "date"}),
            {name: levels[:MAX_LEVELS] for name, levels in ranked.items()},
            {name: _remembered(levels[MAX_LEVELS:]) for name, levels in ranked.items()},
        )

    @property
    def dates(self) -> dict[str, list[str]]:
        return self.calendar.parts

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        groups: list[tuple[Iterable[str], Kind]]
        groups = [(self.numbers, "number"), (self.dates, "date"), (self.levels, "text")]
        return {name: kind for names, kind in groups for name in names}

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each column lies in the result."""
        widths = [1] * len(self.numbers) + [len(parts) for parts in self.dates.values()]
        widths += [len(levels) for levels in self.levels.values()]
        edges = np.cumsum([0, *widths]).tolist()
        return {name: slice(*edges[i : i + 2]) for i, name in enumerate(self.kinds)}

    @cached_property
    def width(self) -> int:
        return max((span.stop for span in self.spans.values()), default=0)

    @cached_property
    def _ranks(self) -> dict[str, dict[str, int]]:
        return {name: _ranks_by_spelling(levels) for name, levels in self.levels.items()}

    @cached_property
    def _checksums(self) -> dict[str, set[int] | None]:
        return {name: None if sums is None else set(sums) for name, sums in self.rare.items()}

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        x = np.zeros((len(frame), self.width), dtype=np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            x[:, : len(self.numbers)] = frame[self.numbers].to_numpy(np.float32)
            seconds = {name: seconds_of(frame[name]) for name in self.dates}
            for place, part in enumerate(self._date_parts(seconds), len(self.numbers)):
                x[:, place] = part
        for name in self.levels:
            ranks = self.ranks(name, frame[name])
            rows = np.flatnonzero(ranks >= 0)
            x[rows, self.spans[name].start + ranks[rows]] = 1
        return np.clip(x, -FLOAT32_MAX, FLOAT32_MAX, out=x)

    def one(self, numbers: list[float], others: Mapping[str, Any]) -> tuple[np.ndarray, list[str]]:
        """`(1, width)` for one typed row, and its columns with a level that training lacked."""
        stamps = ((name, others[name]) for name in self.dates)
        seconds = {name: np.nan if at is pd.NaT else at.timestamp() // 1 for name, at in stamps}
        x, unseen = [*numbers, *self._date_parts(seconds)], []
        x += [0.0] * (self.width - len(x))
        for name, ranks in self._ranks.items():
            text = others[name]
            rank = ranks.get(text)
            if rank is None:
                rank = self._rank(name, MISSING_LEVEL if text is None else label_key(text))
            if rank == _UNSEEN:
                unseen.append(name)
            elif rank != _RARE:
                x[self.spans[name].start + rank] = 1.0
        return np.array([x], dtype=np.float32), unseen

    def typical(self, x: np.ndarray) -> list[float]:
        """An ordinary row among these encoded ones: medians, and each category's commonest."""
        ordered = np.sort(x, axis=0)
        row = np.nan_to_num(ordered[(~np.isnan(x)).sum(axis=0) // 2, np.arange(self.width)])
        for span in map(self.spans.__getitem__, self.levels):
            counts = x[:, span].sum(axis=0)
            row[span] = np.arange(len(counts)) == counts.argmax()
        return row.tolist()

    def ranks(self, name: str, column: pd.Series) -> np.ndarray:
        """Each row's position among the category's levels; below 0 for a rare or unseen one."""
        codes, levels = level_codes(column)
        return np.array([self._rank(name, level) for level in levels])[codes]

    def count_unseen(self, frame: pd.DataFrame) -> dict[str, int]:
        """By category, the rows whose level training did not have."""
        counts = {name: (self.ranks(name, frame[name]) == _UNSEEN).sum() for name in self.levels}
        return {name: int(count) for name, count in counts.items() if count}

    def _date_parts(self, seconds: Mapping[str, Any]) -> list[Any]:
        event = seconds.get(self.calendar.event or "", np.nan)
        dates = self.dates.items()
        return [_DATE_PARTS[part](seconds[name], event) for name, parts in dates for part in parts]

    def _rank(self, name: str, level: str) -> int:
        if level in self._ranks[name]:
            return self._ranks[name][level]
        rare = self._checksums.get(name, ())
        return _RARE if rare is None or _checksum(level) in rare else _UNSEEN


def warn_of_unseen(counts: Mapping[str, int]) -> None:
    if counts:
        listed = ", ".join(f"{count:,} in `{name}`" for name, count in counts.items())
        message = f"rows with a category unseen in training are decided without it: {listed}"
        warnings.warn(message, InputWarning, stacklevel=3)


def _ranked_levels(column: pd.Series, y: np.ndarray) -> list[str]:
    """By their share of either class, so that a level common among rare positives is kept."""
    codes, levels = level_codes(column)
    share = np.bincount(codes, 1 / np.bincount(y)[y.astype(np.intp)], minlength=len(levels))
    order = np.lexsort((np.array(levels, dtype=object), -share))
    return [levels[i] for i in order[share[order] > 0]]


def _ranks_by_spelling(levels: list[str]) -> dict[str, int]:
    """Another program may send 1 for a yes, or drop the leading zeros of a code."""
    ranks = {level: rank for rank, level in enumerate(levels)}
    aliases = {level.lstrip("0"): rank for level, rank in ranks.items() if level.isdigit()}
    aliases.pop(MISSING_LEVEL, None)
    if are_yes_or_no(ranks.keys() - {MISSING_LEVEL}):
        for words in (POSITIVE_WORDS, NEGATIVE_WORDS):
            for level in sorted(words & ranks.keys()):
                aliases |= dict.fromkeys(words, ranks[level])
    return aliases | ranks


def _remembered(levels: list[str]) -> list[int] | None:
    return sorted(map(_checksum, levels)) if len(levels) <= _MAX_REMEMBERED_LEVELS else None


def _checksum(level: str) -> int:
    return zlib.crc32(level.encode(errors="replace"))
