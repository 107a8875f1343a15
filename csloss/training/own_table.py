"""The table that a data module learns from: reading it, sampling it, and finding its sides."""

import warnings
from dataclasses import dataclass, replace

import pandas as pd

from csloss.costs.cells import DEFAULT_COSTS
from csloss.costs.table import Cost, CostTable
from csloss.datasets.cards import article_costs, simulate_cards
from csloss.errors import InputError, InputWarning
from csloss.preparation.examples import Examples
from csloss.preparation.history.coverage import needs_history
from csloss.preparation.history.new_rows import with_history, with_own_history
from csloss.preparation.labels import UNKNOWN
from csloss.preparation.problem import Problem, with_history_columns
from csloss.preparation.roles import Roles
from csloss.preparation.table_sample import TableSample, read_sample
from csloss.tables.user_table import UserTable
from csloss.training.batch_needs import BatchNeeds
from csloss.training.data_settings import DataSettings
from csloss.training.fingerprint import fingerprint
from csloss.training.fitted_data import FittedData
from csloss.training.processes import from_each

_SIMULATED_TARGET = "fraud"


@dataclass
class LastSample:
    """It outlives an `OwnTable`, so that one fit reads its table once."""

    asked: object = None
    sample: TableSample | None = None


@dataclass(frozen=True)
class OwnTable:
    """The rows in `frame`, or else the file in `settings`, or else simulated cards."""

    settings: DataSettings
    frame: pd.DataFrame | None
    needs: BatchNeeds
    last: LastSample

    def settings_for_a_fit(self) -> DataSettings:
        if self._data is not None:
            return self.settings.with_defaults()
        if self.settings.target not in (None, _SIMULATED_TARGET):
            raise InputError("name the table to learn from with path (--data.path)")
        message = "no path is given, so these are simulated card transactions"
        warnings.warn(message, InputWarning, stacklevel=2)
        return replace(self.settings, target=_SIMULATED_TARGET).with_defaults()

    def learn(self, recipe: str) -> FittedData:
        settings, source = self.settings, self._source()
        roles, costs = self._spelled(source, None)
        problem = Problem.of(self._sample(source, None), roles, costs)
        own_costs = self._assumed_costs | settings.costs_beside({})
        fitted = FittedData.fit(problem, settings, fingerprint(source), own_costs, recipe)
        fitted.announce(problem)
        return fitted

    def sampled(self, side: str, fitted: FittedData) -> Examples:
        """The sample's labelled rows on one side of the split."""
        source = self._unchanged(fitted)
        kinds = fitted.holdout_kinds | fitted.encoder.kinds
        sample = self._sample(source, fitted).with_kinds(kinds)
        rows = fitted.holdout.rows(side, sample.frame)
        labelled = rows[sample.classes[rows] != UNKNOWN]
        return sample.examples(labelled, *self._spelled(source, fitted))

    def whole(self, fitted: FittedData) -> UserTable:
        """Every row, with its history columns if the model learned from any."""
        source = self._unchanged(fitted)
        return with_own_history(fitted.history, source) if fitted.history else source

    def new_rows(
        self, data: pd.DataFrame | str, fitted: FittedData, totals: bool = False
    ) -> UserTable:
        """Rows that come after this table's, which are their history unless another is named."""
        options, past = self.settings.options, self.settings.history_path or self._data
        new = UserTable(data, options, totals)
        if not fitted.history:
            return new
        if past is None:
            raise needs_history(fitted.history, "give them as history_path")
        return with_history(fitted.history, new, UserTable(past, options, totals=False))

    def costs(self, fitted: FittedData | None) -> dict[str, Cost]:
        return self.needs.costs(self.settings, fitted.costs if fitted else self._assumed_costs)

    @property
    def _data(self) -> pd.DataFrame | str | None:
        return self.settings.path if self.frame is None else self.frame

    @property
    def _assumed_costs(self) -> dict[str, Cost]:
        """Those that hold unless stated. A user's file has none."""
        if self.frame is not None:
            return dict(DEFAULT_COSTS)
        return article_costs("amount") if self.settings.path is None else {}

    def _source(self) -> UserTable:
        data = simulate_cards() if self._data is None else self._data
        return UserTable(data, self.settings.options, totals=False)

    def _unchanged(self, fitted: FittedData) -> UserTable:
        source = self._source()
        if fingerprint(source) != fitted.fingerprint:
            raise InputError(
                f"{self.settings.path or 'this'} is not the table that the model was fitted on, "
                "so its held-out rows are unknown; fit again, or give new rows as test_path"
            )
        return source

    def _spelled(self, source: UserTable, fitted: FittedData | None) -> tuple[Roles, CostTable]:
        names = source.names()
        return self.settings.roles.spelled_as(names), CostTable.stated(names, self.costs(fitted))

    def _sample(self, source: UserTable, fitted: FittedData | None) -> TableSample:
        settings, last = self.settings, self.last
        size = self.needs.sample_size(1 - sum(settings.held_out))
        asked = (settings, self.costs(fitted), size)
        if last.sample is None or last.asked != asked:
            (roles, costs), seed = self._spelled(source, fitted), settings.seed or 0
            sample = read_sample(source, roles, costs, seed, size, self.needs.share, from_each)
            history = fitted.history if fitted else None
            last.sample = with_history_columns(sample, source, roles, costs, history)
            last.asked = asked
        return last.sample
