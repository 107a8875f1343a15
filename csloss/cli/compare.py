"""`csloss compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from csloss.cli import options as o
from csloss.errors import InputError
from csloss.files import atomic_path, check_output, numbered_folder

_METHODS = "More methods, with commas: trees, expected, c45, csc, weighted, metacost or all."
_WITHOUT = "Methods to leave out: those, or logistic, network, cost, logistic-rule, network-rule."


def compare(
    *,
    data: o.Data = None,
    methods: Annotated[list[str] | None, typer.Option(help=_METHODS)] = None,
    without: Annotated[list[str] | None, typer.Option(help=_WITHOUT)] = None,
    plot: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf file; by default in runs/1, runs/2...")
    ] = None,
    json: o.Json = False,
    fit: o.FitOptions,
    prices: o.CostOptions,
    columns: o.ColumnOptions,
    reading: o.FileOptions,
) -> None:
    """Cross-validate the fraud article's five methods, and others, on the same folds."""
    from csloss.cli.study import progress_bar, study_arguments
    from csloss.policy.storage import RUNS

    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot must end in .png, .svg or .pdf; got {plot}")
    check_output(plot or RUNS / "1", data)
    arguments = study_arguments(data, columns, prices, fit, reading)

    from csloss.report import plots, text
    from csloss.workflows.compare import compare

    with progress_bar() as watcher:
        compared = compare(
            **arguments, methods=methods or (), without=without or (), watcher=watcher
        )
    print(text.as_json(compared.evidence) if json else compared)
    plot = plot or numbered_folder(RUNS) / "compare.png"
    with atomic_path(plot) as draft:
        plots.comparison(compared).savefig(draft)
    print(f"\nThe plot is in {plot}", file=sys.stderr)
