"""The figures that a manager and a reviewer sign off: the opening, periods, groups and columns."""

from collections.abc import Mapping
from typing import NamedTuple

from csloss.report import words
from csloss.report.results import Effect, Evidence, Fairness, Preview
from csloss.report.tables import Table
from csloss.report.words import part_of, percent, ratio, with_span

_SHOWN_COLUMNS = 10


class Tile(NamedTuple):
    title: str
    figure: str
    note: str


def tiles(evidence: Evidence) -> list[Tile]:
    e, shown, actions = evidence, words.in_currency(evidence), list(evidence.costs.actions)
    found = [Tile("Money saved", shown(e.saved.value), f"95%: {words.span(e.saved, shown)}")]
    if e.over_time and e.over_time.saved_a_month is not None:
        found.append(Tile("Saved a month", shown(e.over_time.saved_a_month), "at the tested rate"))
    if e.baseline:
        title = "Share of the cost saved" if e.baseline > 0 else "Rise in earnings"
        found.append(
            Tile(title, percent(e.savings.value), f"95%: {words.span(e.savings, percent)}")
        )
    passed = sum(cell.rows for cell in e.outcomes if not cell.action)
    found.append(Tile(f"`{actions[0]}` rate", part_of(passed, e.tested_rows), "of all rows"))
    name, positives = words.outcome(e), [cell for cell in e.outcomes if cell.positive]
    rows, volumes = [cell.rows for cell in positives], [cell.volume or 0 for cell in positives]
    caught = f"`{name}` caught"
    found.append(Tile(caught, part_of(sum(rows[1:]), sum(rows)), f"got {words.acted(actions)}"))
    if any(volumes):
        note = f"of the `{e.amount}` in `{name}` rows"
        found.append(Tile("Their money caught", part_of(sum(volumes[1:]), sum(volumes)), note))
    return found


def periods(evidence: Evidence) -> Table:
    over_time, name = evidence.over_time, words.outcome(evidence)
    assert over_time
    rows = [
        [
            words.dates(over_time, period.first, period.last),
            f"{period.rows:,.0f}",
            part_of(period.passed, period.rows),
            f"{period.positives:,.0f}",
            part_of(period.caught, period.positives),
            words.money(period.saved, evidence.currency),
        ]
        for period in over_time.periods
    ]
    first, title = next(iter(evidence.costs.actions)), over_time.period or over_time.column
    header = [title, "rows", f"`{first}` rate", f"`{name}`", "caught", "money saved"]
    return Table(header, rows, bars=[period.saved for period in over_time.periods])


def groups(fairness: Mapping[str, Fairness], evidence: Preview) -> dict[str, list[Table]]:
    """By protected column: its groups' actions and, where there are labels, their errors."""
    actions = list(evidence.costs.actions)
    return {
        name: [_actions(name, found, actions), *_errors(name, found, evidence)]
        for name, found in fairness.items()
    }


def _actions(name: str, found: Fairness, actions: list[str]) -> Table:
    rows = []
    for group, rates in found.groups.items():
        ratios = [with_span(one, ratio) for one in rates.ratios or ()] or ["1"] * len(actions)
        pairs = zip(map(with_span, rates.actions), ratios, strict=True)
        rows.append([group, f"{rates.rows:,}", *(cell for pair in pairs for cell in pair)])
    titles = (title for action in actions for title in (f"`{action}`", "ratio"))
    return Table([name, "rows", *titles], rows)


def _errors(name: str, found: Fairness, evidence: Preview) -> list[Table]:
    rows = [
        [
            group,
            with_span(rates.missed),
            with_span(rates.false_alarms),
            percent(rates.predicted),
            with_span(rates.observed),
        ]
        for group, rates in found.groups.items()
    ]
    actions = list(evidence.costs.actions)
    negative, positive = (words.outcome(evidence, side) for side in (False, True))
    header = [
        name,
        f"`{positive}` that got `{actions[0]}`",
        f"`{negative}` that got {words.acted(actions)}",
    ]
    header += ["predicted risk", f"were `{positive}`"]
    return [Table(header, rows)] if any(row[-1] != "n/a" for row in rows) else []


def importance(evidence: Evidence) -> Table:
    found = list(evidence.importance.items())[:_SHOWN_COLUMNS]
    rows = [[name, f"{move:.2f}"] for name, move in found]
    return Table(["column", "moves the log-odds by"], rows, bars=[move for _, move in found])


class Curve(NamedTuple):
    """An effect's points, as shares of its plot's width and height, with labels for some."""

    points: list[tuple[float, float]]
    ticks: list[tuple[float, str]]


def curve(effect: Effect, top: float) -> Curve:
    """The values are quantiles, so even steps give each stretch of rows its due."""
    at = effect.at or []
    places = [place / (len(at) - 1) if len(at) > 1 else 0.5 for place in range(len(at))]
    labels = [f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}" for value in at]
    ticks = list(zip(places, labels, strict=True))
    shown = ticks if len(ticks) <= 3 else [ticks[0], ticks[len(ticks) // 2], ticks[-1]]
    return Curve([(x, risk / top) for x, risk in zip(places, effect.risk, strict=True)], shown)
