"""What every cost-sensitive estimator shares: `fit`, `predict`, and their checks of costs."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from csloss.costs import cells
from csloss.costs.cells import COST_ARGUMENTS, named_costs
from csloss.costs.fixed import FixedCosts
from csloss.errors import InputError
from csloss.estimators import inputs
from csloss.estimators.pricing import RowCosts, is_per_row, price
from csloss.names import as_list, quoted
from csloss.preparation.leaks import refuse_leaks

WAY_ON = (
    "Drop such a column, and price with what was at stake; or, if it is known in time, name the "
    "column or the cost in include="
)


class CostClassifier(ClassifierMixin, BaseEstimator):
    """The base of the estimators that take costs.

    A subclass stores `cost_fn`, `cost_fp`, `cost_tp`, `cost_tn`, `pos_label`, `include` and,
    if it takes one, `cost_matrix` in its `__init__`, and writes two methods:

    - `_fit(X, y, costs, sample_weight=None)`: `y` is `(N,)` positions in `costs.labels`, so with
      the four costs 1 is the positive class. `costs.matrix` is `(N, K, K)`.
    - `_decide(X, costs)`: `(N,)` positions in `costs.labels`.

    X arrives as a DataFrame with the training columns in their order, or as a 2-D array (of any
    dtype, perhaps with NaN). Any other public method gets the same from `self._rows(X)`.
    `predict_proba` has its columns in the order of `classes_`: `proba[:, costs.order]` puts them in
    the order of the matrix, and `costs.order` can change between calls while `pos_label` is None.

    A subclass that learns from costs sets `cost_trained` (a property will do), and gives its model
    the costs that vary as inputs. It then refuses a changed constant cost, and the
    decision layer refuses it. One for two classes only sets `classifier_tags.multi_class = False`.
    """

    cost_fn: Any
    cost_fp: Any
    cost_tp: Any
    cost_tn: Any
    pos_label: Any
    include: Any

    # Under metadata routing, costs reach these methods without a `set_fit_request`.
    __metadata_request__fit: ClassVar = dict.fromkeys(COST_ARGUMENTS, True)
    __metadata_request__predict: ClassVar = dict.fromkeys(COST_ARGUMENTS, True)

    @property
    def cost_trained(self) -> bool:
        """Whether fitting builds the costs into the model, so that its score is no probability."""
        return False

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        cost_fn: Any = None,
        cost_fp: Any = None,
        cost_tp: Any = None,
        cost_tn: Any = None,
        cost_matrix: Any = None,
        sample_weight: Any = None,
        **params: Any,
    ) -> Self:
        """Learn from X and y. Each cost given here replaces the constructor's for these rows.

        A weight of 2 counts as two rows. A wrapper hands `params` to its learner or its splitter.
        """
        given = named_costs(cost_fn, cost_fp, cost_tp, cost_tn, cost_matrix)
        self.__dict__.pop("call_costs_", None)  # A fit that fails must not leave half a model.
        _check_aligned(given, X if hasattr(X, "iloc") else y)
        X = inputs.training_rows(self, X)
        labels = inputs.training_labels(y, X)
        self.classes_ = self._classes(labels)
        costs = self._price(X, given)
        positions = inputs.positions(costs.labels, labels)
        _refuse_leaking_costs(costs, positions, self.stated_costs() | given, as_list(self.include))
        self.cost_trained_ = self.cost_trained
        if self.cost_trained_:
            self.fixed_costs_, self.class_order_ = FixedCosts.of(costs.matrix), costs.order
        params = self._routed(params)
        if sample_weight is not None:
            params["sample_weight"] = inputs.training_weights(sample_weight, X)
        self._fit(X, positions, costs, **params)
        self.call_costs_ = list(given)
        return self

    def predict(
        self,
        X: Any,
        *,
        cost_fn: Any = None,
        cost_fp: Any = None,
        cost_tp: Any = None,
        cost_tn: Any = None,
        cost_matrix: Any = None,
    ) -> np.ndarray:
        """Each row's cheapest class. Costs that were given to `fit` must be given here too."""
        given = named_costs(cost_fn, cost_fp, cost_tp, cost_tn, cost_matrix)
        rows = self._rows(X)
        missing = [name for name in self.call_costs_ if name not in given]
        if missing and "cost_matrix" not in given:
            raise InputError(
                f"the model was fitted with {missing[0]} in the call, so predict needs it too: "
                f"predict(X, {missing[0]}=...). Or name a column of X in the constructor"
            )
        _check_aligned(given, X)
        costs = self._price(rows, given if hasattr(X, "iloc") else _by_position(given))
        if not self.cost_trained_:
            return costs.labels[self._decide(rows, costs)]
        if not np.array_equal(costs.order, self.class_order_):
            raise InputError("the model was trained with another positive class; fit it again")
        self.fixed_costs_.require_unchanged(costs.matrix)
        # A decision that is cheapest whatever the class, such as passing a refund, needs no model.
        sure = (costs.matrix == costs.matrix.min(axis=-1, keepdims=True)).all(axis=-2)
        learned = self._decide(rows, costs)
        return costs.labels[np.where(sure.any(axis=-1), sure.argmax(axis=-1), learned)]

    def stated_costs(self) -> dict[str, Any]:
        """The constructor's costs that are not at their defaults."""
        costs = {name: getattr(self, name, None) for name in COST_ARGUMENTS}
        for name, cost in costs.items():
            if is_per_row(name, cost):
                raise InputError(
                    f"{name} in the constructor must hold for all rows; name a column of X, "
                    f"or pass the array to fit and predict as {name}="
                )
            if name in cells.DEFAULT_COSTS and cost == cells.DEFAULT_COSTS[name]:
                costs[name] = None
        return named_costs(*costs.values())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "call_costs_")

    def _fit(self, X: Any, y: np.ndarray, costs: RowCosts, sample_weight: Any = None) -> None:
        raise NotImplementedError

    def _routed(self, params: dict[str, Any]) -> dict[str, Any]:
        """The further arguments of `_fit`."""
        if params:
            raise InputError(f"{type(self).__name__}.fit takes no {quoted(params)}")
        return params

    def _decide(self, X: Any, costs: RowCosts) -> np.ndarray:
        raise NotImplementedError

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return inputs.new_rows(self, X)

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        classes = np.unique(labels)
        if len(classes) < 2:
            raise InputError(f"y has only one class, `{classes[0]}`; fitting needs two or more")
        if len(classes) > 2 and not get_tags(self).classifier_tags.multi_class:
            raise InputError(
                f"Only binary classification is supported. y has {len(classes)} classes"
            )
        return classes

    def _price(self, X: Any, given: dict[str, Any]) -> RowCosts:
        stated = self.stated_costs()
        if "cost_matrix" in stated and given and "cost_matrix" not in given:
            raise InputError(cells.MATRIX_OR_FOUR)
        return price(stated | given, X, self.classes_, self.pos_label)


def _check_aligned(costs: dict[str, Any], rows: Any) -> None:
    for name in costs.keys() & cells.COST_NAMES:
        cells.check_aligned(name, costs[name], cells.row_labels(rows))


def _refuse_leaking_costs(
    costs: RowCosts, y: np.ndarray, stated: dict[str, Any], trusted: list[str]
) -> None:
    """A loss booked afterwards makes any model look perfect, and is 0 on every new row."""
    if costs.matrix.shape != (len(y), 2, 2):
        return
    varying = {}
    for name, (i, j) in cells.CELLS.items():
        cost, values = stated.get(name), costs.matrix[:, i, j]
        if "cost_matrix" in stated:
            name, described = "cost_matrix", f"cost_matrix[:, {i}, {j}]"
        else:
            described = f"{name} ({cost})" if isinstance(cost, str) else name
        is_trusted = name in trusted or (isinstance(cost, str) and cost in trusted)
        if np.ptp(values) and not is_trusted:
            varying[described] = values
    refuse_leaks(varying, y == 1, WAY_ON)


def _by_position(costs: dict[str, Any]) -> dict[str, Any]:
    """For an X without an index, which a Series cannot be at odds with."""
    return {
        name: cost.to_numpy() if hasattr(cost, "iloc") else cost for name, cost in costs.items()
    }
