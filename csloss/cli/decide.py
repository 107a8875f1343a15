"""`csloss decide`."""

import sys
import warnings
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from csloss.cli import options as o
from csloss.errors import BadRows, InputError, InputWarning, NoRows
from csloss.files import check_output
from csloss.names import match_name


def decide(
    *,
    model: o.Model,
    file: o.File,
    out: Annotated[
        Path | None,
        typer.Option(help="A .csv, .tsv, .parquet or .xlsx file; by default, print CSV."),
    ] = None,
    bad_rows: Annotated[
        Path | None, typer.Option(help="Set bad rows aside in this file, and decide the rest.")
    ] = None,
    history: o.History = None,
    reasons: Annotated[bool, typer.Option(help="Say why each row was not passed.")] = True,
    letter: Annotated[
        bool, typer.Option("--letter", help="Add the leading columns, as reasons for a customer.")
    ] = False,
    wording: Annotated[
        Path | None, typer.Option(help="A TOML file of your words for those; implies --letter.")
    ] = None,
    capacity: o.Capacity = None,
    set_: o.Set = None,
    id: o.Id = None,
    time: o.Day = None,
    json: Annotated[bool, typer.Option("--json", help="With --out, print a summary.")] = False,
    reading: o.FileOptions,
) -> None:
    """Decide each row of a file with a saved policy."""
    from csloss.plain import from_plain
    from csloss.policy.policy import load
    from csloss.report import results_in_use, text
    from csloss.tables import column_names
    from csloss.tables.writing import TableWriter
    from csloss.workflows.what_if import NoFreshRows, what_if

    if out is not None:
        check_output(out, file, history)
    elif json:
        raise InputError("--json prints a summary, so give --out for the decisions")
    if bad_rows is not None:
        check_output(bad_rows, file, history, out)
    writer, saved, changes = TableWriter(out), load(model), o.assignments("--set", set_)
    policy = saved.with_costs(**changes) if changes else saved
    how: dict[str, Any] = {"history": history, "time": time, "read": reading.read}
    how["capacity"] = o.assignments("--capacity", capacity)
    summary: dict[str, Any] = {"actions": Counter(dict.fromkeys(policy.actions, 0))}
    summary["policy_fingerprint"] = policy.fingerprint
    with (
        TableWriter(bad_rows) if bad_rows else nullcontext() as aside,
        suppress(BrokenPipeError),  # Nobody is left to read the other rows.
        writer,
    ):

        def set_aside(rows: Any) -> None:
            summary["bad_rows"] = summary.get("bad_rows", 0) + len(rows)
            cast(TableWriter, aside).write(rows)

        why: dict[str, Any] = {"reasons": reasons, "letter": wording or letter}
        for batch in policy.decide_batches(
            file, id=id, bad_rows=set_aside if aside else None, **why, **how
        ):
            summary["actions"].update(batch["action"].value_counts().to_dict())
            has_id = batch.columns[0] != "action"
            writer.write(batch if has_id else batch.reset_index(names="row"))
        if changes and match_name(policy.target, column_names(file, how["read"])):
            try:
                summary["what_if"] = what_if(saved, policy, file, **how)
            except (NoFreshRows, NoRows, BadRows) as refusal:
                if isinstance(refusal, BadRows) and not bad_rows:
                    raise
                # The decisions stand all the same.
                warnings.warn(f"no gain is judged: {refusal}", InputWarning, stacklevel=1)
    counts = ", ".join(f"{action} {count:,}" for action, count in summary["actions"].items())
    print(f"Decided {summary['actions'].total():,} rows: {counts}", file=sys.stderr)
    if summary.get("bad_rows"):
        print(f"Set {summary['bad_rows']:,} bad rows aside in {bad_rows}", file=sys.stderr)
    if summary.get("what_if", {}).get("labelled_rows"):
        print(text.what_if(from_plain(results_in_use.WhatIf, summary["what_if"])), file=sys.stderr)
    if json:
        print(text.as_json(summary))
