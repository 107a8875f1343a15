"""`csloss compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from csloss.cli import options as o
from csloss.errors import InputError
from csloss.files import atomic_path, check_output, numbered_folder

_METHODS = "More methods, with commas: trees, expected, c45, csc, weighted, metacost or all."


def compare(
    context: typer.Context,
    data: o.Data = None,
    methods: Annotated[list[str] | None, typer.Option(help=_METHODS)] = None,
    plot: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf file; by default in runs/1, runs/2...")
    ] = None,
    json: o.Json = False,
    recipe: o.Recipe = "fast",
    folds: o.Folds = 5,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    cost_fn: o.CostFn = None,
    cost_fp: o.CostFp = None,
    cost_tp: o.CostTp = None,
    cost_tn: o.CostTn = None,
    target: o.Target = None,
    positive: o.Positive = None,
    id: o.Id = None,
    exclude: o.Exclude = None,
    include: o.Include = None,
    weight: o.Weight = None,
    costs: o.Costs = None,
    set_: o.Set = None,
    time: o.Time = None,
    gap: o.Gap = None,
    group: o.Group = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
) -> None:
    """Cross-validate the fraud article's five methods, and others, on the same folds."""
    from csloss.cli.study import progress_bar, study_arguments
    from csloss.policy.storage import RUNS

    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot must end in .png, .svg or .pdf; got {plot}")
    check_output(plot or RUNS / "1", data)
    arguments = study_arguments(context.params)

    from csloss.report import plots, text
    from csloss.workflows.compare import compare

    named = [name for listed in methods or () for name in listed.split(",")]
    with progress_bar() as watcher:
        compared = compare(**arguments, methods=named, watcher=watcher)
    print(text.as_json(compared.evidence) if json else compared)
    plot = plot or numbered_folder(RUNS) / "compare.png"
    with atomic_path(plot) as draft:
        plots.comparison(compared).savefig(draft)
    print(f"\nThe plot is in {plot}", file=sys.stderr)
