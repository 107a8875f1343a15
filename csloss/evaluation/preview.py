"""What a user should see of a table and its costs before any training."""

import warnings

import numpy as np

from csloss.costs.decision import cheapest_range
from csloss.errors import InputWarning
from csloss.evaluation.fairness import named_like_protected
from csloss.evaluation.validation import Validation
from csloss.names import quoted
from csloss.preparation.history.training_rows import entity_hint, history_in_words
from csloss.preparation.problem import Problem
from csloss.report.results import CostExample, Preview, StatedCosts

_SHOWN_QUANTILES = (0.0, 0.5, 0.9, 1.0)


class Watcher:
    """Hears of a workflow's progress. This one does nothing; the commands' own prints."""

    def started(self, preview: Preview, steps: int) -> None:
        """The table is read and priced, and `steps` calls of `advanced` will follow."""

    def advanced(self) -> None:
        pass


def preview(validation: Validation, title: str) -> Preview:
    """The first part of a policy's evidence."""
    problem = validation.problem
    examples, costs = problem.examples, problem.costs
    low, high = cheapest_range(examples.costs)
    notices = [
        f"the action `{action}` is never the cheapest, on any row at any risk; check the costs"
        for at, action in enumerate(costs.actions)
        if not (low[:, at] < high[:, at]).any()
    ]
    rewarded = examples.costs[:, 0, 1:].min(axis=1) < examples.costs[:, 0, 0]
    if rewarded.any():
        notices.append(
            f"on {rewarded.sum():,} rows, such as row {problem.frame.index[rewarded.argmax()]}, a "
            f"false alarm costs less than `{costs.actions[0]}`; check for negative amounts, and "
            "that the first action is the one that lets a row through"
        )
    if sensitive := named_like_protected(problem.features.names):
        notices.append(
            f"the model learns from {quoted(sensitive)}, which may be a trait that decisions must "
            "not depend on; --protected keeps such a column out, and compares its groups"
        )
    for notice in notices:
        warnings.warn(notice, InputWarning, stacklevel=4)
    if len(examples) < problem.n_rows:
        notices.append(
            f"a sample of {len(examples):,} rows, weighted by class, stands for the whole table"
        )
    if problem.history:
        notices += history_in_words(problem.history)
    elif problem.time:
        notices += entity_hint(problem.frame, problem.features)
    return Preview(
        title=title,
        rows=problem.n_rows,
        target=problem.roles.target,
        labels=problem.labels,
        positive_share=float(np.average(examples.y, weights=examples.weight)),
        columns=problem.uses,
        costs=StatedCosts(**costs.to_dict()),
        cost_examples=_cost_examples(problem),
        notices=[*problem.notices, *notices],
        validation=validation.description,
        amount=problem.amount_name,
    )


def _cost_examples(problem: Problem) -> list[CostExample]:
    """Real rows with the lowest, a middling, a high and the highest cost of a miss."""
    costs, frame = problem.examples.costs, problem.frame
    stake = costs[:, 1, 0] if np.ptp(costs[:, 1, 0]) else costs.sum(axis=(1, 2))
    levels = np.unique(np.quantile(stake, _SHOWN_QUANTILES, method="nearest"))
    return [
        CostExample(
            row=str(frame.index[row]),
            values={name: frame[name].iloc[row] for name in problem.costs.columns},
            if_negative=costs[row, 0].tolist(),
            if_positive=costs[row, 1].tolist(),
        )
        for row in (int((stake == level).argmax()) for level in levels)
    ]
