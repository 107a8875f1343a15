"""From typed columns to numbers: numbers as they are, dates in parts, categories one-hot."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.errors import InputError, InputWarning
from csloss.names import label_key
from csloss.tables import Kind, kind_of

MAX_LEVELS = 64
MAX_REMEMBERED_LEVELS = 20_000
MISSING_LEVEL = ""
_DAY = 86_400
FLOAT32_MAX = float(np.finfo(np.float32).max)


def date_parts(seconds: Any) -> tuple[Any, ...]:
    """Days since 1970, hour, weekday and day of the year, of one time or an array of them."""
    days = seconds / _DAY
    return days, seconds % _DAY / 3_600, (seconds // _DAY + 3) % 7, days % 365.2425


N_DATE_PARTS = len(date_parts(0))


def seconds_of(dates: pd.Series) -> np.ndarray:
    """Whole seconds since 1970, NaN where missing."""
    stamps = dates.to_numpy().astype("datetime64[s]")
    return np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64))


def day_numbers(dates: pd.Series) -> np.ndarray:
    """Days since 1970, of a column in which none may be missing."""
    if (missing := dates.isna().to_numpy()).any():
        raise InputError(f"the time `{dates.name}` is missing in row {dates.index[missing][0]}")
    return dates.to_numpy().astype("datetime64[D]").astype(np.int64)


def level_codes(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's position in a list of levels, in which spellings of one label are one level."""
    codes, spellings = pd.factorize(column)
    keys = [*map(label_key, spellings.tolist()), MISSING_LEVEL]
    merged, levels = pd.factorize(np.array(keys, dtype=object))
    return merged[codes], levels.tolist()


@dataclass(frozen=True)
class Encoder:
    """Gives `(N, width)` float32 with NaN for missing numbers: numbers, then dates, then levels.

    `levels` holds each category's levels, the most useful first. The first `MAX_LEVELS` get a
    column; rarer and unseen ones get none.
    """

    numbers: list[str]
    dates: list[str]
    levels: dict[str, list[str]]

    @classmethod
    def fit(cls, frame: pd.DataFrame, y: np.ndarray, rows: Any = slice(None)) -> Self:
        """Learn from these `rows` alone."""
        kinds = {name: kind_of(column) for name, column in frame.items()}
        return cls(
            [name for name, kind in kinds.items() if kind == "number"],
            [name for name, kind in kinds.items() if kind == "date"],
            {
                name: _ranked_levels(frame[name].iloc[rows], y[rows])
                for name, kind in kinds.items()
                if kind == "text"
            },
        )

    def to_dict(self) -> dict[str, Any]:
        return {"numbers": self.numbers, "dates": self.dates, "levels": self.levels}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        groups: list[tuple[Iterable[str], Kind]]
        groups = [(self.numbers, "number"), (self.dates, "date"), (self.levels, "text")]
        return {name: kind for names, kind in groups for name in names}

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each column lies in the result."""
        widths = [1] * len(self.numbers) + [N_DATE_PARTS] * len(self.dates)
        widths += [min(len(levels), MAX_LEVELS) for levels in self.levels.values()]
        edges = np.cumsum([0, *widths]).tolist()
        return {name: slice(*edges[i : i + 2]) for i, name in enumerate(self.kinds)}

    @cached_property
    def width(self) -> int:
        return max((span.stop for span in self.spans.values()), default=0)

    @cached_property
    def _ranks(self) -> dict[str, dict[str, int]]:
        return {
            name: {level: rank for rank, level in enumerate(levels)}
            for name, levels in self.levels.items()
        }

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        x = np.zeros((len(frame), self.width), dtype=np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            x[:, : len(self.numbers)] = frame[self.numbers].to_numpy(np.float32)
            for name in self.dates:
                x[:, self.spans[name]] = np.column_stack(date_parts(seconds_of(frame[name])))
        for name in self.levels:
            ranks = self.ranks(name, frame[name])
            rows = np.flatnonzero((ranks >= 0) & (ranks < MAX_LEVELS))
            x[rows, self.spans[name].start + ranks[rows]] = 1
        return np.clip(x, -FLOAT32_MAX, FLOAT32_MAX, out=x)

    def one(self, numbers: list[float], others: Mapping[str, Any]) -> tuple[np.ndarray, list[str]]:
        """`(1, width)` for one typed row, and its columns with a level that training lacked."""
        x, unseen = [*numbers], []
        for name in self.dates:
            stamp = others[name]
            x += date_parts(np.nan if stamp is pd.NaT else stamp.timestamp() // 1)
        x += [0.0] * (self.width - len(x))
        for name, ranks in self._ranks.items():
            text = others[name]
            rank = ranks.get(text)
            if rank is None:
                rank = ranks.get(MISSING_LEVEL if text is None else label_key(text))
            if rank is None:
                unseen += [name] if len(ranks) < MAX_REMEMBERED_LEVELS else []
            elif rank < MAX_LEVELS:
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
        """Each row's position among the category's levels; -1 where it was not seen."""
        codes, levels = level_codes(column)
        known = self._ranks[name]
        return np.array([known.get(level, -1) for level in levels])[codes]

    def count_unseen(self, frame: pd.DataFrame) -> dict[str, int]:
        """By category, the rows whose level training did not have."""
        counts = {
            name: int((self.ranks(name, frame[name]) < 0).sum())
            for name, levels in self.levels.items()
            if len(levels) < MAX_REMEMBERED_LEVELS
        }
        return {name: count for name, count in counts.items() if count}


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
    return [levels[i] for i in order[share[order] > 0][:MAX_REMEMBERED_LEVELS]]
