"""What the processes of one Lightning run tell each other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch.distributed
from lightning.pytorch import Trainer

from csloss.errors import InputError
from csloss.tables.source import WHOLE, Share

T = TypeVar("T")


def rank_and_world(trainer: Trainer | None) -> Share:
    """It asks the trainer, as a process group outlives the run that made it."""
    return WHOLE if trainer is None else (trainer.global_rank, trainer.world_size)


def from_each(work: Callable[[], T], share: Share) -> list[T]:
    """Every process's result, by rank. Bad input in one is raised in all, so that none waits."""
    if share[1] == 1:
        return [work()]
    results: list[Any] = [None] * share[1]
    try:
        own: T | InputError = work()
    except InputError as error:
        own = error
    torch.distributed.all_gather_object(results, own)
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results


@contextmanager
def leaving_together() -> Iterator[None]:
    """Closes a process group made inside. Lightning leaves gloo's open, which can abort at exit."""
    was_open = _is_open()
    yield
    if _is_open() and not was_open and torch.distributed.get_backend() == "gloo":
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


def _is_open() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()
