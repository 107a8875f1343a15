"""Checks of X and y that leave a DataFrame a DataFrame, text columns and all."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from csloss.costs import cells
from csloss.errors import InputError
from csloss.names import quoted


def for_sklearn(X: Any) -> Any:
    """A Polars or Arrow table as a DataFrame of NumPy's types; anything else as it is."""
    return X.to_pandas() if hasattr(X, "to_pandas") else X


def training_rows(estimator: Any, X: Any) -> Any:
    """X as a DataFrame, array or CSR matrix. Its columns are recorded on `estimator`."""
    X = for_sklearn(X)
    if not isinstance(X, pd.DataFrame):
        estimator.columns_ = None
        return _array(estimator, X, reset=True)
    if X.empty:
        raise InputError(f"X needs at least one row and one column; got shape {X.shape}")
    if X.columns.has_duplicates:
        raise InputError(f"X repeats the column {quoted(X.columns[X.columns.duplicated()])}")
    estimator.columns_ = X.columns
    return validate_data(estimator, X, skip_check_array=True)


def new_rows(estimator: Any, X: Any) -> Any:
    """X in the form that `estimator` was fitted on. Named columns may come in any order."""
    X, columns = for_sklearn(X), estimator.columns_
    if columns is None:
        return _array(estimator, np.asarray(X) if isinstance(X, pd.DataFrame) else X, reset=False)
    if not isinstance(X, pd.DataFrame):
        if np.ndim(X) != 2 or np.shape(X)[1] != len(columns):
            raise InputError(f"X must have the columns {quoted(columns)}; got shape {np.shape(X)}")
        return pd.DataFrame(X, columns=columns).infer_objects()
    if X.columns.equals(columns):
        return X
    if len(missing := columns.difference(X.columns)):
        raise InputError(f"X lacks {quoted(missing)}, which the model was fitted on")
    return X[columns]


def training_labels(y: Any, X: Any) -> np.ndarray:
    """`(N,)` labels for the rows of X, none missing."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    index = cells.row_labels(X)
    cells.check_aligned("y", y, index)
    labels = column_or_1d(y, warn=True)
    if len(labels) != X.shape[0]:
        raise InputError(f"X has {X.shape[0]} rows, but y has {len(labels)}")
    if labels.dtype.kind == "f":
        cells.finite_numbers("y", labels, index)
    elif (missing := np.flatnonzero(pd.isna(labels))).size:
        raise InputError(
            f"y is missing in row {missing[0] if index is None else index[missing[0]]}"
        )
    check_classification_targets(labels)
    # pandas' nullable integers and booleans arrive as floats, which would change the labels.
    return labels.astype(getattr(getattr(y, "dtype", None), "numpy_dtype", labels.dtype))


def training_weights(sample_weight: Any, X: Any) -> np.ndarray:
    """`(N,)` weights for the rows of X, not all zero."""
    given = sample_weight if isinstance(sample_weight, pd.Series) else np.asarray(sample_weight)
    weights = cells.checked_weights("sample_weight", given, X.shape[0], cells.row_labels(X))
    if not weights.any():
        raise InputError("sample_weight is zero for every row")
    return weights.copy()


def positions(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each of `values` is among the distinct, unsorted `labels`."""
    order = np.argsort(labels)
    return order[np.searchsorted(labels[order], values)]


def take_rows(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _array(estimator: Any, X: Any, reset: bool) -> Any:
    accepts = get_tags(estimator).input_tags
    return validate_data(
        estimator,
        X,
        reset=reset,
        dtype=None,
        accept_sparse="csr" if accepts.sparse else False,
        ensure_all_finite=False,  # The learner knows whether it can take missing values.
    )
