"""Reasons for a customer's letter: the columns that raised the risk most, in the user's words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from csloss.errors import InputError
from csloss.files import PathLike, read_toml
from csloss.names import find_name, label_key, match_name
from csloss.policy.reasons import raises
from csloss.policy.scoring import Scored, Scorer

Wording = PathLike | Mapping[str, str | Mapping[str, str]]
_NAMED = 4
_NOTICEABLE = (1e-4, *[0.05] * (_NAMED - 1))  # In log-odds. A letter needs a first reason.
FIELDS = [f"{field}_{rank + 1}" for rank in range(_NAMED) for field in ("column", "reason")]
_LOW, _HIGH, _MISSING, _OTHER = "low", "high", "missing", "other"


@dataclass(frozen=True)
class Letters:
    """`phrases` has, by column, the words for "low", "high", "missing", a category or "other"."""

    scorer: Scorer
    typical: Sequence[float]
    phrases: dict[str, dict[str, str]]

    @classmethod
    def worded(
        cls, scorer: Scorer, typical: Sequence[float], wording: Wording, known: list[str]
    ) -> Self:
        """The wording may name any `known` column, so that it outlasts a change of features."""
        if not isinstance(wording, Mapping):
            wording = read_toml(Path(wording), "wording")
        phrases = {}
        for spelled, stated in wording.items():
            name = match_name(spelled, scorer.kinds) or find_name(spelled, known)
            by_case = stated if isinstance(stated, Mapping) else {_OTHER: stated}
            if not all(isinstance(text, str) for text in by_case.values()):
                raise InputError(f"the wording of `{name}` must be text, or a table of texts")
            phrases[name] = {label_key(case): text for case, text in by_case.items()}
            if name in scorer.encoder.numbers:
                for case in phrases[name]:
                    find_name(case, (_LOW, _HIGH, _MISSING, _OTHER), f"wording of `{name}` called")
        return cls(scorer, typical, phrases)

    def fields(self, scored: Scored, action: np.ndarray) -> dict[str, Any]:
        """Each of `FIELDS`, which are empty for the rows that took the first action."""
        texts = np.full((_NAMED, 2, len(action)), None, dtype=object)
        if (rows := np.flatnonzero(action)).size:
            some, names = scored.take(rows), list(self.scorer.encoder.kinds)
            falls = raises(self.scorer, some, self.typical, names)
            if (event := self.scorer.encoder.calendar.event) in names:
                falls[:, names.index(event)] = 0  # When they applied is no reason to give anyone.
            for rank, leading in enumerate(np.argsort(-falls, axis=1, kind="stable").T[:_NAMED]):
                noticeable = falls[np.arange(len(rows)), leading] >= _NOTICEABLE[rank]
                for place in np.unique(leading[noticeable]).tolist():
                    cited = np.flatnonzero(noticeable & (leading == place))
                    texts[rank, 0, rows[cited]] = names[place]
                    texts[rank, 1, rows[cited]] = self._worded(names[place], some, cited)
        by_field = zip(FIELDS, texts.reshape(len(FIELDS), -1), strict=True)
        return {name: pd.array(own, dtype="str") for name, own in by_field}

    def _worded(self, name: str, scored: Scored, rows: np.ndarray) -> list[str]:
        column, encoder = scored.frame[name].iloc[rows], self.scorer.encoder
        column = column.mask(column.isin(encoder.marks.get(name, ())))  # 999999999 is not "high".
        cases = column.astype("str").str.removesuffix(".0").to_numpy(object)
        if name in encoder.numbers:
            place = encoder.spans[name].start
            cases = np.where(scored.x[rows, place] > self.typical[place], _HIGH, _LOW)
        codes, distinct = pd.factorize(np.where(column.isna(), _MISSING, cases))
        return np.array([self._phrase(name, case) for case in distinct], object)[codes].tolist()

    def _phrase(self, name: str, case: str) -> str:
        """Words for a value, such as "income too low", would be untrue of an empty cell."""
        own, plain = self.phrases.get(name, {}), f"{name} is {case}"
        return own.get(label_key(case), plain if case == _MISSING else own.get(_OTHER, plain))
