"""Why a row was not passed: the cost arithmetic, and the columns that raised its score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from csloss.policy.scoring import Scored, Scorer
from csloss.preparation.history.columns import named_columns
from csloss.preparation.history.plan import History

CANDIDATES = 20  # Each costs one more scoring of the rows.
_NAMED = 3
_NOTICEABLE = 0.05  # In log-odds.


def raises(
    scorer: Scorer, scored: Scored, typical: Sequence[float], columns: Sequence[str]
) -> np.ndarray:
    """`(N, columns)`: how far each logit falls when that column alone takes its typical value."""
    x, usual = scored.x.copy(), np.array(typical, dtype=np.float32)
    falls = np.empty((len(x), len(columns)))
    for place, name in enumerate(columns):
        places = scorer.encoder.places[name]
        x[:, places] = usual[places]
        falls[:, place] = scored.logits - scorer.model.logits(x, scored.costs)
        x[:, places] = scored.x[:, places]
    return falls


def reasons(
    scorer: Scorer,
    scored: Scored,
    action: np.ndarray,
    typical: Sequence[float],
    columns: Sequence[str],
    history: History | None = None,
) -> np.ndarray:
    """`(N,)` text, None for the rows that took the first action."""
    texts = np.full(len(action), None, dtype=object)
    rows = np.flatnonzero(action)
    if not rows.size:
        return texts
    some = scored.take(rows)
    falls = raises(scorer, some, typical, columns)
    leading = np.argsort(-falls, axis=1, kind="stable")[:, :_NAMED]
    leading[np.take_along_axis(falls, leading, axis=1) < _NOTICEABLE] = -1
    values = [some.frame[name].tolist() for name in columns]
    made = named_columns(history) if history else {}
    past = some.frame[list(made)].to_numpy()
    sums = scorer.rule.arithmetic(some.logits, some.costs, action[rows], scorer.costs.actions)
    for at, (row, text) in enumerate(zip(rows, sums, strict=True)):
        named = [
            made[columns[j]].said(dict(zip(made, past[at].tolist(), strict=True)))
            if columns[j] in made
            else f"{columns[j]} = {_shown(values[j][at])}"
            for j in leading[at].tolist()
            if j >= 0
        ]
        texts[row] = f"{text}; raised by {', '.join(named)}" if named else text
    return texts


def _shown(value: Any) -> str:
    if isinstance(value, float) and value == value:
        return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}"
    return "(empty)" if pd.isna(value) else str(value)[:40]
