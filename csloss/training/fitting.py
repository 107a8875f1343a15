"""Fitting the Lightning module to examples in memory.

The loop is a plain one, as a `Trainer` takes as long over a step as this small network does.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning.pytorch.strategies import SingleDeviceStrategy

from csloss.costs.cells import CELLS
from csloss.errors import InputError, require_choice
from csloss.preparation.examples import Examples
from csloss.preparation.scaling import Scaler
from csloss.training.averaging import BestAverage
from csloss.training.batches import STEPS_PER_ROUND, DrawnBatches
from csloss.training.mlp import CostSensitiveMLP
from csloss.training.module import CostSensitiveModule
from csloss.training.tensor_batch import TensorBatch

MAX_ROUNDS = 200
ROWS_TO_SEE_COSTS = 2_000
_SCORING_ROWS = 4_096  # Few enough for the hidden layers to stay in cache.


@dataclass(frozen=True)
class FittedNetwork:
    """A network on the CPU with its scaling. `length` is the steps that validation chose."""

    scaler: Scaler
    module: CostSensitiveMLP
    length: int

    def logits(self, x: np.ndarray, costs: np.ndarray | None = None) -> np.ndarray:
        """`(N,)` from encoded rows and, for a cost-trained network, their `(N, 2, 2)` costs."""
        logits = np.empty(len(x))
        with torch.inference_mode(), _full_precision():
            for start in range(0, len(x), _SCORING_ROWS):
                part = slice(start, start + _SCORING_ROWS)
                given = []
                if costs is not None and self.module.cost_trained:
                    given = [torch.tensor(costs[part, i, j]) for i, j in CELLS.values()]
                logits[part] = self.module(torch.from_numpy(self.scaler(x[part])), *given).numpy()
        return logits


def fit_network(
    train: Examples,
    validation: Examples | None,
    *,
    seed: int,
    length: int | None = None,
    device: str = "auto",
    **settings: Any,
) -> FittedNetwork:
    """Fit on encoded rows until `validation` stops improving, or for `length` steps.

    `settings` are those of `CostSensitiveMLP`.
    """
    gpus = [torch.cuda.current_device()] if accelerator(device) == "cuda" else []
    on = torch.device("cuda", *gpus) if gpus else torch.device("cpu")
    with _seeded(seed, gpus), torch.enable_grad(), one_torch_thread():
        module = CostSensitiveMLP(**settings)
        check_costs_visible(module, train)
        scaler = module.recipe.scaler(train.x, train.y)
        module.build(scaler.width)
        drawn = DrawnBatches(train.mapped(scaler), module.hparams["loss"], module.recipe, seed, on)
        checks = None if validation is None else TensorBatch.of(validation.mapped(scaler)).to(on)
        rounds = max(round(length / STEPS_PER_ROUND), 1) if length else MAX_ROUNDS
        steps = _train(module.to(on), drawn, checks, module.recipe.epochs or rounds)
    return FittedNetwork(scaler, module.cpu().eval(), steps)


def _train(
    module: CostSensitiveModule, drawn: DrawnBatches, checks: TensorBatch | None, rounds: int
) -> int:
    """Gives the step whose weights the module is left with."""
    optimizer, alone = module.new_optimizer(), SingleDeviceStrategy(module.device)
    average, step = BestAverage(module.hparams["patience"]), 0
    average.start(module)
    for done in range(rounds):
        for batch in drawn:
            optimizer.zero_grad()
            module.training_loss(batch.to(module.device), step, alone).backward()
            optimizer.step()
            step += 1
            # A recipe of whole passes keeps its last weights, as a first step does.
            average.update(step if module.recipe.in_rounds else 1)
        if checks is not None:
            average.put_in_average()
            with torch.no_grad():
                loss = module.eval().held_out_loss(checks, alone)
            module.train()
            average.judge(loss, step, done < drawn.warm_up_rounds)
        if average.out_of_patience:
            break
    average.finish()
    return average.best_step or step


def check_costs_visible(module: CostSensitiveModule, train: Examples) -> None:
    """Where a network has no cost inputs, what drives its costs must be a feature."""
    if module.takes_costs or not module.cost_trained:
        return
    x, costs = np.nan_to_num(train.x[:ROWS_TO_SEE_COSTS]), train.costs[:ROWS_TO_SEE_COSTS]
    for name, (i, j) in CELLS.items():
        along = x[np.argsort(costs[:, i, j], kind="stable")]
        rising = (along[1:] >= along[:-1]).all(axis=0) & (along[-1] > along[0])
        if np.ptp(costs[:, i, j]) > 0 and not rising.any():
            raise InputError(
                f"this network sees only the features, and {name} is not among them; add it as a "
                "column, use the default recipe, or give your own forward an argument `costs`"
            )


def accelerator(device: str = "auto") -> str:
    """CUDA where there is one, else the CPU."""
    require_choice("device", device, ("auto", "cpu", "cuda"))
    has_cuda = torch.cuda.is_available()
    if device == "cuda" and not has_cuda:
        raise InputError("device is cuda, but torch finds no CUDA GPU")
    return "cuda" if has_cuda and device != "cpu" else "cpu"


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Steps this small lose more to waking threads than they gain."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _full_precision() -> Iterator[None]:
    """Under `set_float32_matmul_precision`, oneDNN would round what a saved policy does not."""
    backend: Any = torch.backends.mkldnn
    enabled, backend.enabled = backend.enabled, False
    try:
        yield
    finally:
        backend.enabled = enabled


@contextmanager
def _seeded(seed: int, gpus: list[int]) -> Iterator[None]:
    """Leaves the caller's random state as it was."""
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)  # Of the current GPU alone.
        yield
