"""Arrays as one table, so that they take the same path as a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from csloss.costs import cells
from csloss.errors import InputError
from csloss.names import as_list
from csloss.tables import as_pandas

_BY_ROW = (*cells.COST_NAMES, "weight")


def as_frame(X: Any) -> pd.DataFrame:
    """With rows numbered from 0, which is what the split goes by."""
    if isinstance(X := as_pandas(X), pd.DataFrame):
        return X.reset_index(drop=True).rename(columns=str)
    X = np.asarray(_on_host(X))
    if X.ndim != 2:
        raise InputError(f"X must have shape (rows, features); got {X.shape}")
    return pd.DataFrame(X, copy=False).rename(columns=str)


def as_table(X: Any, y: Any, settings: Mapping[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """`X` with `y` and each array among `settings` as columns, and settings that name them."""
    frame, index, y = as_frame(X), cells.row_labels(X), _on_host(y)
    if np.shape(y) not in ((len(frame),), (len(frame), 1)):
        raise InputError(f"y must have one label a row, ({len(frame)},); got {np.shape(y)}")
    cells.check_aligned("y", y, index)
    arrays = {
        name: cells.checked_cost(name, _on_host(settings[name]), len(frame), index)
        for name in _BY_ROW
        if np.ndim(settings.get(name, 0))
    }
    names = {name: f"({name})" for name in arrays}
    frame = frame.assign(**{"(y)": np.ravel(y)}, **{names[n]: v for n, v in arrays.items()})
    exclude = [*as_list(settings.get("exclude")), *names.values()]
    return frame, {**settings, **names, "target": "(y)", "exclude": exclude}


def _on_host(values: Any) -> Any:
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else values
