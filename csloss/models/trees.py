"""Boosted trees, grown until validation stops improving."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import entropy
from sklearn.ensemble import HistGradientBoostingClassifier

from csloss.errors import InputError
from csloss.models.threads import one_native_thread
from csloss.preparation.examples import Examples

MAX_TREES = 1_000
_PATIENCE = 15
_REAL_IMPROVEMENT = 1e-3  # As a share of the loss of the base rate alone.
_CELLS_WORTH_THREADS = 500_000


@dataclass(frozen=True)
class FittedTrees:
    """`shift` undoes the thinning of a class. `columns` are the encoded ones that it reads."""

    model: HistGradientBoostingClassifier
    columns: np.ndarray
    shift: float

    @property
    def length(self) -> int:
        return self.model.n_iter_

    def logits(self, x: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
        return self.model.decision_function(x[:, self.columns]) + self.shift


def fit_trees(
    train: Examples, validation: Examples | None, *, seed: int, length: int | None = None
) -> FittedTrees:
    """Fit on encoded rows until `validation` stops improving, or `length` trees."""
    weight, shift = train.levelled()
    # scikit-learn cannot bin a column that has no value at all.
    columns = np.flatnonzero(~np.isnan(train.x).all(axis=0))
    if not columns.size:
        raise InputError("every column is empty in the rows that one fold learns from")
    model = HistGradientBoostingClassifier(
        learning_rate=0.1,
        max_iter=length or MAX_TREES,
        max_leaf_nodes=16,
        min_samples_leaf=10,
        l2_regularization=3.0,
        max_features=0.25,
        max_bins=63,
        early_stopping=validation is not None,
        n_iter_no_change=_PATIENCE,
        tol=_REAL_IMPROVEMENT * entropy(np.bincount(train.y)),
        random_state=seed,
    )
    checks = {}
    if validation is not None:
        checks = {
            "X_val": validation.x[:, columns],
            "y_val": validation.y,
            "sample_weight_val": validation.weight * np.exp(-shift * validation.y),
        }
    with one_native_thread("openmp", train.x.size < _CELLS_WORTH_THREADS):
        model.fit(train.x[:, columns], train.y, sample_weight=weight, **checks)
    return FittedTrees(model, columns, shift)
