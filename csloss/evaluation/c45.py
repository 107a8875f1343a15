"""Families on Quinlan's tree, which `compare` runs on typed rows. No policy holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from csloss.costs.cells import CELLS
from csloss.costs.fixed import FixedCosts
from csloss.estimators.c45 import C45Classifier
from csloss.estimators.metacost import MetaCostClassifier
from csloss.estimators.weighted import CostWeightedClassifier
from csloss.models.contract import Family, Settings
from csloss.models.graph import Graph
from csloss.preparation.examples import Examples
from csloss.tables import kind_of


@dataclass(frozen=True)
class _Fitted:
    """`score` is a probability, or 0 or 1 from a model that learned the decision."""

    score: Callable[[pd.DataFrame, np.ndarray], np.ndarray]
    length: int = 0

    def logits(self, x: pd.DataFrame, costs: np.ndarray) -> np.ndarray:
        return logit(self.score(_with_hours(x), costs).astype(float).clip(0, 1))

    def onnx(self, graph: Graph) -> str:
        raise TypeError("C4.5 is only compared, never saved")


def _fit_tree(
    train: Examples, check: Examples | None, settings: Settings, _: int | None
) -> _Fitted:
    rows = train.joined(check)
    tree = C45Classifier().fit(_with_hours(rows.x), rows.y, rows.weight / rows.weight.mean())
    return _Fitted(lambda x, _: tree.predict_proba(x)[:, 1])


def _fit_wrapper(
    wrapper: Any, train: Examples, check: Examples | None, settings: Settings, _: int | None
) -> _Fitted:
    rows = train.joined(check)
    # These take no row weights, so each class's costs are scaled by its mean weight.
    scale = np.array([rows.weight[~rows.y].mean(), rows.weight[rows.y].mean()]) / rows.weight.mean()
    # A cost that changes only after this fold's rows is priced as it is, and decided as it was.
    learned = np.array(FixedCosts.of(rows.costs).values, float)

    def scaled(costs: np.ndarray) -> dict[str, np.ndarray]:
        costs = np.where(np.isnan(learned), costs, learned)
        return {name: costs[:, i, j] * scale[i] for name, (i, j) in CELLS.items()}

    model = wrapper(C45Classifier(), random_state=settings.seed)
    model.fit(_with_hours(rows.x), rows.y, **scaled(rows.costs))
    return _Fitted(lambda x, costs: model.predict(x, **scaled(costs)))


def _with_hours(frame: pd.DataFrame) -> pd.DataFrame:
    dates = [name for name, column in frame.items() if kind_of(column) == "date"]
    return frame.assign(**{name: frame[name].dt.hour for name in dates})


ON_C45 = {
    family.name: family
    for family in (
        Family("c45", "C4.5", _fit_tree, encoded=False),
        Family("weighted", "cost weighting", partial(_fit_wrapper, CostWeightedClassifier), False),
        Family("metacost", "MetaCost", partial(_fit_wrapper, MetaCostClassifier), False),
    )
}
