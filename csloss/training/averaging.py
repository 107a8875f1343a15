"""Training length from validation, on a running average of the weights."""

from typing import Any, cast

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.trainer.states import TrainerFn
from torch import Tensor

from csloss.errors import InputError

_DECAY = 0.95
_REAL_IMPROVEMENT = 5e-3
_PROGRESS = ("best_loss", "best_step", "checks", "last_improved")


class KeepBestAverage(Callback):
    """Validates the averaged weights, keeps the best, and stops once they no longer improve.

    Averaging does for a run of unknown length what a decaying rate does for a fixed one.
    The model ends with the best weights, and every checkpoint holds them; the weights in
    training are saved beside them, so that a fit resumes where it stopped.
    """

    def __init__(self, patience: int | None) -> None:
        self.patience = patience
        self.best_loss, self.best_step = float("inf"), 0
        self.checks, self.last_improved = 0, 0
        self.weights: dict[str, list[Tensor]] = {}
        self._live: list[Tensor] = []

    def state_dict(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in _PROGRESS}
        return state | {"weights": self.weights | ({"live": self._live} if self._live else {})}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._live = [weight.detach() for weight in _learned(module).values()]
        resumed = {
            name: [weight.to(module.device, copy=True) for weight in weights]
            for name, weights in self.weights.items()
        }
        self.weights = resumed or {"average": _copy(self._live), "live": _copy(self._live)}
        self._load("live")
        trainer.should_stop |= self._out_of_patience

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        share = max(1 - _DECAY, 4 / (max(trainer.global_step, 1) + 3))
        torch._foreach_lerp_(self.weights["average"], self._live, share)

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self._judging(trainer):
            self.weights["live"] = _copy(self._live)
            self._load("average")

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not self._judging(trainer):
            return
        self._load("live")
        self.checks += 1
        loss = cast(float, module.val_loss)
        if trainer.current_epoch < getattr(trainer.train_dataloader, "warm_up_rounds", 0):
            self.best_loss = float("inf")
        if self.best_loss - loss > _REAL_IMPROVEMENT * abs(loss):
            self.last_improved = self.checks
        if loss < self.best_loss:
            self.best_loss, self.best_step = loss, trainer.global_step
            self.weights["best"] = _copy(self.weights["average"])
        trainer.should_stop |= self._out_of_patience

    def kept_weights(self, module: LightningModule) -> dict[str, Tensor]:
        """What a checkpoint holds in place of the weights in training; nothing outside a fit."""
        if not self._live:
            return {}
        return dict(zip(_learned(module), self.weights[self._kept], strict=True))

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.weights["live"] = _copy(self._live)
        self._load(self._kept)
        self._live = []
        if not all(weight.isfinite().all() for weight in self.weights[self._kept]):
            raise InputError("training diverged; lower learning_rate, or scale the features")

    @property
    def _out_of_patience(self) -> bool:
        # A run that has improved for long has earned a longer wait.
        waited = self.checks - self.last_improved
        return self.patience is not None and waited >= max(self.patience, self.last_improved / 4)

    @property
    def _kept(self) -> str:
        return "best" if "best" in self.weights else "average"

    def _judging(self, trainer: Trainer) -> bool:
        return trainer.state.fn == TrainerFn.FITTING and bool(self._live)

    def _load(self, name: str) -> None:
        torch._foreach_copy_(self._live, self.weights[name])


def _learned(module: LightningModule) -> dict[str, Tensor]:
    """The weights under all their names, and the statistics that batch normalisation keeps."""
    statistics = {
        name: values
        for name, values in module.named_buffers(remove_duplicate=False)
        if name.endswith(("running_mean", "running_var"))
    }
    return dict(module.named_parameters(remove_duplicate=False)) | statistics


def _copy(weights: list[Tensor]) -> list[Tensor]:
    return [weight.clone() for weight in weights]
