"""What each action costs, as formulas that stay with a policy from training to serving."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from csloss.costs import cells
from csloss.costs.formula import Formula
from csloss.errors import InputError
from csloss.files import PathLike
from csloss.names import find_name, match_name, quoted

CLASSES = ("if_negative", "if_positive")
Cost = str | float


class CostTable:
    """Each action's cost if a row is negative and if it is positive, bound to a table's columns.

    The first action lets a row through, and wins ties.
    """

    def __init__(
        self,
        actions: Mapping[str, Mapping[str, Cost]],
        parameters: Mapping[str, Any],
        columns: Iterable[str],
    ) -> None:
        _check_actions(actions)
        columns = list(columns)
        self.actions = list(actions)
        self.parameters = {name: _number(name, value) for name, value in parameters.items()}
        self.formulas = [
            [Formula(costs[label], columns, self.parameters) for costs in actions.values()]
            for label in CLASSES
        ]
        # The cost of a miss comes first, so that `columns[0]` is usually the amount at stake.
        in_order = [*self.formulas[1], *self.formulas[0]]
        self.columns = list(dict.fromkeys(name for cost in in_order for name in cost.columns))
        used = {name for cost in in_order for name in cost.parameters}
        if unused := [name for name in self.parameters if name not in used]:
            raise InputError(f"no cost uses the parameter {quoted(unused)}")

    @classmethod
    def stated(
        cls,
        columns: Iterable[str],
        four: Mapping[str, Cost | None],
        costs: PathLike | Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> Self:
        """From the `four` costs by name, or from a TOML file or a mapping of its shape."""
        given = {name: cost for name, cost in four.items() if cost is not None}
        if costs is None:
            return cls(_two_actions(given), parameters or {}, columns)
        if given:
            raise InputError("give the costs in a file (--costs) or one by one, not both")
        stated = costs if isinstance(costs, Mapping) else _read_toml(Path(costs))
        for section, content in stated.items():
            if section not in ("actions", "parameters") or not isinstance(content, Mapping):
                raise InputError(f"costs have [parameters] and [actions.NAME]; found `{section}`")
        known = dict(stated.get("parameters", {}))
        known |= {match_name(name, known) or name: v for name, v in (parameters or {}).items()}
        return cls(stated.get("actions", {}), known, columns)

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON can hold them."""
        actions = {
            action: {label: self.formulas[k][a].text for k, label in enumerate(CLASSES)}
            for a, action in enumerate(self.actions)
        }
        return {"actions": actions, "parameters": dict(self.parameters), "columns": self.columns}

    def changed(self, changes: Mapping[str, Cost], columns: Iterable[str] = ()) -> Self:
        """With new values for parameters or, where there are two actions, for the four costs."""
        stated = self.to_dict()
        settable = [*self.parameters, *(cells.COST_NAMES if len(self.actions) == 2 else ())]
        for spelled, value in changes.items():
            name = find_name(str(spelled), settable, "cost parameter")
            if name in self.parameters:
                stated["parameters"][name] = value
            else:
                label, action = cells.CELLS[name]
                stated["actions"][self.actions[action]][CLASSES[label]] = value
        extra = [name for name in columns if match_name(name, self.columns) is None]
        known = [*self.columns, *extra]
        texts = [text for costs in stated["actions"].values() for text in costs.values()]
        used = {p for text in texts for p in Formula(text, known, self.parameters).parameters}
        kept = {name: value for name, value in stated["parameters"].items() if name in used}
        return type(self)(stated["actions"], kept, known)

    def matrix(self, rows: Any) -> np.ndarray:
        """`(N, 2, A)` for a DataFrame whose cost columns hold numbers."""
        values = {
            name: cells.finite_numbers(f"the cost column `{name}`", rows[name], rows.index)
            for name in self.columns
        }
        matrix = cells.stack_cells(
            [[self._checked(cost, values, rows.index) for cost in row] for row in self.formulas]
        )
        return np.broadcast_to(matrix, (len(rows), 2, len(self.actions)))

    def of_one(self, values: Mapping[str, float]) -> list[tuple[float, float]]:
        """Each action's cost if negative and if positive, for one row and without arrays."""
        costs = [(no(values), yes(values)) for no, yes in zip(*self.formulas, strict=True)]
        if not math.isfinite(sum(map(sum, costs))):
            for name in self.columns:
                cells.finite_numbers(f"the cost column `{name}`", values[name])
            for cost in (*self.formulas[0], *self.formulas[1]):
                self._checked(cost, values, None)
        return costs

    @staticmethod
    def _checked(cost: Formula, values: Mapping[str, Any], index: Any) -> np.ndarray:
        return cells.finite_numbers(f"the result of the cost `{cost.text}`", cost(values), index)


def _two_actions(given: Mapping[str, Cost]) -> dict[str, dict[str, Cost]]:
    if missing := [name for name in ("cost_fn", "cost_fp") if name not in given]:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in missing)
        raise InputError(
            f"say what mistakes cost: give {flags} ({', '.join(missing)} in Python) as a number, "
            "a column or a formula. cost_fn is a missed positive, cost_fp a false alarm"
        )
    return {
        "pass": {"if_negative": given.get("cost_tn", 0), "if_positive": given["cost_fn"]},
        "flag": {"if_negative": given["cost_fp"], "if_positive": given.get("cost_tp", 0)},
    }


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the costs in {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None


def _check_actions(actions: Mapping[str, Any]) -> None:
    if len(actions) < 2:
        raise InputError("costs need two or more actions, each an [actions.NAME] section")
    for action, costs in actions.items():
        if not isinstance(costs, Mapping) or set(costs) != set(CLASSES):
            found = quoted(costs) if isinstance(costs, Mapping) and costs else "none"
            raise InputError(
                f"the action `{action}` needs exactly if_positive and if_negative; found {found}"
            )
        for label, cost in costs.items():
            if isinstance(cost, bool) or not isinstance(cost, str | Real):
                raise InputError(
                    f"the cost of `{action}` {label} must be a number, a column's name or a "
                    f"formula, so that it can be saved; got {type(cost).__name__}"
                )


def _number(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"the cost parameter `{name}` must be a number like 2.5; got {value!r}")
    return number
