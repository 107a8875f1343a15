"""What a user tells a data module, as plain values that a weights-only checkpoint can hold."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from csloss.costs.cells import COST_NAMES
from csloss.costs.table import Cost
from csloss.errors import InputError
from csloss.names import as_list
from csloss.preparation.roles import Roles
from csloss.preparation.splits import VALIDATION_SHARE
from csloss.tables import ReadOptions

TEST_SHARE = 0.2
# These decided which rows were learned from, and as what.
_FIXED_BY_FITTING = (
    "target",
    "positive",
    "exclude",
    "include",
    "categories",
    "time",
    "gap",
    "group",
    "entity",
    "val_size",
    "test_size",
    "seed",
    "category_codes",
)


@dataclass(frozen=True)
class DataSettings:
    """`CostDataModule`'s arguments. None is "not given", which a checkpoint may fill in."""

    path: str | None = None
    target: str | None = None
    cost_fn: Cost | None = None
    cost_fp: Cost | None = None
    cost_tp: Cost | None = None
    cost_tn: Cost | None = None
    positive: Any = None
    id: str | None = None
    exclude: list[str] | None = None
    include: list[str] | None = None
    categories: list[str] | None = None
    weight: str | None = None
    time: str | None = None
    gap: float | str | None = None
    group: str | None = None
    entity: list[str] | None = None
    val_size: float | None = None
    test_size: float | None = None
    test_path: str | None = None
    predict_path: str | None = None
    history_path: str | None = None
    batch_size: int | None = None
    seed: int | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: Any = None
    date_order: Any = None
    missing: list[str] | None = None
    category_codes: bool | None = None

    @classmethod
    def of(cls, **arguments: Any) -> Self:
        given = {name: _plain(name, value) for name, value in arguments.items()}
        for name in ("val_size", "test_size"):
            if not 0 <= (given[name] or 0) < 1:
                raise InputError(f"{name} is a share of the rows, below 1; got {given[name]}")
        for name, least in (("seed", 0), ("batch_size", 1)):
            if given[name] is not None and given[name] < least:
                raise InputError(f"{name} must be at least {least}; got {given[name]}")
        return cls(**given)

    def with_defaults(self) -> Self:
        """Ready for a fit."""
        test_size = 0.0 if self.test_path else TEST_SHARE
        defaults: dict[str, Any]
        defaults = {"val_size": VALIDATION_SHARE, "test_size": test_size, "seed": 0}
        settings = replace(self, **(defaults | self._given()))
        if sum(settings.held_out) >= 1:
            raise InputError("val_size and test_size together leave no rows to train on")
        return settings

    def after_fitting(self, fitted: Mapping[str, Any]) -> Self:
        """With what is not given taken from the `fitted` settings."""
        given = self._given()
        for name in _FIXED_BY_FITTING:
            if name in given and given[name] != fitted.get(name):
                raise InputError(
                    f"the checkpoint was fitted with {name}={fitted.get(name)}, not {given[name]}; "
                    "leave it out, or fit again"
                )
        return type(self)(**{**fitted, **given})

    def costs_beside(self, model_costs: Mapping[str, Any]) -> dict[str, Cost]:
        """The costs that are stated here or by the model."""
        costs = {}
        for name in COST_NAMES:
            own, other = getattr(self, name), model_costs.get(name)
            if own is not None and other is not None and own != other:
                raise InputError(
                    f"the data has {name}={own} and the model has {name}={other}; "
                    "give each cost in one place"
                )
            costs[name] = other if own is None else own
        return {name: cost for name, cost in costs.items() if cost is not None}

    @property
    def held_out(self) -> tuple[float, float]:
        return self.val_size or 0.0, self.test_size or 0.0

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(
            self.sheet, self.encoding, self.decimal, self.date_order, self.missing or ()
        )

    @property
    def roles(self) -> Roles:
        if self.target is None:
            raise InputError("name the column to predict with target (--data.target)")
        return Roles(
            target=self.target,
            positive=self.positive,
            id=self.id,
            exclude=self.exclude,
            include=self.include,
            categories=self.categories,
            weight=self.weight,
            time=self.time,
            gap=self.gap,
            group=self.group,
            entity=self.entity,
        )

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def _plain(name: str, value: Any) -> Any:
    if value is None:
        return None
    if name in ("exclude", "include", "categories", "entity", "missing"):
        return as_list(value) or None
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) not in (str, int, float, bool):
        raise InputError(
            f"{name} must be text or a number; got {type(value).__name__}. "
            "For data in memory, use CostDataModule.from_arrays"
        )
    return value
