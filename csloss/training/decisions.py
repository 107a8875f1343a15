"""Writing a prediction run's decisions to one file, whole and in the table's order."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightning.pytorch import Callback, LightningModule, Trainer

from csloss.errors import InputError
from csloss.files import PathLike, check_output
from csloss.tables.writing import TableWriter
from csloss.training.datamodule import CostDataModule
from csloss.training.processes import from_each, rank_and_world


class DecisionWriter(Callback):
    """Writes each row's id or number, its action, its `proba` or `score`, and what prices it.

    Each process spools its batches to a private file, then hands them to the first process in the
    table's order. So memory stays constant, and nodes need no common disk for the output.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        self.writer = TableWriter(self.path)
        self._spool: Any = None
        self._first_rows: list[int] = []

    def on_predict_start(self, trainer: Trainer, module: LightningModule) -> None:
        data = getattr(trainer, "datamodule", None)
        if not isinstance(data, CostDataModule):
            raise InputError("DecisionWriter needs a CostDataModule, which tells rows apart")
        paths = (
            data.settings.path,
            data.settings.test_path,
            data.settings.predict_path,
            data.settings.history_path,
        )
        inputs = [Path(path).expanduser() for path in (*paths, trainer.ckpt_path) if path]
        writes, share = trainer.is_global_zero, rank_and_world(trainer)
        from_each(lambda: check_output(self.path, *inputs) if writes else None, share)
        self._spool, self._first_rows = tempfile.TemporaryFile(), []  # noqa: SIM115

    def on_predict_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, *_: Any
    ) -> None:
        if len(batch.rows):
            name = "score" if "score" in outputs else "proba"
            frame = batch.rows.iloc[:, :1].assign(
                action=np.where(outputs["flagged"].cpu().numpy(), "flag", "pass"),
                **{name: outputs[name].float().cpu().numpy()},
            )
            others = batch.rows.columns.difference(frame.columns, sort=False)
            frame = pd.concat([frame, batch.rows[others]], axis=1)
            self._first_rows.append(frame.index[0])
            pickle.dump(frame, self._spool)

    def on_predict_end(self, trainer: Trainer, module: LightningModule) -> None:
        with self._spool:
            if trainer.is_global_zero:
                with self.writer:
                    for frame in self._in_order(trainer):
                        self.writer.write(frame)
            else:
                for _ in self._in_order(trainer):
                    pass  # Hands this process's batches over.
        self._spool = None

    def on_exception(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if self._spool is not None:
            self._spool.close()

    def _in_order(self, trainer: Trainer) -> Iterator[pd.DataFrame]:
        self._spool.seek(0)
        starts = from_each(lambda: self._first_rows, rank_and_world(trainer))
        for _, rank in sorted((row, rank) for rank, rows in enumerate(starts) for row in rows):
            own = pickle.load(self._spool) if rank == trainer.global_rank else None
            yield trainer.strategy.broadcast(own, rank)
