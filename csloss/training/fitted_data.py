"""What a data module learns from its table: which rows are held out, and how rows are encoded."""

from dataclasses import dataclass, replace
from typing import Any, Self

from csloss.costs.table import Cost
from csloss.plain import from_plain, to_plain
from csloss.preparation.encoding import Encoder
from csloss.preparation.format_1 import migrated_encoder
from csloss.preparation.problem import Problem
from csloss.preparation.scaling import Scaler
from csloss.preparation.splits import Holdout
from csloss.tables import Kind, kind_of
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

    @classmethod
    def fit(
        cls,
        problem: Problem,
        sizes: tuple[float, float],
        seed: int,
        fingerprint: str,
        costs: dict[str, Cost],
    ) -> Self:
        frame = problem.frame
        holdout = Holdout.plan(replace(problem.examples, x=frame), problem.separation, sizes, seed)
        train = problem.examples.take(holdout.rows("train", frame))
        encoder = Encoder.fit(train.x, train.y, problem.features.calendar)
        x = encoder(train.x)
        scalers = {name: Scaler.fit(x, robust=r.robust_scaling) for name, r in RECIPES.items()}
        kinds = {name: kind_of(frame[name]) for name in holdout.columns}
        return cls(fingerprint, costs, holdout, kinds, encoder, scalers)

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
        )
