"""Domingos's MetaCost: relabel the training rows by expected cost, then learn the new labels."""

import numbers
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from csloss.costs.decision import cheapest_action
from csloss.errors import InputError
from csloss.estimators.cost_trained import CostTrainedWrapper, Rows, draw_seed
from csloss.estimators.inputs import positions, take_rows
from csloss.estimators.learner import Learner


class MetaCostClassifier(CostTrainedWrapper):
    """One model, fitted to the decisions that a bagged ensemble of it finds cheapest.

    The defaults are Weka's: ten bags as large as the table, each of which scores every row.

    Parameters
    ----------
    estimator : any classifier.
    cost_fn, cost_fp, cost_tp, cost_tn : each a number, a column of X or a formula over columns.
    cost_matrix : in their place, `(K, K)`: true classes by decisions, in the order of `classes_`.
    pos_label : the positive class, unless the labels are 0/1, yes/no or bool.
    include : the columns or costs to keep even if they seem to give away the label.
    n_bags, bag_size : how many bootstrap samples, and their size as a share of the rows.
    vote : count the bags' votes even if the classifier gives probabilities.
    n_jobs : bags fitted at once.
    random_state : seeds the bags, and the classifier if it has no seed of its own.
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
        n_bags: int = 10,
        bag_size: float = 1.0,
        vote: bool = False,
        n_jobs: int | None = None,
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
        self.n_bags = n_bags
        self.bag_size = bag_size
        self.vote = vote
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(self, learner: Learner, rows: Rows, rng: np.random.RandomState) -> Learner:
        if not isinstance(self.n_bags, numbers.Integral) or self.n_bags < 1:
            raise InputError(f"n_bags must be a whole number above 0; got {self.n_bags!r}")
        if not 0 < self.bag_size <= 1:
            raise InputError(f"bag_size must be a share above 0, at most 1; got {self.bag_size}")
        vote = self.vote or not hasattr(learner.estimator, "predict_proba")
        size, costs = max(1, round(self.bag_size * len(rows.y))), rows.costs
        params = self._stopping(learner, costs, by_cost=False)
        bags = Parallel(n_jobs=self.n_jobs, return_as="generator")(
            delayed(_bag_proba)(Learner(learner.estimator, seed, params), rows, size, vote)
            for seed in [draw_seed(rng) for _ in range(self.n_bags)]
        )
        labels = costs.labels[cheapest_action(sum(bags) / self.n_bags, costs.matrix)]
        learner.params = self._stopping(learner, costs, by_cost=True)
        # The weights are in the new labels already, so a learner that takes none needs none.
        takes_weights = has_fit_parameter(learner.estimator, "sample_weight")
        return learner.fit(rows.X, labels, rows.weights if takes_weights else None)


def _bag_proba(learner: Learner, rows: Rows, size: int, vote: bool) -> np.ndarray:
    """`(N, K)` for all rows, from `learner` fitted on one bootstrap sample."""
    X, y, labels, rng = rows.X, rows.y, rows.costs.labels, np.random.default_rng(learner.seed)
    weights = None
    if has_fit_parameter(learner.estimator, "sample_weight"):  # A third fewer rows to fit.
        drawn, counts = np.unique(rng.integers(len(y), size=size), return_counts=True)
        weights = counts * (1.0 if rows.weights is None else rows.weights[drawn])
    else:
        chances = None if rows.weights is None else rows.weights / rows.weights.sum()
        drawn = rng.choice(len(y), size, p=chances)
    learner.fit(take_rows(X, drawn), labels[y[drawn]], weights, drawn)
    proba = np.zeros((len(y), len(labels)))
    if vote:
        proba[np.arange(len(y)), positions(labels, learner.predict(X))] = 1
    else:
        proba[:, positions(labels, learner.classes_)] = learner.predict_proba(X)
    return proba
