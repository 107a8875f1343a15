"""Figures and verdicts in words, for the terminal and the page alike."""

import math
from collections.abc import Callable, Iterable
from datetime import date
from functools import partial

from csloss.costs.intervals import BETTER, WORSE, Interval, share_interval
from csloss.costs.labels import POSITIVE_WORDS, are_yes_or_no
from csloss.names import name_key
from csloss.report.results import CapacityUse, Evidence, Fairness, OverTime, Preview
from csloss.report.results_in_use import Check

Shown = Callable[[float | None], str]
_SAYS_NOTHING = ("class", "label", "outcome", "target", "y")


def money(value: float | None, currency: str | None = None) -> str:
    if value is None or math.isnan(value):
        return "n/a"
    size = abs(value)
    digits = f"{size:,.0f}" if size >= 100 or size % 1 == 0 else f"{size:,.2f}"
    digits, minus = f"{size:.2g}" if 0 < size < 0.1 else digits, "-" if value < 0 else ""
    if currency and currency[-1].isalpha():
        return f"{currency}\N{NO-BREAK SPACE}{minus}{digits}"
    return f"{minus}{currency or ''}{digits}"


def in_currency(evidence: Preview) -> Shown:
    return partial(money, currency=evidence.currency)


def share(value: float | None) -> str:
    return "n/a" if value is None or math.isnan(value) else f"{value:.3f}"


def percent(value: float | None) -> str:
    """With enough digits that few does not read as none, nor nearly all as all."""
    if value is None or math.isnan(value):
        return "n/a"
    gap = min(abs(value), abs(1 - value))
    return f"{value:.{0 if gap < 1e-9 else 1 if gap >= 0.01 else 2 if gap >= 1e-4 else 4}%}"


def part_of(part: float, whole: float) -> str:
    return percent(part / whole if whole > 0 else None)


def ratio(value: float | None) -> str:
    return "n/a" if value is None or not math.isfinite(value) else f"{value:.2f}"


def span(interval: Interval | Check, shown: Shown = money) -> str:
    return f"{shown(interval.low)} to {shown(interval.high)}"


def with_span(interval: Interval, shown: Shown = percent) -> str:
    known = math.isfinite(interval.value)
    return f"{shown(interval.value)} ({span(interval, shown)})" if known else "n/a"


def outcome(evidence: Preview, positive: bool = True) -> str:
    """The user's word for a class: its label or, for a plain yes, the target's name."""
    side, target = "positive" if positive else "negative", evidence.target
    if not are_yes_or_no(set(evidence.labels.values())):
        return evidence.labels[side]
    if evidence.labels["positive"] not in POSITIVE_WORDS:
        return f"{target} = {evidence.labels[side]}"
    if name_key(target) in _SAYS_NOTHING:
        return side
    return ("" if positive else "not ") + target.removeprefix("is_")


def acted(actions: list[str]) -> str:
    """Any action but the first."""
    return _any_of(actions[1:])


def dates(over_time: OverTime, first: str, last: str) -> str:
    if over_time.period:
        days = map(date.fromisoformat, (first, last))
        first, last = (f"{day.day} {day:%b %Y}" for day in days)
    return first if first == last else f"{first} to {last}"


def headline(evidence: Evidence) -> str:
    """The policy pays only if it beats every rival that was tried."""
    verdicts = list(evidence.verdicts.values())
    for verdict in verdicts:
        if verdict.verdict == WORSE:
            return f"This policy is worse than {verdict.against}."
    for verdict in verdicts:
        if verdict.verdict != BETTER:
            return f"There is no evidence that this is better than {verdict.against}."
    return "This policy pays."


def what_it_does(evidence: Evidence) -> str:
    actions, when = list(evidence.costs.actions), ""
    if found := evidence.over_time:
        during = dates(found, found.periods[0].first, found.periods[-1].last)
        when = f", {during}" if found.period else f", with `{found.column}` {during}"
    return (
        f"For each row the policy weighs the risk of `{outcome(evidence)}` against what is at "
        f"stake, and chooses `{actions[0]}`{',' if len(actions) > 2 else ' or'} {acted(actions)}. "
        f"It was tested on {evidence.tested_rows:,} rows that it had not learned from{when}."
    )


def against(evidence: Evidence) -> str:
    verb = "costs" if evidence.baseline >= 0 else "earns"
    amount = money(abs(evidence.baseline), evidence.currency)
    return f"`{evidence.baseline_action}` for every row {verb} {amount}"


def estimate(evidence: Evidence) -> str:
    shown, over_time = in_currency(evidence), evidence.over_time
    monthly = over_time.saved_a_month if over_time else None
    return (
        f"On {evidence.tested_rows:,} held-out rows, {evidence.tested_positives:,} of them "
        f"`{outcome(evidence)}`, it saved {shown(evidence.saved.value)} (95% interval "
        f"{span(evidence.saved, shown)}), where {against(evidence)}. "
        f"Savings: {with_span(evidence.savings)} of that."
        + ("" if monthly is None else f" At this rate it saves {shown(monthly)} a month.")
    )


def history(evidence: Evidence) -> str | None:
    if not evidence.history:
        return None
    added, shown = evidence.history.added, in_currency(evidence)
    return (
        f"History added {shown(added.gain.value)} (95% interval {span(added.gain, shown)}): on "
        f"these rows, one model ({added.against}) lost {shown(added.cost)} without the history "
        f"columns, and {shown(added.cost - added.gain.value)} with them."
    )


def table_facts(evidence: Preview) -> str:
    return (
        f"{evidence.title}: {evidence.rows:,} rows, {evidence.positive_share:.2%} "
        f"positive (`{evidence.target}` is `{evidence.labels['positive']}`)."
    )


def promises(evidence: Evidence) -> list[str]:
    """What holds for every row, by construction."""
    by_sign = [[n for n, own in evidence.directions.items() if own == sign] for sign in (1, -1)]
    sentences = (
        "Risk never falls as {} rises.",
        "Risk never rises as {} rises.",
        "No decision reads {}.",
    )
    return [
        sentence.format(_any_of(names))
        for sentence, names in zip(sentences, (*by_sign, evidence.fairness), strict=True)
        if names
    ]


def groups(name: str, found: Fairness, first_action: str) -> str:
    told = ", ".join(f"`{feature}` ({value:.2f})" for feature, value in found.stand_ins.items())
    return (
        f"The groups of `{name}`, with 95% intervals. Ratios are to `{found.favoured}`, which gets "
        f"`{first_action}` most often. "
        + (
            f"These features stood in for it in training, by correlation from 0 to 1: {told}."
            if told
            else "No single feature stood in for it in training."
        )
    )


def close_calls(evidence: Evidence) -> str | None:
    if not (found := evidence.close_calls):
        return None
    rows = sum(found.rows)
    predicted, observed = (
        sum(n * value for n, value in zip(found.rows, values, strict=True))
        for values in (found.predicted, found.observed)
    )
    return (
        "Close calls are rows whose action differs between half and twice their odds. Their "
        f"predicted risk is {part_of(predicted, rows)}, and "
        f"{with_span(share_interval(observed, rows, rows))} were `{outcome(evidence)}`."
    )


def cautions(evidence: Evidence) -> list[str]:
    """All that a reader must know before trusting the figures."""
    changes = [
        f"Costs were changed after training ({change}). These figures are for the original costs."
        for change in evidence.changes
    ]
    capacities = [_capacity(found) for found in evidence.capacity]
    return [*changes, *filter(None, [evidence.caution]), *capacities]


def notices(preview: Preview) -> list[str]:
    return [f"{notice[0].upper()}{notice[1:]}." for notice in preview.notices]


def learned_rows(count: int) -> str | None:
    text = f"{count:,} rows may have been learned from in training, so no money is judged on them."
    return text if count else None


def _any_of(names: Iterable[str]) -> str:
    return " or ".join(f"`{name}`" for name in names)


def _capacity(found: CapacityUse) -> str:
    text = (
        f"`{found.action}` is held to {found.limit} on average by a cut-off, which used "
        f"{found.used:.0%} of that capacity on the tested rows. The rivals keep to it too."
    )
    if found.binds and found.used < 0.8:
        text += (
            " Many rows tie at the cut-off and all stay out, in these figures too; "
            "give the capacity when deciding, which fills it."
        )
    return text
