"""What cost weighting and MetaCost share: a learner that sees the costs that vary."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from csloss.costs.money import action_costs
from csloss.errors import InputError
from csloss.estimators.fit_parameters import FitParameters, StoppingRows
from csloss.estimators.inputs import for_sklearn, new_rows, positions
from csloss.estimators.learner import CostWrapper, Learner, check_trainable
from csloss.estimators.pricing import RowCosts, is_per_row, price


class Rows(NamedTuple):
    """`X` has the varying costs in it, and `y` is positions in `costs.labels`."""

    X: Any
    y: np.ndarray
    costs: RowCosts
    weights: np.ndarray | None

    def regrets(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cheapest decision, and what the others would add to its cost.

        That is divided by the root of the row's stake, which is the same whatever its class and so
        moves no best decision. Else a few large frauds are nearly all that a learner sees.
        """
        matrix = self.costs.matrix
        by_class = (matrix - matrix.min(axis=2, keepdims=True)).sum(axis=2)
        root = np.sqrt(by_class.sum(axis=1))
        regret = by_class[np.arange(len(root)), self.y] / np.where(root > 0, root, 1)
        return self.costs.labels[action_costs(self.y, matrix).argmin(axis=1)], regret


class CostTrainedWrapper(CostWrapper):
    """Adds the varying costs to X, after a pipeline's transformers so that none drops them.

    A subclass writes `_train`. Its model's output is a decision, so there is no `predict_proba`.
    """

    random_state: Any

    @property
    def cost_trained(self) -> bool:
        return True

    def _train(self, learner: Learner, rows: Rows, rng: np.random.RandomState) -> Learner:
        """`learner` fitted to decide `rows`. Its `params` still hold held-out rows as given."""
        raise NotImplementedError

    def _fit(
        self, X: Any, y: np.ndarray, costs: RowCosts, sample_weight: Any = None, **params: Any
    ) -> None:
        check_trainable(self.estimator)
        steps, classifier, own = _split_pipeline(
            clone(self.estimator), FitParameters(params, len(y))
        )
        sample_weight = own.values.pop("sample_weight", sample_weight)
        varying = self._varying_costs(costs)
        if varying.size:
            _refuse_column_selection(classifier)
        self.cost_scale_, self.transformers_ = CostScale(varying), [step for step, _ in steps]
        for transformer, its_params in steps:
            X = transformer.fit_transform(X, costs.labels[y], **its_params)
        rows = Rows(_with_columns(X, self.cost_scale_(varying)), y, costs, sample_weight)
        rng = check_random_state(self.random_state)
        self.model_ = self._train(Learner(classifier, draw_seed(rng), own), rows, rng)

    def _decide(self, X: Any, costs: RowCosts) -> np.ndarray:
        return positions(costs.labels, self.model_.predict(self._features(X, costs)))

    def _features(self, X: Any, costs: RowCosts) -> Any:
        for transformer in self.transformers_:
            X = transformer.transform(X)
        return _with_columns(X, self.cost_scale_(self._varying_costs(costs)))

    def _stopping(self, learner: Learner, costs: RowCosts, by_cost: bool) -> FitParameters:
        """The learner's parameters, with rows to stop early on made like its training rows."""

        def like_training(X: Any, y: Any) -> StoppingRows:
            if any(is_per_row(name, cost) for name, cost in costs.stated.items()):
                raise InputError("rows to stop early on need their costs too; name a column of X")
            X = new_rows(self, X)
            own = price(costs.stated, X, self.classes_, self.pos_label)
            if not by_cost:
                return self._features(X, own), y, None
            labels, regret = Rows(X, positions(own.labels, np.asarray(y)), own, None).regrets()
            return self._features(X, own), labels, regret

        return learner.params.with_held_out(like_training, learner.estimator)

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
        # A cost that hardly varies must not become a huge input on the rows where it does.
        self.mean, self.deviation = logs.mean(axis=0), logs.std(axis=0).clip(0.5)

    def __call__(self, costs: np.ndarray) -> np.ndarray:
        return (np.arcsinh(costs / self.unit) - self.mean) / self.deviation


def draw_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(np.iinfo(np.int32).max))


def _split_pipeline(estimator: Any, params: FitParameters) -> tuple[list[Any], Any, FitParameters]:
    """The leading transformers with their parameters, and the rest as one classifier with its."""
    transformers = []
    while isinstance(estimator, Pipeline):
        name, first = estimator.steps[0]
        if hasattr(first, "fit_resample"):  # A sampler must stay with the classifier.
            break
        own, params = params.split(name)
        if len(estimator) == 1:
            estimator, params = first, FitParameters(params.values | own, params.n_rows)
        else:
            transformers += [] if first in (None, "passthrough") else [(first, own)]
            estimator = estimator[1:]
    return transformers, estimator, params


def _refuse_column_selection(classifier: Any) -> None:
    if any(isinstance(part, ColumnTransformer) for part in classifier.get_params().values()):
        raise InputError(
            f"a ColumnTransformer inside {type(classifier).__name__} could drop the costs that "
            "are added to X; make it the first step of a Pipeline, with the rest after it"
        )


def _with_columns(X: Any, columns: np.ndarray) -> Any:
    X = for_sklearn(X)
    if sparse.issparse(X):
        return sparse.hstack([X, type(X)(columns)], format="csr") if columns.size else X.tocsr()
    if not columns.size:
        return X
    if not isinstance(X, pd.DataFrame):
        return np.hstack([X, columns])
    added = {f"csloss_cost_{j}": column for j, column in enumerate(columns.T)}
    return X.rename(columns=str).assign(**added)  # scikit-learn refuses names of mixed types.
