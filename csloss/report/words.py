"""Figures and verdicts in words, for the terminal and the page alike."""

import math
from collections.abc import Callable

from csloss.costs.intervals import BETTER, WORSE, Interval
from csloss.report.results import CapacityUse, Check, Evidence, Preview


def money(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "n/a"
    if 0 < abs(value) < 0.1:
        return f"{value:.2g}"
    return f"{value:,.0f}" if abs(value) >= 100 or value % 1 == 0 else f"{value:,.2f}"


def share(value: float | None) -> str:
    return "n/a" if value is None or math.isnan(value) else f"{value:.3f}"


def span(interval: Interval | Check, shown: Callable[[float | None], str] = money) -> str:
    return f"{shown(interval.low)} to {shown(interval.high)}"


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


def estimate(evidence: Evidence) -> str:
    return (
        f"On {evidence.tested_rows:,} held-out rows, {evidence.tested_positives:,} of them "
        f"positive, it saved {money(evidence.saved.value)} (95% interval "
        f"{span(evidence.saved)}), where `{evidence.baseline_action}` for every row costs "
        f"{money(evidence.baseline)}. Savings: {share(evidence.savings.value)} "
        f"({span(evidence.savings, share)})."
    )


def history(evidence: Evidence) -> str | None:
    if not evidence.history:
        return None
    added = evidence.history.added
    return (
        f"History added {money(added.gain.value)} (95% interval {span(added.gain)}): on these "
        f"rows, one model ({added.against}) lost {money(added.cost)} without the history columns, "
        f"and {money(added.cost - added.gain.value)} with them."
    )


def table_facts(evidence: Preview) -> str:
    return (
        f"{evidence.title}: {evidence.rows:,} rows, {evidence.positive_share:.2%} "
        f"positive (`{evidence.target}` is `{evidence.labels['positive']}`)."
    )


def cautions(evidence: Evidence) -> list[str]:
    """All that a reader must know before trusting the figures."""
    changes = [
        f"Costs were changed after training ({change}). These figures are for the original costs."
        for change in evidence.changes
    ]
    capacities = [_capacity(found) for found in evidence.capacity]
    return [*changes, *filter(None, [evidence.caution]), *capacities, *notices(evidence)]


def notices(preview: Preview) -> list[str]:
    return [f"{notice[0].upper()}{notice[1:]}." for notice in preview.notices]


def learned_rows(count: int) -> str | None:
    text = f"{count:,} rows may have been learned from in training, so no money is judged on them."
    return text if count else None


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
