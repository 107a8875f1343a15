"""The Lightning module behind `fit` and `predict`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from csloss.costs.decision import cheapest_action, sigmoid
from csloss.costs.fixed import FixedCosts
from csloss.errors import InputError
from csloss.estimators.base import WAY_ON, CostClassifier
from csloss.estimators.pricing import RowCosts
from csloss.names import as_list
from csloss.preparation.encoder_fitting import fit_encoded
from csloss.preparation.examples import Examples
from csloss.preparation.new_rows import Preparer
from csloss.preparation.roles import Roles
from csloss.preparation.screening import Screening
from csloss.preparation.splits import fitting_samples
from csloss.preparation.zones import parted, with_zones
from csloss.tables import ReadOptions, typed_frame
from csloss.tables.user_table import UserTable
from csloss.training.fitting import fit_network
from csloss.training.recipes import recipe_named


class CostSensitiveMLPClassifier(CostClassifier):
    """A stack of small networks for two classes. It takes text, dates and missing values.

    Parameters
    ----------
    loss : "cost" or "expected" learn the decision itself, and give no probability. "bce" learns a
        probability and decides by the least expected cost, which usually saves more.
    cost_fn, cost_fp, cost_tp, cost_tn : each a number, a column of X or a formula over columns.
    pos_label : the positive class, unless the labels are 0/1, yes/no or bool.
    include : the columns or costs to keep even if they seem to give away the label.
    recipe : "fast", or "article" for the fraud article's exact settings.
    hidden, members, dropout, learning_rate, patience : as for `CostSensitiveMLP`.
    device : "auto" trains on CUDA where there is one, else on the "cpu".
    random_state : the same seed gives the same model.
    """

    def __init__(
        self,
        loss: str = "cost",
        *,
        cost_fn: float | str = 1,
        cost_fp: float | str = 1,
        cost_tp: float | str = 0,
        cost_tn: float | str = 0,
        pos_label: Any = None,
        include: Any = None,
        recipe: str = "fast",
        hidden: Sequence[int] = (50, 25, 15),
        members: int | None = None,
        dropout: float | None = None,
        learning_rate: float | None = None,
        patience: int = 2,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.cost_fn = cost_fn
        self.cost_fp = cost_fp
        self.cost_tp = cost_tp
        self.cost_tn = cost_tn
        self.pos_label = pos_label
        self.include = include
        self.recipe = recipe
        self.hidden = hidden
        self.members = members
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.patience = patience
        self.device = device
        self.random_state = random_state

    @property
    def cost_trained(self) -> bool:
        return self.loss != "bce"

    @available_if(lambda self: not getattr(self, "cost_trained_", self.cost_trained))
    def predict_proba(self, X: Any) -> np.ndarray:
        """`(N, 2)` in the order of `classes_`. Only with `loss="bce"`."""
        proba = sigmoid(self._logits(self._rows(X)))
        return np.column_stack([1 - proba, proba])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, y: np.ndarray, costs: RowCosts, sample_weight: Any = None) -> None:
        seed = check_random_state(self.random_state).randint(2**31)
        # A probability is always the second class's, whichever `pos_label` later calls positive.
        reversed_classes = not self.cost_trained and costs.order[1] == 0
        positive = (y == 1) ^ reversed_classes
        frame, once = _frame(X), np.ones(len(y))
        columns = with_zones(str(name).strip() for name in frame.columns)
        frame, zones = parted(typed_frame(frame, columns=columns, totals=False))
        weights = once if sample_weight is None else sample_weight
        if len(np.unique(y[weights > 0])) < 2:
            raise InputError("sample_weight leaves only one class; fitting needs two")
        examples = Examples(frame, positive, costs.matrix, weights, FixedCosts.of(costs.matrix))
        screening = Screening(
            Roles(target="", include=as_list(self.include)), list(frame), way_on=WAY_ON
        )
        examples, features, _ = screening(examples, once)
        examples = replace(examples, x=frame[features.names or list(frame)])
        rng, recipe = np.random.default_rng(seed), recipe_named(self.recipe)
        train, validation = fitting_samples(examples, np.flatnonzero(weights), rng, recipe.thins)
        features = replace(features.with_zones(frame, zones), derives=recipe.derives)
        self.encoder_, train, validation = fit_encoded(train, validation, features)
        self.network_ = fit_network(
            train,
            validation,
            seed=seed,
            device=self.device,
            loss=self.loss,
            recipe=self.recipe,
            hidden=self.hidden,
            members=self.members,
            dropout=self.dropout,
            learning_rate=self.learning_rate,
            patience=self.patience,
        )

    def _decide(self, X: Any, costs: RowCosts) -> np.ndarray:
        if self.cost_trained_:
            return (self._logits(X, costs.matrix) > 0).astype(np.intp)
        logits = self._logits(X)
        return cheapest_action(sigmoid(logits if costs.order[1] == 1 else -logits), costs.matrix)

    def _logits(self, X: Any, costs: np.ndarray | None = None) -> np.ndarray:
        source = UserTable(_frame(X), ReadOptions(), totals=False)
        return self.network_.logits(Preparer(self.encoder_).encoded(source), costs)


def _frame(X: Any) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)
