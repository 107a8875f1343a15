"""Training on rows weighted by what a wrong decision would lose."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from csloss.costs.boosting import evidence_scale
from csloss.errors import InputError
from csloss.estimators.cost_trained import CostTrainedWrapper, Rows
from csloss.estimators.inputs import take_rows
from csloss.estimators.learner import Learner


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

    def _train(self, learner: Learner, rows: Rows, rng: np.random.RandomState) -> Learner:
        labels, regret = rows.regrets()
        weights = regret if rows.weights is None else regret * rows.weights
        if not weights.any():
            raise InputError("every decision costs the same on every row; check the costs")
        learner.params = self._stopping(learner, rows.costs, by_cost=True)
        if has_fit_parameter(learner.estimator, "sample_weight"):
            return learner.fit(rows.X, labels, weights * evidence_scale(regret, rows.weights))
        drawn = _resampled(weights / weights.mean(), rng)
        return learner.fit(take_rows(rows.X, drawn), labels[drawn], rows=drawn)


def _resampled(weights: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Each row as often as its weight, rounded by chance. A bootstrap would be noisier."""
    order = rng.permutation(len(weights))
    edges = np.floor(np.cumsum(weights[order]) + rng.random_sample()).astype(np.intp)
    return np.sort(np.repeat(order, np.diff(edges, prepend=0)))
