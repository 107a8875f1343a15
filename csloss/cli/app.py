"""The commands under one name."""

import typer

from csloss import __version__
from csloss.cli.challenge import challenge
from csloss.cli.compare import compare
from csloss.cli.decide import decide
from csloss.cli.groups import with_groups
from csloss.cli.monitor import monitor
from csloss.cli.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (train, decide, compare, monitor, challenge):
    app.command()(with_groups(command))


@app.command()
def lightning() -> None:
    """The Lightning CLI: fit, validate, test, predict."""
    # Listed for --help alone: `main` hands it its arguments unparsed.


@app.callback(invoke_without_command=True)
def csloss(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Classification where each mistake has its own price."""
    if version:
        print(__version__)
        raise typer.Exit
