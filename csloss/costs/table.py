"""The one type of costs, whichever interface they came in by."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from csloss.costs import cells
from csloss.costs.formula import Formula
from csloss.errors import InputError
from csloss.files import PathLike, read_toml
from csloss.names import find_name, match_name, quoted

CLASSES = ("if_negative", "if_positive")
SPEND = "spend"
Cost = str | float


class _Numbers(Formula):
    """A cell that came as a checked array, and so holds for those rows alone."""

    def __init__(self, numbers: Any) -> None:
        self.text, self.columns, self.parameters, self.numbers = "an array", [], [], numbers

    def __call__(self, values: Any) -> Any:
        return self.numbers


_DEFAULT_CELLS = {name: _Numbers(cost) for name, cost in cells.DEFAULT_COSTS.items()}


class CostTable:
    """A grid of true classes by actions. A cell is a number, a formula or one number a row.

    Numbers and formulas can be saved, and stay with a policy from training to serving.
    The first action lets a row through, and wins ties. An action may also state its `spend`.
    `units` has the word that follows each number in a column such as `36 months`.
    """

    def __init__(
        self,
        actions: Mapping[str, Mapping[str, Any]],
        parameters: Mapping[str, Any],
        columns: Iterable[str],
        classes: Sequence[str] = CLASSES,
        units: Mapping[str, str] = {},
    ) -> None:
        _check_actions(actions, classes)
        columns = list(columns)
        self.actions, self.units = list(actions), dict(units)
        self.parameters = {name: _number(name, value) for name, value in parameters.items()}
        self.formulas = [
            [self._cell(costs[label], columns) for costs in actions.values()] for label in classes
        ]
        self.spends = {a: self._cell(c[SPEND], columns) for a, c in actions.items() if SPEND in c}
        # The cost of a miss comes first, so that `columns[0]` is usually the amount at stake.
        in_order = [cost for row in reversed(self.formulas) for cost in row]
        in_order += self.spends.values()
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
        stated = costs if isinstance(costs, Mapping) else read_toml(Path(costs), "costs")
        for section, content in stated.items():
            if section not in ("actions", "parameters") or not isinstance(content, Mapping):
                raise InputError(f"costs have [parameters] and [actions.NAME]; found `{section}`")
        known = dict(stated.get("parameters", {}))
        known |= {match_name(name, known) or name: v for name, v in (parameters or {}).items()}
        return cls(stated.get("actions", {}), known, columns)

    @classmethod
    def given(cls, costs: Mapping[str, Any], rows: Any, n_classes: int = 2) -> Self:
        """From a call's `cost_matrix`, or any of its four costs, which may be arrays for `rows`."""
        n_rows, index = np.shape(rows)[0], cells.row_labels(rows)
        if "cost_matrix" in costs:
            matrix = cells.checked_matrix(costs["cost_matrix"], n_rows, n_classes)
            names = [str(k) for k in range(n_classes)]
            grid = {
                action: {label: _Numbers(matrix[..., k, a]) for k, label in enumerate(names)}
                for a, action in enumerate(names)
            }
            return cls(grid, {}, [], names)
        four: dict[str, Any] = _DEFAULT_CELLS | dict(costs)
        for name, cost in costs.items():
            if not isinstance(cost, str):
                four[name] = _Numbers(cells.checked_cost(name, cost, n_rows, index))
        is_frame = index is not None and rows.ndim == 2
        return cls(_two_actions(four), {}, rows.columns if is_frame else [])

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON can hold them."""
        actions = {
            action: {label: self.formulas[k][a].text for k, label in enumerate(CLASSES)}
            for a, action in enumerate(self.actions)
        }
        for action, formula in self.spends.items():
            actions[action][SPEND] = formula.text
        stated = {"actions": actions, "parameters": dict(self.parameters), "columns": self.columns}
        return stated | {"units": self.units} if self.units else stated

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
        return type(self)(stated["actions"], kept, known, units=self.units)

    def matrix(self, rows: Any) -> np.ndarray:
        """`(N, K, A)` for a DataFrame, or for any array of rows where no cost names a column."""
        index = cells.row_labels(rows)
        values = {
            name: cells.finite_numbers(f"the cost column `{name}`", rows[name], index)
            for name in self.columns
        }
        matrix = cells.stack_cells(
            [[self._checked(cost, values, index) for cost in row] for row in self.formulas]
        )
        return np.broadcast_to(matrix, (np.shape(rows)[0], *matrix.shape[-2:]))

    def of_one(self, values: Mapping[str, float]) -> list[tuple[float, float]]:
        """Each action's cost if negative and if positive, for one row and without arrays."""
        costs = [(no(values), yes(values)) for no, yes in zip(*self.formulas, strict=True)]
        if not math.isfinite(sum(map(sum, costs))):
            for name in self.columns:
                cells.finite_numbers(f"the cost column `{name}`", values[name])
            for cost in (*self.formulas[0], *self.formulas[1]):
                self._checked(cost, values, None)
        return costs

    def spend(self, rows: Any, costs: np.ndarray) -> np.ndarray:
        """`(N, A)`: what each action takes from a budget, for `rows` that have these `costs`.

        Unless stated, that is what it adds to the cost of a negative row.
        """
        spend = costs[:, 0] - costs[:, 0, :1]
        for action, formula in self.spends.items():
            values = {name: np.asarray(rows[name], np.float64) for name in formula.columns}
            index = cells.row_labels(rows)
            spend[:, self.actions.index(action)] = self._checked(formula, values, index)
        return spend.clip(min=0)

    def renamed(self, names: Sequence[str]) -> Self:
        """With the user's own words for the actions, as a list or with commas between them."""
        entries = [names] if isinstance(names, str) else names
        listed = [name.strip() for entry in entries for name in str(entry).split(",")]
        if not all(listed) or not len(listed) == len(set(listed)) == len(self.actions):
            raise InputError(
                f"--actions needs another name for each of {quoted(self.actions)}, in that order; "
                f"got {quoted(listed)}"
            )
        actions = dict(zip(listed, self.to_dict()["actions"].values(), strict=True))
        return type(self)(actions, self.parameters, self.columns, units=self.units)

    def _cell(self, cost: Any, columns: list[str]) -> Formula:
        return cost if isinstance(cost, _Numbers) else Formula(cost, columns, self.parameters)

    @staticmethod
    def _checked(cost: Formula, values: Mapping[str, Any], index: Any) -> np.ndarray:
        if isinstance(cost, _Numbers):
            return cost(values)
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


def _check_actions(actions: Mapping[str, Any], classes: Sequence[str]) -> None:
    if len(actions) < 2:
        raise InputError("costs need two or more actions, each an [actions.NAME] section")
    for action, costs in actions.items():
        if not isinstance(costs, Mapping) or set(costs) - {SPEND} != set(classes):
            found = quoted(costs) if isinstance(costs, Mapping) and costs else "none"
            raise InputError(
                f"the action `{action}` needs exactly if_positive and if_negative, and may have "
                f"spend; found {found}"
            )
        for label, cost in costs.items():
            if isinstance(cost, bool) or not isinstance(cost, (_Numbers, str, Real)):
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
