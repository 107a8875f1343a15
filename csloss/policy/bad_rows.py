"""What makes a row one that a policy cannot decide, for a job that sets such rows aside."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from csloss.errors import BadRows, InputWarning
from csloss.policy.scoring import Scorer
from csloss.preparation import zones
from csloss.preparation.history.columns import own_columns
from csloss.preparation.history.events import event_columns
from csloss.preparation.history.plan import History
from csloss.preparation.labels import known_outcomes
from csloss.preparation.units import as_text, in_units
from csloss.preparation.values import require_times
from csloss.tables import Kind, zone_of
from csloss.tables.sieve import Sieve
from csloss.tables.user_table import UserTable


def sifted(
    source: UserTable,
    scorer: Scorer,
    history: History | None,
    extra: Mapping[str, Kind],
    day: str | None,
    set_aside: Callable[[pd.DataFrame], None],
) -> UserTable:
    """`extra` are further columns to be read, and `day` holds the dates that a capacity needs."""
    costs, zoned = scorer.costs, scorer.encoder.calendar.zoned
    own = own_columns(history, scorer.kinds)
    kinds = {**extra, **(_event_kinds(history, source) if history else {})}
    kinds |= {name: scorer.kinds[name] for name in own if name in scorer.kinds}
    kinds |= dict.fromkeys(map(zone_of, zoned), "number")

    def check(frame: pd.DataFrame) -> None:
        scorer.preparer.checked(frame)
        for time in filter(None, (day, history and history.time)):
            require_times(frame[time])
        if history:
            _check_events(history, frame)
        priced = in_units(frame, costs.units, source.options)
        matrix = costs.matrix(priced)
        costs.spend(priced, matrix)
        if scorer.rule.fixed:
            scorer.rule.fixed.require_unchanged(matrix, _require_of_each)

    return replace(source, sieve=Sieve(as_text(kinds, costs.units), check, set_aside))


def sifted_past(past: UserTable, history: History) -> UserTable:
    """Yesterday's bad rows are in today's history, and must not stop every later job."""

    def left_out(rows: pd.DataFrame) -> None:
        if len(rows):
            message = f"{len(rows):,} bad rows of the history are left out; the first: "
            warnings.warn(message + rows.iloc[0, 1], InputWarning, stacklevel=2)

    sieve = Sieve(_event_kinds(history, past), lambda rows: _check_events(history, rows), left_out)
    return replace(past, sieve=sieve)


def _event_kinds(history: History, source: UserTable) -> dict[str, Kind]:
    kinds = event_columns(history, source.names(), with_ids=True)
    return kinds | dict.fromkeys(map(zone_of, history.zoned), "number")


def _check_events(history: History, frame: pd.DataFrame) -> None:
    zones.checked(frame, history.zoned)
    if history.target in frame:
        known_outcomes(frame[history.target], history.labels)


def _require_of_each(holds: np.ndarray, rule: str) -> None:
    if not holds.all():
        raise BadRows.of(~holds, lambda _: rule)
