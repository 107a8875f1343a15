"""Methods side by side, from what each did on the same tested rows."""

from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from csloss.costs.decision import sigmoid
from csloss.evaluation import breakdowns
from csloss.evaluation.cross_validation import HeldOut
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.validation import Validation
from csloss.report.results import ByFold, Compared, ComparedMethod, Preview


def compared(preview: Preview, validation: Validation, held: HeldOut) -> Compared:
    ledger, amount = Ledger.of(validation), validation.problem.amount[validation.tested]
    actions = {
        method: method.rule.values(logits, ledger.costs).argmin(axis=1)
        for method, logits in held.by_method.items()
    }
    best = min(actions, key=lambda method: ledger.cost(actions[method]).sum())
    edges = accumulate((len(fold.test) for fold in validation.folds), initial=0)
    folds, methods = [slice(*ends) for ends in pairwise(edges)], {}
    for method, action in actions.items():
        found = ComparedMethod(
            **vars(ledger.measures(action)),
            folds=_by_fold(ledger, action, folds),
            versus_best=ledger.versus(action, actions[best], best.title),
        )
        if all(family.encoded for family in method.families):
            scatter = breakdowns.scatter(ledger.y, sigmoid(held.by_method[method]), action, amount)
            found = replace(found, scatter=scatter, uses_rule=method.rule.has_probability)
        methods[method.title] = found
    return Compared(
        **vars(preview),
        **vars(ledger.facts(validation.problem.costs.actions)),
        best=best.title,
        methods=methods,
        boundary=breakdowns.boundary(ledger.costs, amount),
    )


def _by_fold(ledger: Ledger, action: np.ndarray, folds: list[slice]) -> ByFold:
    """Each fold's savings are against its own cheapest single action."""
    by_row = ledger.cost(action)
    costs = [by_row[rows].sum() for rows in folds]
    baselines = [ledger.by_action[rows].sum(axis=0).min() or np.nan for rows in folds]
    return ByFold(
        savings=[(base - cost) / abs(base) for cost, base in zip(costs, baselines, strict=True)],
        cost=costs,
        f1=[ledger.f1(action, rows) for rows in folds],
    )
