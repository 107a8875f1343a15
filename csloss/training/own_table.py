"""Where a data module's own table comes from: arrays, a file, or the simulator."""

import pandas as pd

from csloss.costs.cells import DEFAULT_COSTS
from csloss.costs.table import Cost
from csloss.datasets.cards import simulate_cards
from csloss.preparation.history.coverage import needs_history
from csloss.preparation.history.new_rows import with_history
from csloss.preparation.history.plan import History
from csloss.tables.user_table import UserTable
from csloss.training.data_settings import DataSettings

SIMULATED_TARGET = "fraud"
_SIMULATED_COSTS: dict[str, Cost] = {"cost_fn": "amount", "cost_fp": 3.0, "cost_tp": 3.0}


def own_table(settings: DataSettings, frame: pd.DataFrame | None) -> UserTable:
    data = settings.path if frame is None else frame
    return UserTable(simulate_cards() if data is None else data, settings.options, totals=False)


def after_own_table(
    new: UserTable, history: History | None, settings: DataSettings, frame: pd.DataFrame | None
) -> UserTable:
    """`new` with its history columns, if the model learned from any."""
    if not history:
        return new
    past = settings.history_path or (settings.path if frame is None else frame)
    if past is None:
        raise needs_history(history, "give them as history_path")
    return with_history(history, new, UserTable(past, settings.options, totals=False))


def assumed_costs(settings: DataSettings, frame: pd.DataFrame | None) -> dict[str, Cost]:
    """Those that hold unless stated. A user's file has none."""
    if frame is not None:
        return dict(DEFAULT_COSTS)
    return _SIMULATED_COSTS if settings.path is None else {}
