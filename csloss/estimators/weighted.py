"""Training on rows weighted by what a wrong decision would lose."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from csloss.costs.money import action_costs
from csloss.errors import InputError
from csloss.estimators.cost_trained import CostTrainedWrapper
from csloss.estimators.inputs import take_rows
from csloss.estimators.learner import Learner
from csloss.estimators.pricing import RowCosts


class CostWeightedClassifier(CostTrainedWrapper):
    """Weights each row by what a wrong decision adds to its cost.

    A row is labelled with its cheapest decision: a fraud of 1 is not worth an alert of 3. With
    more than two classes, the weight is the mean over the wrong decisions.

    Parameters
    ----------
    estimator : any classifier. If its `fit` takes no `sample_weight`, rows are resampled.
    cost_fn, cost_fp, cost_tp, cost_tn : each a number, a column of X or a formula over columns.
    cost_matrix : in their place, `(K, K)`: true classes by decisions, in the order of `classes_`.
    pos_label : the positive class, unless the labels are 0/1, yes/no or bool.
    include : the columns or costs to keep even if they seem to give away the label.
    random_state : seeds the resampling, and the classifier if it has no seed of its own.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        cost_fn: float | str = 1,
        cost_fp: float | str = 1,
        cost_tp: float | str = 0,
        cost_tn: float | str = 0,
        cost_matrix: Any = None,
        pos_label: Any = None,
        include: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.cost_fn = cost_fn
        self.cost_fp = cost_fp
        self.cost_tp = cost_tp
        self.cost_tn = cost_tn
        self.cost_matrix = cost_matrix
        self.pos_label = pos_label
        self.include = include
        self.random_state = random_state

    def _train(
        self, learner: Learner, X: Any, y: np.ndarray, costs: RowCosts, rng: np.random.RandomState
    ) -> Learner:
        by_action = action_costs(y, costs.matrix)
        regret = (by_action - by_action.min(axis=1, keepdims=True)).sum(axis=1)
        if not regret.any():
            raise InputError("every decision costs the same on every row; check the costs")
        labels = costs.labels[by_action.argmin(axis=1)]
        if has_fit_parameter(learner.estimator, "sample_weight"):
            return learner.fit(X, labels, sample_weight=_as_evidence(regret))
        rows = _resampled(regret / regret.mean(), rng)
        return learner.fit(take_rows(X, rows), labels[rows])


def _as_evidence(weights: np.ndarray) -> np.ndarray:
    """Scaled to sum to the effective number of rows.

    A learner reads a weight of 100 as 100 rows. At a mean of one, a single large fraud is then
    proof enough for a leaf of its own, which no pruning or penalty removes.
    """
    shares = weights / weights.sum()
    return shares / (shares**2).sum()


def _resampled(weights: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Each row as often as its weight, rounded by chance. A bootstrap would be noisier."""
    order = rng.permutation(len(weights))
    edges = np.floor(np.cumsum(weights[order]) + rng.random_sample()).astype(np.intp)
    return np.sort(np.repeat(order, np.diff(edges, prepend=0)))
