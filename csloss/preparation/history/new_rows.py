"""Rows to be scored, joined with the history columns that they and earlier rows give."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.names import match_name
from csloss.preparation.history.columns import own_columns
from csloss.preparation.history.coverage import Coverage, needs_history, what_it_needs
from csloss.preparation.history.events import read_events, time_of
from csloss.preparation.history.log import Log, SpilledColumns
from csloss.preparation.history.plan import History
from csloss.preparation.labels import UNKNOWN
from csloss.preparation.values import require_times
from csloss.tables import Kind
from csloss.tables.source import WHOLE, Share, share_of
from csloss.tables.user_table import UserTable

_JOINED_ROWS = 250_000


@dataclass(frozen=True)
class JoinedTable(UserTable):
    """Reads as the user's table would if it held the history columns too."""

    joined: SpilledColumns = field(kw_only=True)

    def batches(
        self, columns: Sequence[str], kinds: Mapping[str, Kind], share: Share = WHOLE
    ) -> Iterator[pd.DataFrame]:
        """With every history column, and the time."""
        history, rows, first = self.joined.history, share_of(self.joined.n_rows, share), 0
        own = own_columns(history, columns)
        kinds = {history.time: history.kinds[history.time], **kinds}
        for frame in super().batches(own, {name: kinds[name] for name in own if name in kinds}):
            stop = min(first + len(frame), rows.stop)
            for start in range(max(first, rows.start), stop, _JOINED_ROWS):
                slots = range(start, min(start + _JOINED_ROWS, stop))
                part = frame.iloc[slots.start - first : slots.stop - first]
                yield pd.concat([part, self.joined.read(slots).set_axis(part.index)], axis=1)
            first += len(frame)


def with_own_history(history: History, source: UserTable) -> JoinedTable:
    """For the log that was learned from, which nothing came before."""
    return JoinedTable(**vars(source), joined=Log.of(history, source).spilled_columns(history))


def with_history(history: History | None, new: UserTable, past: UserTable | None) -> UserTable:
    """Refuses a `past` that lacks what the `new` rows look back on."""
    if not history:
        if past:
            raise InputError("this policy was trained with no --entity, so it takes no history")
        return new
    if not past:
        raise needs_history(history, "give them with --history (history= in Python)")
    earlier, later = Coverage(history), Coverage(history)
    for frame in new.batches([history.time], {history.time: history.kinds[history.time]}):
        require_times(frame[history.time])
        later.add(time_of(frame[history.time].to_numpy()))
    with_ids = all(history.id and match_name(history.id, table.names()) for table in (new, past))
    log, (first, last) = Log(history, has_copies=True), later.extent
    for events in past_events(history, past, earlier, with_ids):
        log.add(events[(events["time"] >= first - history.reach) & (events["time"] <= last)])
    earlier.require_before(later)
    log.read(new, with_ids)
    return JoinedTable(**vars(new), joined=log.spilled_columns(history))


def past_events(
    history: History, past: UserTable, coverage: Coverage, with_ids: bool
) -> Iterator[np.ndarray]:
    """As `read_events`. Their times are added to `coverage`."""
    has_outcomes = False
    try:
        for events in read_events(history, past, with_ids):
            coverage.add(events["time"], events["outcome"])
            has_outcomes |= (events["outcome"] != UNKNOWN).any()
            yield events
    except InputError as error:
        raise InputError(f"in the history: {error}") from None
    if history.target and not has_outcomes:
        raise InputError(
            f"the history has no outcome in `{history.target}`; {what_it_needs(history)}"
        )
