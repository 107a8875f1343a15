"""A user's classifier behind one interface, whatever its library and whichever classes it met."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags

from csloss.errors import InputError
from csloss.estimators.base import CostClassifier
from csloss.estimators.wrappers import final_model, layers, refuse_cost_trained


class Learner(ClassifierMixin, BaseEstimator):
    """Fits a clone of `estimator`. A `seed` fills each of its `random_state`s that is None."""

    def __init__(self, estimator: Any, seed: int | None = None) -> None:
        self.estimator = estimator
        self.seed = seed

    def fit(self, X: Any, y: np.ndarray, **weights: np.ndarray) -> Self:
        self.classes_, positions = np.unique(y, return_inverse=True)
        self.n_rows_ = len(y)
        # XGBoost takes only 0 to K - 1. Others get the labels, which a `class_weight` may name.
        self.encoded_ = type(final_model(self.estimator)).__module__.startswith("xgboost")
        if is_frozen(self.estimator):
            self.classes_, self.encoded_ = np.asarray(self.estimator.classes_), False
        model = self._unfitted() if len(self.classes_) > 1 else DummyClassifier()
        self.model_ = model.fit(X, positions if self.encoded_ else y, **weights)
        refuse_cost_trained(self.model_)  # A search may have settled on one.
        return self

    def predict(self, X: Any) -> np.ndarray:
        predicted = np.ravel(self.model_.predict(X))
        return self.classes_[predicted.astype(np.intp)] if self.encoded_ else predicted

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self.model_.predict_proba(X), dtype=np.float64)

    def decision_function(self, X: Any) -> np.ndarray:
        """Log odds. Platt scaling of these can leave a calibrated model as it is; of
        probabilities, it flattens the small ones that decide rare, costly rows."""
        if hasattr(self.model_, "decision_function"):
            return np.asarray(self.model_.decision_function(X), dtype=np.float64)
        proba = self.predict_proba(X)
        # A tree's 0 means "none in this leaf", and must not be infinitely far from the rest.
        edge = np.where((proba == 0) | (proba == 1), 1 / (self.n_rows_ + 2), 0)
        logits = np.log(proba + edge) - np.log(1 - proba + edge)
        return logits[:, 1] if logits.shape[1] == 2 else logits

    def _unfitted(self) -> Any:
        model = clone(self.estimator)
        if self.seed is not None:
            unset = [name for name, value in model.get_params().items() if value is None]
            seeds = [name for name in unset if name.split("__")[-1] == "random_state"]
            model.set_params(**dict.fromkeys(seeds, self.seed))
        return model


class CostWrapper(CostClassifier):
    """A cost-sensitive estimator around another classifier, whose inputs it takes."""

    estimator: Any

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        return tags


def is_frozen(estimator: Any) -> bool:
    return any(isinstance(layer, FrozenEstimator) for layer in layers(estimator))


def check_trainable(estimator: Any) -> None:
    """Refuse an estimator that cannot learn from costs, or would count them again."""
    refuse_cost_trained(estimator)
    if is_frozen(estimator):
        raise InputError("a frozen estimator cannot learn from costs; use MinimumCostClassifier")
    if isinstance(model := final_model(estimator), CostClassifier):
        raise InputError(
            f"{type(model).__name__} already decides by cost, so this would count the costs twice"
        )


def positions(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each of `values` is among the distinct, unsorted `labels`."""
    order = np.argsort(labels)
    return order[np.searchsorted(labels[order], values)]
