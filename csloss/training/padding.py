"""Undoing DDP's padding, which repeats rows to even out the processes and so counts money twice."""

from typing import Any

from torch.utils.data import DistributedSampler

from csloss.training.tensor_batch import TensorBatch


def without_padding(parts: Any, batch_index: int, loader: Any) -> TensorBatch:
    """A `DistributedSampler` gives a process at most one repeated row: its very last."""
    batch, sampler = TensorBatch.collated(parts), getattr(loader, "sampler", None)
    if not isinstance(sampler, DistributedSampler) or sampler.drop_last or not loader.batch_size:
        return batch
    own_rows = len(range(sampler.rank, len(sampler.dataset), sampler.num_replicas))  # type: ignore[arg-type]
    left = max(own_rows - batch_index * loader.batch_size, 0)
    return batch.mapped(lambda values: values[:left] if values.ndim else values)
