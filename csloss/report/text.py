"""Results as plain text."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from csloss.names import quoted
from csloss.report import sign_off, tables, words
from csloss.report.results import Compared, Evidence, Fairness, Preview
from csloss.report.results_in_use import Monitoring, WhatIf
from csloss.report.tables import Table

_WIDTH = 100
_WIDEST_CELL = 56
_PLOT_POINTS = ("scatter", "boundary", "capacity_curve", "effects")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A column's name must not steer the terminal.


def preview(evidence: Preview) -> str:
    """The table, what is done with each column, and the costs of a few real rows."""
    return _joined(
        f"{words.table_facts(evidence)} {evidence.validation}",
        tables.columns(evidence),
        tables.cost_examples(evidence),
    )


def results(evidence: Evidence) -> str:
    return _joined(
        f"{words.headline(evidence)} {words.estimate(evidence)}",
        words.history(evidence),
        *words.cautions(evidence),
        *words.notices(evidence),
        tables.verdicts(evidence),
        tables.methods(evidence),
        *_groups(evidence.fairness, evidence),
    )


def summary(evidence: Evidence) -> str:
    return f"{preview(evidence)}\n\n{results(evidence)}"


def comparison(evidence: Compared) -> str:
    return _joined(
        f"{words.table_facts(evidence)} {evidence.validation}",
        evidence.caution,
        *words.notices(evidence),
        tables.comparison(evidence),
        tables.paired(evidence),
    )


def monitoring(result: Monitoring, evidence: Preview) -> str:
    state = f"ALARM: {'; '.join(result.alarms)}." if result.alarms else "No alarm."
    counts = f"{result.rows:,} rows, {result.labelled_rows:,} with labels."
    lacking = result.not_compared
    clocks = f"Times, watched only for going empty or constant: {quoted(result.not_watched)}."
    return _joined(
        f"{state} {counts}",
        words.learned_rows(result.learned_rows),
        tables.monitoring(result),
        clocks if result.not_watched else None,
        *_groups(result.fairness or {}, evidence),
        f"Protected columns that this table lacks: {quoted(lacking)}." if lacking else None,
    )


def what_if(result: WhatIf) -> str:
    return _joined(
        f"Of {result.labelled_rows:,} labelled rows, {result.changed_rows:,} change their "
        f"action. At the new costs that gains {words.money(result.gain.value)} (95% "
        f"interval {words.span(result.gain)}): {result.verdict}.",
        words.learned_rows(result.learned_rows),
        result.caution,
    )


def challenge(result: WhatIf) -> str:
    changes = [[change.before, change.after, f"{change.rows:,}"] for change in result.changes]
    return _joined(
        f"Verdict on {result.after} (new) against {result.before} (old): {result.verdict}.",
        f"On {result.labelled_rows:,} labelled rows the old policy costs "
        f"{words.money(result.cost + result.gain.value)} and the new one "
        f"{words.money(result.cost)}: a gain of {words.money(result.gain.value)} (95% interval "
        f"{words.span(result.gain)}).",
        None if result.same_costs else "Their costs differ; both are priced by the new policy's.",
        words.learned_rows(result.learned_rows),
        result.caution,
        f"{sum(change.rows for change in result.changes):,} of {result.rows:,} decisions change.",
        Table(["old", "new", "rows"], changes, text=(0, 1)) if changes else None,
    )


def as_json(result: dict[str, Any]) -> str:
    """For programs. The plots' points are left out."""
    return json.dumps(_without_plots(result), indent=1)


def _groups(fairness: dict[str, Fairness], evidence: Preview) -> Iterator[str | Table]:
    actions = list(evidence.costs.actions)
    for name, parts in sign_off.groups(fairness, evidence).items():
        yield words.groups(name, fairness[name], actions[0])
        yield from parts


def _without_plots(result: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in result.items() if key not in _PLOT_POINTS}
    if "methods" in kept:
        kept["methods"] = {name: _without_plots(one) for name, one in kept["methods"].items()}
    return kept


def _joined(*parts: str | Table | None) -> str:
    return "\n\n".join(
        "\n".join(_lines(part, _WIDTH)) if isinstance(part, str) else _laid_out(part)
        for part in parts
        if part
    )


def _lines(text: str, width: int) -> list[str]:
    return textwrap.wrap(_CONTROL.sub(" ", text), width, break_on_hyphens=False) or [""]


def _laid_out(table: Table) -> str:
    rows = [[_lines(cell, _WIDEST_CELL) for cell in row] for row in [table.header, *table.rows]]
    widths = [
        max(len(line) for cell in cells for line in cell) for cells in zip(*rows, strict=True)
    ]
    rows.insert(
        1, [["-" * width * bool(name)] for width, name in zip(widths, table.header, strict=True)]
    )
    lines = []
    for row in rows:
        for at in range(max(map(len, row))):
            cells = (
                format("".join(cell[at : at + 1]), f"{'<' if place in table.text else '>'}{width}")
                for place, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
