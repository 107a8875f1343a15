"""Batches cut straight from tensors that stay on the device."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from csloss.costs.money import action_costs
from csloss.preparation.examples import Examples
from csloss.training.recipes import Recipe
from csloss.training.tensor_batch import TensorBatch

STEPS_PER_ROUND = 25
_RARE_CLASS_SHARE = 0.1
_MOST_WARM_UP_ROUNDS = 6
_DEVICE_MEMORY_SHARE = 0.5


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
            self.noise = recipe.input_noise * (len(examples) / examples.rows_a_case()) ** -0.2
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
        drawn = torch.from_numpy(rng.permutation(rows)).to(self.whole.y.device)
        noise = torch.Generator(drawn.device).manual_seed(int(rng.integers(2**63)))
        for part in drawn.split(self.batch_size):
            batch = self.whole.mapped(partial(torch.index_select, dim=0, index=part))
            if self.noise:
                x = batch.first
                x += torch.empty_like(x).normal_(0, self.noise, generator=noise)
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


def _fits(batch: TensorBatch, device: torch.device) -> bool:
    if device.type != "cuda":
        return True
    return batch.first.nbytes < _DEVICE_MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]
