"""A policy's ONNX graph, run by ONNX Runtime."""

import json
import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from csloss.costs.decision import settled
from csloss.errors import InputError

_CHUNK_ROWS = 2_048  # Few enough for every layer to stay in cache.
_MOST_THREADS = 8
_OLDEST_RUNTIME = (1, 23)


def require_runtime() -> None:
    if runtime_version() < _OLDEST_RUNTIME:
        raise wrong_runtime("is too old: csloss needs {}.{}".format(*_OLDEST_RUNTIME))


def runtime_version() -> tuple[int, ...]:
    return tuple(map(int, onnxruntime.__version__.split(".")[:2]))


def wrong_runtime(fault: str) -> InputError:
    return InputError(f"ONNX Runtime {onnxruntime.__version__} {fault}; upgrade onnxruntime")


class Model:
    """From encoded rows, and for a cost-trained network their costs, to logits."""

    def __init__(self, graph: bytes) -> None:
        require_runtime()
        options = onnxruntime.SessionOptions()
        # One row must not wait for a thread pool; a batch is spread over the cores in chunks.
        options.intra_op_num_threads = 1
        options.enable_mem_reuse = False  # Reuse slows one row, and does nothing for a chunk.
        options.log_severity_level = 4
        self.graph = graph
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._takes_costs = len(self._session.get_inputs()) > 1
        notes = self._session.get_modelmeta().custom_metadata_map
        self.unread: set[int] = set(json.loads(notes.get("unread", "[]")))  # Columns of `x`.

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.graph,)

    def logits(self, x: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """`(N,)` float64, from `x` `(N, width)` float32 and `costs` `(N, 2, A)`."""
        if len(x) <= _CHUNK_ROWS:
            return self._run(x, costs).astype(np.float64)
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        n_chunks = threads * math.ceil(len(x) / _CHUNK_ROWS / threads)
        chunks = list(zip(*(np.array_split(part, n_chunks) for part in (x, costs)), strict=True))
        each = n_chunks // threads

        def share(first: int) -> np.ndarray:
            return np.concatenate([self._run(*chunk) for chunk in chunks[first : first + each]])

        # This thread takes a share too, as it would only wait.
        with ThreadPoolExecutor(threads) as pool:
            others = pool.map(share, range(each, n_chunks, each))
            return np.concatenate([share(0), *others], dtype=np.float64)

    def logit_of_one(self, x: np.ndarray, costs: list[tuple[float, float]]) -> float:
        """For one row, with its costs as `CostTable.of_one` gives them."""
        return self._run(x, np.array(costs).T[None] if self._takes_costs else x).item()

    def _run(self, x: np.ndarray, costs: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(x)  # Here, each chunk's thread does it, and in cache.
        if not self._takes_costs:
            return self._session.run(["logit"], {"x": x})[0].ravel()
        inputs = {"x": x, "costs": costs.reshape(len(x), 4).astype(np.float32)}
        return settled(self._session.run(["logit"], inputs)[0].ravel(), costs)
