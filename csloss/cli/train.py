"""`csloss train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from csloss.cli import options as o


def train(
    context: typer.Context,
    data: o.Data = None,
    out: Annotated[Path | None, typer.Option(help="A folder; by default runs/1, runs/2...")] = None,
    overwrite: o.Overwrite = False,
    loss: Annotated[
        str | None, typer.Option(help="Train the network alone, by cost, expected or bce.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="blend (the default), mlp, trees or linear.")
    ] = None,
    target: o.Target = None,
    positive: o.Positive = None,
    id: o.Id = None,
    exclude: o.Exclude = None,
    include: o.Include = None,
    weight: o.Weight = None,
    time: o.Time = None,
    gap: o.Gap = None,
    group: o.Group = None,
    incumbent: o.Incumbent = None,
    cost_fn: o.CostFn = None,
    cost_fp: o.CostFp = None,
    cost_tp: o.CostTp = None,
    cost_tn: o.CostTn = None,
    costs: o.Costs = None,
    set_: o.Set = None,
    capacity: o.Capacity = None,
    recipe: o.Recipe = "fast",
    folds: o.Folds = 5,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    json: o.Json = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
) -> None:
    """Find the decisions that lose the least money, and save them with a report."""
    from csloss.cli.study import progress_bar, study_arguments
    from csloss.files import check_output
    from csloss.policy import storage
    from csloss.report import text

    if out is None:
        check_output(storage.RUNS / "1")
    else:
        storage.check_folder(out, overwrite, data)
    arguments = study_arguments(context.params)
    limits = o.assignments("--capacity", capacity)

    from csloss.workflows.train import train

    with progress_bar() as watcher:
        policy = train(
            **arguments,
            loss=loss,
            model=model,
            incumbent=incumbent,
            capacity=limits,
            watcher=watcher,
        )
    folder = policy.save(out, overwrite)
    print(f"Saved to {folder}, with {folder / storage.REPORT}\n", file=sys.stderr)
    result = {"folder": str(folder)} | policy.evidence
    print(text.as_json(result) if json else text.results(result))
