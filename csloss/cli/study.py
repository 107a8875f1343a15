"""What `train` and `compare` share: the table with its costs, and showing progress."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from csloss.cli import options as o
from csloss.datasets.cards import article_costs, fetch_creditcard, simulate_cards
from csloss.errors import InputError
from csloss.evaluation.preview import Watcher
from csloss.report import text
from csloss.report.results import Preview


def study_arguments(
    data: str | None,
    columns: o.ColumnOptions,
    costs: o.CostOptions,
    fit: o.FitOptions,
    file: o.FileOptions,
) -> dict[str, Any]:
    """The keywords that `csloss.train` and `csloss.compare` share."""
    stated = vars(columns) | vars(costs) | vars(fit)
    stated |= {"parameters": o.assignments("--set", costs.parameters), "read": file.read}
    given = {name: value for name, value in stated.items() if value is not None}
    arguments = _table(data, has_cost_file=costs.costs is not None) | given
    if "target" not in arguments:
        raise InputError("name the column of outcomes with --target")
    return arguments


def _table(data: str | None, has_cost_file: bool) -> dict[str, Any]:
    """Only the two card tables come with a target and costs: the fraud article's."""
    if data is None:
        table = {"data": simulate_cards(), "title": "Simulated card transactions"}
        target, amount = "fraud", "amount"
    elif data == "creditcard" and not Path(data).exists():
        table = {"data": fetch_creditcard(), "title": "Worldline and ULB card transactions"}
        target, amount = "Class", "Amount"
    else:
        return {"data": data}
    return {**table, "target": target, **({} if has_cost_file else article_costs(amount))}


class _Bar(Watcher):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def started(self, preview: Preview, steps: int) -> None:
        print(text.preview(preview), end="\n\n", file=sys.stderr)
        self.task = self.progress.add_task("Training", total=steps)
        self.progress.start()

    def advanced(self) -> None:
        self.progress.advance(self.task)


@contextmanager
def progress_bar() -> Iterator[Watcher]:
    progress = Progress(console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False)
    try:
        yield _Bar(progress)
    finally:
        if progress.tasks:
            progress.stop()
