"""A user's classifier behind one interface, whatever its library and whichever classes it met."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from csloss.errors import InputError
from csloss.estimators.base import CostClassifier
from csloss.estimators.fit_parameters import NO_PARAMETERS, FitParameters
from csloss.estimators.wrappers import final_model, layers, refuse_cost_trained

# Learners' own ways to weight a class, each with the values that switch it off.
_CLASS_WEIGHTS = {
    "class_weight": (None,),
    "scale_pos_weight": (None, 1),
    "is_unbalance": (None, False),
    "auto_class_weights": (None, "None"),
}


class Learner(ClassifierMixin, BaseEstimator):
    """Fits a clone of `estimator`. A `seed` fills each of its `random_state`s that is None."""

    __metadata_request__fit: ClassVar = {"sample_weight": True, "rows": True}

    def __init__(
        self, estimator: Any, seed: int | None = None, params: FitParameters = NO_PARAMETERS
    ) -> None:
        self.estimator = estimator
        self.seed = seed
        self.params = params

    def fit(self, X: Any, y: np.ndarray, sample_weight: Any = None, rows: Any = None) -> Self:
        """`rows` says where these are among the rows that `params` came with."""
        self.classes_, positions = np.unique(y, return_inverse=True)
        self.n_rows_ = len(y)
        # XGBoost takes only 0 to K - 1. Others get the labels, which a `class_weight` may name.
        self.encoded_ = type(final_model(self.estimator)).__module__.startswith("xgboost")
        if is_frozen(self.estimator):
            self.classes_, self.encoded_ = np.asarray(self.estimator.classes_), False
        model, params = self._unfitted(), self.params
        if len(self.classes_) == 1:
            model, params = DummyClassifier(), NO_PARAMETERS
        if self.encoded_:
            params = params.with_held_out(lambda X, y: (X, np.searchsorted(self.classes_, y), None))
        weights = {} if sample_weight is None else {_weights_name(model): sample_weight}
        y = positions if self.encoded_ else y
        self.model_ = model.fit(X, y, **params.of_rows(rows), **weights)
        self.params = NO_PARAMETERS  # A saved model must hold no rows.
        refuse_cost_trained(self.model_)  # A search may have settled on one.
        return self

    def predict(self, X: Any) -> np.ndarray:
        predicted = np.ravel(self.model_.predict(X))
        if self.encoded_:
            return self.classes_[predicted.astype(np.intp)]
        self._require_no_raw_scores(np.isin(predicted, self.classes_).all())
        return predicted

    def predict_proba(self, X: Any) -> np.ndarray:
        proba = np.asarray(self.model_.predict_proba(X), dtype=np.float64)
        self._require_no_raw_scores(proba.ndim == 2 and not (proba < 0).any())
        return proba

    def _require_no_raw_scores(self, holds: Any) -> None:
        if not holds:
            raise InputError(
                f"{type(final_model(self.estimator)).__name__} gives raw scores in place of "
                "classes and probabilities, as with a custom objective; use a built-in objective"
            )

    def _unfitted(self) -> Any:
        model = clone(self.estimator)
        if self.seed is not None:
            unset = [name for name, value in model.get_params().items() if value is None]
            seeds = [name for name in unset if name.split("__")[-1] == "random_state"]
            model.set_params(**dict.fromkeys(seeds, self.seed))
        return model


class LogOddsLearner(Learner):
    """For calibration. It offers no probabilities, which scikit-learn 1.10 would take instead."""

    predict_proba = available_if(lambda _: False)(Learner.predict_proba)

    def decision_function(self, X: Any) -> np.ndarray:
        """Log odds. Platt scaling of these can leave a calibrated model as it is; of
        probabilities, it flattens the small ones that decide rare, costly rows."""
        if hasattr(self.model_, "decision_function"):
            return np.asarray(self.model_.decision_function(X), dtype=np.float64)
        proba = super().predict_proba(X)
        # A tree's 0 means "none in this leaf", and must not be infinitely far from the rest.
        edge = np.where((proba == 0) | (proba == 1), 1 / (self.n_rows_ + 2), 0)
        logits = np.log(proba + edge) - np.log(1 - proba + edge)
        return logits[:, 1] if logits.shape[1] == 2 else logits


class CostWrapper(CostClassifier):
    """A cost-sensitive estimator around another classifier, whose inputs it takes."""

    estimator: Any

    def get_metadata_routing(self) -> MetadataRouter:
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        for name, callee in ("estimator", "fit"), ("cv", "split"):
            mapping = MethodMapping().add(caller="fit", callee=callee)
            router.add(**{name: getattr(self, name, None)}, method_mapping=mapping)
        return router

    def _routed(self, params: dict[str, Any]) -> dict[str, Any]:
        if params and get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return {**routed["estimator"]["fit"], **routed["cv"]["split"]}
        return params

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
    for name, value in estimator.get_params().items():
        if (off := _CLASS_WEIGHTS.get(name.split("__")[-1])) and value not in off:
            raise InputError(
                f"{name}={value} already favours a class, so this would count the costs twice; "
                "leave it out"
            )


def _weights_name(model: Any) -> str:
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        return f"{model.steps[-1][0]}__{_weights_name(model.steps[-1][1])}"
    if not has_fit_parameter(model, "sample_weight") and final_model(model) is model:
        raise InputError(f"{type(model).__name__} takes no sample_weight")
    return "sample_weight"
