"""The C4.5 tree as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from csloss.errors import InputError
from csloss.estimators import inputs
from csloss.estimators.c45.growing import Grower
from csloss.estimators.c45.splits import Splitter
from csloss.estimators.c45.tree import Tree
from csloss.names import label_key


class C45Classifier(ClassifierMixin, BaseEstimator):
    """Quinlan's C4.5 decision tree, with the defaults of Weka's J48.

    In a DataFrame, text, category and bool columns get one branch for each level. A row with a
    missing value, or a level unseen in training, goes down every branch in part.

    Parameters
    ----------
    confidence : above 0 and at most 0.5; smaller prunes more.
    min_samples_leaf : the weight of rows that at least two branches of a test must get.
    prune : whether to prune, by replacing subtrees with a leaf or with their largest branch.
    """

    def __init__(
        self, *, confidence: float = 0.25, min_samples_leaf: float = 2, prune: bool = True
    ) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.prune = prune

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. A weight of 2 counts as two rows."""
        if not 0 < self.confidence <= 0.5:
            raise InputError(f"confidence must be above 0 and at most 0.5; got {self.confidence}")
        if not self.min_samples_leaf >= 1:
            raise InputError(f"min_samples_leaf must be at least 1; got {self.min_samples_leaf}")
        X = inputs.training_rows(self, X)
        self.classes_, y = np.unique(inputs.training_labels(y, X), return_inverse=True)
        weights = inputs.training_weights(1 if sample_weight is None else sample_weight, X)
        kept = np.flatnonzero(weights)
        self.levels_ = _levels(X)
        n_levels = np.array([len(self.levels_.get(j, ())) for j in range(X.shape[1])])
        values = self._values(X).take(kept, axis=1)
        splitter = Splitter(values, n_levels, y[kept], len(self.classes_), self.min_samples_leaf)
        grower = Grower(splitter, self.confidence)
        root = grower.grow(weights[kept])
        if self.prune:
            grower.prune(root)
        self.tree_ = Tree(root)
        self.n_leaves_ = int((self.tree_.n_children == 0).sum())
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """`(N, K)`: the share of each class among the training rows in each row's leaf."""
        check_is_fitted(self, "tree_")
        return self.tree_.predict_proba(self._values(inputs.new_rows(self, X)))

    def predict(self, X: Any) -> np.ndarray:
        # Rounded, so that the order of a sum does not settle a tie.
        likeliest = self.predict_proba(X).round(12).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _values(self, X: Any) -> np.ndarray:
        """`(F, N)` floats: numbers as they are, levels as positions, and NaN where missing."""
        if not isinstance(X, pd.DataFrame):
            values = np.ascontiguousarray(X.T, dtype=np.float64)
        else:
            values = np.empty(X.shape[::-1])
            for j, (_, column) in enumerate(X.items()):
                values[j] = (
                    _codes(column, self.levels_[j]) if j in self.levels_ else _numbers(column)
                )
        if np.isinf(values).any():
            j, row = np.argwhere(np.isinf(values))[0]
            j, row = (X.columns[j], X.index[row]) if isinstance(X, pd.DataFrame) else (j, row)
            raise InputError(f"the column `{j}` is infinite in row {row}")
        return values


def _levels(X: Any) -> dict[int, dict[str, int]]:
    """For each categorical column, the position of each of its levels."""
    if not isinstance(X, pd.DataFrame):
        return {}
    levels = {}
    for j, (_, column) in enumerate(X.infer_objects().items()):
        if column.dtype.kind not in "iufmM":
            keys = sorted({label_key(level) for level in column.array.factorize()[1].tolist()})
            levels[j] = {key: position for position, key in enumerate(keys)}
    return levels


def _codes(column: pd.Series, levels: dict[str, int]) -> np.ndarray:
    codes, seen = column.array.factorize()
    return np.array([*(levels.get(label_key(level), np.nan) for level in seen.tolist()), np.nan])[
        codes
    ]


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    try:
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the column `{column.name}` held numbers in training: {error}") from None
