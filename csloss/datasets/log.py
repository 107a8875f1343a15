"""A simulated log of card payments, in which fraud shows only against what came before."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from csloss.errors import InputError

_FIRST_DAY = np.datetime64("2026-01-01T00:00:00")
_DAY = 86_400
_PAYMENTS_A_DAY = 1.0  # Of the average card.
_CARDS_PER_TERMINAL = 2
_HAUNTS = 8  # The terminals that a card keeps going back to.
_ROWS_PER_THEFT, _ROWS_PER_TEST, _ROWS_PER_BREACH = 1_500, 3_000, 5_000


class _Payments(NamedTuple):
    seconds: np.ndarray
    card: np.ndarray
    terminal: np.ndarray
    amount: np.ndarray


def simulate_log(
    n_rows: int = 100_000, *, seed: int = 0, days: int = 90, label_delay: float = 0
) -> pd.DataFrame:
    """Payments in time order: `id`, `time`, `card`, `terminal`, `amount` and the label `fraud`.

    About 1 in 70 is a fraud, of three kinds. A stolen card is used for a few days, for more than
    its owner spends and at strange terminals. A tested card makes a burst of tiny payments, then
    a large one. At a compromised terminal most payments are frauds for some weeks.

    Labels come `label_delay` days late, so `fraud` is empty in that many last days.
    """
    if n_rows < 1_000 or days < 1:
        raise InputError(f"a log needs at least 1,000 rows and 1 day; got {n_rows} and {days}")
    rng, end = np.random.default_rng(seed), days * _DAY
    n_cards = max(round(n_rows / days / _PAYMENTS_A_DAY), 20)
    town = _Town(rng, rng.normal(3.5, 0.7, n_cards), n_cards // _CARDS_PER_TERMINAL, end)
    frauds = [town.thefts(n_rows // _ROWS_PER_THEFT), town.tests(n_rows // _ROWS_PER_TEST)]
    frauds = [_Payments(*(part[each.seconds < end] for part in each)) for each in frauds]
    honest = town.habits(n_rows - sum(len(each.card) for each in frauds))
    fraud = np.ones(n_rows, bool)
    fraud[: len(honest.card)] = town.breached(honest, n_rows // _ROWS_PER_BREACH)
    rows = _Payments(*map(np.concatenate, zip(honest, *frauds, strict=True)))
    order = rows.seconds.argsort(kind="stable")
    seconds = rows.seconds[order].astype(np.int64)
    return pd.DataFrame(
        {
            "id": np.arange(1, n_rows + 1),
            "time": _FIRST_DAY + seconds.astype("timedelta64[s]"),
            "card": _named("C", rows.card[order], n_cards),
            "terminal": _named("T", rows.terminal[order], town.n_terminals),
            "amount": np.maximum(rows.amount[order].round(2), 0.01),
            "fraud": pd.arrays.IntegerArray(
                fraud[order].astype(np.int8), seconds >= end - label_delay * _DAY
            ),
        }
    )


class _Town(NamedTuple):
    rng: np.random.Generator
    spending: np.ndarray  # Each card's usual amount, as a logarithm.
    n_terminals: int
    end: int

    def habits(self, n_rows: int) -> _Payments:
        rng, n_cards = self.rng, len(self.spending)
        pace = rng.gamma(3, size=n_cards)
        card = np.repeat(np.arange(n_cards), rng.multinomial(n_rows, pace / pace.sum()))
        haunts = rng.integers(self.n_terminals, size=(n_cards, _HAUNTS))
        terminal = haunts[card, rng.integers(_HAUNTS, size=n_rows)]
        away = rng.random(n_rows) < 0.1
        terminal[away] = rng.integers(self.n_terminals, size=away.sum())
        days = rng.integers(self.end // _DAY, size=n_rows)
        seconds = (days + rng.normal(0.6, 0.18, n_rows) % 1) * _DAY
        return _Payments(seconds, card, terminal, np.exp(rng.normal(self.spending[card], 0.6)))

    def thefts(self, n_cards: int) -> _Payments:
        seconds, card, _ = self._sprees(n_cards, rows=7, wait=0.3 * _DAY)
        terminal = self.rng.integers(self.n_terminals, size=len(card))
        amount = np.exp(self.rng.normal(self.spending[card] + 0.9, 0.6))
        return _Payments(seconds, card, terminal, amount)

    def tests(self, n_cards: int) -> _Payments:
        seconds, card, is_last = self._sprees(n_cards, rows=6, wait=120)
        terminal = self.rng.integers(self.n_terminals, size=len(card))
        amount = np.exp(self.rng.normal(np.where(is_last, 5, 0.7), 0.5))
        return _Payments(seconds, card, terminal, amount)

    def breached(self, payments: _Payments, n_terminals: int) -> np.ndarray:
        start, stop = np.zeros((2, self.n_terminals))
        hit = self.rng.integers(self.n_terminals, size=n_terminals)
        start[hit] = self.rng.uniform(-10 * _DAY, self.end, n_terminals)
        stop[hit] = start[hit] + self.rng.uniform(14, 35, n_terminals) * _DAY
        seconds, terminal = payments.seconds, payments.terminal
        during = (start[terminal] < seconds) & (seconds < stop[terminal])
        return during & (self.rng.random(len(during)) < 0.8)

    def _sprees(self, n_cards: int, rows: int, wait: float) -> tuple[np.ndarray, ...]:
        """Times and cards of about `rows` payments each, and which payment ends its spree."""
        rng = self.rng
        lengths = 2 + rng.poisson(rows - 2, (n_cards, 1))
        steps = np.arange(lengths.max(initial=0))
        waits = rng.exponential(wait, (n_cards, len(steps)))
        seconds = rng.uniform(0, self.end, (n_cards, 1)) + waits.cumsum(axis=1)
        card = np.repeat(rng.integers(len(self.spending), size=n_cards), lengths.ravel())
        return seconds[steps < lengths], card, (steps == lengths - 1)[steps < lengths]


def _named(letter: str, numbers: np.ndarray, count: int) -> pd.api.extensions.ExtensionArray:
    return pd.array([f"{letter}{number}" for number in range(count)], dtype="str").take(numbers)
