"""One bounded sample of a table, read in shares and then held alike by every process.

So all processes fit the same encoding and take the same steps, however uneven the shares are.
"""

from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from csloss.costs.table import CostTable
from csloss.preparation.examples import Examples, SampleSize
from csloss.preparation.problem import Roles, labelled_batches, priced
from csloss.preparation.sampling import MAX_CELLS_PER_CLASS, bounded_sample
from csloss.preparation.splits import row_keys
from csloss.tables.user_table import UserTable
from csloss.training.processes import Share, from_each


def shared_sample(
    source: UserTable, roles: Roles, costs: CostTable, budget: SampleSize, seed: int, share: Share
) -> Examples:
    """In the table's order. `x` is a frame of every column read, indexed by row number."""
    own: list[Examples] = []

    def read() -> np.ndarray:
        own.extend(_read_share(source, roles, costs, seed, share))
        return np.bincount(own[0].y, minlength=2) if own else np.zeros(2, np.intp)

    counts = np.sum(from_each(read, share), axis=0)
    room = np.clip(budget.ratio * counts[::-1], budget.least, budget.most)
    room = room.clip(max=MAX_CELLS_PER_CLASS // len(source.names()))
    chances = np.minimum(room / np.maximum(counts, 1), 1)
    parts = from_each(lambda: [_thinned(part, chances, seed) for part in own], share)
    return _in_order(list(chain.from_iterable(parts)))


def _read_share(
    source: UserTable, roles: Roles, costs: CostTable, seed: int, share: Share
) -> list[Examples]:
    """One sample, or none where the share is empty."""
    batches = (pair for pair in labelled_batches(source, roles, costs, share=share) if len(pair[1]))
    if (first := next(batches, None)) is None:
        return []
    frame, y, stands_for = bounded_sample(chain([first], batches), seed)
    examples = priced(frame, y, roles, costs)
    return [replace(examples, weight=examples.weight * stands_for)]


def _thinned(examples: Examples, chances: np.ndarray, seed: int) -> Examples:
    chance = chances[examples.y.astype(np.intp)]
    kept = np.flatnonzero(row_keys(examples.x.index.to_numpy(), seed + 2) < chance)
    return replace(examples, weight=examples.weight / chance).take(kept)


def _in_order(parts: list[Examples]) -> Examples:
    if len(parts) == 1:
        return parts[0]
    arrays = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("y", "costs", "weight")
    )
    joined = Examples(pd.concat(part.x for part in parts), *arrays)
    return joined.take(np.argsort(joined.x.index.to_numpy()))
