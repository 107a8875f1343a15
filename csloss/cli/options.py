"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from csloss.errors import InputError


def _text(panel: str, metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def _column(help: str) -> Any:
    return _text("Columns", "COLUMN", help)


def _cost(of_what: str) -> Any:
    return _text("Costs", "COST", f"Of {of_what}: a number, a column or a formula.")


Data = Annotated[
    str | None,
    Option(help="A CSV, Excel or Parquet table, or 'creditcard'. Without it, simulated cards."),
]
Target = Annotated[str | None, _column("The outcome, with two classes.")]
Positive = Annotated[str | None, _text("Columns", "LABEL", "The positive class, such as fraud.")]
Id = Annotated[str | None, _column("Identifies a row; copied to the decisions.")]
Exclude = Annotated[list[str] | None, _column("Not to be learned from. Repeat, or use commas.")]
Include = Annotated[
    list[str] | None, _column("Learn from it, though it looks like an id or a leak.")
]
Weight = Annotated[str | None, _column("How many rows each row stands for.")]
Time = Annotated[str | None, _column("Validate forward in this time.")]
Day = Annotated[str | None, _column("The dates for a capacity by day.")]
Gap = Annotated[str | None, _text("Columns", "SPAN", "How late labels arrive, such as 30d.")]
Group = Annotated[str | None, _column("Keep each of its values on one side of a split.")]
Incumbent = Annotated[str | None, _column("Your present score, or yes for an alert.")]

CostFn = Annotated[str | None, _cost("a missed positive")]
CostFp = Annotated[str | None, _cost("a false alarm")]
CostTp = Annotated[str | None, _cost("a caught positive (0)")]
CostTn = Annotated[str | None, _cost("a passed negative (0)")]
Costs = Annotated[Path | None, _text("Costs", "FILE", "A TOML file of actions and parameters.")]
Set = Annotated[list[str] | None, _text("Costs", "NAME=VALUE", "Set a cost parameter.", "--set")]
Capacity = Annotated[
    list[str] | None, _text("Costs", "ACTION=N", "Such as review=100, review=100/day or review=2%.")
]

Recipe = Annotated[str, Option(help="fast, or article for the fraud article's exact settings.")]
Folds = Annotated[int, Option(help="Folds of held-out rows.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Device = Annotated[str, Option(help="Where networks train: auto, cpu or cuda.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is at --out.")]
Model = Annotated[Path, Argument(help="A saved policy's folder.")]
File = Annotated[Path, Argument(help="A CSV, Excel or Parquet table.")]

Sheet = Annotated[str | None, _text("Reading", "NAME", "The sheet of a workbook.")]
Encoding = Annotated[str | None, _text("Reading", "NAME", "If not UTF-8, UTF-16 or cp1252.")]
Decimal = Annotated[str | None, _text("Reading", "MARK", "The decimal mark: '.' or ','.")]
DateOrder = Annotated[str | None, _text("Reading", "ORDER", "dmy or mdy, for 03/04/2026.")]


def assignments(option: str, given: Iterable[str] | None) -> dict[str, str]:
    found = {}
    for text in given or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"{option} takes NAME=VALUE; got {text!r}")
        if name in found:
            raise InputError(f"{option} gives `{name}` twice")
        found[name] = value
    return found


def read_options(params: dict[str, Any]) -> Any:
    from csloss.tables import ReadOptions

    return ReadOptions(*(params[name] for name in ("sheet", "encoding", "decimal", "date_order")))
