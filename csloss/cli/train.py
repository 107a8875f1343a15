"""`csloss train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from csloss.cli import options as o


def train(
    *,
    data: o.Data = None,
    out: Annotated[Path | None, typer.Option(help="A folder; by default runs/1, runs/2...")] = None,
    overwrite: o.Overwrite = False,
    loss: Annotated[
        str | None, typer.Option(help="Train the network alone, by cost, expected or bce.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="blend (the default), mlp, trees or linear.")
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(help="Decide by this column: your model's scores of rows new to it."),
    ] = None,
    columns: o.ColumnOptions,
    incumbent: o.Incumbent = None,
    prices: o.CostOptions,
    capacity: o.Capacity = None,
    sign_off: o.SignOffOptions,
    fit: o.FitOptions,
    json: o.Json = False,
    reading: o.FileOptions,
) -> None:
    """Find the decisions that lose the least money, and save them with a report."""
    from csloss.cli.study import progress_bar, study_arguments
    from csloss.files import check_output
    from csloss.plain import from_plain
    from csloss.policy import storage
    from csloss.report import results, text

    if out is None:
        check_output(storage.RUNS / "1")
    else:
        storage.check_folder(out, overwrite, data)
    arguments = study_arguments(data, columns, prices, fit, reading)
    arguments |= {name: value for name, value in vars(sign_off).items() if value is not None}
    limits = o.assignments("--capacity", capacity)

    from csloss.workflows.train import train

    with progress_bar() as watcher:
        policy = train(
            **arguments,
            loss=loss,
            model=model,
            incumbent=incumbent,
            score=score,
            capacity=limits,
            watcher=watcher,
        )
    folder = policy.save(out, overwrite)
    print(f"Saved to {folder}, with {folder / storage.REPORT}\n", file=sys.stderr)
    if json:
        print(text.as_json({"folder": str(folder)} | policy.evidence))
    else:
        print(text.results(from_plain(results.Evidence, policy.evidence)))
