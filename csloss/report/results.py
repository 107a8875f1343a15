"""What training finds. `plain.to_plain` turns each result into its documented dict."""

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
    units: dict[str, str] | None = None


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
    currency: str | None = None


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
class Period:
    """`passed` rows took the first action, and `caught` positives another."""

    first: str
    last: str
    rows: float
    passed: float
    positives: float
    caught: float
    saved: float


@result
class OverTime:
    """`period` is such as "week". Without one, the `column` holds plain numbers, not dates."""

    column: str
    periods: list[Period]
    period: str | None = None
    saved_a_month: float | None = None


@result
class Ranking:
    auc: float
    gini: float
    ks: float


@result
class Effect:
    """The mean `risk` with a number set `at` each value, or a category at each of its `levels`."""

    risk: list[float]
    at: list[float] | None = None
    levels: list[str] | None = None


@result
class GroupRates:
    """The share that got each action, and its `ratios` to the favoured group's.

    `missed` is of the positives, and `false_alarms` of the negatives.
    """

    rows: int
    actions: list[Interval]
    ratios: list[Interval] | None = None
    missed: Interval
    false_alarms: Interval
    predicted: float
    observed: Interval


@result
class Fairness:
    groups: dict[str, GroupRates]
    favoured: str
    stand_ins: dict[str, float]


@result
class Evidence(Preview, Tested, Measures):
    """A policy's estimate. The parts with a default need a probability, dates or an option."""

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
    directions: dict[str, int] = field(default_factory=dict)
    fairness: dict[str, Fairness] = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    over_time: OverTime | None = None
    ranking: Ranking | None = None
    boundary: Boundary | None = None
    capacity_curve: dict[str, CapacityCurve] | None = None
    calibration: Calibration | None = None
    close_calls: Calibration | None = None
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
