"""From a user's rows to logits and costs: a table in batches, or one row without a DataFrame."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csloss.costs.decision import expected_costs, sigmoid
from csloss.costs.table import CostTable
from csloss.errors import InputError
from csloss.names import find_name
from csloss.policy.model import Model
from csloss.preparation.encoding import FLOAT32_MAX, Encoder
from csloss.tables import Kind, typed_value
from csloss.tables.user_table import UserTable


class Scored(NamedTuple):
    """Typed rows, their encoding `(N, width)`, `costs` `(N, 2, A)` and `logits` `(N,)`."""

    frame: pd.DataFrame
    x: np.ndarray
    costs: np.ndarray
    logits: np.ndarray


@dataclass(frozen=True)
class Scorer:
    encoder: Encoder
    model: Model
    costs: CostTable
    cost_trained: bool

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Every column that a decision needs."""
        return self.encoder.kinds | dict.fromkeys(self.costs.columns, "number")

    def batches(self, source: UserTable, extra: Mapping[str, Kind] = {}) -> Iterator[Scored]:
        """The frames hold the `extra` columns too."""
        kinds = {**extra, **self.kinds}
        for frame in source.batches(list(kinds), kinds):
            yield self.scored(frame, self.costs.matrix(frame))

    def scored(self, frame: pd.DataFrame, costs: np.ndarray) -> Scored:
        x = self.encoder(frame)
        return Scored(frame, x, costs, self.model.logits(x, costs))

    def expected(self, scored: Scored) -> np.ndarray:
        return action_values(scored.logits, scored.costs, self.cost_trained)

    def one(self, row: Mapping[str, Any]) -> tuple[float, list[tuple[float, float]], list[str]]:
        """A row's logit, each action's two costs, and the columns with an unseen category."""
        try:
            numbers = [row[name] for name in self._numbers]
            others = {name: typed_value(row[name], kind, name) for name, kind in self._others}
        except KeyError:
            return self.one({name: row[find_name(name, row.keys())] for name in self.kinds})
        except (TypeError, IndexError):
            raise InputError(f"a row must be a dict by column; got {type(row).__name__}") from None
        features = numbers[: len(self.encoder.numbers)]
        if not _plain_numbers(numbers):
            numbers = list(map(_number, numbers, self._numbers))
            features = np.clip(numbers[: len(features)], -FLOAT32_MAX, FLOAT32_MAX).tolist()
        costs = self.costs.of_one({name: float(numbers[at]) for name, at in self._cost_places})
        x, unseen = self.encoder.one(features, others)
        return self.model.logit_of_one(x, costs), costs, unseen

    @cached_property
    def _numbers(self) -> list[str]:
        return list(dict.fromkeys([*self.encoder.numbers, *self.costs.columns]))

    @cached_property
    def _others(self) -> list[tuple[str, Kind]]:
        return [(name, kind) for name, kind in self.kinds.items() if kind != "number"]

    @cached_property
    def _cost_places(self) -> list[tuple[str, int]]:
        return [(name, self._numbers.index(name)) for name in self.costs.columns]


def action_values(logits: np.ndarray, costs: np.ndarray, cost_trained: bool) -> np.ndarray:
    """`(N, A)`, least for the action to take: expected costs, unless the logit is a decision."""
    if cost_trained:
        return np.column_stack([np.zeros(len(logits)), -logits])
    return expected_costs(sigmoid(logits), costs)


def _plain_numbers(values: list[Any]) -> bool:
    """Whether all are numbers that float32 holds. One call checks them all."""
    try:
        return math.hypot(*values) < FLOAT32_MAX
    except (TypeError, OverflowError):
        return False


def _number(value: Any, name: str) -> float:
    if value is None or (isinstance(value, float) and not math.isinf(value)):
        return math.nan if value is None else value
    return typed_value(value, "number", name)
