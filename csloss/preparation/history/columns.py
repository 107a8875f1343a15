"""The history columns: each one's name, meaning and formula, and how a reason words it."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from csloss.preparation.history.past import (
    LARGE,
    LOG_UNITS,
    UNITS,
    Past,
    Sums,
    Value,
    log_units,
    ratio,
    where,
)
from csloss.preparation.history.plan import History
from csloss.preparation.history.windows import counted, length_name, length_words

_PAYMENT_WORDS = re.compile(r"card|merchant|terminal|pay|^tx|trans", re.IGNORECASE)
_LEAST_DEVIATION = 0.1 * LOG_UNITS  # After equal amounts, a small change is still small.

Values = Mapping[str, float]  # One row's history columns, by name.


class Column(NamedTuple):
    """`words` takes the column's value and the row's other history columns.

    Monitoring keeps to the few that are `watched`. The rest move with each weekend and each attack.
    """

    name: str
    meaning: str
    formula: Callable[[Past], Value]
    words: Callable[[float, Values], str]
    watched: bool = False
    rises_with: str = ""  # A column of the row itself, whose stated direction it must keep to.

    def said(self, row: Values) -> str:
        value = row[self.name]
        return (
            f"nothing to go by for the {self.meaning}"
            if math.isnan(value)
            else self.words(value, row)
        )


def entity_columns(history: History) -> list[list[Column]]:
    """For each entity."""
    return [list(_Entity(history, at).columns()) for at in range(len(history.entities))]


def named_columns(history: History) -> dict[str, Column]:
    return {column.name: column for columns in entity_columns(history) for column in columns}


def own_columns(history: History | None, names: Iterable[str]) -> list[str]:
    """Those of `names` that are no history columns, and the time that those come from."""
    if not history:
        return list(names)
    made = named_columns(history)
    return [name for name in dict.fromkeys([*names, history.time]) if name not in made]


@dataclass(frozen=True)
class _Entity:
    history: History
    at: int

    def columns(self) -> Iterator[Column]:
        history = self.history
        windows, short = range(len(history.windows)), range(len(history.short_windows))
        yield from map(self._count, windows)
        yield self._since("last", f"last {self._noun}", lambda past: past.since_last)
        for place, partner in enumerate(history.partners(self.at)):
            if partner > self.at:
                yield self._with_partner(place, history.entities[partner])
            yield from (self._new_partners(place, history.entities[partner], w) for w in short[-2:])
        if history.amount:
            yield from map(self._total, windows)
            yield from map(self._over_mean, windows[-2:])
            yield self._over("last", f"last {self._amount}", lambda past: past.last_amount)
            yield from map(self._large, short[-2:])
        if history.gap is not None:
            for window in range(len(history.outcome_windows)):
                yield from self._positives(window)
            yield self._since("positive", "last known positive", lambda past: past.since_positive)
            yield self._since("good", f"last good {self._noun}", lambda past: past.since_good)
            yield self._positives_in_a_row()
        if history.gap is not None and history.amount:
            yield self._over("usual", f"usual {self._amount}", _usual_amount)
            yield self._deviations()

    def _count(self, window: int) -> Column:
        length, longest = self.history.windows[window], self.history.longest
        where_when = f"on {self._this} in {self._last(length)}"

        def words(count: float, row: Values) -> str:
            text = f"{counted(count, self._noun)} {where_when}"
            if length == longest:
                return text
            before = row[self._name("count", longest)] - count
            return f"{text}; {self._pace(before, longest - length)}"

        name, meaning = self._name("count", length), f"number of {self._noun}s {where_when}"
        return Column(
            name, meaning, lambda past: past.recent[window].rows, words, length == longest
        )

    def _total(self, window: int) -> Column:
        length = self.history.windows[window]
        what = f"{self._amount} on {self._this} in {self._last(length)}"
        return Column(
            self._name("total", length),
            f"total {what}",
            lambda past: past.recent[window].amount / UNITS,
            lambda total, _: f"a total of {total:,.2f} in {what}",
        )

    def _over_mean(self, window: int) -> Column:
        length = self.history.windows[window]
        return self._over(
            f"mean_{length_name(length, self.history.dated)}",
            f"mean in {self._last(length)}",
            lambda past: ratio(past.recent[window].amount, past.recent[window].priced),
        )

    def _over(self, name: str, what: str, below: Callable[[Past], Value]) -> Column:
        return Column(
            self._name(f"over_{name}"),
            f"{self._amount} over {self._this}'s {what}",
            lambda past: ratio(past.amount, below(past)),
            lambda times, _: f"{self._amount} is {counted(times, 'time')} {self._this}'s {what}",
            rises_with=self.history.amount or "",
        )

    def _large(self, window: int) -> Column:
        length = self.history.windows[window]
        what = f"over {LARGE} times {self._this}'s mean in {self._last(length)}"
        name = self._name("large", length)
        return _number_of(self._noun, what, name, lambda past: past.recent[window].large)

    def _since(self, name: str, what: str, formula: Callable[[Past], Value]) -> Column:
        """Capped, or it would reach back to the log's start and tell the date."""
        history, what = self.history, f"{self._this}'s {what}"
        cap = history.longest + (0 if name == "last" else history.gap or 0)

        def capped(past: Past) -> Value:
            since = formula(past)
            return where(since < cap, since, cap)

        def words(since: float, _: Values) -> str:
            if since < 0.999_999 * cap:
                return f"{length_words(since, history.dated)} since {what}"
            return f"{length_words(cap, history.dated)} or more since {what}, if any"

        return Column(self._name(f"since_{name}"), f"time since {what}", capped, words)

    def _with_partner(self, place: int, partner: str) -> Column:
        longest, earlier = self.history.longest, f"earlier {self._noun}"
        what = f"of {self._this} with this `{partner}` in {self._last(longest)}"
        return Column(
            self._name(f"with_{partner}", longest),
            f"number of {self._noun}s {what}",
            lambda past: past.with_partners[place],
            lambda count, _: f"{counted(count, earlier) if count else f'no {earlier}'} {what}",
        )

    def _new_partners(self, place: int, partner: str, window: int) -> Column:
        length = self.history.windows[window]
        what = f"of {self._this} with a `{partner}` new to it in {self._last(length)}"
        name = self._name(f"new_{partner}", length)
        return _number_of(
            self._noun, what, name, lambda past: past.recent[window].new_partners[place]
        )

    def _positives(self, window: int) -> Iterator[Column]:
        length = self.history.outcome_windows[window]
        what = f"on {self._this} in {self._last(length)} with outcomes"
        name, watched = self._name("positives", length), length == self.history.longest
        yield _number_of("positive", what, name, lambda past: past.known[window].positives, watched)
        yield Column(
            self._name("positive_share", length),
            f"share of positives {what}",
            lambda past: ratio(past.known[window].positives, past.known[window].rows),
            lambda share, _: f"{share:.0%} positives {what}",
        )

    def _positives_in_a_row(self) -> Column:
        what = f"in a row among {self._this}'s latest outcomes"
        name = self._name("positives_in_a_row")
        return _number_of("positive", what, name, lambda past: past.positives_in_a_row)

    def _deviations(self) -> Column:
        usual = f"{self._this}'s usual"
        return Column(
            self._name("deviations"),
            f"distance of {self._amount} from {usual}, in standard deviations",
            lambda past: _deviations(past.amount, past.known[-1]),
            lambda z, _: (
                f"{self._amount} is {counted(abs(z), 'standard deviation')} "
                f"{'below' if z < 0 else 'above'} {usual}"
            ),
            rises_with=self.history.amount or "",
        )

    @property
    def _this(self) -> str:
        return f"this `{self.history.entities[self.at]}`"

    @property
    def _amount(self) -> str:
        return f"`{self.history.amount}`"

    @property
    def _noun(self) -> str:
        return "payment" if any(map(_PAYMENT_WORDS.search, self.history.kinds)) else "row"

    def _name(self, what: str, length: float | None = None) -> str:
        window = "" if length is None else f"_{length_name(length, self.history.dated)}"
        return f"{self.history.entities[self.at]}.{what}{window}"

    def _last(self, length: float) -> str:
        return f"the last {length_words(length, self.history.dated).removeprefix('1 ')}"

    def _pace(self, count: float, length: float) -> str:
        """In the shortest window that usually holds a row."""
        if not count:
            return f"none in the {length_words(length, self.history.dated)} before"
        windows = self.history.windows
        unit = next((w for w in windows if count * w >= 0.75 * length), windows[-1])
        each = length_words(unit, self.history.dated)
        each = {"1 hour": "an hour"}.get(each) or re.sub(r"^in 1 ", "a ", f"in {each}")
        return f"usually {count * unit / length:,.0f} {each}"


def _number_of(
    noun: str, what: str, name: str, formula: Callable[[Past], Value], watched: bool = False
) -> Column:
    meaning = f"number of {noun}s {what}"
    return Column(name, meaning, formula, lambda n, _: f"{counted(n, noun)} {what}", watched)


def _usual_amount(past: Past) -> Value:
    return ratio(past.known[-1].good_amount, past.known[-1].good_priced)


def _deviations(units: Value, sums: Sums) -> Value:
    """On a log scale, where amounts are nearer to a bell curve."""
    mean = ratio(sums.good_log, sums.good_priced)
    variance = ratio(sums.good_log_squared, sums.good_priced) - mean * mean
    return (log_units(where(units < 0, 0, units)) - mean) / (variance + _LEAST_DEVIATION**2) ** 0.5
