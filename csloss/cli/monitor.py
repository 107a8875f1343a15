"""`csloss monitor`."""

import typer

from csloss.cli import ALARM
from csloss.cli import options as o


def monitor(
    *,
    model: o.Model,
    file: o.File,
    history: o.History = None,
    json: o.Json = False,
    reading: o.FileOptions,
) -> None:
    """Check new rows for drift and, where labels have arrived, for cost. An alarm exits with 3."""
    from csloss.plain import from_plain
    from csloss.policy.policy import load
    from csloss.report import results, results_in_use, text
    from csloss.workflows.monitor import monitor

    policy = load(model)
    result = monitor(policy, file, history=history, read=reading.read)
    found = from_plain(results_in_use.Monitoring, result)
    trained = from_plain(results.Preview, policy.evidence)
    print(text.as_json(result) if json else text.monitoring(found, trained))
    if result["alarms"]:
        raise typer.Exit(ALARM)
