"""Fitting the Lightning module to examples in memory: quietly, and writing no files."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning.fabric.plugins.environments import LightningEnvironment
from lightning.pytorch import Trainer

from csloss.costs.cells import CELLS
from csloss.errors import InputError, require_choice
from csloss.preparation.examples import Examples
from csloss.preparation.scaling import Scaler
from csloss.training.averaging import KeepBestAverage
from csloss.training.batches import STEPS_PER_ROUND, DrawnBatches, OneBatch
from csloss.training.mlp import CostSensitiveMLP
from csloss.training.module import CostSensitiveModule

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
    with _quiet_and_seeded(seed, gpus):
        module = CostSensitiveMLP(**settings)
        check_costs_visible(module, train)
        scaler = module.recipe.scaler(train.x, train.y)
        module.build(scaler.width)
        module.logs = False
        trainer = Trainer(
            accelerator=accelerator(device),
            devices=gpus or 1,
            max_epochs=max(round(length / STEPS_PER_ROUND), 1) if length else MAX_ROUNDS,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            plugins=[LightningEnvironment()],  # Inside a cluster job, this is still one process.
        )
        on = trainer.strategy.root_device
        drawn = DrawnBatches(train.mapped(scaler), module.hparams["loss"], module.recipe, seed, on)
        checks = None if validation is None else OneBatch(validation.mapped(scaler), on)
        try:
            trainer.fit(module, drawn, checks)
        except SystemExit:  # Lightning's answer to Ctrl-C, which would end a notebook's kernel.
            if trainer.interrupted:
                raise KeyboardInterrupt from None
            raise
    best = [c.best_step for c in trainer.callbacks if isinstance(c, KeepBestAverage)]  # type: ignore[attr-defined]
    module.trainer, module.logs = None, True
    return FittedNetwork(scaler, module.cpu().eval(), max(best, default=0) or trainer.global_step)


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
def _quiet_and_seeded(seed: int, gpus: list[int]) -> Iterator[None]:
    """Leaves the caller's logging, random state and thread count as they were."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    with warnings.catch_warnings(), torch.random.fork_rng(gpus), torch.enable_grad():
        warnings.filterwarnings("ignore", module="lightning")
        logger.setLevel(logging.WARNING)
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)  # Of the current GPU alone.
        try:
            with one_torch_thread():
                yield
        finally:
            logger.setLevel(level)
