"""A table and its costs as a Lightning data module."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from lightning.pytorch import LightningDataModule

from csloss.costs.table import CostTable
from csloss.errors import InputError, InputWarning
from csloss.preparation.new_rows import Preparer
from csloss.preparation.sampling import FOR_VALIDATING
from csloss.tables.user_table import UserTable
from csloss.training import arrays
from csloss.training.batch_needs import BatchNeeds
from csloss.training.batches import DrawnBatches, OneBatch
from csloss.training.checkpoints import NO_CODE
from csloss.training.data_settings import DataSettings
from csloss.training.fingerprint import fingerprint
from csloss.training.fitted_data import FittedData
from csloss.training.inputs import Inputs
from csloss.training.own_table import LastSample, OwnTable
from csloss.training.streams import LabelledStream, Stream, UnlabelledStream
from csloss.training.tensor_batch import as_tensors


class CostDataModule(LightningDataModule):
    """Reads, splits and encodes a table. Batches unpack as `x, y, *costs`.

    Whatever is left out here is taken from the checkpoint, if there is one.

    Args:
        path: A CSV, Excel or Parquet file, or a Parquet folder. Without it, simulated cards.
        target: The column to predict.
        cost_fn: The cost of a missed positive: a number, a column or a formula.
        cost_fp: The cost of a false alarm, likewise.
        cost_tp: The cost of a caught positive, likewise. By default 0.
        cost_tn: The cost of a passed negative, likewise. By default 0.
        positive: The target's positive label, where it is not 1 or yes.
        id: The column that names each row in the decisions.
        exclude: Columns that are no features. They may still be costs.
        include: Columns to learn from even if they look like identifiers or leaks.
        categories: Columns of numbers that are codes.
        weight: The column that says how many rows each one stands for.
        time: The latest rows by this column are held out. By default the event date; or "none".
        gap: How late labels arrive, such as "30d".
        group: Its rows stay on one side. By default rows that repeat each other; or "none".
        entity: Columns such as the card, whose earlier rows are learned from.
        val_size: The share of rows to validate on. By default 0.15.
        test_size: The share of rows to test on. By default 0.2, or 0 with a test_path.
        test_path: A table to test on, all of it.
        predict_path: The table to decide.
        history_path: The rows before those two tables', with `entity`. By default `path`.
        batch_size: By default the recipe's.
        seed: Settles the split and the batches. By default 0.
        sheet: The Excel sheet to read.
        encoding: A text file's encoding.
        decimal: A text file's decimal mark.
        date_order: Whether the day or the month comes first.
        missing: Marks that stand for a missing number or date, such as "N".
        category_codes: Makes x the pair of the numbers and each category's code, for embeddings.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        target: str | None = None,
        *,
        cost_fn: float | str | None = None,
        cost_fp: float | str | None = None,
        cost_tp: float | str | None = None,
        cost_tn: float | str | None = None,
        positive: bool | int | str | None = None,
        id: str | None = None,
        exclude: str | Sequence[str] | None = None,
        include: str | Sequence[str] | None = None,
        categories: str | Sequence[str] | None = None,
        weight: str | None = None,
        time: str | None = None,
        gap: float | str | None = None,
        group: str | None = None,
        entity: str | Sequence[str] | None = None,
        val_size: float | None = None,
        test_size: float | None = None,
        test_path: str | Path | None = None,
        predict_path: str | Path | None = None,
        history_path: str | Path | None = None,
        batch_size: int | None = None,
        seed: int | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        missing: str | Sequence[str] | None = None,
        category_codes: bool | None = None,
    ) -> None:
        self.settings = self._stated = DataSettings.of(
            path=path,
            target=target,
            cost_fn=cost_fn,
            cost_fp=cost_fp,
            cost_tp=cost_tp,
            cost_tn=cost_tn,
            positive=positive,
            id=id,
            exclude=exclude,
            include=include,
            categories=categories,
            weight=weight,
            time=time,
            gap=gap,
            group=group,
            entity=entity,
            val_size=val_size,
            test_size=test_size,
            test_path=test_path,
            predict_path=predict_path,
            history_path=history_path,
            batch_size=batch_size,
            seed=seed,
            sheet=sheet,
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
            missing=missing,
            category_codes=category_codes,
        )
        super().__init__()
        self.preparation: FittedData | None = None
        self._frame: pd.DataFrame | None = None
        self._recipe = "fast"
        self._last_sample = LastSample()

    @classmethod
    def from_arrays(cls, X: Any, y: Any, **settings: Any) -> Self:
        """From rows in memory. A cost or the weight may also be an array with a value a row."""
        frame, settings = arrays.as_table(X, y, settings)
        data = cls(**settings)
        data._frame = frame
        return data

    @classmethod
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """As Lightning's, but a checkpoint runs no code by default, even one from a URL."""
        return super().load_from_checkpoint(*args, **NO_CODE | kwargs)

    @property
    def in_features(self) -> int:
        """The width of x. Asking for it before a fit reads the table."""
        return self._prepare().scalers[self._recipe].width

    @property
    def category_counts(self) -> list[int] | None:
        """With `category_codes`, how many codes each category has, by their names' order."""
        return self._prepare().inputs(self._recipe).counts

    def encode(self, X: Any) -> Any:
        """New rows as the model takes them: `(N, in_features)`, and any category codes."""
        source = self._table.new_rows(arrays.as_frame(X), self._fitted())
        return as_tensors(self._inputs()(Preparer(self._fitted().encoder).whole(source)))

    def setup(self, stage: str) -> None:
        # Lightning loads a checkpoint after this, so the loaders do the rest.
        self._recipe = BatchNeeds(self.trainer).recipe_name or self._recipe
        if stage == "fit":
            self._prepare()

    def train_dataloader(self) -> DrawnBatches:
        inputs, settings = self._prepare().inputs(self._recipe), self.settings
        needs, train = BatchNeeds(self.trainer), self._table.sampled("train", self._fitted())
        train = self._fitted().holdout.separation.marked(train)
        return needs.draws(train, inputs, settings.batch_size, settings.seed or 0)

    def val_dataloader(self) -> OneBatch | Stream | list[OneBatch]:
        """During a fit, a weighted sample that stays on the device; otherwise every row."""
        needs = BatchNeeds(self.trainer)
        if not needs.is_fitting:
            return self._held_out("val")
        if not self._prepare().holdout.val_size:
            return []
        rows = self._table.sampled("val", self._fitted())
        if not needs.draws_evenly:
            rows = rows.sample(FOR_VALIDATING, np.random.default_rng(self.settings.seed))
        return OneBatch(needs.own(rows).mapped(self._inputs()), needs.device)

    def test_dataloader(self) -> Stream:
        if self.settings.test_path is None:
            return self._held_out("test")
        source = self._table.new_rows(self.settings.test_path, self._fitted(), totals=True)
        stream = self._stream(LabelledStream, source)
        if fingerprint(source) == self._fitted().fingerprint:
            message = "test_path is the table that the model learned from, so the scores flatter it"
            warnings.warn(message, InputWarning, stacklevel=2)
        return stream

    def predict_dataloader(self) -> Stream:
        data = self.settings.predict_path or self._frame
        if data is None:
            raise InputError("name the table to decide with predict_path (--data.predict_path)")
        return self._stream(UnlabelledStream, self._table.new_rows(data, self._fitted()))

    def state_dict(self) -> dict[str, Any]:
        if self.preparation is None:
            return {}
        preparation = self.preparation.to_dict()
        return {"settings": asdict(self.settings), "recipe": self._recipe, **preparation}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.settings = self._stated.after_fitting(state_dict["settings"])
        self.preparation, self._recipe = FittedData.from_dict(state_dict), state_dict["recipe"]

    @property
    def _table(self) -> OwnTable:
        return OwnTable(self.settings, self._frame, BatchNeeds(self.trainer), self._last_sample)

    def _prepare(self) -> FittedData:
        if self.preparation is None:
            self.settings = self._table.settings_for_a_fit()
            self.preparation = self._table.learn(self._recipe)
        return self.preparation

    def _fitted(self) -> FittedData:
        if self.preparation is None:
            raise InputError(
                "this data module has not been fitted, so it cannot encode rows as the model "
                "learned them; pass ckpt_path, or use CostDataModule.load_from_checkpoint"
            )
        return self.preparation

    def _held_out(self, side: str) -> Stream:
        fitted = self._fitted()
        if not getattr(fitted.holdout, f"{side}_size"):
            raise InputError(f"the fit had {side}_size=0, so it held out no such rows")
        pick = partial(fitted.holdout.rows, side)
        return self._stream(LabelledStream, self._table.whole(fitted), pick, fitted.holdout_kinds)

    def _stream(self, kind: type[Stream], source: UserTable, *more: Any) -> Stream:
        table = self._table
        costs = CostTable.stated(source.names(), table.costs(self._fitted()))
        return kind(source, self.settings.roles, costs, self._inputs(), table.needs.share, *more)

    def _inputs(self) -> Inputs:
        return self._fitted().inputs(self._recipe)
