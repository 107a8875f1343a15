"""A scorer for cross-validation and searches that never scores without its costs."""

from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import MetadataRequest

from csloss.costs import cells
from csloss.costs.cells import COST_ARGUMENTS, named_costs
from csloss.costs.scores import savings_score, total_cost
from csloss.errors import InputError, require_choice
from csloss.estimators.base import CostClassifier
from csloss.estimators.inputs import for_sklearn
from csloss.estimators.pricing import cost_matrices, is_per_row
from csloss.estimators.wrappers import final_model, layers

METRICS = ("savings", "neg_total_cost")


def make_cost_scorer(
    metric: str = "savings",
    *,
    cost_fn: Any = None,
    cost_fp: Any = None,
    cost_tp: Any = None,
    cost_tn: Any = None,
    cost_matrix: Any = None,
    pos_label: Any = None,
) -> "CostScorer":
    """A `scoring=` argument that gives "savings" or "neg_total_cost"; greater is better.

    A cost is a number, a column of X, a formula over columns, or a Series with X's index. Under
    metadata routing, arrays in `params={"cost_fn": ...}` reach it too. `cost_fn` and `cost_fp`,
    or else `cost_matrix`, must come one of these ways. A scorer made with no costs at all takes
    those of the csloss estimator that it scores.
    """
    require_choice("metric", metric, METRICS)
    costs = named_costs(cost_fn, cost_fp, cost_tp, cost_tn, cost_matrix)
    for name, cost in costs.items():
        if is_per_row(name, cost) and not isinstance(cost, pd.Series):
            raise InputError(
                f"a scorer cannot tell which rows of the array {name} are in a fold; name a "
                "column of X, give a Series with X's index, or use metadata routing"
            )
    return CostScorer(metric, costs, pos_label)


class CostScorer:
    """Made by `make_cost_scorer`."""

    def __init__(self, metric: str, costs: dict[str, Any], pos_label: Any) -> None:
        self.metric, self.costs, self.pos_label = metric, costs, pos_label
        self.requests: dict[str, Any] = dict.fromkeys(COST_ARGUMENTS, True)
        self.required: list[str] = []

    def __call__(self, estimator: Any, X: Any, y: Any, **routed: Any) -> float:
        model, rows = final_model(estimator), for_sklearn(X)
        weights = routed.pop("sample_weight", None)
        costs = self._costs(model, routed, rows)
        classes = np.asarray(getattr(estimator, "classes_", ()))
        matrix = cost_matrices(costs, rows, classes)
        priced = {name: matrix[:, i, j] for name, (i, j) in cells.CELLS.items()}
        options: dict[str, Any] = {"sample_weight": weights}
        if "cost_matrix" in costs:
            priced, options["labels"] = {"cost_matrix": matrix}, classes.tolist()
        by_row = {name: priced[name] for name in costs if isinstance(costs[name], str)}
        decided = _decisions(estimator, X, costs | by_row)
        pos_label = getattr(model, "pos_label", None) if self.pos_label is None else self.pos_label
        # By position: the costs are in the order of X, whatever index y has.
        score, sign = (savings_score, 1) if self.metric == "savings" else (total_cost, -1)
        return sign * score(np.asarray(y), decided, **priced, **options, pos_label=pos_label)

    def __repr__(self) -> str:
        return f"make_cost_scorer({self.metric!r})"

    @property
    def _score_func(self) -> NoReturn:
        """`TunedThresholdClassifierCV` asks for this, to score without X."""
        raise InputError(
            "a tuned threshold is one for all rows, and is scored without the costs in X; use "
            "MinimumCostClassifier, which gives each row the threshold that its costs imply"
        )

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """As scikit-learn's. Costs are routed without it; one asked for here must arrive."""
        for name in requests:
            require_choice("routed metadata", name, (*COST_ARGUMENTS, "sample_weight"))
        self.requests |= requests
        self.required = [name for name in {*self.required, *requests} if self.requests[name]]
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        for name, alias in ({"sample_weight": None} | self.requests).items():
            request.score.add_request(param=name, alias=alias)
        return request

    def _costs(self, model: Any, routed: dict[str, Any], X: Any) -> dict[str, Any]:
        costs = {name: _for_rows(name, cost, X) for name, cost in self.costs.items()}
        if not costs and isinstance(model, CostClassifier):
            costs = _costs_of(model, routed)
        costs |= {name: cost for name, cost in routed.items() if cost is not None}
        needed = ["cost_matrix"] if "cost_matrix" in costs else ["cost_fn", "cost_fp"]
        absent = [name for name in needed if name not in costs]
        absent += [name for name in self.required if name in COST_ARGUMENTS and name not in routed]
        if absent:
            raise InputError(
                f"the scorer has no {absent[0]}; give it to make_cost_scorer, or enable metadata "
                f"routing and pass params={{{absent[0]!r}: ...}}"
            )
        return {name: _by_position(name, cost, X) for name, cost in costs.items()}


def _costs_of(model: CostClassifier, routed: dict[str, Any]) -> dict[str, Any]:
    """The constructor's costs, less those that `fit` was given in their place."""
    stated = model.stated_costs()
    if "cost_matrix" in routed or "cost_matrix" in model.call_costs_ or not (stated or routed):
        return {}
    costs = stated if "cost_matrix" in stated else cells.DEFAULT_COSTS | stated
    return {name: cost for name, cost in costs.items() if name not in model.call_costs_}


def _for_rows(name: str, cost: Any, X: Any) -> Any:
    if not isinstance(cost, pd.Series):
        return cost
    index = cells.row_labels(X)
    if index is None or not cost.index.is_unique or not index.isin(cost.index).all():
        raise InputError(
            f"the Series {name} is matched to X by index, so X must be a DataFrame whose every "
            "row label is in the Series once"
        )
    return cost.loc[index]


def _by_position(name: str, cost: Any, X: Any) -> Any:
    """A pipeline may hand the estimator rows without their index."""
    if not isinstance(cost, pd.Series):
        return cost
    return cells.checked_cost(name, cost, np.shape(X)[0], cells.row_labels(X))


def _decisions(estimator: Any, X: Any, costs: dict[str, Any]) -> np.ndarray:
    """`predict`, with the costs that the estimator does not have itself."""
    model = final_model(estimator)
    if not isinstance(model, CostClassifier):
        return estimator.predict(X)
    stated, needed = model.stated_costs(), set(model.call_costs_)
    if not model.cost_trained_ and "cost_matrix" not in stated:
        needed |= {name for name in costs if is_per_row(name, costs[name]) and name not in stated}
    if not (handed := {name: costs[name] for name in needed if name in costs}):
        return estimator.predict(X)
    # A search's predict takes no costs, but its best estimator's does.
    return next(
        layer for layer in layers(estimator) if not hasattr(layer, "best_estimator_")
    ).predict(X, **handed)
