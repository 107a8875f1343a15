"""The tables to measure on, each with its costs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

import csloss

REAL = (
    "creditcard",
    "give_me_some_credit",
    "bank_marketing",
    "taiwan_default",
    "lending_club",
    "hmeq",
    "iranian_churn",
    "south_german_credit",
)
FLAT = (*REAL, "sales_reports", "telco_churn", "lending_club_2011")
_COST_COLUMNS = ["cost_fn", "cost_fp", "cost_tp", "cost_tn"]


@dataclass(frozen=True)
class Table:
    """Each of `costs` is a number or a column. The columns in `exclude` are no features."""

    name: str
    frame: pd.DataFrame
    target: str
    costs: dict[str, Any]
    exclude: list[str]

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def x(self) -> pd.DataFrame:
        return self.frame.drop(columns=[self.target, *self.exclude])

    @property
    def y(self) -> np.ndarray:
        return self.frame[self.target].to_numpy()

    @property
    def row_costs(self) -> dict[str, Any]:
        return {
            name: self.frame[cost].to_numpy(float) if isinstance(cost, str) else cost
            for name, cost in self.costs.items()
        }

    def savings(self, flagged: Any) -> float:
        return csloss.savings_score(self.y, np.asarray(flagged).astype(int), **self.row_costs)

    def train(self, **options: Any) -> csloss.Policy:
        return csloss.train(self.frame, self.target, exclude=self.exclude, **self.costs, **options)

    def head(self, n_rows: int) -> Self:
        name = self.name if len(self) <= n_rows else f"{self.name}, {n_rows:,} rows"
        return replace(self, name=name, frame=self.frame[:n_rows])

    def out_of_fold(self, run: Any) -> pd.Series:
        """Each row's decision by `run(train, test)`, in five folds."""
        parts = [pd.Series(run(train, test), test.frame.index) for train, test in self.folds([0])]
        return pd.concat(parts).loc[self.frame.index]

    def folds(self, seeds: Any) -> Iterator[tuple[Self, Self]]:
        for seed in seeds:
            splits = StratifiedKFold(5, shuffle=True, random_state=seed).split(self.frame, self.y)
            for sides in splits:
                train, test = (replace(self, frame=self.frame.iloc[rows]) for rows in sides)
                yield train, test


def real(folder: Path, name: str) -> Table:
    frame = pd.read_parquet(folder / f"{name}.parquet")
    if name == "creditcard":
        return Table(name, frame, "Class", _article_costs("Amount"), [])
    return Table(name, frame, "target", {cost: cost for cost in _COST_COLUMNS}, _COST_COLUMNS)


def simulated(name: str, n_rows: int, fraud_odds: float = 1, extra_columns: int = 0) -> Table:
    """Simulated cards as plain numbers, which every peer takes, with columns of noise."""
    cards = csloss.simulate_cards(n_rows, seed=7, fraud_odds=fraud_odds)
    cards = pd.get_dummies(cards.assign(time=cards["time"].dt.hour), dtype=float)
    noise = np.random.default_rng(7).standard_normal((n_rows, extra_columns))
    frame = pd.concat([cards, pd.DataFrame(noise).add_prefix("noise_")], axis=1)
    return Table(name, frame, "fraud", _article_costs("amount"), [])


def wide() -> Table:
    return simulated("wide", 10_000, 2, 300)


def _article_costs(amount: str) -> dict[str, Any]:
    return {"cost_fn": amount, "cost_fp": 3, "cost_tp": 3, "cost_tn": 0}
