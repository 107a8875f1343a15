"""Probabilities from any model, then the decision with the least expected cost."""

import numbers
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from csloss.costs.cells import check_aligned, row_labels
from csloss.costs.decision import cheapest_action, correct_for_undersampling
from csloss.errors import InputError, require_choice
from csloss.estimators.fit_parameters import NO_PARAMETERS, FitParameters
from csloss.estimators.learner import CostWrapper, Learner, LogOddsLearner, is_frozen
from csloss.estimators.pricing import RowCosts, negative_first
from csloss.estimators.wrappers import refuse_cost_trained
from csloss.names import quoted


class MinimumCostClassifier(CostWrapper):
    """Decides each row by its least expected cost. Costs can change without a new fit.

    Parameters
    ----------
    estimator : a probability model, or a fitted one in a `FrozenEstimator`. A frozen one is
        calibrated on the rows given to `fit`, which it must not have learned from.
    cost_fn, cost_fp, cost_tp, cost_tn : each a number, a column of X or a formula over columns.
    cost_matrix : in their place, `(K, K)`: true classes by decisions, in the order of `classes_`.
    pos_label : the positive class, unless the labels are 0/1, yes/no or bool.
    include : the columns or costs to keep even if they seem to give away the label.
    calibration : "sigmoid", "isotonic", or None to take the model's probabilities as they are.
    cv : folds for calibration, or a splitter. The folds' calibrated models are averaged.
        `groups` in `fit` keeps each group in one fold.
    negatives_kept : the share of negatives that undersampling left in the rows given to `fit`
        (for a frozen model without calibration, in the rows that it learned from).
    n_jobs : folds fitted at once.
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
        calibration: str | None = "sigmoid",
        cv: Any = 3,
        negatives_kept: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.cost_fn = cost_fn
        self.cost_fp = cost_fp
        self.cost_tp = cost_tp
        self.cost_tn = cost_tn
        self.cost_matrix = cost_matrix
        self.pos_label = pos_label
        self.include = include
        self.calibration = calibration
        self.cv = cv
        self.negatives_kept = negatives_kept
        self.n_jobs = n_jobs

    def predict_proba(self, X: Any) -> np.ndarray:
        """`(N, K)` probabilities in the order of `classes_`, which no cost has touched."""
        return self._proba(self._rows(X))

    def _fit(
        self, X: Any, y: np.ndarray, costs: RowCosts, sample_weight: Any = None, **params: Any
    ) -> None:
        refuse_cost_trained(self.estimator)
        require_choice("calibration", self.calibration, ("sigmoid", "isotonic", None))
        self._corrected(np.ones((1, len(self.classes_))))  # Refuse a bad option before the work.
        methods = ["predict_proba", *(["decision_function"] if self.calibration else [])]
        if not any(hasattr(self.estimator, method) for method in methods):
            raise InputError(
                f"{type(self.estimator).__name__} has no {' or '.join(methods)}; "
                "MetaCostClassifier needs only predict"
            )
        groups = params.pop("groups", None) if self.calibration else None
        kind = LogOddsLearner if self.calibration else Learner
        model = learner = kind(self.estimator, params=FitParameters(params, len(y)))
        if self.calibration:
            model = CalibratedClassifierCV(
                model,
                method=self.calibration,
                cv=self._folds(X, y, costs, groups),
                n_jobs=self.n_jobs,
            )
        self.model_ = model.fit(X, costs.labels[y], sample_weight, rows=np.arange(len(y)))
        learner.params = NO_PARAMETERS  # The calibration keeps this pattern of its learners.

    def _decide(self, X: Any, costs: RowCosts) -> np.ndarray:
        return cheapest_action(self._proba(X)[:, costs.order], costs.matrix)

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        if not is_frozen(self.estimator):
            return super()._classes(labels)
        known = np.asarray(self.estimator.classes_)
        if unknown := set(labels.tolist()) - set(known.tolist()):
            raise InputError(f"y has {quoted(unknown)}, but the frozen model has {quoted(known)}")
        return known

    def _folds(self, X: Any, y: np.ndarray, costs: RowCosts, groups: Any) -> Any:
        counts = np.bincount(y, minlength=len(costs.labels))
        if counts.min() < 2:
            raise InputError(
                f"calibration needs two rows of each class, and `{costs.labels[counts.argmin()]}` "
                f"has {counts.min()}; pass calibration=None"
            )
        if is_frozen(self.estimator):
            return [(np.arange(len(y)), np.arange(len(y)))]
        cv = self.cv
        if isinstance(cv, numbers.Integral):
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            # Shuffled, because a table sorted by amount or date would give unlike folds.
            cv = kind(min(cv, counts.min()), shuffle=True, random_state=0)
        if groups is None:
            return cv
        check_aligned("groups", groups, row_labels(X))
        return list(check_cv(cv, y, classifier=True).split(X, costs.labels[y], groups))

    def _proba(self, X: Any) -> np.ndarray:
        return self._corrected(self.model_.predict_proba(X))

    def _corrected(self, proba: np.ndarray) -> np.ndarray:
        if self.negatives_kept == 1:
            return proba
        if len(self.classes_) != 2:
            raise InputError(f"negatives_kept is for two classes; y has {len(self.classes_)}")
        order = negative_first(self.classes_, self.pos_label)
        positive = correct_for_undersampling(proba[:, order[1]], self.negatives_kept)
        return np.column_stack([1 - positive, positive])[:, order]
