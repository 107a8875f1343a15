"""A table's decisions as its owner gets them: with ids, reasons and the fingerprint."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from csloss.costs.capacity import Capacity
from csloss.errors import NoRows
from csloss.files import PathLike, check_output
from csloss.names import find_name, match_name
from csloss.policy.bad_rows import sifted, sifted_past
from csloss.policy.capacity import limits_of
from csloss.policy.fingerprint import COLUMN
from csloss.policy.scoring import Scored
from csloss.policy.unfamiliar import UnfamiliarRows
from csloss.policy.why import Why
from csloss.preparation.history.new_rows import with_history
from csloss.tables import Kind, copy_of
from csloss.tables.user_table import UserTable
from csloss.tables.writing import TableWriter

if TYPE_CHECKING:
    from csloss.policy.policy import Policy

SetAside: TypeAlias = PathLike | Callable[[pd.DataFrame], None]


def decisions(
    policy: "Policy",
    source: UserTable,
    past: UserTable | None,
    capacity: Capacity | None,
    time: str | None,
    id: str | None,
    why: Why,
    bad_rows: SetAside | None,
) -> Iterator[pd.DataFrame]:
    names, scorer, history = source.names(), policy.scorer, policy.history
    id = find_name(id, names) if id else policy.id and match_name(policy.id, names)
    extra: dict[str, Kind] = {copy_of(id): "text"} if id else {}
    watched = {n: seen for n, seen in policy.reference.columns.items() if n not in scorer.unused}
    unfamiliar = UnfamiliarRows(scorer.encoder, watched)
    _, day, days = limits_of(policy, source, capacity, time)

    def shown(scored: Scored, expected: np.ndarray, action: np.ndarray) -> pd.DataFrame:
        outputs = scorer.rule.outputs(scored.logits, expected)
        columns = {
            "action": pd.array(policy.actions, dtype="str").take(action),
            **dict(zip(scorer.rule.output_names(policy.actions), outputs, strict=True)),
            **why.fields(scored, action),
            COLUMN: pd.array([policy.fingerprint], dtype="str").take(np.zeros_like(action)),
        }
        copied = {f"{id}_" if id in columns else id: scored.frame[key].array for key in extra}
        return pd.DataFrame(copied | columns, index=scored.frame.index, copy=False)

    with ExitStack() as stack:
        if bad_rows is not None:
            if not callable(bad_rows):
                check_output(bad_rows, *(table.path for table in (source, past) if table))
                bad_rows = stack.enter_context(TableWriter(bad_rows)).write
            source = sifted(source, scorer, history, extra | days, day, bad_rows)
            past = sifted_past(past, history) if past and history else past
        try:
            joined = with_history(history, source, past)
            for scored, expected, action in policy.decided(joined, capacity, time, extra):
                unfamiliar.add(scored.frame, scored.x)
                yield shown(scored, expected, action)
        except NoRows:
            yield shown(*_no_rows(policy, source.blank(), id))
    unfamiliar.warn()


def _no_rows(
    policy: "Policy", blank: pd.DataFrame, id: str | None
) -> tuple[Scored, np.ndarray, np.ndarray]:
    """A header must still have the policy's columns."""
    for name in policy.columns:
        find_name(name, blank.columns)
    frame = blank.rename(columns={id: copy_of(id)}) if id else blank
    x, costs = np.zeros((0, policy.scorer.encoder.width)), np.zeros((0, 2, len(policy.actions)))
    return Scored(frame, x, costs, np.zeros(0)), costs[:, 0], np.zeros(0, np.intp)
