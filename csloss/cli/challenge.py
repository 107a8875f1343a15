"""`csloss challenge`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from csloss.cli import NO_EVIDENCE, WORSE
from csloss.cli import options as o
from csloss.errors import InputError
from csloss.files import atomic_path, check_output


def challenge(
    *,
    old: Annotated[Path, typer.Argument(help="The folder of the policy in use.")],
    new: Annotated[Path, typer.Argument(help="The folder of the policy that may replace it.")],
    file: Annotated[Path, typer.Argument(help="Labelled rows that neither learned from.")],
    out: Annotated[
        Path | None,
        typer.Option(help="A .csv, .tsv, .parquet or .xlsx file for the rows that change."),
    ] = None,
    history: o.History = None,
    capacity: o.Capacity = None,
    time: o.Day = None,
    json: o.Json = False,
    reading: o.FileOptions,
) -> None:
    """Say whether NEW saves more than OLD. Exits with 0 if so, 4 for no evidence, 5 for worse."""
    from csloss.costs import intervals
    from csloss.plain import from_plain
    from csloss.policy.policy import load
    from csloss.report import results_in_use, text
    from csloss.tables.writing import TableWriter
    from csloss.workflows.what_if import what_if

    if out is not None:
        check_output(out, file, history, old, new)
    how: dict[str, Any] = {"history": history, "time": time, "read": reading.read}
    how["capacity"] = o.assignments("--capacity", capacity)
    TableWriter(out)  # Refuses a wrong name here, where its message can give that name.
    with atomic_path(out) if out else nullcontext() as draft:
        found = what_if(load(old), load(new), file, out=draft, **how)
        if not found["labelled_rows"]:
            raise InputError(f"no row of {file} has an outcome, so there is no money to compare")
    print(text.as_json(found) if json else text.challenge(from_plain(results_in_use.WhatIf, found)))
    if found["verdict"] != intervals.BETTER:
        raise typer.Exit(WORSE if found["verdict"] == intervals.WORSE else NO_EVIDENCE)
