"""Every row of a table as batches, in constant memory: for testing and predicting."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from csloss.costs.table import CostTable
from csloss.names import find_name
from csloss.preparation.encoding import Encoder, warn_of_unseen
from csloss.preparation.examples import Examples
from csloss.preparation.problem import Labels, Roles, priced
from csloss.preparation.scaling import Scaler
from csloss.tables import Kind
from csloss.tables.user_table import UserTable
from csloss.training.batches import TensorBatch
from csloss.training.processes import Share

_BATCH_ROWS = 16_384


@dataclass(frozen=True)
class Stream(ABC):
    """One process's share of `source`. An empty share gives one empty batch.

    Lightning skips a loop with no batch, and the other processes would wait for its totals.
    """

    source: UserTable
    roles: Roles
    costs: CostTable
    encoder: Encoder
    scaler: Scaler
    share: Share

    def __iter__(self) -> Iterator[TensorBatch]:
        batches = self._batches()
        x = np.empty((0, self.scaler.width), np.float32)
        nothing = Examples(x, np.empty(0, bool), np.empty((0, 2, 2)), np.empty(0))
        yield next(batches, TensorBatch.of(nothing, pd.DataFrame()))
        yield from batches

    @abstractmethod
    def _batches(self) -> Iterator[TensorBatch]: ...

    def _frames(self, kinds: dict[str, Kind], *others: str) -> Iterator[pd.DataFrame]:
        kinds = kinds | self.encoder.kinds | dict.fromkeys(self.costs.columns, "number")
        for frame in self.source.batches([*kinds, *others], kinds, self.share):
            for start in range(0, len(frame), _BATCH_ROWS):
                yield frame.iloc[start : start + _BATCH_ROWS]

    def _batch(self, examples: Examples) -> TensorBatch:
        return TensorBatch.of(examples.mapped(self.encoder).mapped(self.scaler))


@dataclass(frozen=True)
class LabelledStream(Stream):
    """`pick` gives the positions in a frame of the rows to keep; None keeps all."""

    pick: Callable[[pd.DataFrame], np.ndarray] | None = None

    def _batches(self) -> Iterator[TensorBatch]:
        roles = self.roles
        labels = Labels(roles.target, roles.positive)
        for frame in self._frames({roles.weight: "number"} if roles.weight else {}, roles.target):
            kept = frame if self.pick is None else frame.take(self.pick(frame))
            if len(kept):
                yield self._batch(priced(kept, labels(kept), roles, self.costs))


class UnlabelledStream(Stream):
    """A batch's `rows` is indexed by row number, and holds the id column or else that number."""

    def _batches(self) -> Iterator[TensorBatch]:
        name = self.roles.id and find_name(self.roles.id, self.source.names())
        unseen = Counter[str]()
        for frame in self._frames({name: self.source.kind_to_copy(name)} if name else {}):
            unseen.update(self.encoder.count_unseen(frame))
            y, weight = np.zeros(len(frame), bool), np.ones(len(frame))
            batch = self._batch(Examples(frame, y, self.costs.matrix(frame), weight))
            rows = frame[name].to_frame(self.roles.id) if name else frame.index.to_frame(name="row")
            yield replace(batch, y=None, rows=rows)
        warn_of_unseen(unseen)
