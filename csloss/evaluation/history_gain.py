"""What the history columns added in money: one model on the same folds, with and without them."""

from collections.abc import Callable
from dataclasses import replace

from csloss.costs.decision import expected_costs
from csloss.evaluation.cross_validation import HeldOut, cross_validate
from csloss.evaluation.ledger import Ledger
from csloss.evaluation.methods import Method
from csloss.evaluation.validation import Validation
from csloss.models.contract import Settings
from csloss.preparation.history.columns import named_columns
from csloss.report.results import HistoryGain


def history_gain(
    validation: Validation,
    ledger: Ledger,
    held: HeldOut,
    settings: Settings,
    advance: Callable[[], None],
) -> HistoryGain | None:
    """The first of the `held` methods is the policy's. For speed, a blend uses its trees."""
    problem, method = validation.problem, next(iter(held.by_method))
    if not problem.history:
        return None
    family = next((one for one in method.families if one.name == "trees"), method.families[0])
    method = Method(family.title, (family,), method.rule)
    columns = named_columns(problem.history)
    values = expected_costs(held.base_rate, ledger.costs)
    if own := [name for name in problem.features.names if name not in columns]:
        examples = replace(problem.examples, x=problem.examples.x[own])
        directions = {n: sign for n, sign in problem.features.directions.items() if n in own}
        features = replace(problem.features, names=own, directions=directions)
        plain = replace(problem, examples=examples, features=features)
        without = cross_validate(replace(validation, problem=plain), [method], settings, advance)
        values = method.rule.values(without.by_method[method], ledger.costs)
    action = ledger.decide(method.rule.values(held.by_family[family], ledger.costs))
    return HistoryGain(
        added=ledger.versus(action, ledger.decide(values), family.title),
        meanings={name: column.meaning for name, column in columns.items()},
    )
