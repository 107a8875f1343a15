"""From a sample of a user's table to checked, priced examples that are ready to learn from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from csloss.costs.table import CostTable
from csloss.errors import InputError
from csloss.names import quoted
from csloss.preparation.dates import is_date_in_digits, time_column, unused_times
from csloss.preparation.examples import Examples
from csloss.preparation.features import IDENTIFIER, Features
from csloss.preparation.history.columns import named_columns
from csloss.preparation.history.log import Log
from csloss.preparation.history.plan import History
from csloss.preparation.history.training_rows import joined, log_roles, with_row_id
from csloss.preparation.labels import POSITIVE, UNKNOWN, spellings, unknown_in_words
from csloss.preparation.oversampling import refuse_made_up_rows
from csloss.preparation.roles import Roles
from csloss.preparation.screening import Screening
from csloss.preparation.splits import Separation, fewest_of_a_class
from csloss.preparation.table_sample import TableSample, read_sample
from csloss.preparation.timeline import Timeline
from csloss.preparation.units import units_of
from csloss.preparation.values import require_times
from csloss.tables import kind_of
from csloss.tables.user_table import UserTable

FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Problem:
    """`frame` holds every column of the examples' rows, and `numbers` their places in the table.

    Each `stands_for` some of the table's rows. `notices` say which others were left out, and how
    far the split can be trusted.
    """

    frame: pd.DataFrame
    numbers: np.ndarray
    zones: pd.DataFrame
    examples: Examples
    costs: CostTable
    roles: Roles
    features: Features
    separation: Separation
    stands_for: np.ndarray
    notices: list[str]
    history: History | None = None

    @classmethod
    def read(cls, source: UserTable, roles: Roles, costs: CostTable, seed: int) -> Self:
        roles = roles.spelled_as(source.names())
        try:
            sample = read_sample(source, roles, costs, seed)
        except InputError as error:  # Only now is it worth reading some columns again.
            _require_numbers(
                source, [name for name in roles.directions if f"`{name}`" in str(error)]
            )
            if not costs.columns or not (units := units_of(source, costs.columns)):
                raise
            costs = CostTable(**costs.to_dict(), units=units)
            sample = read_sample(source, roles, costs, seed)
        return cls.of(with_history_columns(sample, source, roles, costs), roles, costs)

    @classmethod
    def of(cls, sample: TableSample, roles: Roles, costs: CostTable) -> Self:
        sample = _with_dates(sample, roles, costs)
        timeline = _timeline(sample, roles)
        rows, notices = _settled_rows(sample, roles, timeline)
        examples, stands_for = sample.examples(rows, roles, costs), sample.stands_for[rows]
        _require_both_classes(examples, roles.target, notices)
        made = named_columns(sample.history) if sample.history else {}
        formulas = {
            cost.text: examples.costs[:, label, action]
            for label, row in enumerate(costs.formulas)
            for action, cost in enumerate(row)
            if len(cost.columns) > 1 and not roles.trusted & set(cost.columns)
        }
        screening = Screening(roles, priced=costs.columns, formulas=formulas, from_history=made)
        examples, features, separation = screening(examples, stands_for, timeline)
        if not features.names:
            raise InputError("no column is left to learn from, after identifiers and constants")
        if not roles.group and "group" not in roles.switched_off:
            own = (name for name in features.names if name not in {*made, *features.codes})
            numbers = sorted(name for name in own if kind_of(examples.x[name]) == "number")
            refuse_made_up_rows(examples, numbers, separation.forward)
        if roles.score:
            notices.append(
                f"these figures hold only if `{roles.score}` comes from a model that did not learn "
                "from these rows"
            )
        if timeline and not separation.forward:
            notices.append(not_forward(timeline))
        elif not timeline and (unused := unused_times(_may_be_time(sample.frame, roles))):
            notices.append(
                f"rows are held out at random, though {quoted(unused)} may say when they happened, "
                "so later rows may do worse; name a column of dates or rising numbers with --time, "
                "or say --time none"
            )
        problem = cls(
            frame=examples.x,
            numbers=sample.numbers[rows],
            zones=sample.zones.take(rows),
            examples=replace(examples, x=examples.x[features.names]),
            costs=costs,
            roles=roles,
            features=features.with_zones(sample.frame, sample.zones),
            separation=separation,
            stands_for=stands_for,
            notices=notices,
        )
        history = sample.history and with_row_id(sample.history, problem.frame, problem.id)
        return replace(problem, history=history)

    @property
    def n_rows(self) -> int:
        return round(self.stands_for.sum())

    @property
    def time(self) -> str | None:
        return self.separation.timeline.name if self.separation.timeline else None

    def separation_in_words(self) -> list[str]:
        """What keeps the tested rows apart, and why."""
        timeline, cases, said = self.separation.timeline, self.separation.cases, []
        if timeline and self.separation.forward:
            gap = f", with a gap of {timeline.gap_in_words(self.frame)}" if timeline.gap else ""
            chosen = "" if self.roles.time else ", taken as each row's date (see --time)"
            said.append(f"Forward in time by `{timeline.name}`{chosen}{gap}.")
        if cases and self.separation.group:
            said.append(f"No {quoted(cases.columns)} is on both sides.")
        elif cases and self.examples.case is not None:
            kept = "may recur later, as in use" if self.separation.forward else "is on one side"
            said.append(
                f"Rows that share {quoted(cases.columns, 4)} tend to share their label, so "
                f"they count as {self.examples.case.max() + 1:,} cases; each {kept} (see --group)."
            )
        return said

    @property
    def uses(self) -> dict[str, str]:
        """What is done with each of the table's columns."""
        uses = dict.fromkeys(self.frame.columns, "") | self.features.uses | self.roles.set_aside()
        uses |= {name: f"{uses[name]}, in {unit}" for name, unit in self.costs.units.items()}
        for name, direction in self.features.directions.items():
            uses[name] += f"; risk never {'falls' if direction > 0 else 'rises'} as it rises"
        made = named_columns(self.history) if self.history else {}
        uses = {name: use for name, use in uses.items() if name not in made}
        return uses | {name: f"{uses[name]}; in the costs" for name in self.costs.columns}

    @property
    def labels(self) -> dict[str, str]:
        return spellings(self.frame[self.roles.target], self.examples.y)

    @property
    def id(self) -> str | None:
        """The one that was named, or else the first identifier that no two rows share."""
        found = (name for name, use in self.features.uses.items() if use == IDENTIFIER)
        return self.roles.id or next((name for name in found if self.frame[name].is_unique), None)

    @property
    def amount_name(self) -> str:
        """What plots and volumes measure a row by: the largest column in the cost of a miss."""
        names = self.costs.formulas[1][0].columns or self.costs.columns[:1]
        return max(names, key=lambda name: self.frame[name].abs().mean(), default="cost of a miss")

    @property
    def amount(self) -> np.ndarray:
        if not self.costs.columns:
            return self.examples.costs[:, 1, 0]
        return self.frame[self.amount_name].to_numpy(np.float64)


def with_history_columns(
    sample: TableSample,
    source: UserTable,
    roles: Roles,
    costs: CostTable,
    history: History | None = None,
) -> TableSample:
    """If `roles` name entities. Without an earlier fit's `history`, one is chosen for the log."""
    if not roles.entity:
        return sample
    if history:
        return joined(sample, Log.of(history, source, sample.numbers), history)
    sample = _with_dates(sample, roles, costs)
    if (timeline := _timeline(sample, roles)) is None:
        raise InputError("--entity needs --time, the column that says which rows came earlier")
    log = Log.of(log_roles(sample, roles, costs.columns, timeline.name), source, sample.numbers)
    return joined(sample, log, log.plan(None if roles.gap is None else timeline.gap))


def not_forward(timeline: Timeline) -> str:
    return (
        f"there are too few rows of a class to test forward in `{timeline.name}`, so the figures "
        "hold for other rows of the same period, and later ones may differ"
    )


def _require_numbers(source: UserTable, with_direction: list[str]) -> None:
    for name in with_direction:
        column = next(iter(source.batches([name], {})))[name]
        if kind_of(column) == "date" or pd.to_numeric(column, errors="coerce").isna().all():
            raise InputError(
                f"`{name}` holds no numbers, so it cannot be --increasing or --decreasing; "
                "number its values in their order, or give it no direction"
            ) from None


def _with_dates(sample: TableSample, roles: Roles, costs: CostTable) -> TableSample:
    """Numbers that are dates, as dates."""
    taken = {*roles.spoken_for, *costs.columns} - {roles.time}
    names = (name for name in sample.frame if name not in taken)
    dates = [name for name in names if is_date_in_digits(sample.frame[name], name == roles.time)]
    return sample.with_kinds(dict.fromkeys(dates, "date"))


def _may_be_time(frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    taken = frame.columns if "time" in roles.switched_off else list(roles.spoken_for)
    return frame.drop(columns=taken, errors="ignore")


def _timeline(sample: TableSample, roles: Roles) -> Timeline | None:
    frame, name = sample.frame, roles.time
    if name:
        require_times(frame[name][sample.classes != UNKNOWN])
    else:
        name = time_column(_may_be_time(frame, roles))
    if not name:
        if roles.gap is not None:
            raise InputError("--gap needs --time, the column that it is measured in")
        return None
    timeline = Timeline.of(frame[name], roles.gap, sample.classes, sample.stands_for)
    left = sample.classes[(sample.classes != UNKNOWN) & ~timeline.unsettled(frame)]
    if roles.gap is None and fewest_of_a_class(left == POSITIVE) < FEWEST_OF_A_CLASS:
        return Timeline(name)
    return timeline


def _settled_rows(
    sample: TableSample, roles: Roles, timeline: Timeline | None
) -> tuple[np.ndarray, list[str]]:
    """The positions of the rows whose labels can be trusted, and notices of the others."""
    known, notices = sample.classes != UNKNOWN, []
    if n_unknown := sample.seen[UNKNOWN]:
        notices.append(unknown_in_words(n_unknown, roles.target))
    if timeline and (late := known & timeline.unsettled(sample.frame)).any():
        known = known & ~late
        why = (
            "the rate of known outcomes falls towards zero there, as when labels arrive late "
            "(--gap says how late; --gap 0 keeps the rows)"
            if roles.gap is None
            else "their labels may not have arrived"
        )
        notices.append(
            f"{sample.stands_for[late].sum():,.0f} rows in the last "
            f"{timeline.gap_in_words(sample.frame)} of `{timeline.name}` are left out: {why}"
        )
    return np.flatnonzero(known), notices


def _require_both_classes(examples: Examples, target: str, notices: list[str]) -> None:
    counted, left_out = examples.y[examples.weight > 0], "".join(f"; {n}" for n in notices)
    if len(counted) and not fewest_of_a_class(counted):
        raise InputError(f"the target `{target}` has only one class; training needs both{left_out}")
    if fewest_of_a_class(counted) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"too few rows to learn from: `{target}` has {counted.sum():,} positives and "
            f"{(~counted).sum():,} negatives, and each class needs at least {FEWEST_OF_A_CLASS}"
            f"{left_out}"
        )
