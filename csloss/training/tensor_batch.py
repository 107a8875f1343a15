"""One batch of rows with their labels and costs, whichever loader it came from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from csloss.costs.cells import CELLS, COST_NAMES
from csloss.costs.fixed import FixedCosts
from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.rows import TensorCost
from csloss.preparation.examples import Examples


@dataclass
class TensorBatch:
    """Unpacks as `x, y, cost_fn, cost_fp, cost_tp, cost_tn`. `x` may be a tuple or a dict.

    `weight` undoes uneven drawing. Where the classes were drawn unevenly instead, `logit_shift` is
    what that added to the log-odds. `rows` is a DataFrame of what identifies each row.
    `labelled` is the share of the labels that count, or None until they have been looked at.
    """

    x: Any
    y: Any
    costs: tuple[TensorCost | None, ...]
    weight: Tensor | None = None
    logit_shift: float = 0.0
    rows: Any = None
    labelled: float | Tensor | None = 1.0

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.y, *self.costs))

    @classmethod
    def of(cls, examples: Examples, rows: Any = None) -> Self:
        """All of the examples, on the CPU. A fixed cost is one number."""
        fixed = examples.fixed or FixedCosts.of(examples.costs)
        costs = tuple(
            as_tensors(examples.costs[:, i, j]) if value is None else value
            for value, (i, j) in zip(fixed.four, CELLS.values(), strict=True)
        )
        y, weight = as_tensors(examples.y.astype(np.float32)), as_tensors(examples.weight)
        return cls(as_tensors(examples.x), y, costs, weight, rows=rows)

    @classmethod
    def collated(cls, parts: Any) -> Self:
        """From what a user's `DataLoader` gives; a `TensorBatch` stays as it is."""
        if isinstance(parts, cls):
            return parts
        parts = [parts] if isinstance(parts, Tensor) else parts
        if not isinstance(parts, list | tuple) or len(parts) not in (1, 2, 3, 6):
            raise InputError("a batch is x, (x, y), (x, y, cost_fn) or (x, y, fn, fp, tp, tn)")
        padded: list[Any] = [*parts, None, None, None, None, None]
        return cls(padded[0], padded[1], tuple(padded[2:6]), labelled=None)

    @property
    def first(self) -> Tensor:
        """x, or the first of its parts."""
        x = self.x
        while isinstance(x, list | tuple | Mapping):
            x = next(iter(x.values() if isinstance(x, Mapping) else x))
        return rows.tensor("x", x)

    @property
    def like(self) -> Tensor:
        """A tensor with an entry for each logit, as far as the batch tells."""
        for values in (self.y, *self.costs):
            if isinstance(values, Tensor) and values.ndim and values.numel():
                return rows.without_column(values)
        return self.first.new_empty(self.first.shape[:1])

    def unmasked(self) -> Self:
        """With checked labels. A masked one gets no weight, and the costs of a real one."""
        if self.labelled is not None or self.y is None:
            return self
        y = rows.without_column(rows.tensor("y", self.y))
        y = y if y.is_floating_point() else y.float()
        kept = rows.labelled(y.flatten(), None, y)
        if kept is None:
            return replace(self, y=y, labelled=1.0)
        real, costs = kept.int().argmax()[None], list(self.costs)
        for cell, cost in enumerate(costs):
            if isinstance(cost, Tensor) and cost.ndim and cost.numel():
                flat = rows.as_rows(COST_NAMES[cell], cost, y)
                stand_in = flat.gather(0, real).nan_to_num(0, 0, 0)
                costs[cell] = flat.where(kept, stand_in).view(y.shape)
        weight = kept.view(y.shape).float()
        share = weight.mean().clamp_min(1e-30)
        return replace(self, y=y * weight, costs=tuple(costs), weight=weight, labelled=share)

    def mean(self, values: Tensor) -> Tensor:
        """Over the labels that count, of `values` that are 0 for the others."""
        return values.mean() / self.labelled if isinstance(self.labelled, Tensor) else values.mean()

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        return self.mapped(lambda t: t if t.device == device else rows.moved(t, device))

    def mapped(self, function: Callable[[Tensor], Tensor]) -> Self:
        x, y, costs, weight = _mapped((self.x, self.y, self.costs, self.weight), function)
        return type(self)(x, y, costs, weight, self.logit_shift, self.rows, self.labelled)


def _mapped(parts: Any, function: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(parts, Tensor):
        return function(parts)
    if type(parts) in (tuple, list):
        return tuple([_mapped(part, function) for part in parts])
    if isinstance(parts, dict):
        return {name: _mapped(part, function) for name, part in parts.items()}
    return parts


def as_tensors(values: np.ndarray | tuple[np.ndarray, ...]) -> Any:
    if isinstance(values, tuple):
        return tuple(map(as_tensors, values))
    return torch.from_numpy(np.require(values, requirements=["C", "W"]))
