"""Refuse to read money from a column that a transformer has changed.

With `set_output(transform="pandas")` a scaled column keeps its name, and its values cannot tell:
real amounts may be small or negative too. scikit-learn tells a step nothing of the steps before
it, so the pipeline's own input is found on the call stack and compared with what arrived.
"""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from csloss.errors import InputError
from csloss.estimators.inputs import as_pandas

PIPELINE_GOES_INSIDE = (
    "put the pipeline inside the estimator, as in "
    "MinimumCostClassifier(make_pipeline(StandardScaler(), model), ...), "
    "or pass the costs as arrays to fit and predict"
)
_PIPELINE_CALLS = {"fit", "fit_predict", "fit_transform", "predict", "score"}


def check_unscaled(column: Any, values: np.ndarray) -> None:
    """Refuse the `values` of a cost's `column` unless they are what the user supplied."""
    if _is_standardised(values) or not all(_holds(X, column, values) for X in _pipeline_inputs()):
        raise InputError(
            f"the cost column `{column}` was scaled or made by an earlier step, so it may not be "
            f"money; {PIPELINE_GOES_INSIDE}"
        )


def _is_standardised(values: np.ndarray) -> bool:
    """Catches scaling outside a pipeline: no real amounts have mean 0 and deviation 1 exactly."""
    if len(values) < 10 or abs(values.mean()) > 1e-6:
        return False
    return any(abs(values.std(ddof=ddof) - 1) < 1e-6 for ddof in (0, 1))


def _holds(X: Any, column: Any, values: np.ndarray) -> bool:
    if not isinstance(X, pd.DataFrame) or column not in X.columns:
        return False
    supplied = pd.to_numeric(X[column], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    # A search or a sampler between the pipeline and the estimator passes on only some rows.
    return np.array_equal(values, supplied) or bool(np.isin(values, supplied).all())


def _pipeline_inputs() -> Iterator[Any]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name in _PIPELINE_CALLS:
            names = frame.f_locals
            if isinstance(names.get("self"), Pipeline) and "X" in names:
                yield as_pandas(names["X"])
