"""Options that several commands share."""

from collections.abc import Iterable
from dataclasses import dataclass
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
Id = Annotated[str | None, _column("Identifies a row; copied to the decisions.")]
Day = Annotated[str | None, _column("The dates for a capacity by day, week or month.")]
Incumbent = Annotated[str | None, _column("Your present score, or yes for an alert.")]
Set = Annotated[list[str] | None, _text("Costs", "NAME=VALUE", "Set a cost parameter.", "--set")]
Capacity = Annotated[
    list[str] | None,
    _text("Costs", "ACTION=N", "Such as review=100/day, review=2% or 'a+b=9000 spent/month'."),
]
History = Annotated[
    Path | None, Option(help="The log's earlier rows, for a policy trained with --entity.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is at --out.")]
Model = Annotated[Path, Argument(help="A saved policy's folder.")]
File = Annotated[Path, Argument(help="A CSV, Excel or Parquet table.")]


@dataclass(frozen=True)
class ColumnOptions:
    target: Annotated[str | None, _column("The outcome, with two classes.")] = None
    positive: Annotated[
        str | None, _text("Columns", "LABEL", "The positive class, such as fraud.")
    ] = None
    id: Id = None
    exclude: Annotated[
        list[str] | None, _column("Not to be learned from. Repeat, or use commas.")
    ] = None
    include: Annotated[
        list[str] | None, _column("Learn from it, though it looks like an id or a leak.")
    ] = None
    categories: Annotated[list[str] | None, _column("Its numbers are codes, not sizes.")] = None
    weight: Annotated[str | None, _column("How many rows each row stands for.")] = None
    time: Annotated[
        str | None,
        _column(
            "When each row happened; later rows are tested. Found by default; 'none' turns it off."
        ),
    ] = None
    gap: Annotated[str | None, _text("Columns", "SPAN", "How late labels arrive, such as 30d.")] = (
        None
    )
    group: Annotated[
        str | None,
        _column("Rows that share it are held out together. Found by default; 'none' turns it off."),
    ] = None
    entity: Annotated[
        list[str] | None, _column("Such as card,merchant: learn from each one's earlier rows.")
    ] = None


@dataclass(frozen=True)
class CostOptions:
    cost_fn: Annotated[str | None, _cost("a missed positive")] = None
    cost_fp: Annotated[str | None, _cost("a false alarm")] = None
    cost_tp: Annotated[str | None, _cost("a caught positive (0)")] = None
    cost_tn: Annotated[str | None, _cost("a passed negative (0)")] = None
    costs: Annotated[
        Path | None, _text("Costs", "FILE", "A TOML file of actions and parameters.")
    ] = None
    parameters: Set = None


@dataclass(frozen=True)
class SignOffOptions:
    increasing: Annotated[
        list[str] | None, _text("Sign-off", "A,B", "Risk never falls as these numbers rise.")
    ] = None
    decreasing: Annotated[
        list[str] | None, _text("Sign-off", "A,B", "Risk never rises as these numbers rise.")
    ] = None
    protected: Annotated[
        list[str] | None, _text("Sign-off", "A,B", "Never used; the report compares their groups.")
    ] = None
    actions: Annotated[
        list[str] | None, _text("Sign-off", "A,B", "Your names for pass and flag.")
    ] = None
    baseline: Annotated[
        str | None, _text("Sign-off", "ACTION", "Count money saved from this action for all rows.")
    ] = None
    currency: Annotated[str | None, _text("Sign-off", "SIGN", "Such as EUR or £.")] = None
    title: Annotated[str | None, _text("Sign-off", "TEXT", "What the report is called.")] = None


@dataclass(frozen=True)
class FitOptions:
    recipe: Annotated[
        str, Option(help="fast, or article for the fraud article's exact settings.")
    ] = "fast"
    folds: Annotated[int, Option(help="Folds of held-out rows.")] = 5
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0
    device: Annotated[str, Option(help="Where networks train: auto, cpu or cuda.")] = "auto"


@dataclass(frozen=True)
class FileOptions:
    sheet: Annotated[str | None, _text("Reading", "NAME", "The sheet of a workbook.")] = None
    encoding: Annotated[str | None, _text("Reading", "NAME", "If not UTF-8, UTF-16 or cp1252.")] = (
        None
    )
    decimal: Annotated[str | None, _text("Reading", "MARK", "The decimal mark: '.' or ','.")] = None
    date_order: Annotated[str | None, _text("Reading", "ORDER", "dmy or mdy, for 03/04/2026.")] = (
        None
    )
    missing: Annotated[
        list[str] | None, _text("Reading", "MARK", "Stands for a missing number or date. Repeat.")
    ] = None

    @property
    def read(self) -> Any:
        from csloss.tables import ReadOptions

        return ReadOptions(**vars(self))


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
