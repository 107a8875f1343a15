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


class BestAverage:
    """Judges the averaged weights, keeps the best, and tells when they no longer improve.

    Averaging does for a run of unknown length what a decaying rate does for a fixed one.
    """

    def __init__(self, patience: int | None) -> None:
        self.patience = patience
        self.best_loss, self.best_step = float("inf"), 0
        self.checks, self.last_improved = 0, 0
        self.weights: dict[str, list[Tensor]] = {}
        self._live: list[Tensor] = []

    def start(self, module: LightningModule) -> None:
        self._live = [weight.detach() for weight in _learned(module).values()]
        resumed = {
            name: [weight.to(module.device, copy=True) for weight in weights]
            for name, weights in self.weights.items()
        }
        self.weights = resumed or {"average": _copy(self._live), "live": _copy(self._live)}
        self._load("live")

    def update(self, step: int) -> None:
        share = max(1 - _DECAY, 4 / (max(step, 1) + 3))
        torch._foreach_lerp_(self.weights["average"], self._live, share)

    def put_in_average(self) -> None:
        self.weights["live"] = _copy(self._live)
        self._load("average")

    def judge(self, loss: float, step: int, warming_up: bool) -> None:
        """By the `loss` of the average that was put in, which the weights in training replace."""
        self._load("live")
        self.checks += 1
        if warming_up:
            self.best_loss = float("inf")
        if self.best_loss - loss > _REAL_IMPROVEMENT * abs(loss):
            self.last_improved = self.checks
        if loss < self.best_loss:
            self.best_loss, self.best_step = loss, step
            self.weights["best"] = _copy(self.weights["average"])

    def finish(self) -> None:
        """Leaves the module with the best weights."""
        self.weights["live"] = _copy(self._live)
        self._load(self._kept)
        self._live = []
        if not all(weight.isfinite().all() for weight in self.weights[self._kept]):
            raise InputError("training diverged; lower learning_rate, or scale the features")

    @property
    def out_of_patience(self) -> bool:
        # A run that has improved for long has earned a longer wait.
        waited = self.checks - self.last_improved
        return self.patience is not None and waited >= max(self.patience, self.last_improved / 4)

    @property
    def _kept(self) -> str:
        return "best" if "best" in self.weights else "average"

    def _load(self, name: str) -> None:
        torch._foreach_copy_(self._live, self.weights[name])


class KeepBestAverage(BestAverage, Callback):
    """The same under a `Trainer`.

    Every checkpoint holds the best weights. Those in training are saved beside them, so that a fit
    resumes where it stopped.
    """

    def state_dict(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in _PROGRESS}
        return state | {"weights": self.weights | ({"live": self._live} if self._live else {})}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.start(module)
        trainer.should_stop |= self.out_of_patience

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.update(trainer.global_step)

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        if self._judging(trainer):
            self.put_in_average()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self._judging(trainer):
            warm_up = getattr(trainer.train_dataloader, "warm_up_rounds", 0)
            loss = cast(float, module.val_loss)
            self.judge(loss, trainer.global_step, trainer.current_epoch < warm_up)
            trainer.should_stop |= self.out_of_patience

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.finish()

    def kept_weights(self, module: LightningModule) -> dict[str, Tensor]:
        """What a checkpoint holds in place of the weights in training; nothing outside a fit."""
        if not self._live:
            return {}
        return dict(zip(_learned(module), self.weights[self._kept], strict=True))

    def _judging(self, trainer: Trainer) -> bool:
        return trainer.state.fn == TrainerFn.FITTING and bool(self._live)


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
