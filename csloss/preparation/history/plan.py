"""Which columns of a log make its history, and how far back it looks."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from csloss.errors import InputError
from csloss.tables import Kind


@dataclass(frozen=True)
class LogRoles:
    """Who, when, how much and with what outcome.

    `dated` says that `time` holds dates, counted in seconds. `labels` spells the `target`'s
    "negative" and "positive". `id` tells a row that is seen twice from two that are alike.
    """

    time: str
    dated: bool
    entities: list[str]
    amount: str | None
    target: str | None
    labels: dict[str, str]
    id: str | None
    zoned: dict[str, bool] = field(default_factory=dict, kw_only=True)  # As a `Calendar`'s.

    def __post_init__(self) -> None:
        if not self.entities:
            raise InputError("name at least one entity, such as the card or the merchant")
        taken = {self.time: "time", self.amount: "amount", self.target: "target"}
        for name in taken.keys() & self.entities:
            raise InputError(f"`{name}` is the {taken[name]}, so it cannot be an --entity too")

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The columns that every row must have."""
        kinds: dict[str, Kind] = dict.fromkeys(self.entities, "text")
        kinds[self.time] = "date" if self.dated else "number"
        return kinds | ({self.amount: "number"} if self.amount else {})

    def partners(self, entity: int) -> list[int]:
        return [other for other in range(len(self.entities)) if other != entity]


@dataclass(frozen=True)
class History(LogRoles):
    """All that a policy keeps of its log: plain values, and no row.

    Attributes:
        gap: How old a row must be for its outcome to count. With None, no outcome does.
        windows: Lengths of time, shortest first.
        start: When the training log began. No history is asked for from before then.
        pause: A longer time without any row means that rows are missing.
    """

    gap: float | None
    windows: list[float]
    start: float
    pause: float

    @property
    def longest(self) -> float:
        return self.windows[-1]

    @cached_property
    def short_windows(self) -> list[float]:
        return self.windows[:-1] or self.windows

    @cached_property
    def outcome_windows(self) -> list[float]:
        """They end `gap` before the row."""
        return [] if self.gap is None else self.windows[-3:]

    @cached_property
    def reach(self) -> float:
        """No older row changes a column. Whether a row was large or new has its own window."""
        return self.longest + max(self.gap or 0, self.short_windows[-1])

    @property
    def warm(self) -> float:
        """From this time on, no window reaches back past the training log's start."""
        return self.start + self.longest + (self.gap or 0)

    @cached_property
    def ages(self) -> np.ndarray:
        """How long before a row each window starts; then the gap, and the outcomes' windows."""
        known = [] if self.gap is None else [self.gap + w for w in (0, *self.outcome_windows)]
        return np.array([*self.windows, *known], dtype=np.float64)
