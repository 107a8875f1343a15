"""The policy to save: fitted on all rows, with what the folds found out."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from csloss.costs import money
from csloss.costs.capacity import Limit
from csloss.evaluation import drift, review
from csloss.evaluation.cross_validation import HeldOut
from csloss.evaluation.fairness import protected_groups
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.methods import Method
from csloss.evaluation.validation import Validation
from csloss.models.blend import Blend
from csloss.models.contract import Settings
from csloss.models.fitted import Models
from csloss.policy.learned_rows import LearnedRows
from csloss.policy.links import Links
from csloss.policy.model import Model
from csloss.policy.policy import Policy
from csloss.policy.probe import Probe
from csloss.policy.reasons import CANDIDATES, raises
from csloss.policy.scoring import Scored, Scorer
from csloss.preparation.examples import Examples
from csloss.preparation.formula_leaks import refuse_leaking_formulas
from csloss.preparation.history.columns import own_columns
from csloss.preparation.history.training_rows import warm_rows
from csloss.preparation.sampling import FOR_FITTING, SampleSize
from csloss.report.results import CapacityUse, Effect

_FOR_REFERENCE = SampleSize(least=10_000, ratio=1, most=10_000)
_FOR_EFFECTS = SampleSize(least=50, ratio=1, most=50)
_IMPORTANCE_SCORINGS = 12_000
_SCORING_ROWS = 100_000
_EXPORT_TOLERANCE = 2e-3


@dataclass(frozen=True)
class FittedPolicy:
    """A policy that has no evidence yet, and what its fit adds to that.

    `limits_as_used` is how much of each capacity it uses on the tested rows.
    """

    policy: Policy
    blend: dict[str, float]
    importance: dict[str, float]
    effects: dict[str, Effect]
    capacity: list[CapacityUse] = field(default_factory=list)
    limits_as_used: list[Limit] = field(default_factory=list)


def fit_policy(
    validation: Validation, ledger: Ledger, method: Method, settings: Settings, held: HeldOut
) -> FittedPolicy:
    problem, models = validation.problem, cast(Models, held.final)
    refuse_leaking_formulas(problem, models.encoder)
    examples, rng = problem.examples, np.random.default_rng(settings.seed)
    blend = Blend.average(len(method.families))
    if method.calibrated:
        logits = np.column_stack([held.by_family[family] for family in method.families])
        tested = Examples(logits, ledger.y, ledger.costs, ledger.weight, case=ledger.case)
        blend = Blend.fit(tested.sample(FOR_FITTING, rng))

    few = int(np.clip(_IMPORTANCE_SCORINGS // examples.x.shape[1], 20, 300))
    balanced = examples.sample(SampleSize(few, 1, few), rng)
    model = exported(models, blend, balanced)
    scorer = Scorer(models.encoder, model, problem.costs, method.rule.trained_with(examples.fixed))
    warm = warm_rows(problem.history, examples)
    sample = replace(examples, x=problem.frame[list(scorer.kinds)]).sample(
        _FOR_REFERENCE, rng, warm
    )
    scored = scorer.scored(sample.x, sample.costs)
    typical = scorer.encoder.typical(scored.x[~sample.y])
    encoded = scorer.scored(balanced.x, balanced.costs)
    importance = _importance(scorer, encoded, typical)
    policy = Policy(
        scorer=scorer,
        target=problem.roles.target,
        id=problem.id,
        time=problem.time,
        weight=problem.roles.weight,
        labels=problem.labels,
        cutoffs={},
        typical=typical,
        explained_by=list(importance)[:CANDIDATES],
        table_columns=[name for name in problem.uses if name not in problem.roles.protected],
        reference=drift.reference(problem, scorer.encoder, scored, sample.weight),
        learned_rows=LearnedRows.of(problem, own_columns(problem.history, scorer.kinds)),
        links=Links.of(problem),
        history=problem.history,
        protected=protected_groups(problem),
        evidence={},
        probe=Probe.of(scorer.model, encoded.x, settings.seed),
    )
    names = [family.name for family in method.families]
    effects = review.effects(scorer, sample.sample(_FOR_EFFECTS, rng), sample.x, importance)
    return FittedPolicy(policy, dict(zip(names, blend.weights, strict=True)), importance, effects)


def exported(models: Models, blend: Blend, sample: Examples) -> Model:
    """The blend as a model to serve, after checking on `sample` that it gives the same logits."""
    model, trained = Model(models.onnx(blend)), blend(models.logits(sample))
    served = model.logits(models.encoder(sample.x), sample.costs)
    if not np.allclose(served, trained, rtol=_EXPORT_TOLERANCE, atol=_EXPORT_TOLERANCE):
        raise RuntimeError("the ONNX graph differs from the trained models; please report this")
    return model


def with_cutoffs(
    fitted: FittedPolicy, validation: Validation, ledger: Ledger, asked: list[Limit]
) -> FittedPolicy:
    """Set on the saved model's gains, as each fold's model has another scale.

    Rows that tie at a cut-off all stay out, so the estimate gets no more room than is then used.
    """
    problem, policy, scorer = validation.problem, fitted.policy, fitted.policy.scorer
    parts = np.array_split(validation.tested, len(ledger.y) // _SCORING_ROWS + 1)
    tested = (problem.examples.take(rows) for rows in parts)
    expected = np.concatenate([scorer.expected(scorer.scored(t.x, t.costs)) for t in tested])
    cutoffs, actions = ledger.cutoffs(expected), policy.actions
    action, uses, as_used = ledger.decide(expected, cutoffs), [], []
    for stated, limit in zip(asked, ledger.limits, strict=True):
        used, binds = money.chosen(ledger.use(limit), action).sum(), cutoffs[limit.pool] > 0
        as_used.append(replace(limit, size=used) if binds else limit)
        uses.append(
            CapacityUse(
                action=limit.pool.name(actions),
                limit=_limit_in_words(stated, problem.examples.weight.sum()),
                binds=binds,
                used=used / (limit.size or 1),
            )
        )
    policy = replace(policy, cutoffs={pool.key(actions): gain for pool, gain in cutoffs.items()})
    return replace(fitted, policy=policy, capacity=uses, limits_as_used=as_used)


def _limit_in_words(limit: Limit, n_rows: float) -> str:
    window = f" a {limit.period}" if limit.period else f" in {n_rows:,.0f} rows"
    return f"{limit.size:,.12g}{' spent' * limit.pool.spent}{'%' if limit.percent else window}"


def _importance(scorer: Scorer, scored: Scored, typical: list[float]) -> dict[str, float]:
    """How far each column moves the log-odds on average, largest first."""
    names = list(scorer.encoder.kinds)
    moves = np.abs(raises(scorer, scored, typical, names)).mean(axis=0)
    return {names[at]: moves[at] for at in np.argsort(-moves, kind="stable")}
