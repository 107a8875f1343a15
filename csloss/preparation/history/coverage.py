"""Whether a history holds the stretch of time that new rows look back on."""

import warnings
from collections import Counter

import numpy as np

from csloss.errors import InputError, InputWarning
from csloss.names import quoted
from csloss.preparation.history.plan import History
from csloss.preparation.history.windows import length_words
from csloss.preparation.labels import POSITIVE, UNKNOWN

_CELLS_IN_A_PAUSE = 24
_STRAY = 0.01  # This share of the new rows may be dated before the rest.
_FEWEST_POSITIVES, _SHARE_OF_USUAL = 3, 0.1  # Fewer are strays among rows with no outcome.


class Coverage:
    """How many rows a table has in each short stretch of time."""

    def __init__(self, history: History) -> None:
        self.history, self._cell = history, history.pause / _CELLS_IN_A_PAUSE
        self._counts: Counter[float] = Counter()
        self._unknown: Counter[float] = Counter()
        self._positives: Counter[float] = Counter()

    def add(self, times: np.ndarray, outcomes: np.ndarray | None = None) -> None:
        self._counts.update(self._by_cell(times))
        if outcomes is not None and self.history.target:
            self._unknown.update(self._by_cell(times[outcomes == UNKNOWN]))
            self._positives.update(self._by_cell(times[outcomes == POSITIVE]))

    @property
    def extent(self) -> tuple[float, float]:
        """No row lies outside these times."""
        return min(self._counts) - self._cell, max(self._counts) + 2 * self._cell

    def require_before(self, new: "Coverage") -> None:
        """Refuse this table as the history of `new` if it stops too early or starts too late."""
        history = self.history
        cells, counts = np.array(sorted(new._counts.items())).T
        first = np.quantile(cells, _STRAY, weights=counts, method="inverted_cdf")
        held = np.union1d(list(self._counts), cells)
        held = held[held <= first]
        for at in np.flatnonzero(np.diff(held) > history.pause + self._cell):
            stop, resume = held[at : at + 2].tolist()
            if resume > history.start + history.pause and resume not in self._counts:
                raise InputError(
                    f"the history stops at {_shown(history, stop)}, and the rows to decide start "
                    f"at {_shown(history, resume)}; {what_it_needs(history)}. If nothing happened "
                    "in between, add the first new row to the history"
                )
        needed = min(history.reach, first - history.start)
        given = first - held[held >= first - history.reach - history.pause][0]
        if needed - given > history.pause + self._cell:
            length = length_words(given, history.dated)
            fault = f"the history covers only {length}; {what_it_needs(history)}"
            if given < needed / 2:
                raise InputError(fault)
            warnings.warn(fault, InputWarning, stacklevel=2)
        if history.gap is not None:
            self._require_outcomes(first - history.gap - history.longest, first - history.gap)

    def _require_outcomes(self, start: float, stop: float) -> None:
        """A log may label its positives alone, so empty cells are a fault only if those stop."""
        rows, unknown, positives = (
            sum(count for cell, count in counts.items() if start <= cell < stop)
            for counts in (self._counts, self._unknown, self._positives)
        )
        usual = rows * self._positives.total() / max(self._counts.total(), 1)
        if unknown > rows / 2 and positives < max(_FEWEST_POSITIVES, _SHARE_OF_USUAL * usual):
            history = self.history
            raise InputError(
                f"the history has no outcome in `{history.target}` for {unknown:,} of its {rows:,} "
                f"rows from {_shown(history, start)} to {_shown(history, stop)}; "
                f"{what_it_needs(history)}"
            )

    def _by_cell(self, times: np.ndarray) -> dict[float, int]:
        cells, counts = np.unique(
            np.floor(times[~np.isnan(times)] / self._cell) * self._cell, return_counts=True
        )
        return dict(zip(cells.tolist(), counts.tolist(), strict=True))


def needs_history(history: History, way_on: str) -> InputError:
    return InputError(
        f"there is no history of {quoted(history.entities)}: {what_it_needs(history)}; {way_on}"
    )


def what_it_needs(history: History) -> str:
    outcomes = "" if history.gap is None else ", with the outcomes known so far"
    length = length_words(history.reach, history.dated)
    return f"this policy needs every row of the {length} before those that it decides{outcomes}"


def _shown(history: History, time: float) -> str:
    if not history.dated:
        return f"about {time:,.6g}"
    return f"about {np.datetime64(int(time // 60), 'm')}".replace("T", " ")
