"""What the workflows find. `plain.to_plain` turns each result into its documented dict."""

from dataclasses import dataclass, field
from typing import Any, dataclass_transform

from csloss.costs.intervals import Interval


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
def result(kind: Any) -> Any:
    return dataclass(frozen=True, kw_only=True)(kind)


@result
class StatedCosts:
    actions: dict[str, dict[str, str]]
    parameters: dict[str, float]
    columns: list[str]


@result
class CostExample:
    row: str
    values: dict[str, float]
    if_negative: list[float]
    if_positive: list[float]


@result
class Preview:
    """A table and its costs, before any training."""

    title: str
    rows: int
    target: str
    labels: dict[str, str]
    positive_share: float
    columns: dict[str, str]
    costs: StatedCosts
    cost_examples: list[CostExample]
    notices: list[str]
    validation: str
    amount: str


@result
class Tested:
    """The held-out rows, and what the cheapest single action costs on them."""

    tested_rows: int
    tested_positives: int
    caution: str | None
    baseline: float
    baseline_action: str


@result
class Measures:
    cost: float
    saved: Interval
    savings: Interval
    alerts: int
    f1: float


@result
class Verdict:
    against: str
    cost: float
    gain: Interval
    verdict: str


@result
class Outcome:
    positive: bool
    action: int
    rows: int
    cost: float
    volume: float | None


@result
class Scatter:
    score: list[float]
    amount: list[float]
    positive: list[int]
    action: list[int]


@result
class Boundary:
    """For each action after the first, the risk at which it `starts`, by `amount`."""

    amount: list[float]
    starts: list[list[float]]


@result
class CapacityCurve:
    alerts: list[float]
    saved: list[float]


@result
class Calibration:
    predicted: list[float]
    observed: list[float]
    rows: list[float]


@result
class Sensitivity:
    cost: str
    factor: float
    saved_as_is: float
    gain_of_deciding_again: Interval


@result
class CapacityUse:
    action: str
    limit: str
    binds: bool
    used: float


@result
class HistoryGain:
    """What the history columns `added`, and what each one is."""

    added: Verdict
    meanings: dict[str, str]


@result
class Evidence(Preview, Tested, Measures):
    """A policy's estimate. The parts that are None by default need a probability, or entities."""

    method: str
    methods: dict[str, Measures]
    verdicts: dict[str, Verdict]
    outcomes: list[Outcome]
    scatter: Scatter
    seed: int
    blend: dict[str, float]
    importance: dict[str, float]
    capacity: list[CapacityUse]
    changes: list[str] = field(default_factory=list)
    boundary: Boundary | None = None
    capacity_curve: dict[str, CapacityCurve] | None = None
    calibration: Calibration | None = None
    sensitivity: list[Sensitivity] | None = None
    history: HistoryGain | None = None


@result
class ByFold:
    savings: list[float]
    cost: list[float]
    f1: list[float]


@result
class ComparedMethod(Measures):
    folds: ByFold
    versus_best: Verdict
    scatter: Scatter | None = None
    uses_rule: bool | None = None


@result
class Compared(Preview, Tested):
    best: str
    methods: dict[str, ComparedMethod]
    boundary: Boundary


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


@result
class WhatIf:
    labelled_rows: int
    learned_rows: int
    changed_rows: int
    cost: float
    gain: Interval
    verdict: str
    caution: str | None
