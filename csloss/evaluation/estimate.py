"""The honest estimate: all of training repeated in each fold, and judged on its other rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from csloss.costs.capacity import apply_cutoffs, average_cutoffs
from csloss.costs.decision import cheapest_action, expected_costs, sigmoid
from csloss.evaluation import breakdowns
from csloss.evaluation.incumbent import incumbent_actions
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.methods import Method
from csloss.evaluation.validation import Validation
from csloss.models.blend import Blend
from csloss.models.families import Models, Settings
from csloss.policy.scoring import action_values


@dataclass(frozen=True)
class HeldOut:
    """For the tested rows: each family's logits by name, and the method's own."""

    by_family: dict[str, np.ndarray]
    logits: np.ndarray
    base_rate: np.ndarray
    lengths: dict[str, float]

    @classmethod
    def cross_fit(
        cls, validation: Validation, method: Method, settings: Settings, advance: Callable[[], None]
    ) -> Self:
        families, n_own = method.with_rivals, len(method.families)
        raw, blended, rates, lengths = [], [], [], []
        for train, check, test in validation.samples(settings.plain):
            models, blend = Models.fit(families, train, check, settings), Blend.average(n_own)
            if method.calibrated and check is not None:
                blend = Blend.fit(models.logits(check), check.y, check.weight)
            raw.append(models.logits(test))
            blended.append(blend(raw[-1][:, :n_own]))
            rates.append(np.full(len(test), np.average(train.y, weights=train.weight)))
            lengths.append([model.length for model in models.fitted.values()])
            advance()
        return cls(
            dict(zip(families, np.concatenate(raw).T, strict=True)),
            np.concatenate(blended),
            np.concatenate(rates),
            dict(zip(families, np.mean(lengths, axis=0).tolist(), strict=True)),
        )


def estimate(
    validation: Validation, ledger: Ledger, method: Method, held: HeldOut
) -> dict[str, Any]:
    """The evidence from the tested rows."""
    problem, rows = validation.problem, validation.tested
    values = action_values(held.logits, ledger.costs, method.cost_trained)
    cutoffs = average_cutoffs(values, ledger.weight, ledger.limits)
    action, score = apply_cutoffs(values, cutoffs).argmin(axis=1), sigmoid(held.logits)
    cost_columns = problem.frame[problem.costs.columns].take(rows)
    amount = problem.amount[rows]
    measures = ledger.measures(action)
    evidence = {
        "method": method.title,
        "validation": validation.description,
        **ledger.facts(problem.costs.actions),
        **measures,
        "methods": {method.title: measures} | _rivals(ledger, method, held),
        "verdicts": _verdicts(validation, ledger, action, held.base_rate),
        "amount": problem.amount_name,
        "outcomes": breakdowns.outcomes(ledger, action, amount if problem.costs.columns else None),
        "scatter": breakdowns.scatter(ledger.y, score, action, amount),
    }
    if not method.cost_trained:
        evidence |= {
            "boundary": breakdowns.boundary(ledger.costs, amount, cutoffs),
            "capacity_curve": breakdowns.capacity_curve(ledger, score),
            "calibration": breakdowns.calibration(ledger, score),
            "sensitivity": breakdowns.sensitivity(
                ledger, score, action, problem.costs, cost_columns
            ),
        }
    return evidence


def _rivals(ledger: Ledger, method: Method, held: HeldOut) -> dict[str, Any]:
    """The same rows under plain cross-entropy. A threshold of 0.5 knows only two actions."""
    logits = held.by_family["mlp"] if method.cost_trained else held.logits
    rivals = {}
    if ledger.costs.shape[2] == 2:
        rivals[method.at_half_title] = ledger.measures(logits > 0)
    if method.cost_trained:
        decided = cheapest_action(sigmoid(logits), ledger.costs)
        rivals[Method.named("bce", None).title] = ledger.measures(decided)
    return rivals


def _verdicts(
    validation: Validation,
    ledger: Ledger,
    action: np.ndarray,
    base_rate: np.ndarray,
) -> dict[str, Any]:
    problem, trivial = validation.problem, ledger.trivial_action
    names = problem.costs.actions
    by_rate = ledger.decide(expected_costs(base_rate, ledger.costs))
    rivals = {
        "trivial": (np.full(len(action), trivial), f"`{names[trivial]}` for every row"),
        "base_rate": (by_rate, "the cost rule on the base rate alone"),
    }
    if problem.roles.incumbent:
        column = problem.frame[problem.roles.incumbent].take(validation.tested)
        rivals["incumbent"] = incumbent_actions(column, names, ledger)
    return {key: ledger.versus(action, *rival) for key, rival in rivals.items()}
