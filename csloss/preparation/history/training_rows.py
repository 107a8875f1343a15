"""History for the rows that training samples, worked out on the whole log."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.names import quoted
from csloss.preparation.examples import Examples
from csloss.preparation.features import IDENTIFIER, Features
from csloss.preparation.history.columns import named_columns
from csloss.preparation.history.log import Log
from csloss.preparation.history.plan import History, LogRoles
from csloss.preparation.history.windows import length_words
from csloss.preparation.labels import spellings
from csloss.preparation.roles import Roles
from csloss.preparation.splits import fewest_of_a_class
from csloss.preparation.table_sample import TableSample
from csloss.preparation.zones import sorts
from csloss.tables import kind_of

NO_LABELS = (
    "history uses no labels, as it is not known when they arrive; say how late with --gap, such as "
    "--gap 7d, to learn from each entity's earlier outcomes too"
)
_AMOUNT_WORD = re.compile(r"amount|amt|value|price|total", re.IGNORECASE)
_MOSTLY_DISTINCT = 0.9
_FEWEST_WARM = 10
_MANY_VALUES = 64
_ROWS_FOR_A_HINT = 100_000


def log_roles(sample: TableSample, roles: Roles, priced: Sequence[str], time: str) -> LogRoles:
    """`priced` are the costs' columns."""
    frame, entities = sample.frame, list(roles.entity or ())
    others = [name for name in frame if name not in {time, *entities, *roles.set_aside()}]
    named = [n for n in others if _AMOUNT_WORD.search(n) and kind_of(frame[n]) == "number"]
    costs = [name for name in priced if name in others]
    amounts = [*(name for name in costs if name in named), *costs, *named]
    return LogRoles(
        time=time,
        dated=kind_of(frame[time]) == "date",
        entities=entities,
        amount=next(iter(amounts), None),
        target=None if roles.gap is None else roles.target,
        labels=spellings(frame[roles.target], sample.classes),
        id=None,
        zoned=sorts(frame, sample.zones, [time]),
    )


def joined(sample: TableSample, log: Log, history: History) -> TableSample:
    """`log` wants the sample's rows."""
    columns = log.columns(history).set_axis(sample.frame.index)
    if taken := [name for name in columns if name in sample.frame]:
        raise InputError(
            f"the table has history columns already, such as `{taken[0]}`; exclude them"
        )
    return replace(sample, frame=pd.concat([sample.frame, columns], axis=1), history=history)


def with_row_id(history: History, frame: pd.DataFrame, id: str | None) -> History:
    """Unless `id` names something with many rows, such as the customer."""
    if id in history.kinds or (
        id in frame and frame[id].duplicated().mean() > 1 - _MOSTLY_DISTINCT
    ):
        return history
    return replace(history, id=id)


def warm_rows(history: History | None, examples: Examples) -> np.ndarray | None:
    """The rows whose windows are full, as later rows' will be. None if there are too few."""
    if not history or examples.time is None:
        return None
    rows = np.flatnonzero(examples.time >= history.warm)
    return rows if fewest_of_a_class(examples.y[rows]) >= _FEWEST_WARM else None


def history_in_words(history: History) -> list[str]:
    """Notices of what is learned from, and of what deciding will need."""
    *shorter, longest = (length_words(length, history.dated) for length in history.windows)
    windows = f"{', '.join(shorter)} and {longest}" if shorter else longest
    reach = length_words(history.reach, history.dated)
    notices = [
        f"{len(named_columns(history))} history columns look back {windows} on each "
        f"{quoted(history.entities)}; deciding needs the {reach} before "
        "the new rows (--history)"
    ]
    if history.gap is None:
        notices.append(NO_LABELS)
    return notices


def entity_hint(frame: pd.DataFrame, features: Features) -> list[str]:
    """A notice, if some columns with many values name the same thing again and again."""
    found = []
    for name, use in features.uses.items():
        if use == IDENTIFIER or kind_of(frame[name]) == "text":
            values = frame[name].iloc[:_ROWS_FOR_A_HINT]
            if _MANY_VALUES < values.nunique() < _MOSTLY_DISTINCT * values.count():
                found.append(name)
    if not found:
        return []
    return [
        f"the values of {quoted(found)} come back over time; to learn from each one's earlier "
        f"rows, add --entity {','.join(found[:3])}"
    ]
