"""Keeping small work on one thread. Idle threads spin, and so slow whatever runs next."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from joblib import cpu_count
from threadpoolctl import ThreadpoolController


def one_native_thread(api: str, wanted: bool = True) -> AbstractContextManager[object]:
    """`api` is "blas" or "openmp"."""
    return _controller(len(sys.modules)).limit(limits=1 if wanted else None, user_api=api)


def native_threads() -> int:
    """The cores that this process may use, or fewer if `OMP_NUM_THREADS` says so."""
    pools = _controller(len(sys.modules)).select(user_api="openmp").info()
    return min(cpu_count(), max((pool["num_threads"] for pool in pools), default=1))


@lru_cache(1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes longer than a small fit, and only an import brings new ones."""
    return ThreadpoolController()
