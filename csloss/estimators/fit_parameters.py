"""What a wrapper's `fit` was given for its learner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from csloss.estimators.inputs import take_rows

StoppingRows = tuple[Any, Any, np.ndarray | None]
# LightGBM's, XGBoost's and scikit-learn's names for the weights of rows to stop early on.
_HELD_OUT_WEIGHTS = ("eval_sample_weight", "sample_weight_eval_set", "sample_weight_val")


@dataclass(frozen=True)
class FitParameters:
    """As in scikit-learn, an array of `n_rows` values follows its rows into each fold or bag."""

    values: dict[str, Any]
    n_rows: int = -1

    def __sklearn_clone__(self) -> Self:
        return self  # A copy of a callback would record where nobody looks.

    def of_rows(self, rows: np.ndarray | None) -> dict[str, Any]:
        taken = dict(self.values)
        for name, value in taken.items():
            value = np.asarray(value) if _is_list_of_numbers(value) else value
            by_row = getattr(value, "shape", ())[:1] == (self.n_rows,)
            if rows is not None and by_row and not name.endswith(("_val", "eval_X", "eval_y")):
                taken[name] = take_rows(value, rows)
        return taken

    def split(self, step: str) -> tuple[dict[str, Any], Self]:
        """Those for one `step` of a pipeline, by their own names, and the others."""
        own = {name: v for name, v in self.values.items() if name.startswith(f"{step}__")}
        others = {name: value for name, value in self.values.items() if name not in own}
        return {n.removeprefix(f"{step}__"): v for n, v in own.items()}, replace(
            self, values=others
        )

    def with_held_out(
        self, change: Callable[[Any, Any], StoppingRows], learner: Any = None
    ) -> Self:
        """With each set of rows to stop early on as `change` gives it: X, y and any weights."""
        values, sets = dict(self.values), []
        if given := values.get("eval_set"):
            sets = [change(*pair) for pair in ([given] if isinstance(given, tuple) else given)]
            values["eval_set"] = [(X, y) for X, y, _ in sets]
        for x_name, y_name in ("eval_X", "eval_y"), ("X_val", "y_val"):
            if isinstance(given := values.get(x_name), tuple):
                sets = [change(*pair) for pair in zip(given, values[y_name], strict=True)]
                values[x_name], values[y_name], _ = zip(*sets, strict=True)
            elif given is not None:
                sets = [change(given, values[y_name])]
                values[x_name], values[y_name], _ = sets[0]
        weights = [weight for _, _, weight in sets if weight is not None]
        for name in _HELD_OUT_WEIGHTS:
            if weights and has_fit_parameter(learner, name):
                single, own = name.endswith("_val"), values.get(name)
                own = [1] * len(weights) if own is None else [own] if single else own
                found = [w * np.asarray(factor) for w, factor in zip(weights, own, strict=True)]
                values[name] = found[0] if single else found
        return replace(self, values=values)


NO_PARAMETERS = FitParameters({})


def _is_list_of_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(map(np.isscalar, value))
