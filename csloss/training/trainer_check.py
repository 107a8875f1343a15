"""Trainer settings under which costs would go wrong in silence."""

from lightning.pytorch import Trainer
from lightning.pytorch.trainer.states import TrainerFn

from csloss.errors import InputError


def check_trainer(trainer: Trainer) -> None:
    if str(trainer.precision) in ("16-true", "bf16-true"):
        raise InputError(
            f"precision {trainer.precision} would round each batch's costs; "
            "use 16-mixed or bf16-mixed"
        )
    # Only a launcher that spawns or forks has results to send back to the caller's process.
    spawns = hasattr(trainer.strategy.launcher, "get_extra_results")
    if spawns and trainer.state.fn == TrainerFn.FITTING:
        raise InputError(
            "a spawning or forking strategy hands back the weights without the costs and the "
            'encoding that go with them; use strategy="ddp", or devices=1'
        )
