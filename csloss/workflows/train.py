"""From a table and its costs to a policy, with an estimate of what it saves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from csloss.costs.capacity import Capacity, Limit
from csloss.costs.table import Cost, CostTable
from csloss.errors import InputError
from csloss.evaluation.cross_validation import cross_validate
from csloss.evaluation.estimate import estimate
from csloss.evaluation.fit_policy import fit_policy, with_cutoffs
from csloss.evaluation.history_gain import history_gain
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.methods import around_a_score, to_train
from csloss.evaluation.preview import Watcher, preview
from csloss.evaluation.validation import Validation
from csloss.files import PathLike
from csloss.models.contract import Settings
from csloss.names import find_name
from csloss.plain import to_plain
from csloss.policy.policy import Policy, Table
from csloss.preparation.problem import Problem
from csloss.preparation.roles import Roles
from csloss.tables import ReadOptions
from csloss.tables.user_table import UserTable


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
    actions: Sequence[str] = (),
    positive: Any = None,
    id: str | None = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
    categories: Sequence[str] = (),
    weight: str | None = None,
    time: str | None = None,
    gap: float | str | None = None,
    group: str | None = None,
    entity: Sequence[str] = (),
    incumbent: str | None = None,
    score: str | None = None,
    increasing: Sequence[str] = (),
    decreasing: Sequence[str] = (),
    protected: Sequence[str] = (),
    capacity: Capacity | None = None,
    baseline: str | None = None,
    loss: str | None = None,
    model: str | None = None,
    recipe: str = "fast",
    folds: int = 5,
    seed: int = 0,
    device: str = "auto",
    read: ReadOptions | None = None,
    title: str | None = None,
    currency: str | None = None,
    watcher: Watcher | None = None,
) -> Policy:
    """Find the decisions that lose the least money on a DataFrame or a file.

    Args:
        data: The table.
        target: The column of outcomes, which has two classes. Rows where it is empty are left out.
        cost_fn: What a missed positive costs: a number, a column or a formula over columns.
        cost_fp: What a false alarm costs, likewise.
        cost_tp: What a caught positive costs; 0 by default.
        cost_tn: What a passed negative costs; 0 by default.
        costs: In their place, a TOML file of actions and parameters, or a dict of its shape.
        parameters: Named numbers that the formulas use.
        actions: Your own names for "pass" and "flag", such as `["approve", "decline"]`.
        positive: The positive label, unless the labels are 0/1, yes/no or true/false.
        id: A column that is copied to the decisions.
        exclude: Columns not to learn from. They may still be in the costs.
        include: Columns to learn from even if they look like identifiers or leaks.
        categories: Columns of numbers that are codes, such as a merchant's.
        weight: A column of how many rows each row stands for.
        time: The column of dates or numbers to validate forward in. By default the table's event
            date, if it has one; "none" for random folds.
        gap: How late labels arrive, such as "30d". The table's last `gap` is left out.
        group: A column such as the customer, whose rows stay on one side of each split.
            By default rows that repeat each other are found; "none" turns that off.
        entity: Columns such as the card and the merchant. Each row gets columns from their earlier
            rows, and with `gap` from the outcomes that had arrived. Deciding then takes `history`.
        incumbent: A column with the present rule's decisions or score, to compare with.
        score: A column of your own model's scores, to calibrate in place of training a model.
            They must be of rows that it did not learn from.
        increasing: Numbers whose rise may never lower the risk.
        decreasing: Numbers whose rise may never raise it.
        protected: Columns that no decision may use, and whose groups the report compares.
        capacity: Such as `{"review": "100/day"}`; the policy stores the cut-off that meets it.
        baseline: The action that money saved is counted from; by default the cheapest for all.
        loss: Train the network alone, by "cost", "expected" or "bce".
        model: "blend" (the default), "mlp", "trees" or "linear".
        recipe: With `loss`, "article" uses the fraud article's exact settings.
        folds: How many folds the estimate has.
        seed: The same seed gives the same policy.
        device: Where networks train: "auto", "cpu" or "cuda".
        read: How to read a file that cannot say for itself.
        title: What the report calls the table.
        currency: The sign or code that the report puts before money, such as "£" or "EUR".
        watcher: Told of the table before training, and of each step.
    """
    monotone = bool(len(increasing) or len(decreasing))
    if score is not None and (loss or model or monotone or entity):
        raise InputError(
            "--score trains no model; leave out --loss, --model, --entity and any direction"
        )
    methods = to_train(loss, model, monotone) if score is None else around_a_score()
    settings = Settings.stated(seed, recipe, device)
    method, source, watcher = methods[0], UserTable.of(data, read), watcher or Watcher()
    if method.calibrated and not settings.recipe.thins:
        raise InputError("--recipe article trains the network alone; give --loss too")
    roles = Roles(
        target=target,
        positive=positive,
        id=id,
        exclude=exclude,
        include=include,
        categories=categories,
        weight=weight,
        time=time,
        gap=gap,
        group=group,
        entity=entity,
        incumbent=incumbent,
        score=score,
        increasing=increasing,
        decreasing=decreasing,
        protected=protected,
    )
    four = {"cost_fn": cost_fn, "cost_fp": cost_fp, "cost_tp": cost_tp, "cost_tn": cost_tn}
    table = CostTable.stated(source.names(), four, costs, parameters)
    table = table.renamed(actions) if len(actions) else table
    limits = Limit.parse_all(capacity, table)
    base = table.actions.index(find_name(baseline, table.actions, "action")) if baseline else None
    if limits or len(table.actions) > 2:
        method.rule.require_probability("a capacity" if limits else "a third action")

    validation = Validation.plan(Problem.read(source, roles, table, seed), folds, seed)
    ledger = Ledger.of(validation, validation.limits_when_tested(limits), base)
    shown = replace(preview(validation, title or source.title), currency=currency)
    watcher.started(shown, len(validation.folds) * (2 if validation.problem.history else 1) + 1)
    held = cross_validate(validation, methods, settings, watcher.advanced, final=True)
    fitted = fit_policy(validation, ledger, method, settings, held)
    if limits:
        fitted = with_cutoffs(fitted, validation, ledger, limits)
    evidence = estimate(shown, validation, ledger, held, fitted)
    gain = history_gain(validation, ledger, held, settings, watcher.advanced)
    watcher.advanced()
    return replace(fitted.policy, evidence=to_plain(replace(evidence, history=gain)))
