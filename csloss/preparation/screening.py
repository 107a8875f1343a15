"""From labelled rows to the features that may be learned from, and how rows must be split."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from csloss.preparation.cases import Cases
from csloss.preparation.dates import calendar_of, event_date, is_later, is_written_afterwards
from csloss.preparation.encoding import Calendar
from csloss.preparation.examples import Examples
from csloss.preparation.features import Features, choose_features
from csloss.preparation.history.columns import Column
from csloss.preparation.leaks import refuse_leaks, whether_set
from csloss.preparation.own_score import score_alone
from csloss.preparation.repeats import find_cases, find_people
from csloss.preparation.roles import Roles
from csloss.preparation.splits import Separation, fewest_of_a_class
from csloss.preparation.timeline import Timeline
from csloss.preparation.values import as_numbers
from csloss.tables import kind_of

_FEWEST_TO_TEST_FORWARD = 10
_USUAL_FOLDS = 5
WAY_ON = (
    "Leave such a column out with --exclude, and price with what was at stake; or, if it is known "
    "in time, keep it with --include (exclude= and include= in Python)"
)


@dataclass(frozen=True)
class Screening:
    """`kept` columns are never left out, and `priced` ones are checked for leaks like features.

    So are `formulas`, the results of costs that could hide a leak between two columns.
    `from_history` are numbers made of earlier rows alone, so they mark no case and leak nothing.
    """

    roles: Roles
    kept: Collection[str] = ()
    priced: Collection[str] = ()
    formulas: Mapping[str, np.ndarray] = field(default_factory=dict)
    way_on: str = WAY_ON
    from_history: Mapping[str, Column] = field(default_factory=dict)

    def __call__(
        self, examples: Examples, stands_for: np.ndarray, timeline: Timeline | None = None
    ) -> tuple[Examples, Features, Separation]:
        """`examples.x` holds every column. Those given back know their case and their time."""
        roles, frame, aside = self.roles, examples.x, self.roles.set_aside()
        candidates = frame[[name for name in frame if name not in aside]]
        cases = Cases([roles.group]) if roles.group else None
        if not roles.group and "group" not in roles.switched_off:
            own = {*candidates.columns, *roles.unused_ids} - {
                *self.from_history,
                *(roles.entity or ()),
            }
            searched = frame[sorted(own)], examples.y, stands_for
            cases = find_cases(*searched) or (None if timeline else find_people(*searched))
        separation = Separation(timeline, timeline is not None, cases, roles.group is not None)
        examples = separation.marked(examples)
        if (
            timeline
            and not (roles.time or roles.entity)
            and not _can_go_forward(examples, separation)
        ):
            separation = replace(separation, forward=False)
        if roles.score:
            features = score_alone(examples, roles, list(candidates))
        else:
            features = self._features(candidates, separation)
        self._refuse_leaks(examples, stands_for, features, separation)
        return examples, self._known_in_time(features, frame), separation

    def _known_in_time(self, features: Features, frame: pd.DataFrame) -> Features:
        """Without the dates that were written after the event, which no decision can wait for."""
        calendar, stay = features.calendar, {*self.kept, *self.roles.trusted}
        late = {
            name: f"left out: written after `{calendar.event}` (see --include and --time)"
            for name in features.names
            if name not in stay
            and "age" in calendar.parts.get(name, ())
            and is_written_afterwards(frame[name], frame[calendar.event])
        }
        names = [name for name in features.names if name not in late]
        return replace(features, names=names, uses=features.uses | late)

    def _features(self, frame: pd.DataFrame, separation: Separation) -> Features:
        timeline, trusted = separation.timeline, self.roles.trusted
        event = timeline.name if timeline else event_date(frame)
        calendar = calendar_of(frame, event, separation.forward or not timeline)
        # A time in plain numbers has no parts that come round again.
        clocks = [event] if event in frame and event not in {*calendar.parts, *trusted} else []
        roles, of_cases = self.roles, separation.cases.columns if separation.cases else ()
        measures = {*self.priced, *self.from_history, *roles.directions, event or ""}
        named_ids = {roles.id, roles.group, *(roles.entity or ())}
        categories = {*(roles.categories or ()), *(trusted & named_ids)}
        features = choose_features(
            frame.drop(columns=clocks),
            calendar,
            measures,
            {*self.kept, *trusted},
            categories,
            of_cases,
        )
        uses = features.uses | dict.fromkeys(map(str, clocks), "the time")
        stated = roles.directions
        made = {
            n: stated[c.rises_with] for n, c in self.from_history.items() if c.rises_with in stated
        }
        directions = {n: sign for n, sign in (stated | made).items() if n in features.names}
        gap = timeline.gap if timeline else 0.0
        return replace(features, uses=uses, directions=directions, gap=gap)

    def _refuse_leaks(
        self, examples: Examples, stands_for: np.ndarray, features: Features, separation: Separation
    ) -> None:
        """On the split's own terms, or a customer's id and a burst's date would look like leaks."""
        cleared = {
            *self.roles.trusted,
            *self.from_history,
            self.roles.score,
            features.calendar.event,
        }
        names = [n for n in dict.fromkeys([*features.names, *self.priced]) if n not in cleared]
        values = {
            self._blamed(examples.x, name, features.calendar): _to_judge(
                examples, name, features.calendar
            )
            for name in names
        }
        values |= {f"the cost `{text}`": result for text, result in self.formulas.items()}
        unordered = {f"`{name}`" for name in names if kind_of(examples.x[name]) == "text"}
        unordered |= {f"`{name}`" for name in features.codes}
        folds = separation.folds(examples, 2, np.random.default_rng(0))
        case = None if separation.group else examples.case
        refuse_leaks(values, examples.y, self.way_on, unordered, folds, stands_for, case)

    def _blamed(self, frame: pd.DataFrame, name: str, calendar: Calendar) -> str:
        """The time between two dates is known only at the later, unless the user vouches for it."""
        event = calendar.event
        is_guessed = not self.roles.time and event not in self.roles.trusted
        if (
            is_guessed
            and "age" in calendar.parts.get(name, ())
            and is_later(frame[event], frame[name])
        ):
            return f"`{event}` (as the time since `{name}`)"
        return f"`{name}`"


def _to_judge(examples: Examples, name: str, calendar: Calendar) -> np.ndarray:
    values = as_numbers(examples.x[name])
    if "age" in calendar.parts.get(name, ()):
        return as_numbers(examples.x[calendar.event]) - values
    # An array's columns have no names, and scikit-learn's contract lets them part the classes.
    return whether_set(values, examples.y) if name.isdigit() else values


def _can_go_forward(examples: Examples, separation: Separation) -> bool:
    folds = separation.folds(examples, _USUAL_FOLDS, np.random.default_rng(0))
    tested = [examples.y[fold.test] for fold in folds]
    return bool(tested) and fewest_of_a_class(np.concatenate(tested)) >= _FEWEST_TO_TEST_FORWARD
