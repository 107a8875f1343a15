"""Independent jobs on several cores. A small fit is mostly Python, so threads would take turns."""

import gc
import multiprocessing
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from csloss.models.threads import native_threads, one_native_thread

T = TypeVar("T")


@contextmanager
def side_by_side(job: Callable[[int], T], n_jobs: int, most: int) -> Iterator[Iterator[T]]:
    """`job(0)`, `job(1)` and so on, in order, from at `most` so many forked processes.

    Forks need no second import of torch, and no copy of the rows. A job that fails in one is
    run again here, so its error is an ordinary one.
    """
    n_workers = min(n_jobs, most, native_threads())
    if n_workers < 2 or not _can_fork():
        yield map(job, range(n_jobs))
        return
    context, inboxes = multiprocessing.get_context("fork"), list[Connection]()

    def work(outbox: Connection, first: int) -> None:
        gc.freeze()  # Collecting among inherited objects would copy all their pages.
        for inbox in inboxes:
            inbox.close()  # Or sending to a parent that was killed would wait for ever.
        with suppress(BaseException):
            for number in range(first, n_jobs, n_workers):
                outbox.send(job(number))

    def result(number: int) -> T:
        with suppress(EOFError, OSError):
            return inboxes[number % n_workers].recv()
        return job(number)

    with ExitStack() as ending:
        # OpenMP's threads do not survive a fork, so a worker must never call on them.
        if torch := sys.modules.get("torch"):
            ending.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        for api in ("openmp", "blas"):
            ending.enter_context(one_native_thread(api))
        for first in range(n_workers):
            inbox, outbox = context.Pipe()
            inboxes.append(ending.enter_context(inbox))
            worker = context.Process(target=work, args=(outbox, first), daemon=True)
            with outbox, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                worker.start()
            ending.callback(worker.join)
            ending.callback(worker.kill)
        yield map(result, range(n_jobs))


def _can_fork() -> bool:
    """Not where system libraries or a GPU's would break, nor in another pool's worker."""
    torch = sys.modules.get("torch")
    has_gpu = torch is not None and torch.accelerator.is_available()
    return sys.platform == "linux" and not has_gpu and multiprocessing.parent_process() is None
