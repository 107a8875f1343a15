"""Methods side by side, cross-validated on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from csloss.costs.decision import sigmoid
from csloss.costs.table import Cost
from csloss.errors import InputError
from csloss.evaluation import breakdowns
from csloss.evaluation.contenders import Contender, decide_fold, named_contenders
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.preview import Watcher, preview
from csloss.evaluation.validation import Validation
from csloss.files import PathLike, plain_json
from csloss.models.families import Settings
from csloss.policy.policy import Table
from csloss.preparation.problem import Roles, load_problem
from csloss.report import text
from csloss.tables import ReadOptions
from csloss.tables.user_table import UserTable


@dataclass(frozen=True, repr=False)
class Comparison:
    """`evidence["methods"]` has each method's measures, and its paired gap to the best."""

    evidence: dict[str, Any]

    def __repr__(self) -> str:
        return text.comparison(self.evidence)


def compare(
    data: Table,
    target: str,
    *,
    methods: Sequence[str] = (),
    cost_fn: Cost | None = None,
    cost_fp: Cost | None = None,
    cost_tp: Cost | None = None,
    cost_tn: Cost | None = None,
    costs: PathLike | Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    gap: float | str | None = None,
    recipe: str = "fast",
    folds: int = 5,
    seed: int = 0,
    device: str = "auto",
    read: ReadOptions | None = None,
    title: str | None = None,
    watcher: Watcher | None = None,
    **roles: Any,
) -> Comparison:
    """The fraud article's five methods, and any of `methods` beside them.

    `methods` may name "trees", "expected", "c45", "csc", "weighted", "metacost" or "all".
    The other arguments are `train`'s; `roles` are its `positive`, `id`, `exclude`, `include`,
    `weight`, `time` and `group`.
    """
    contenders, settings = named_contenders(methods), Settings(seed, recipe, device)
    source, watcher = UserTable.of(data, read), watcher or Watcher()
    table = source.cost_table((cost_fn, cost_fp, cost_tp, cost_tn), costs, parameters)
    if len(table.actions) > 2:
        raise InputError("compare takes two actions, as most of its methods know no third")
    if "incumbent" in roles:
        raise InputError("compare takes no incumbent; train gives a verdict against one")
    problem = load_problem(source, Roles(target, **roles), table, seed)
    validation = Validation.plan(problem, folds, gap, seed)
    evidence = preview(problem, title or source.title)
    watcher.started(evidence, len(validation.folds))
    by_fold = []
    for samples in validation.samples(settings.plain):
        by_fold.append(decide_fold(contenders, *samples, settings))
        watcher.advanced()
    logits, actions = np.concatenate(by_fold, axis=2)
    return Comparison(plain_json(evidence | _results(validation, contenders, logits, actions > 0)))


def _results(
    validation: Validation, contenders: list[Contender], logits: np.ndarray, actions: np.ndarray
) -> dict[str, Any]:
    ledger, amount = Ledger.of(validation), validation.problem.amount[validation.tested]
    best = min(range(len(actions)), key=lambda at: ledger.cost(actions[at]).sum())
    edges = np.cumsum([len(fold.test) for fold in validation.folds])[:-1]
    folds = [(rows, ledger.take(rows)) for rows in np.split(np.arange(len(amount)), edges)]
    methods = {}
    for contender, scores, action in zip(contenders, logits, actions, strict=True):
        found = ledger.measures(action)
        by_fold = [part.measures(action[rows]) for rows, part in folds]
        found["folds"] = {
            "savings": [fold["savings"].value for fold in by_fold],
            "cost": [fold["cost"] for fold in by_fold],
            "f1": [fold["f1"] for fold in by_fold],
        }
        found["versus_best"] = ledger.versus(action, actions[best], contenders[best].title)
        if not np.isnan(scores).any():
            found["scatter"] = breakdowns.scatter(ledger.y, sigmoid(scores), action * 1, amount)
            found["uses_rule"] = contender.uses_rule
        methods[contender.title] = found
    return {
        "validation": validation.description,
        **ledger.facts(validation.problem.costs.actions),
        "best": contenders[best].title,
        "methods": methods,
        "amount": validation.problem.amount_name,
        "boundary": breakdowns.boundary(ledger.costs, amount, {}),
    }
