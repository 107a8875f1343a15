"""The history columns of a log, for a model of your own."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from csloss.errors import InputError, InputWarning
from csloss.names import find_name
from csloss.policy.policy import Table
from csloss.preparation.dates import is_date_in_digits
from csloss.preparation.history.log import Log
from csloss.preparation.history.plan import LogRoles
from csloss.preparation.history.training_rows import NO_LABELS
from csloss.preparation.history.windows import length_name
from csloss.preparation.labels import Labels, spellings
from csloss.preparation.roles import listed_names
from csloss.preparation.timeline import gap_in_units
from csloss.tables import ReadOptions, kind_of, typed_frame
from csloss.tables.user_table import UserTable


def history_features(
    data: Table,
    *,
    time: str,
    entity: Sequence[str],
    amount: str | None = None,
    target: str | None = None,
    gap: float | str | None = None,
    positive: Any = None,
    windows: Sequence[float | str] | None = None,
    read: ReadOptions | None = None,
) -> pd.DataFrame:
    """The columns that `train(entity=...)` learns from, with a row for each row of `data`.

    Args:
        data: The log, a DataFrame or a file, in any order.
        time: Its column of dates or numbers.
        entity: The columns whose values come back, such as the card and the merchant.
        amount: The column of amounts, for the columns on spending.
        target: The column of outcomes, for the columns on risk. It needs `gap`.
        gap: How late an outcome arrives, such as "7d". Only older ones are used.
        positive: The positive label, unless the labels are 0/1, yes/no or true/false.
        windows: Such as `["1h", "1d", "30d"]`. By default they suit the log, and are given back
            in the result's `attrs["windows"]`.
        read: How to read a file that cannot say for itself.
    """
    source = UserTable.of(data, read)
    names = source.names()
    if gap is not None and target is None:
        raise InputError("gap says when outcomes arrive; name their column with target")
    if gap is None and target is not None:
        warnings.warn(NO_LABELS, InputWarning, stacklevel=2)
    time, target = find_name(time, names), None if gap is None else find_name(target, names)
    frame = pd.concat(source.batches([time, target] if target else [time], {}))
    if is_date_in_digits(frame[time], named_as_time=True):
        frame[time] = typed_frame(frame[[time]], kinds={time: "date"}, totals=False)[time].array
    if kind_of(frame[time]) == "text":
        raise InputError(f"the time `{time}` must hold dates or numbers")
    roles = LogRoles(
        time=time,
        dated=kind_of(frame[time]) == "date",
        entities=listed_names(entity, names),
        amount=amount and find_name(amount, names),
        target=target,
        labels=spellings(frame[target], Labels(target, positive)(frame)) if target else {},
        id=None,
    )
    lengths = [gap_in_units(length, frame[time], "a window") for length in windows or ()]
    if 0 in lengths:
        raise InputError("a window must be longer than 0")
    log = Log.of(roles, source)
    history = log.plan(None if gap is None else gap_in_units(gap, frame[time]), lengths or None)
    columns = log.columns(history).set_axis(frame.index)
    columns.attrs["windows"] = [length_name(length, roles.dated) for length in history.windows]
    return columns
