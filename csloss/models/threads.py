"""Keeping small work on one thread. Idle threads spin, and so slow whatever runs next."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # Finding the libraries takes longer than a small fit.


def one_native_thread(api: str, wanted: bool = True) -> AbstractContextManager[object]:
    """`api` is "blas" or "openmp"."""
    return _controller().limit(limits=1 if wanted else None, user_api=api)
