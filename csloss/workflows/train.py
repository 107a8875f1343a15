"""From a table and its costs to a policy, with an estimate of what it saves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from csloss.costs.capacity import Capacity, Limit
from csloss.costs.table import Cost
from csloss.errors import InputError
from csloss.export.models import exported
from csloss.files import PathLike, plain_json
from csloss.models.blend import Blend
from csloss.models.families import Models, Settings
from csloss.policy.policy import Policy, Table, needs_probability
from csloss.policy.reasons import raises
from csloss.policy.scoring import Scored, Scorer
from csloss.tables import ReadOptions
from csloss.tables.columns import IDENTIFIER, runs_with_rows
from csloss.tables.examples import FOR_FITTING, Budget, Examples
from csloss.tables.problem import Problem, Roles, Source, load_problem
from csloss.workflows import drift
from csloss.workflows.estimate import HeldOut, estimate
from csloss.workflows.ledger import Ledger
from csloss.workflows.method import Method
from csloss.workflows.preview import Watcher, preview
from csloss.workflows.validation import Validation

# The final model has more rows than a fold's, so it trains for longer.
_LONGER = 1.2
_FOR_REFERENCE = Budget(least=10_000, ratio=1, most=10_000)
_IMPORTANCE_SCORINGS = 12_000


def train(
    data: Table,
    target: str,
    *,
    cost_fn: Cost | None = None,
    cost_fp: Cost | None = None,
    cost_tp: Cost | None = None,
    cost_tn: Cost | None = None,
    costs: PathLike | Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    positive: Any = None,
    id: str | None = None,
    exclude: Sequence[str] = (),
    weight: str | None = None,
    time: str | None = None,
    gap: float | str | None = None,
    group: str | None = None,
    incumbent: str | None = None,
    capacity: Capacity | None = None,
    loss: str | None = None,
    model: str | None = None,
    recipe: str = "fast",
    folds: int = 5,
    seed: int = 0,
    device: str = "auto",
    read: ReadOptions | None = None,
    title: str | None = None,
    watcher: Watcher | None = None,
) -> Policy:
    """Find the decisions that lose the least money on a DataFrame or a file.

    Args:
        data: The table.
        target: The column of outcomes, which has two classes.
        cost_fn: What a missed positive costs: a number, a column or a formula over columns.
        cost_fp: What a false alarm costs, likewise.
        cost_tp: What a caught positive costs; 0 by default.
        cost_tn: What a passed negative costs; 0 by default.
        costs: In their place, a TOML file of actions and parameters, or a dict of its shape.
        parameters: Named numbers that the formulas use.
        positive: The positive label, unless the labels are 0/1, yes/no or true/false.
        id: A column that is copied to the decisions.
        exclude: Columns not to learn from. They may still be in the costs.
        weight: A column of how many rows each row stands for.
        time: A column of dates or numbers, to validate forward in time.
        gap: How late labels arrive, such as "30d".
        group: A column such as the customer, whose rows stay on one side of each split.
        incumbent: A column with the present rule's decisions or score, to compare with.
        capacity: Such as `{"review": "100/day"}`; the policy stores the cut-off that meets it.
        loss: Train the network alone, by "cost", "expected" or "bce".
        model: "blend" (the default), "mlp", "trees" or "linear".
        recipe: With `loss`, "article" uses the fraud article's exact settings.
        folds: How many folds the estimate has.
        seed: The same seed gives the same policy.
        device: Where networks train: "auto", "cpu" or "cuda".
        read: How to read a file that cannot say for itself.
        title: What the report calls the table.
        watcher: Told of the table before training, and of each step.
    """
    method, settings = Method.named(loss, model), Settings(seed, recipe, device)
    if settings.plain and method.calibrated:
        raise InputError("--recipe article trains the network alone; give --loss too")
    source, watcher = Source.of(data, read), watcher or Watcher()
    roles = Roles(target, positive, id, exclude, weight, time, group, incumbent)
    table = source.cost_table((cost_fn, cost_fp, cost_tp, cost_tn), costs, parameters)
    limits = Limit.parse_all(capacity, table.actions)
    if method.cost_trained and (limits or len(table.actions) > 2):
        raise needs_probability("a capacity" if limits else "a third action")

    problem = load_problem(source, roles, table, seed)
    validation = Validation.plan(problem, folds, gap, seed)
    limits, ledger = validation.limits_when_tested(limits), Ledger.of(validation)
    evidence = preview(problem, title or source.title)
    watcher.started(evidence, len(validation.folds) + 1)
    held = HeldOut.cross_fit(validation, method, settings, watcher.advanced)
    found, cutoffs = estimate(validation, ledger, method, held, limits)

    blend = Blend.average(len(method.families))
    if method.calibrated:
        blend = _blend_out_of_fold(ledger, held, seed)
    evidence |= found | {
        "blend": dict(zip(method.families, blend.weights, strict=True)),
        "capacity": {name: str(limit) for name, limit in (capacity or {}).items()},
        "seed": seed,
        "changes": [],
    }
    policy = _final_policy(problem, method, settings, held, blend, evidence)
    watcher.advanced()
    return replace(policy, cutoffs={table.actions[at]: gain for at, gain in cutoffs.items()})


def _blend_out_of_fold(ledger: Ledger, held: HeldOut, seed: int) -> Blend:
    logits = np.column_stack(list(held.by_family.values()))
    rows = Examples(logits, ledger.y, ledger.costs, ledger.weight)
    rows = rows.sample(np.arange(len(rows)), FOR_FITTING, np.random.default_rng(seed))
    return Blend.fit(rows.x, rows.y, rows.weight)


def _final_policy(
    problem: Problem,
    method: Method,
    settings: Settings,
    held: HeldOut,
    blend: Blend,
    evidence: dict[str, Any],
) -> Policy:
    """Fitted on all rows, for as long as the folds found best."""
    rng, every_row = np.random.default_rng(settings.seed), np.arange(len(problem.examples))
    rows = problem.examples.sample(every_row, None if settings.plain else FOR_FITTING, rng)
    lengths = {name: round(_LONGER * length) for name, length in held.lengths.items()}
    models = Models.fit(method.families, rows, None, settings, lengths)

    few = int(np.clip(_IMPORTANCE_SCORINGS // rows.x.shape[1], 20, 300))
    balanced = problem.examples.sample(every_row, Budget(few, 1, few), rng)
    model = exported(models, blend, balanced)
    scorer = Scorer(models.encoder, model, problem.costs, method.cost_trained)

    watched = replace(problem.examples, x=problem.frame[list(scorer.kinds)])
    sample = watched.sample(every_row, _FOR_REFERENCE, rng)
    scored = scorer.scored(sample.x, sample.costs)
    typical = models.encoder.typical(scored.x[~sample.y])
    importance = _importance(scorer, scorer.scored(balanced.x, balanced.costs), typical)
    clocks = {name for name, column in watched.x.items() if runs_with_rows(column)}
    clocks |= {problem.roles.time or ""}
    reference = drift.reference(scored, models.encoder, sample.weight, clocks)
    reference["positives"] = problem.examples.y.sum()
    identifiers = [name for name, use in problem.uses.items() if use == IDENTIFIER]
    return Policy(
        scorer=scorer,
        target=problem.roles.target,
        labels=problem.labels,
        id=problem.roles.id or next(iter(identifiers), None),
        time=problem.roles.time,
        cutoffs={},
        typical=typical,
        reference=plain_json(reference),
        evidence=plain_json(evidence | {"importance": importance}),
    )


def _importance(scorer: Scorer, scored: Scored, typical: list[float]) -> dict[str, float]:
    """How far each column moves the log-odds on average, largest first."""
    names = list(scorer.encoder.kinds)
    moves = np.abs(raises(scorer, scored, typical, names)).mean(axis=0)
    return {names[at]: moves[at] for at in np.argsort(-moves, kind="stable")}
