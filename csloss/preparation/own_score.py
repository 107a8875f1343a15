"""A user's own score as the only feature."""

import numpy as np

from csloss.errors import InputError
from csloss.preparation.encoding import Calendar
from csloss.preparation.examples import Examples
from csloss.preparation.features import Features
from csloss.preparation.odd_numbers import marks_and_offset
from csloss.preparation.roles import Roles
from csloss.tables import kind_of

# A good score looks like a leak to the guard for features. But unlike a score that remembers its
# rows, it still ranks some rows of each class among the other's.
_NEARLY_PERFECT = 0.998
_FAR = 2  # Nearer than a feature's marks, as one curve cannot bend round a 0 among 300 to 850.
_NEARLY_ALL = 0.99


def score_alone(examples: Examples, roles: Roles, others: list[str]) -> Features:
    name = str(roles.score)
    score = examples.x[name]
    if kind_of(score) != "number":
        raise InputError(
            f"the score `{name}` must hold numbers; number grades in their order, such as A as 1 "
            "and B as 2, or leave out --score to learn from them as a category"
        )
    if score.nunique() < 2:
        raise InputError(f"the score `{name}` must hold numbers that differ between rows")
    marks = marks_and_offset(score.to_numpy(), _FAR)[0]
    is_probability = score[~score.isin(marks)].dropna().between(0, 1).mean() > _NEARLY_ALL
    marks = [mark for mark in marks if not (is_probability and 0 <= mark <= 1)]
    known = (score.notna() & ~score.isin(marks)).to_numpy()
    in_order = _pairs_in_order(score[known].rank().to_numpy(), examples.y[known])
    if max(in_order, 1 - in_order) > _NEARLY_PERFECT and name not in roles.trusted:
        raise InputError(
            f"the score `{name}` gives away the label: it parts the classes almost without fault, "
            "as when its model learned from these rows. Score other rows or, if it is that good, "
            "keep it with --include"
        )
    return Features(
        [name],
        dict.fromkeys(others, "left out: the score decides"),
        Calendar(),
        derives=False,
        marks={name: marks} if marks else {},
        probability=name if is_probability else None,
    )


def _pairs_in_order(ranks: np.ndarray, y: np.ndarray) -> float:
    """The share of pairs of a positive and a negative in which the positive ranks higher."""
    n_positive, n_negative = int(y.sum()), int((~y).sum())
    if not n_positive or not n_negative:
        return 1.0
    return (ranks[y].mean() - (n_positive + 1) / 2) / n_negative
