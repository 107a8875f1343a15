"""Results as tables of text, which the terminal and the page lay out in their own ways."""

import math
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

from csloss.costs.cells import CELLS
from csloss.costs.intervals import Interval
from csloss.report.results import Compared, Evidence, Preview
from csloss.report.results_in_use import Check, Monitoring, Shift
from csloss.report.words import acted, in_currency, money, outcome, percent, share, span

_HISTORY_COLUMNS, _DRIFT_COLUMNS = 12, 10


class Table(NamedTuple):
    """The columns at the positions `text` are words; the others are figures.

    The page draws `bars`, one for each row.
    """

    header: list[str]
    rows: list[list[str]]
    text: tuple[int, ...] = (0,)
    bars: list[float] | None = None


def methods(evidence: Evidence, with_own: bool = True) -> Table:
    shown = in_currency(evidence)
    rows = [
        [
            name,
            shown(found.cost),
            shown(found.saved.value),
            percent(found.savings.value),
            f"{found.alerts:,}",
            f"{found.f1:.2f}",
        ]
        for name, found in evidence.methods.items()
        if with_own or name != evidence.method
    ]
    taken = acted(list(evidence.costs.actions))
    return Table(["held-out rows", "money lost", "money saved", "savings", taken, "F1"], rows)


def verdicts(evidence: Evidence, with_baseline: bool = True) -> Table:
    """The gain over the baseline, or over a rival that does the same, is the money saved."""
    shown = in_currency(evidence)
    rows = [
        [found.against, shown(found.gain.value), span(found.gain, shown), found.verdict]
        for found in evidence.verdicts.values()
        if with_baseline or not math.isclose(found.cost, evidence.baseline)
    ]
    return Table(["against", "gain", "95% interval", "verdict"], rows, (0, 3))


def outcomes(evidence: Evidence) -> Table:
    actions, found = list(evidence.costs.actions), evidence.outcomes
    header = ["outcome", "action", "rows", "money lost", f"total `{evidence.amount}`"]
    rows = [
        [
            outcome(evidence, cell.positive),
            actions[cell.action],
            f"{cell.rows:,}",
            money(cell.cost, evidence.currency),
            money(cell.volume),
        ]
        for cell in sorted(found, key=lambda cell: not cell.positive)
    ]
    rows.append(["all", "", "", money(evidence.cost, evidence.currency), ""])
    width = 4 if found[0].volume is None else 5
    return Table(header[:width], [row[:width] for row in rows], (0, 1))


def sensitivity(evidence: Evidence) -> Table:
    shown, actions = in_currency(evidence), list(evidence.costs.actions)
    cells = CELLS | {
        f"{action} if {side}": (label, at)
        for at, action in enumerate(actions)
        for label, side in enumerate(("negative", "positive"))
    }
    names = {name: _cell(evidence, actions[at], label) for name, (label, at) in cells.items()}
    names |= {name: f"`{name}`" for name in evidence.costs.parameters}
    rows = [
        [
            f"{names[found.cost]} \N{MULTIPLICATION SIGN} {found.factor:g}",
            shown(found.saved_as_is),
            shown(found.gain_of_deciding_again.value),
            span(found.gain_of_deciding_again, shown),
        ]
        for found in evidence.sensitivity or ()
    ]
    return Table(
        ["if the true cost is", "saved as is", "gain of deciding again", "95% interval"], rows
    )


def formulas(evidence: Preview) -> Table:
    titles = {
        "if_positive": f"cost if `{outcome(evidence)}`",
        "if_negative": f"cost if `{outcome(evidence, False)}`",
    }
    if any("spend" in costs for costs in evidence.costs.actions.values()):
        titles["spend"] = "spends"
    rows = [
        [action, *(costs.get(side, "").removesuffix(".0") for side in titles)]
        for action, costs in evidence.costs.actions.items()
    ]
    return Table(["action", *titles.values()], rows, (0, 1, 2, 3))


def cost_examples(evidence: Preview) -> Table:
    costs, shown = evidence.costs, in_currency(evidence)
    cells = [(at, action, label) for at, action in enumerate(costs.actions) for label in (1, 0)]
    rows = [
        [
            found.row,
            *(f"{value:,.10g}" for value in found.values.values()),
            *(shown((found.if_negative, found.if_positive)[label][at]) for at, _, label in cells),
        ]
        for found in evidence.cost_examples
    ]
    priced = [_cell(evidence, action, label) for _, action, label in cells]
    return Table(["row", *costs.columns, *priced], rows)


def _cell(evidence: Preview, action: str, label: int) -> str:
    return f"{action} if {outcome(evidence, bool(label))}"


def columns(evidence: Preview) -> Table:
    """Columns that were treated alike share a line."""
    by_use: dict[str, list[str]] = {}
    for name, use in evidence.columns.items():
        by_use.setdefault(use, []).append(name)
    rows = [[", ".join(names), use] for use, names in by_use.items()]
    return Table(["column", "use"], rows, (0, 1))


def history(evidence: Evidence) -> Table:
    """The history columns among those that matter most."""
    meanings = evidence.history.meanings if evidence.history else {}
    rows = [[name, meanings[name]] for name in evidence.importance if name in meanings]
    return Table(["history column", "meaning"], rows[:_HISTORY_COLUMNS], (0, 1))


def comparison(evidence: Compared) -> Table:
    rows = [
        [
            name,
            _with_spread(found.folds.savings, share),
            _with_spread(found.folds.cost, money),
            _with_spread(found.folds.f1, "{:.2f}".format),
            f"{found.alerts:,}",
        ]
        for name, found in evidence.methods.items()
    ]
    return Table(["mean ± sd of folds", "savings", "money lost", "F1", "all alerts"], rows)


def paired(evidence: Compared) -> Table:
    rows = [
        [
            name,
            money(found.saved.value),
            money(found.versus_best.gain.value),
            span(found.versus_best.gain),
            _standing(name == evidence.best, found.versus_best.gain),
        ]
        for name, found in evidence.methods.items()
    ]
    return Table(["all folds", "money saved", "gap to best", "95% interval", ""], rows, (0, 4))


def monitoring(result: Monitoring) -> Table:
    measured: list[tuple[str, Check | None, Callable[[Any], str]]] = [
        ("realised cost", result.cost, money),
        ("positives", result.positives, "{:,.0f}".format),
        ("mean score", result.mean_score, "{:.3g}".format),
    ]
    rows = [
        [name, shown(found.value), shown(found.expected), span(found, shown), _state(found)]
        for name, found, shown in measured
        if found
    ]
    shifts = [("score", result.score)]
    shifts += [
        (f"`{name}`", found)
        for place, (name, found) in enumerate(result.columns.items())
        if found.alarm or place < _DRIFT_COLUMNS
    ]
    rows += [[f"drift of {name}", share(f.psi), "", "", _state(f)] for name, f in shifts]
    return Table(["check", "now", "expected", "band", ""], rows, (0, 4))


def _standing(is_best: bool, gap: Interval) -> str:
    return "best" if is_best else "worse" if gap.high < 0 else "no evidence of a gap"


def _state(found: Check | Shift) -> str:
    return "ALARM" if found.alarm else "ok"


def _with_spread(values: list[float], shown: Callable[[Any], str]) -> str:
    known = [value for value in values if not math.isnan(value)]
    if len(known) < 2:
        return "n/a"
    return f"{shown(statistics.fmean(known))} ± {shown(statistics.stdev(known))}"
