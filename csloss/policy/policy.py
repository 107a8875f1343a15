"""A model with its columns, encoding and cost formulas: all that a decision needs.

A service starts with only what `load` and `decide_one` need. Batches, reasons, history and the
report are imported by the methods that use them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import pandas as pd

from csloss.costs.capacity import Capacity, Pool, apply_cutoffs
from csloss.costs.table import Cost
from csloss.errors import InputError
from csloss.files import PathLike, numbered_folder
from csloss.names import match_name
from csloss.plain import from_plain
from csloss.policy import storage
from csloss.policy.capacity import limits_of, stored_cutoffs, within_capacity
from csloss.policy.content import content_of, fields_of
from csloss.policy.far_outside import FarOutside
from csloss.policy.fingerprint import COLUMN, fingerprint_of
from csloss.policy.groups import Groups
from csloss.policy.learned_rows import LearnedRows
from csloss.policy.links import Links
from csloss.policy.model import require_runtime
from csloss.policy.probe import Probe
from csloss.policy.reference import Reference
from csloss.policy.scoring import Scored, Scorer
from csloss.preparation.history.plan import History
from csloss.tables import Kind, ReadOptions
from csloss.tables.options import DEFAULT_OPTIONS
from csloss.tables.user_table import UserTable

if TYPE_CHECKING:
    from csloss.policy.batches import SetAside
    from csloss.policy.letters import Wording
    from csloss.policy.live import Live
    from csloss.report.results import Evidence

Table: TypeAlias = pd.DataFrame | PathLike


@dataclass(frozen=True, repr=False, eq=False)
class Policy:
    """Decides rows by their least expected cost. `csloss.train` and `csloss.load` give one.

    `evidence` holds the held-out estimate and the report's figures, as plain values. No decision
    depends on it.
    """

    scorer: Scorer
    target: str
    id: str | None
    time: str | None
    weight: str | None
    labels: dict[str, str]
    cutoffs: dict[str, float | None]  # The gain for each unit to beat; None once costs change.
    typical: list[float]  # An ordinary encoded row, which reasons compare with.
    explained_by: list[str]  # The columns that reasons try.
    table_columns: list[str]  # All of the training table's, which new costs may name.
    reference: Reference
    learned_rows: LearnedRows | None
    protected: dict[str, Groups]
    links: Links
    evidence: dict[str, Any]
    history: History | None = None  # How far back it looks, if it learned from entities.
    probe: Probe | None = None

    @property
    def actions(self) -> list[str]:
        return self.scorer.costs.actions

    @property
    def columns(self) -> list[str]:
        """The columns that a row to decide must have."""
        if not self.history:
            return list(self.scorer.kinds)
        from csloss.preparation.history.columns import own_columns

        return own_columns(self.history, [*self.scorer.kinds, *self.history.kinds])

    @cached_property
    def fingerprint(self) -> str:
        """A short name for all that decides: the model, encoding, costs and cut-offs."""
        return fingerprint_of(content_of(self))

    def decide(self, data: Table, **options: Any) -> pd.DataFrame:
        """Decisions for a DataFrame or a file, in its order. Options are `decide_batches`'s."""
        batches = list(self.decide_batches(data, **options))
        return batches[0] if len(batches) == 1 else pd.concat(batches)

    def decide_batches(
        self,
        data: Table,
        *,
        history: Table | None = None,
        capacity: Capacity | None = None,
        time: str | None = None,
        id: str | None = None,
        reasons: bool = False,
        letter: "bool | Wording" = False,
        bad_rows: "SetAside | None" = None,
        read: ReadOptions | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The id, `action`, `proba` and each action's expected cost, in constant memory.

        A cost-trained policy gives `action` and `score`.

        Args:
            history: The earlier rows of the log, for a policy that was trained with `entity`.
            capacity: Such as `{"review": 100}`, `{"review": "100/day"}`, `{"review": "2%"}`, or
                a budget that actions share: `{"call+voucher": "15000 spent/month"}`.
            time: The date column for a capacity by day, week or month, if not the policy's own.
            id: The column to copy to the result, if not the policy's own.
            reasons: Add a `reason` for each row that does not take the first action.
            letter: Add their leading columns as `column_1`, `reason_1` and so on, for a customer.
                Give True, or your wording as a TOML file or a dict of its shape.
            bad_rows: A file for the rows that cannot be decided, with their errors, or a function
                that takes them as DataFrames. Without it, such a row is an error.
            read: How to read a file that cannot say for itself.
        """
        from csloss.policy.batches import decisions
        from csloss.policy.why import Why

        source, past = (
            UserTable.of(data, read),
            None if history is None else UserTable.of(history, read),
        )
        why = Why(self, reasons, letter)
        yield from decisions(self, source, past, capacity, time, id, why, bad_rows)

    def decide_one(
        self,
        row: Mapping[str, Any],
        reason: bool = False,
        letter: "bool | Wording" = False,
        *,
        read: ReadOptions | None = None,
    ) -> dict[str, Any]:
        """One row's decision, with `decide`'s keys.

        `unseen` lists any columns with a new category, and `outside` any with a number far outside
        training's range. `read` says how numbers and dates are spelled in text.
        """
        if self.history:
            from csloss.preparation.history.coverage import needs_history

            raise needs_history(self.history, "decide rows one by one with policy.live(past)")
        return self.decided_one(row, reason, letter, read or DEFAULT_OPTIONS)

    def live(
        self, history: Table, *, id: str | None = None, read: ReadOptions | None = None
    ) -> "Live":
        """For deciding rows as they come, after those of the log `history`.

        `id` is the column by which retries are known and outcomes recorded, if not the policy's.
        """
        from csloss.policy.live import Live

        if not self.history:
            raise InputError("this policy was trained with no entity, so call its decide_one")
        return Live(
            self, replace(self.history, id=id or self.history.id), UserTable.of(history, read)
        )

    def table(self, data: Table, history: Table | None, read: ReadOptions | None) -> UserTable:
        """The rows to decide, with their history columns if the policy learned from any."""
        from csloss.preparation.history.new_rows import with_history

        past = None if history is None else UserTable.of(history, read)
        return with_history(self.history, UserTable.of(data, read), past)

    def decided_one(
        self,
        row: Mapping[str, Any],
        reason: bool,
        letter: "bool | Wording" = False,
        read: ReadOptions = DEFAULT_OPTIONS,
    ) -> dict[str, Any]:
        """`decide_one` for a row that holds any history columns."""
        scorer = self.scorer
        x, costs, unseen, priced, numbers = scorer.preparer.one(row, read)
        values, outputs = scorer.rule.of_one(scorer.model.logit_of_one(x, costs), costs)
        if self.cutoffs:
            has_budget = any(pool.spent for pool in self._own_cutoffs)
            spend = scorer.costs.spend(priced, np.array(costs).T[None]) if has_budget else None
            values = apply_cutoffs(np.array([values]), self._own_cutoffs, spend)[0].tolist()
        result: dict[str, Any] = {"action": self.actions[values.index(min(values))]}
        result.update(zip(self._output_names, outputs, strict=True))
        if reason or letter is not False:
            from csloss.policy.why import Why

            result |= Why(self, reason, letter).of_one(row, result["action"], read)
        result[COLUMN] = self.fingerprint
        if outside := self._far_outside(numbers):
            result["outside"] = outside
        return result | {"unseen": unseen} if unseen else result

    def decided(
        self,
        source: UserTable,
        capacity: Capacity | None = None,
        time: str | None = None,
        extra: Mapping[str, Kind] = {},
    ) -> Iterator[tuple[Scored, np.ndarray, np.ndarray]]:
        """The arrays behind `decide_batches`: scored rows, expected costs and actions."""
        limits, time, days = limits_of(self, source, capacity, time)
        read: Any = partial(self.scorer.batches, source, {**extra, **days})
        if limits and isinstance(source.data, pd.DataFrame):
            read = list(read()).__iter__  # In memory already, so scored only once.
        cutoffs = stored_cutoffs(self.cutoffs, self.actions, limits)
        return within_capacity(self.scorer, read, limits, cutoffs, time)

    def outcome_columns(self, source: UserTable) -> dict[str, Kind]:
        """Those of training's target and weight that a table has."""
        roles: list[tuple[str | None, Kind]]
        roles = [(self.target, "text"), (self.weight, "number")]
        names = source.names()
        return {name: kind for name, kind in roles if name and match_name(name, names)}

    def with_costs(self, /, **changes: Cost) -> Self:
        """The same model under new parameters, or with two actions a new `cost_fn` and so on."""
        self.scorer.rule.require_probability("new costs")
        known = (name for name in self.table_columns if name != self.target)
        numbers = [name for name in known if self.scorer.kinds.get(name, "number") == "number"]
        costs = self.scorer.costs.changed(changes, numbers)
        note = ", ".join(f"{name} = {value}" for name, value in changes.items())
        return replace(
            self,
            scorer=replace(self.scorer, costs=costs),
            cutoffs=dict.fromkeys(self.cutoffs),
            evidence=self.evidence | {"changes": [*self.evidence["changes"], note]},
        )

    def save(self, folder: PathLike | None = None, overwrite: bool = False) -> Path:
        """Write the policy and its report, by default to a new numbered folder under `runs`."""
        from csloss.report.page import page

        stored_cutoffs(self.cutoffs, self.actions)  # Refuses a policy that cannot decide alone.
        folder = numbered_folder(storage.RUNS) if folder is None else Path(folder).expanduser()
        storage.check_folder(folder, overwrite)
        content = content_of(self) | {"fingerprint": self.fingerprint}
        report = page(self._results, self.fingerprint)
        storage.write(folder, content, self.scorer.model.graph, report, overwrite)
        return folder

    def __repr__(self) -> str:
        from csloss.report.text import summary

        return summary(self._results)

    def _repr_html_(self) -> str:
        from csloss.report.page import summary

        return summary(self._results)

    @property
    def _results(self) -> "Evidence":
        from csloss.report.results import Evidence

        return from_plain(Evidence, self.evidence)

    @cached_property
    def _output_names(self) -> list[str]:
        return self.scorer.rule.output_names(self.actions)

    @cached_property
    def _far_outside(self) -> FarOutside:
        own = set(self.columns)
        watched = {name: seen for name, seen in self.reference.columns.items() if name in own}
        return FarOutside(self.scorer.preparer.numbers, watched)

    @cached_property
    def _own_cutoffs(self) -> dict[Pool, float]:
        return stored_cutoffs(self.cutoffs, self.actions)


def load(folder: PathLike) -> Policy:
    """Open a saved policy. It runs no code from the folder, and imports no training library."""
    require_runtime()
    content, graph = storage.read(folder)
    try:
        policy = Policy(**fields_of(content, graph))
        vars(policy)["fingerprint"] = content["fingerprint"]  # It outlives a change of format.
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise storage.damaged(folder, str(error).partition("\n")[0]) from error
    if policy.probe:
        policy.probe.check(policy.scorer.model)
    return policy
