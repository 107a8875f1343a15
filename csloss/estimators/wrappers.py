"""Seeing through pipelines, searches and frozen estimators to the model that decides."""

from collections.abc import Iterator
from typing import Any

from sklearn.pipeline import Pipeline

from csloss.costs.boosting import CostObjective
from csloss.costs.decision import COUNTED_TWICE
from csloss.errors import InputError
from csloss.estimators.base import CostClassifier


def layers(estimator: Any) -> Iterator[Any]:
    """`estimator`, then what it wraps, and so on inwards. It stops at one that takes costs."""
    while estimator is not None:
        yield estimator
        if isinstance(estimator, CostClassifier):
            return
        if isinstance(estimator, Pipeline):
            estimator = estimator.steps[-1][1]
        else:
            inner = getattr(estimator, "__dict__", {})
            estimator = inner.get("best_estimator_", inner.get("estimator"))


def final_model(estimator: Any) -> Any:
    return list(layers(estimator))[-1]


def refuse_cost_trained(estimator: Any) -> None:
    """Any model can be marked as cost-trained with the attribute `cost_trained_ = True`."""
    for layer in layers(estimator):
        marked = getattr(layer, "cost_trained_", getattr(layer, "cost_trained", False))
        if marked or isinstance(getattr(layer, "objective", None), CostObjective):
            raise InputError(f"{type(layer).__name__} is cost-trained: {COUNTED_TWICE}")
