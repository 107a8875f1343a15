"""A policy's evidence, from what its method did on the tested rows."""

from dataclasses import replace

import numpy as np

from csloss.costs.capacity import apply_cutoffs
from csloss.costs.decision import expected_costs, sigmoid
from csloss.evaluation import breakdowns, review
from csloss.evaluation.cross_validation import HeldOut
from csloss.evaluation.fairness import GroupTally
from csloss.evaluation.fit_policy import FittedPolicy
from csloss.evaluation.incumbent import incumbent_actions
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.over_time import over_time
from csloss.evaluation.validation import Validation
from csloss.report.results import Evidence, Preview, Verdict


def estimate(
    preview: Preview, validation: Validation, ledger: Ledger, held: HeldOut, fitted: FittedPolicy
) -> Evidence:
    """The first of the `held` methods is the policy's."""
    problem, rows = validation.problem, validation.tested
    (method, logits), *rivals = held.by_method.items()
    values = method.rule.values(logits, ledger.costs)
    cutoffs = ledger.cutoffs(values, fitted.limits_as_used)
    action, score = ledger.decide(values, cutoffs), sigmoid(logits)
    amount, measures = problem.amount[rows], ledger.measures(action)
    beside = {
        rival.title: ledger.measures(rival.rule.values(theirs, ledger.costs).argmin(axis=1))
        for rival, theirs in rivals
        if rival.rule.has_probability or len(problem.costs.actions) == 2
    }
    groups = GroupTally(fitted.policy.protected, len(problem.costs.actions))
    if groups.protected:
        frame = problem.frame[list(groups.protected)].take(rows)
        groups.add(frame, score, action, ledger.weight, ledger.y, ledger.case)
    found = fitted.policy.scorer.encoder.findings()
    columns = {
        name: "; ".join([use, *found.get(name, [])]) for name, use in preview.columns.items()
    }
    evidence = Evidence(
        **vars(replace(preview, columns=columns)),
        **vars(ledger.facts(problem.costs.actions)),
        **vars(measures),
        method=method.title,
        methods={method.title: measures} | beside,
        verdicts=_verdicts(validation, ledger, action, held.base_rate),
        outcomes=breakdowns.outcomes(ledger, action, amount if problem.costs.columns else None),
        scatter=breakdowns.scatter(ledger.y, score, action, amount),
        seed=validation.seed,
        blend=fitted.blend,
        importance=fitted.importance,
        capacity=fitted.capacity,
        directions=problem.features.directions,
        fairness=groups.fairness(groups, method.rule.has_probability),
        effects=fitted.effects,
        over_time=over_time(validation, ledger, action),
        ranking=review.ranking(ledger, logits),
    )
    if not method.rule.has_probability:
        return evidence
    as_used = replace(ledger, limits=fitted.limits_as_used, stated_baseline=ledger.baseline_action)
    cost_columns = problem.frame[problem.costs.columns].take(rows)
    return replace(
        evidence,
        boundary=breakdowns.boundary(apply_cutoffs(ledger.costs, cutoffs, ledger.spend), amount),
        capacity_curve=breakdowns.capacity_curve(ledger, score),
        calibration=breakdowns.calibration(ledger, score),
        close_calls=review.close_calls(ledger, score, cutoffs),
        sensitivity=breakdowns.sensitivity(as_used, score, action, problem.costs, cost_columns),
    )


def _verdicts(
    validation: Validation, ledger: Ledger, action: np.ndarray, base_rate: np.ndarray
) -> dict[str, Verdict]:
    problem, trivial = validation.problem, ledger.trivial_action
    names = problem.costs.actions
    by_rate = ledger.decide(expected_costs(base_rate, ledger.costs))
    rivals = {
        "trivial": (np.full(len(action), trivial), f"`{names[trivial]}` for every row"),
        "base_rate": (by_rate, "the cost rule on the base rate alone"),
    }
    if (stated := ledger.baseline_action) != trivial:
        rivals = {
            "baseline": (np.full(len(action), stated), f"`{names[stated]}` for every row")
        } | rivals
    if problem.roles.incumbent:
        column = problem.frame[problem.roles.incumbent].take(validation.tested)
        rivals["incumbent"] = incumbent_actions(column, names, ledger)
    return {key: ledger.versus(action, *rival) for key, rival in rivals.items()}
