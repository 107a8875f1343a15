"""From a table and its costs to a policy, with an estimate of what it saves."""

from collections.abc import Mapping, Sequence
from typing import Any

from csloss.costs.capacity import Capacity, Limit
from csloss.costs.table import Cost
from csloss.errors import InputError
from csloss.evaluation.estimate import HeldOut, estimate
from csloss.evaluation.fit_policy import final_policy, with_cutoffs
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.methods import Method
from csloss.evaluation.preview import Watcher, preview
from csloss.evaluation.validation import Validation
from csloss.files import PathLike
from csloss.models.families import Settings
from csloss.policy.policy import Policy, Table, needs_probability
from csloss.preparation.problem import Roles, load_problem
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
    positive: Any = None,
    id: str | None = None,
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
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
        include: Columns to learn from even if they look like identifiers or leaks.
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
    source, watcher = UserTable.of(data, read), watcher or Watcher()
    roles = Roles(target, positive, id, exclude, weight, time, group, incumbent, include)
    table = source.cost_table((cost_fn, cost_fp, cost_tp, cost_tn), costs, parameters)
    limits = Limit.parse_all(capacity, table.actions)
    if method.cost_trained and (limits or len(table.actions) > 2):
        raise needs_probability("a capacity" if limits else "a third action")

    problem = load_problem(source, roles, table, seed)
    validation = Validation.plan(problem, folds, gap, seed)
    ledger = Ledger.of(validation, validation.limits_when_tested(limits))
    evidence = preview(problem, title or source.title)
    watcher.started(evidence, len(validation.folds) + 1)
    held = HeldOut.cross_fit(validation, method, settings, watcher.advanced)
    evidence |= estimate(validation, ledger, method, held)
    evidence |= {"seed": seed, "changes": [], "capacity": []}
    policy = final_policy(problem, ledger, method, settings, held, evidence)
    watcher.advanced()
    return with_cutoffs(policy, validation, ledger, limits) if limits else policy
