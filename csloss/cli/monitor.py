"""`csloss monitor`."""

import typer

from csloss.cli import options as o

ALARM = 3  # A crash exits with 1, and bad input with 2.


def monitor(
    context: typer.Context,
    model: o.Model,
    file: o.File,
    json: o.Json = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
) -> None:
    """Check new rows for drift and, where labels have arrived, for cost. An alarm exits with 3."""
    from csloss.report import text
    from csloss.workflows.monitor import monitor

    result = monitor(model, file, read=o.read_options(context.params))
    print(text.as_json(result) if json else text.monitoring(result))
    if result["alarms"]:
        raise typer.Exit(ALARM)
