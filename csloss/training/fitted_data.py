"""What a data module learns from its table: which rows are held out, and how rows are encoded."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

from lightning.pytorch.utilities import rank_zero_info

from csloss.costs.table import Cost
from csloss.errors import InputWarning
from csloss.plain import from_plain, to_plain
from csloss.preparation.encoder_fitting import fit_encoder, out_of_fold
from csloss.preparation.encoding import Encoder
from csloss.preparation.format_1 import migrated_encoder
from csloss.preparation.history.plan import History
from csloss.preparation.history.training_rows import NO_LABELS
from csloss.preparation.problem import Problem, not_forward
from csloss.preparation.scaling import Scaler
from csloss.preparation.splits import Holdout
from csloss.tables import Kind, kind_of
from csloss.training.data_settings import DataSettings
from csloss.training.inputs import Inputs, levels_to_code
from csloss.training.recipes import RECIPES


@dataclass(frozen=True)
class FittedData:
    """There is a scaler for each recipe, so that one data module serves any of the models."""

    fingerprint: str
    costs: dict[str, Cost]
    holdout: Holdout
    holdout_kinds: dict[str, Kind]
    encoder: Encoder
    scalers: dict[str, Scaler]
    levels: dict[str, list[str]] | None
    history: History | None = None

    @classmethod
    def fit(
        cls,
        problem: Problem,
        settings: DataSettings,
        fingerprint: str,
        costs: dict[str, Cost],
        recipe: str,
    ) -> Self:
        frame, sizes, seed = problem.frame, settings.held_out, settings.seed or 0
        holdout = Holdout.plan(replace(problem.examples, x=frame), problem.separation, sizes, seed)
        train = problem.examples.take(holdout.rows("train", frame))
        encoder = fit_encoder(train, replace(problem.features, derives=RECIPES[recipe].derives))
        x = out_of_fold(encoder, train)
        scalers = {name: own.scaler(x, train.y) for name, own in RECIPES.items()}
        kinds = {name: kind_of(frame[name]) for name in holdout.columns}
        levels = levels_to_code(train.x[list(encoder.levels)]) if settings.category_codes else None
        return cls(fingerprint, costs, holdout, kinds, encoder, scalers, levels, problem.history)

    def announce(self, problem: Problem) -> None:
        """Tell which rows are left out, and how the others are held out."""
        separation, notices = self.holdout.separation, problem.notices
        if separation.timeline and problem.separation.forward and not separation.forward:
            notices = [*notices, not_forward(separation.timeline)]
        if self.history and self.history.gap is None:
            notices = [*notices, NO_LABELS]
        for notice in notices:
            warnings.warn(notice, InputWarning, stacklevel=3)
        for sentence in replace(problem, separation=separation).separation_in_words():
            rank_zero_info(sentence)

    def inputs(self, recipe: str) -> Inputs:
        return Inputs(self.encoder, self.scalers[recipe], self.levels)

    def to_dict(self) -> dict[str, Any]:
        return to_plain(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        if "split" in saved:  # Format 1 held out rows by their numbers alone.
            encoder = migrated_encoder(saved["encoder"])
            saved = saved | {"holdout": saved["split"], "holdout_kinds": {}, "encoder": encoder}
        return cls(
            saved["fingerprint"],
            saved["costs"],
            from_plain(Holdout, saved["holdout"]),
            saved["holdout_kinds"],
            from_plain(Encoder, saved["encoder"]),
            {name: Scaler.from_dict(scaler) for name, scaler in saved["scalers"].items()},
            saved.get("levels"),
            from_plain(History, saved["history"]) if "history" in saved else None,
        )
