"""Batches cut straight from tensors that stay on the device."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from csloss.costs.cells import CELLS
from csloss.costs.money import action_costs
from csloss.errors import InputError
from csloss.nn.loss import without_benefits
from csloss.nn.rows import TensorCost, as_rows, exact_dtype
from csloss.preparation.examples import Examples
from csloss.training.recipes import Recipe

STEPS_PER_ROUND = 25
_RARE_CLASS_SHARE = 0.1
_MOST_WARM_UP_ROUNDS = 6
_DEVICE_MEMORY_SHARE = 0.5


@dataclass
class TensorBatch:
    """Unpacks as `x, y, cost_fn, cost_fp, cost_tp, cost_tn`.

    `weight` undoes uneven drawing. Where the classes were drawn unevenly instead, `logit_shift` is
    what that added to the log-odds. `rows` is a DataFrame of what identifies each row.
    """

    x: Tensor
    y: Any
    costs: tuple[TensorCost | None, ...]
    weight: Tensor | None = None
    logit_shift: float = 0.0
    rows: Any = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.y, *self.costs))

    @classmethod
    def of(cls, examples: Examples, rows: Any = None) -> Self:
        """All of the examples, on the CPU. A cost that they share is one number."""
        x, y, weight, *costs = (
            torch.from_numpy(np.require(values, requirements=["C", "W"]))
            for values in (
                examples.x,
                examples.y.astype(np.float32),
                examples.weight,
                *(examples.costs[:, i, j] for i, j in CELLS.values()),
            )
        )
        return cls(x, y, tuple(map(_number_if_constant, costs)), weight, rows=rows)

    @classmethod
    def collated(cls, parts: Any) -> Self:
        """From what a user's `DataLoader` gives; a `TensorBatch` stays as it is."""
        if isinstance(parts, cls):
            return parts
        parts = [parts] if isinstance(parts, Tensor) else parts
        if not isinstance(parts, list | tuple) or len(parts) not in (1, 2, 3, 6):
            raise InputError("a batch is x, (x, y), (x, y, cost_fn) or (x, y, fn, fp, tp, tn)")
        padded: list[Any] = [*parts, None, None, None, None, None]
        return cls(padded[0], padded[1], tuple(padded[2:6]))

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        if self.x.device == device:
            return self
        widest = exact_dtype(device)
        return self.mapped(
            lambda t: t.to(device, widest if t.dtype == torch.float64 else t.dtype, non_blocking)
        )

    def mapped(self, function: Any) -> Self:
        parts: list[Any] = [self.x, self.y, self.weight, *self.costs]
        x, y, weight, *costs = [function(p) if isinstance(p, Tensor) else p for p in parts]
        return type(self)(x, y, tuple(costs), weight, self.logit_shift, self.rows)

    def stakes(self, costs: Tensor | None) -> tuple[Tensor, Tensor]:
        """What a loss charges each row if passed and if flagged; with no costs, cross-entropy."""
        y = as_rows("y", self.y, len(self.x))
        if costs is None:
            to_pass = y.float()
            to_flag = 1 - to_pass
        else:
            by_action = torch.where(y.bool()[:, None], costs[:, 1], costs[:, 0])
            to_pass, to_flag = without_benefits(*by_action.unbind(1))
        if self.weight is None:
            return to_pass, to_flag
        return to_pass * self.weight, to_flag * self.weight


class OneBatch:
    """A loader of all the examples at once."""

    def __init__(self, examples: Examples, device: torch.device) -> None:
        self.batch = TensorBatch.of(examples).to(device)

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[TensorBatch]:
        yield self.batch


class DrawnBatches:
    """One epoch of training batches, which depends on the seed and the epoch's number alone.

    With rare positives most even batches hold none. So for cross-entropy the rare class is drawn
    more often, and for a cost loss rows are drawn by the square root of what is at stake.
    Until `warm_up_rounds` have shown each row about once, validation says little.
    `loss=None` draws evenly, in whole passes of `n_draws` rows.
    """

    def __init__(
        self,
        examples: Examples,
        loss: str | None,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        n_draws: int | None = None,
    ) -> None:
        self.seed, self.epoch, self.batch_size = seed, 0, recipe.batch_size
        self.n_draws = n_draws or len(examples)
        self.noise, self.warm_up_rounds = 0.0, 0
        chance, weight, shift = examples.weight, None, 0.0
        if loss is not None and recipe.in_rounds:
            self.batch_size = min(max(len(examples) // 10, 32), recipe.batch_size)
            self.n_draws = STEPS_PER_ROUND * self.batch_size
            # As a kernel's bandwidth does, the noise narrows where rows lie closer together.
            self.noise = recipe.input_noise * len(examples) ** -0.2
            self.warm_up_rounds = min(len(examples) // self.n_draws, _MOST_WARM_UP_ROUNDS)
            if loss == "bce":
                chance, shift = _by_class(examples)
            else:
                chance, weight = _by_stake(examples)
        self.cumulative = np.cumsum(chance) / chance.sum()
        whole = replace(TensorBatch.of(examples), weight=weight, logit_shift=shift)
        self.whole = whole.to(device) if _fits(whole, device) else whole

    @property
    def sampler(self) -> Self:
        """Lightning calls `sampler.set_epoch`, on resuming too."""
        return self

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return math.ceil(self.n_draws / self.batch_size)

    def __iter__(self) -> Iterator[TensorBatch]:
        rng = np.random.default_rng([self.seed, self.epoch])
        self.epoch += 1
        # Evenly spaced points give each row as near its share as can be: with equal chances, once.
        points = (np.arange(self.n_draws) + rng.random()) / self.n_draws
        rows = np.searchsorted(self.cumulative, points).clip(max=len(self.cumulative) - 1)
        drawn = torch.from_numpy(rng.permutation(rows)).to(self.whole.x.device)
        noise = torch.Generator(drawn.device).manual_seed(int(rng.integers(2**63)))
        for part in drawn.split(self.batch_size):
            batch = self.whole.mapped(lambda values, part=part: values.index_select(0, part))
            if self.noise:
                batch.x += torch.empty_like(batch.x).normal_(0, self.noise, generator=noise)
            yield batch


def _by_class(examples: Examples) -> tuple[np.ndarray, float]:
    rate = float(np.average(examples.y, weights=examples.weight))
    if rate in (0, 1):
        return examples.weight, 0.0
    wanted = min(max(rate, _RARE_CLASS_SHARE), 1 - _RARE_CLASS_SHARE)
    boost = wanted / (1 - wanted) * (1 - rate) / rate
    return examples.weight * np.where(examples.y, boost, 1), math.log(boost)


def _by_stake(examples: Examples) -> tuple[np.ndarray, Tensor | None]:
    costs = action_costs(examples.y, examples.costs)
    root = np.sqrt(costs.sum(axis=1) - 2 * costs.min(axis=1).clip(max=0))
    if not root.any():
        return examples.weight, None
    mean = np.average(root, weights=examples.weight)
    weight = np.divide(mean, root, out=np.zeros_like(root), where=root > 0)
    return examples.weight * root, torch.from_numpy(weight.astype(np.float32))


def _number_if_constant(cost: Any) -> TensorCost:
    return float(cost[0]) if len(cost) and (cost == cost[0]).all() else cost


def _fits(batch: TensorBatch, device: torch.device) -> bool:
    if device.type != "cuda":
        return True
    return batch.x.nbytes < _DEVICE_MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]
