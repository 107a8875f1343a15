"""Every row of a table as batches, in constant memory: for testing and predicting."""

import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from csloss.costs.table import CostTable
from csloss.errors import InputWarning
from csloss.names import find_name, match_name
from csloss.preparation.encoding import warn_of_unseen
from csloss.preparation.examples import Examples, row_weights
from csloss.preparation.labels import POSITIVE, UNKNOWN, Labels, unknown_in_words
from csloss.preparation.new_rows import Preparer
from csloss.preparation.roles import Roles
from csloss.tables import Kind, copy_of
from csloss.tables.source import Share
from csloss.tables.user_table import UserTable
from csloss.training.inputs import Inputs
from csloss.training.tensor_batch import TensorBatch

_BATCH_ROWS = 16_384


@dataclass(frozen=True)
class Stream(ABC):
    """One process's share of `source`. An empty share gives one empty batch.

    Lightning skips a loop with no batch, and the other processes would wait for its totals.
    """

    source: UserTable
    roles: Roles
    costs: CostTable
    inputs: Inputs
    share: Share

    def __iter__(self) -> Iterator[TensorBatch]:
        batches = self._batches()
        x = self.inputs.of_no_rows()
        nothing = Examples(x, np.empty(0, bool), np.empty((0, 2, 2)), np.empty(0))
        yield next(batches, TensorBatch.of(nothing, pd.DataFrame()))
        yield from batches

    @abstractmethod
    def _batches(self) -> Iterator[TensorBatch]: ...

    def _frames(self, extra: dict[str, Kind]) -> Iterator[pd.DataFrame]:
        preparer = Preparer(self.inputs.encoder, self.costs)
        for frame in preparer.frames(self.source, extra, self.share):
            for start in range(0, len(frame), _BATCH_ROWS):
                yield frame.iloc[start : start + _BATCH_ROWS]

    def _batch(self, frame: pd.DataFrame, y: np.ndarray, weight: np.ndarray) -> TensorBatch:
        return TensorBatch.of(Examples(self.inputs(frame), y, self.costs.matrix(frame), weight))


@dataclass(frozen=True)
class LabelledStream(Stream):
    """`pick` gives the positions in a frame of the rows to keep, by the columns in `pick_kinds`.

    None keeps all. Rows with no label are left out.
    """

    pick: Callable[[pd.DataFrame], np.ndarray] | None = None
    pick_kinds: dict[str, Kind] = field(default_factory=dict)

    def _batches(self) -> Iterator[TensorBatch]:
        roles, n_unknown = self.roles, 0
        labels = Labels(roles.target, roles.positive)
        extra: dict[str, Kind] = {roles.weight: "number"} if roles.weight else {}
        for frame in self._frames(self.pick_kinds | extra | {roles.target: "text"}):
            kept = frame if self.pick is None else frame.take(self.pick(frame))
            classes = labels(kept)
            n_unknown += int((classes == UNKNOWN).sum())
            kept, y = kept[classes != UNKNOWN], classes[classes != UNKNOWN] == POSITIVE
            if len(kept):
                yield self._batch(kept, y, row_weights(kept, roles.weight))
        if n_unknown and self.pick is None:  # The fit has told of its own table's.
            warnings.warn(unknown_in_words(n_unknown, roles.target), InputWarning, stacklevel=2)


class UnlabelledStream(Stream):
    """A batch's `rows` is indexed by row number, and holds the id column or else that number.

    Then come the columns that `csloss train --score` needs beside a score, if the table has them.
    """

    def _batches(self) -> Iterator[TensorBatch]:
        roles, names, unseen = self.roles, self.source.names(), Counter[str]()
        name = roles.id and find_name(roles.id, names)
        wanted = [*self.costs.columns, roles.target, roles.weight, roles.time, roles.group]
        found = (match_name(column, names) for column in wanted if column)
        copied = [column for column in dict.fromkeys(found) if column not in (None, name)]
        typed = {*self.inputs.encoder.kinds, *self.costs.columns}
        keys = {roles.id: copy_of(name)} if name else {}
        keys |= {column: column if column in typed else copy_of(column) for column in copied}
        for frame in self._frames(dict.fromkeys(keys.values(), "text")):
            unseen.update(self.inputs.encoder.count_unseen(frame))
            batch = self._batch(frame, np.zeros(len(frame), bool), np.ones(len(frame)))
            numbers = {} if name else {"row": frame.index}
            columns = numbers | {column: frame[key].array for column, key in keys.items()}
            yield replace(batch, y=None, rows=pd.DataFrame(columns, frame.index))
        warn_of_unseen(unseen)
