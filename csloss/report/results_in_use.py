"""What monitoring and what-ifs find about a saved policy."""

from dataclasses import field

from csloss.costs.intervals import Interval
from csloss.report.results import Fairness, result


@result
class Shift:
    """A distribution against training's. `gone` is "empty" or "constant", if it has."""

    psi: float
    alarm: bool
    gone: str | None = None


@result
class Check:
    value: float
    expected: float | None
    low: float | None
    high: float | None
    alarm: bool


@result
class Monitoring:
    alarms: list[str] = field(default_factory=list)
    rows: int
    labelled_rows: int
    learned_rows: int
    score: Shift
    mean_score: Check
    columns: dict[str, Shift]
    not_watched: list[str]
    positives: Check | None
    cost: Check | None
    fairness: dict[str, Fairness] | None = None
    not_compared: list[str] | None = None


@result
class Change:
    before: str
    after: str
    rows: int


@result
class WhatIf:
    """`changes` are counted on all the `rows`, and the rest on those whose money is judged."""

    before: str
    after: str
    same_costs: bool
    rows: int
    changes: list[Change]
    labelled_rows: int
    learned_rows: int
    changed_rows: int
    cost: float
    gain: Interval
    verdict: str
    caution: str | None
