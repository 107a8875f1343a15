"""The decision rule: take the action with the least expected cost.

`expected_costs`, `cheapest_action` and `settled` take NumPy arrays or torch tensors alike.
"""

from itertools import permutations
from typing import Any

import numpy as np

from csloss.errors import InputError

COUNTED_TWICE = (
    "a cost-trained score is a decision, not a probability, so the decision layer would count "
    'the costs twice; use its own decisions, or train with loss="bce"'
)


def expected_cost(proba: Any, if_negative: Any, if_positive: Any) -> Any:
    """Of one action, for two classes. Equal costs come back exactly, so that ties stay ties."""
    return if_negative + proba * (if_positive - if_negative)


def expected_costs(proba: Any, costs: Any) -> Any:
    """`(N, A)`, from `costs` `(K, A)` or `(N, K, A)`.

    `proba` is `(N, K)`, or for two classes the positive one's `(N,)`.
    """
    if proba.ndim == 2 and proba.shape[1] == 2:
        proba = proba[:, 1]
    if proba.ndim == 1:
        return expected_cost(proba[:, None], costs[..., 0, :], costs[..., 1, :])
    return (proba[:, :, None] * costs).sum(1)


def cheapest_action(proba: Any, costs: Any) -> Any:
    """`(N,)` positions of the action with the least expected cost. Ties go to the first."""
    return expected_costs(proba, costs).argmin(1)


def settled(scores: Any, costs: Any) -> Any:
    """Cost-trained `scores` `(N,)`, turned round where they oppose `costs` `(N, 2, 2)` outright.

    An action that is cheapest whatever the class, such as passing a refund, needs no model.
    """
    if_negative, if_positive = (costs[:, :, 1] - costs[:, :, 0]).T
    must_pass = (if_negative >= 0) & (if_positive >= 0)
    must_flag = (if_negative <= 0) & (if_positive <= 0) & ~must_pass
    return scores - 2 * scores * ((must_pass & (scores > 0)) | (must_flag & (scores < 0)))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-np.asarray(logits, dtype=np.float64)))


def correct_for_undersampling(proba: np.ndarray, negatives_kept: float) -> np.ndarray:
    """The positive class's true probability, from a model that saw this share of the negatives."""
    if not negatives_kept > 0:
        raise InputError(f"the share of negatives kept must be above 0; got {negatives_kept}")
    return negatives_kept * proba / (negatives_kept * proba + 1 - proba)


def cheapest_range(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities between which each action is the cheapest, from `costs` `(N, 2, A)`.

    Two `(N, A)` arrays; the action is never the cheapest where the first is not below the second.
    """
    n_actions = costs.shape[2]
    low, high = np.zeros((n_actions, len(costs))), np.ones((n_actions, len(costs)))
    for action, rival in permutations(range(n_actions), 2):
        at_zero, at_one = (costs[:, :, action] - costs[:, :, rival]).T
        with np.errstate(all="ignore"):
            crossing = at_zero / (at_zero - at_one)
        np.maximum(low[action], crossing, out=low[action], where=at_one < at_zero)
        np.minimum(high[action], crossing, out=high[action], where=at_one > at_zero)
        loses = at_zero >= 0 if rival < action else at_zero > 0
        high[action, (at_one == at_zero) & loses] = 0
    return low.T, high.T
