"""What the training rows looked like, for noticing that new ones do not."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Distribution:
    """A column's `shares` by bin: between a number's `edges`, or of a category's first `levels`.

    The last bin is of empty cells, or of all other levels. A time has no bins, as it always moves.
    `filled` is the share of cells with a value, and `commonest` one value's share of those.
    """

    filled: float
    commonest: float
    shares: list[float] | None = None
    edges: list[float] | None = None
    range: list[float] | None = None
    levels: int | None = None


@dataclass(frozen=True)
class Reference:
    """`rows` is the size of an even sample that says as much, and `table_rows` the table's."""

    score: Distribution
    columns: dict[str, Distribution]
    rows: float
    table_rows: float
    mean_score: float
    score_variance: float
    positives: int
    positive_share: float
    dispersion: float = 1.0  # Of a count of positives, over that of independent rows.


def around(constant: float) -> dict[str, list[float]]:
    """The `edges` and `range` of a column with one value, so that any other falls outside."""
    slack = 1e-6 * abs(constant) or 1e-12
    return {"edges": [constant - slack, constant + slack], "range": [constant, constant]}
