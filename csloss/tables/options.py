"""What a user can say about a file, and the limits on any table."""

from dataclasses import dataclass
from typing import Literal

from csloss.errors import InputError, require_choice

Kind = Literal["number", "text", "date"]

MAX_COLUMNS = 20_000
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class ReadOptions:
    """Settles what a file cannot say for itself. None leaves it to the reader."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ','; got {self.decimal!r}")
        require_choice("--date-order", self.date_order, (None, "dmy", "mdy"))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding} is unknown; try utf-8, cp1250 or shift_jis"
            ) from None


DEFAULT_OPTIONS = ReadOptions()
