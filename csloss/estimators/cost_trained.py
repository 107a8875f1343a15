"""What cost weighting and MetaCost share: a learner that sees the costs that vary."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from csloss.errors import InputError
from csloss.estimators.inputs import as_pandas
from csloss.estimators.learner import CostWrapper, Learner, check_trainable, positions
from csloss.estimators.pricing import RowCosts


class CostTrainedWrapper(CostWrapper):
    """Adds the varying costs to X, after a pipeline's transformers so that none drops them.

    A subclass writes `_train`. Its model's output is a decision, so there is no `predict_proba`.
    """

    random_state: Any

    @property
    def cost_trained(self) -> bool:
        return True

    def _train(
        self, learner: Learner, X: Any, y: np.ndarray, costs: RowCosts, rng: np.random.RandomState
    ) -> Learner:
        """`learner` fitted to decide the rows of X, which has the varying costs in it."""
        raise NotImplementedError

    def _fit(self, X: Any, y: np.ndarray, costs: RowCosts) -> None:
        check_trainable(self.estimator)
        self.transformers_, classifier = _split_pipeline(clone(self.estimator))
        varying = self._varying_costs(costs)
        if varying.size:
            _refuse_column_selection(classifier)
        self.cost_scale_ = CostScale(varying)
        for transformer in self.transformers_:
            X = transformer.fit_transform(X, costs.labels[y])
        X = _with_columns(X, self.cost_scale_(varying))
        rng = check_random_state(self.random_state)
        self.model_ = self._train(Learner(classifier, draw_seed(rng)), X, y, costs, rng)

    def _decide(self, X: Any, costs: RowCosts) -> np.ndarray:
        varying = self.cost_scale_(self._varying_costs(costs))
        for transformer in self.transformers_:
            X = transformer.transform(X)
        return positions(costs.labels, self.model_.predict(_with_columns(X, varying)))

    def _varying_costs(self, costs: RowCosts) -> np.ndarray:
        """`(N, V)`: the cells of the matrix that varied among the training rows."""
        return costs.matrix[:, self.fixed_costs_.varying]


class CostScale:
    """Costs as standardised, nearly logarithmic features that have no currency.

    The best boundary is linear in the log odds and the log costs, so a linear model can find it.
    """

    def __init__(self, costs: np.ndarray) -> None:
        self.unit = np.array([np.quantile(cost[cost > 0], 0.05) for cost in np.abs(costs.T)])
        logs = np.arcsinh(costs / self.unit)
        self.mean, self.deviation = logs.mean(axis=0), logs.std(axis=0).clip(1e-12)

    def __call__(self, costs: np.ndarray) -> np.ndarray:
        return (np.arcsinh(costs / self.unit) - self.mean) / self.deviation


def draw_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(np.iinfo(np.int32).max))


def _split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """The leading transformers, and the rest as one classifier."""
    transformers = []
    while isinstance(estimator, Pipeline):
        first = estimator.steps[0][1]
        if len(estimator) == 1:
            estimator = first
        elif hasattr(first, "fit_resample"):  # A sampler must stay with the classifier.
            break
        else:
            transformers += [] if first in (None, "passthrough") else [first]
            estimator = estimator[1:]
    return transformers, estimator


def _refuse_column_selection(classifier: Any) -> None:
    if any(isinstance(part, ColumnTransformer) for part in classifier.get_params().values()):
        raise InputError(
            f"a ColumnTransformer inside {type(classifier).__name__} could drop the costs that "
            "are added to X; make it the first step of a Pipeline, with the rest after it"
        )


def _with_columns(X: Any, columns: np.ndarray) -> Any:
    X = as_pandas(X)
    if sparse.issparse(X):
        return sparse.hstack([X, type(X)(columns)], format="csr") if columns.size else X.tocsr()
    if not columns.size:
        return X
    if not isinstance(X, pd.DataFrame):
        return np.hstack([X, columns])
    added = {f"csloss_cost_{j}": column for j, column in enumerate(columns.T)}
    return X.rename(columns=str).assign(**added)  # scikit-learn refuses names of mixed types.
