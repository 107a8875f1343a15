"""The policy to save: fitted on all rows, with what the folds found out."""

from dataclasses import replace
from typing import Any

import numpy as np

from csloss.costs.capacity import Limit, apply_cutoffs, average_cutoffs
from csloss.evaluation import drift
from csloss.evaluation.estimate import HeldOut
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.methods import Method
from csloss.evaluation.validation import Validation
from csloss.export.models import exported
from csloss.files import plain_json
from csloss.models.blend import Blend
from csloss.models.families import Models, Settings
from csloss.policy.policy import Policy
from csloss.policy.reasons import raises
from csloss.policy.scoring import Scored, Scorer
from csloss.preparation.examples import FOR_FITTING, Examples, SampleSize
from csloss.preparation.features import is_clock
from csloss.preparation.problem import Problem

# The final model has more rows than a fold's, so it trains for longer.
_LONGER = 1.2
_FOR_REFERENCE = SampleSize(least=10_000, ratio=1, most=10_000)
_IMPORTANCE_SCORINGS = 12_000
_SCORING_ROWS = 100_000


def final_policy(
    problem: Problem,
    ledger: Ledger,
    method: Method,
    settings: Settings,
    held: HeldOut,
    evidence: dict[str, Any],
) -> Policy:
    rng, every_row = np.random.default_rng(settings.seed), np.arange(len(problem.examples))
    blend = Blend.average(len(method.families))
    if method.calibrated:
        logits = np.column_stack(list(held.by_family.values()))
        tested = Examples(logits, ledger.y, ledger.costs, ledger.weight)
        tested = tested.sample(np.arange(len(tested)), FOR_FITTING, rng)
        blend = Blend.fit(tested.x, tested.y, tested.weight)
    rows = problem.examples.sample(every_row, None if settings.plain else FOR_FITTING, rng)
    lengths = {name: round(_LONGER * length) for name, length in held.lengths.items()}
    models = Models.fit(method.families, rows, None, settings, lengths)

    few = int(np.clip(_IMPORTANCE_SCORINGS // rows.x.shape[1], 20, 300))
    balanced = problem.examples.sample(every_row, SampleSize(few, 1, few), rng)
    model = exported(models, blend, balanced)
    scorer = Scorer(models.encoder, model, problem.costs, method.cost_trained)
    typical, reference = _reference(problem, scorer, rng)
    evidence = evidence | {
        "blend": dict(zip(method.families, blend.weights, strict=True)),
        "importance": _importance(scorer, scorer.scored(balanced.x, balanced.costs), typical),
    }
    roles = {role: getattr(problem.roles, role) for role in ("target", "time", "weight", "group")}
    return Policy(
        scorer=scorer,
        **roles,
        id=problem.id,
        labels=problem.labels,
        cutoffs={},
        typical=typical,
        reference=plain_json(reference),
        evidence=plain_json(evidence),
    )


def with_cutoffs(
    policy: Policy, validation: Validation, ledger: Ledger, asked: list[Limit]
) -> Policy:
    """Set on the final model's gains, as each fold's model has another scale and other ties."""
    problem, scorer = validation.problem, policy.scorer
    parts = np.array_split(validation.tested, len(ledger.y) // _SCORING_ROWS + 1)
    tested = (problem.examples.take(rows) for rows in parts)
    expected = np.concatenate([scorer.expected(scorer.scored(t.x, t.costs)) for t in tested])
    cutoffs = average_cutoffs(expected, ledger.weight, ledger.limits)
    action = apply_cutoffs(expected, cutoffs).argmin(axis=1)
    sizes = {
        "day": " a day",
        "percent": "%",
        "table": f" in {problem.examples.weight.sum():,.0f} rows",
    }
    found = [
        {
            "action": policy.actions[limit.action],
            "limit": f"{limit.size:,g}{sizes[limit.unit]}",
            "binds": cutoffs[limit.action] > 0,
            "used": ledger.weight[action == limit.action].sum() / (ledger.room[limit.action] or 1),
        }
        for limit in asked
    ]
    return replace(
        policy,
        cutoffs={policy.actions[at]: gain for at, gain in cutoffs.items()},
        evidence=policy.evidence | {"capacity": plain_json(found)},
    )


def _reference(
    problem: Problem, scorer: Scorer, rng: np.random.Generator
) -> tuple[list[float], dict[str, Any]]:
    """A typical encoded row, and the distributions that new rows are compared with."""
    watched = replace(problem.examples, x=problem.frame[list(scorer.kinds)])
    sample = watched.sample(np.arange(len(watched)), _FOR_REFERENCE, rng)
    scored = scorer.scored(sample.x, sample.costs)
    clocks = {name for name, column in watched.x.items() if is_clock(column)}
    skip = (clocks - set(problem.costs.columns)) | {problem.roles.time or ""}
    reference = drift.reference(scored, scorer.encoder, sample.weight, skip)
    reference["positives"] = watched.y.sum()
    reference["positive_share"] = np.average(watched.y, weights=watched.weight)
    return scorer.encoder.typical(scored.x[~sample.y]), reference


def _importance(scorer: Scorer, scored: Scored, typical: list[float]) -> dict[str, float]:
    """How far each column moves the log-odds on average, largest first."""
    names = list(scorer.encoder.kinds)
    moves = np.abs(raises(scorer, scored, typical, names)).mean(axis=0)
    return {names[at]: moves[at] for at in np.argsort(-moves, kind="stable")}
