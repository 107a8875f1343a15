"""Methods side by side, cross-validated on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from csloss.costs.table import Cost, CostTable
from csloss.errors import InputError
from csloss.evaluation.comparison import compared
from csloss.evaluation.cross_validation import cross_validate
from csloss.evaluation.methods import to_compare
from csloss.evaluation.preview import Watcher, preview
from csloss.evaluation.validation import Validation
from csloss.files import PathLike
from csloss.models.contract import Settings
from csloss.plain import from_plain, to_plain
from csloss.policy.policy import Table
from csloss.preparation.problem import Problem
from csloss.preparation.roles import Roles
from csloss.report import text
from csloss.report.results import Compared
from csloss.tables import ReadOptions
from csloss.tables.user_table import UserTable


@dataclass(frozen=True, repr=False)
class Comparison:
    """`evidence["methods"]` has each method's measures, and its paired gap to the best."""

    evidence: dict[str, Any]

    def __repr__(self) -> str:
        return text.comparison(from_plain(Compared, self.evidence))


def compare(
    data: Table,
    target: str,
    *,
    methods: Sequence[str] = (),
    without: Sequence[str] = (),
    cost_fn: Cost | None = None,
    cost_fp: Cost | None = None,
    cost_tp: Cost | None = None,
    cost_tn: Cost | None = None,
    costs: PathLike | Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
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
    `without` leaves out any of those, or of the five: "logistic", "network", "cost",
    "logistic-rule" and "network-rule".
    The other arguments are `train`'s; `roles` are those that name columns, and `gap`.
    """
    chosen, settings = to_compare(methods, without), Settings.stated(seed, recipe, device)
    source, watcher = UserTable.of(data, read), watcher or Watcher()
    four = {"cost_fn": cost_fn, "cost_fp": cost_fp, "cost_tp": cost_tp, "cost_tn": cost_tn}
    table = CostTable.stated(source.names(), four, costs, parameters)
    if len(table.actions) > 2:
        raise InputError("compare takes two actions, as most of its methods know no third")
    if "incumbent" in roles:
        raise InputError("compare takes no incumbent; train gives a verdict against one")
    problem = Problem.read(source, Roles(target=target, **roles), table, seed)
    validation = Validation.plan(problem, folds, seed)
    shown = preview(validation, title or source.title)
    watcher.started(shown, len(validation.folds))
    held = cross_validate(validation, chosen, settings, watcher.advanced)
    return Comparison(to_plain(compared(shown, validation, held)))
