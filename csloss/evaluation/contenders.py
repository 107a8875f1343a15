"""The methods that `compare` knows, and their decisions on one fold."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csloss.costs.cells import CELLS
from csloss.costs.decision import cheapest_action, sigmoid
from csloss.estimators.c45 import C45Classifier
from csloss.estimators.metacost import MetaCostClassifier
from csloss.estimators.weighted import CostWeightedClassifier
from csloss.models.families import Models, Settings
from csloss.names import find_name
from csloss.preparation.examples import Examples
from csloss.preparation.features import as_numbers
from csloss.tables import kind_of


class Contender(NamedTuple):
    """Flags where `family`'s logit is above 0, or with `uses_rule` by the least expected cost."""

    title: str
    family: str
    uses_rule: bool = False


_ARTICLE = [
    Contender("logistic", "linear"),
    Contender("network", "mlp"),
    Contender("network, cost loss", "cost"),
    Contender("logistic + rule", "linear", uses_rule=True),
    Contender("network + rule", "mlp", uses_rule=True),
]
_OTHERS = {
    "trees": Contender("boosted trees + rule", "trees", uses_rule=True),
    "expected": Contender("network, expected cost", "expected"),
    "c45": Contender("C4.5", "c45"),
    "csc": Contender("CSC (C4.5 + rule)", "c45", uses_rule=True),
    "weighted": Contender("cost-weighted C4.5", "weighted"),
    "metacost": Contender("MetaCost on C4.5", "metacost"),
}
_ON_C45 = ("c45", "weighted", "metacost")


def named_contenders(methods: Sequence[str]) -> list[Contender]:
    names = [methods] if isinstance(methods, str) else methods
    keys = {find_name(name.replace(".", ""), [*_OTHERS, "all"], "method") for name in names}
    return _ARTICLE + [other for key, other in _OTHERS.items() if keys & {key, "all"}]


def decide_fold(
    contenders: list[Contender],
    train: Examples,
    check: Examples | None,
    test: Examples,
    settings: Settings,
) -> np.ndarray:
    """`(2, contenders, N)`: logits (NaN where a method has none), and actions."""
    families = list(dict.fromkeys(contender.family for contender in contenders))
    shared = [family for family in families if family not in _ON_C45]
    logits = dict(
        zip(shared, Models.fit(shared, train, check, settings).logits(test).T, strict=True)
    )
    scores = {family: sigmoid(values) for family, values in logits.items()}
    for family in families:
        if family in _ON_C45:
            scores[family] = _c45_scores(family, train.joined(check), test, settings.seed)
    return np.stack(
        [
            (
                logits.get(family, np.full(len(test), np.nan)),
                cheapest_action(scores[family], test.costs) if rule else scores[family] > 0.5,
            )
            for _, family, rule in contenders
        ],
        axis=1,
    )


def _c45_scores(family: str, train: Examples, test: Examples, seed: int) -> np.ndarray:
    """A probability from the plain tree; 0 or 1 from those that learn the decision."""
    x, new = _without_dates(train.x), _without_dates(test.x)
    weight = train.weight / train.weight.mean()
    if family == "c45":
        return C45Classifier().fit(x, train.y, sample_weight=weight).predict_proba(new)[:, 1]
    # These take no row weights, so each class's costs are scaled by its mean weight.
    scale = np.array([weight[~train.y].mean(), weight[train.y].mean()])

    def costs(rows: Examples) -> dict[str, Any]:
        return {name: rows.costs[:, i, j] * scale[i] for name, (i, j) in CELLS.items()}

    wrapper = CostWeightedClassifier if family == "weighted" else MetaCostClassifier
    model = wrapper(C45Classifier(), random_state=seed).fit(x, train.y, **costs(train))
    return model.predict(new, **costs(test)).astype(float)


def _without_dates(frame: pd.DataFrame) -> pd.DataFrame:
    dates = [name for name, column in frame.items() if kind_of(column) == "date"]
    return frame.assign(**{name: as_numbers(frame[name]) for name in dates})
