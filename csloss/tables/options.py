"""What a user can say about a file, and the limits on any table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from csloss.errors import InputError, require_choice
from csloss.files import PathLike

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
    missing: Sequence[str] = ()  # more marks for a missing number or date, such as N or -

    def __post_init__(self) -> None:
        marks = [self.missing] if isinstance(self.missing, str) else self.missing or ()
        object.__setattr__(self, "missing", tuple(str(mark).strip() for mark in marks))
        # A word is refused wherever the option is forgotten. A number would be misread in silence.
        if numbers := [mark for mark in self.missing if re.fullmatch(r"[-+]?\d[\d.,]*", mark)]:
            raise InputError(
                f"--missing takes marks such as N or -; empty the cells of {numbers[0]}"
            )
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


def check_width(columns: int, path: PathLike) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
