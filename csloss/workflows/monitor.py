"""Whether new rows still look like training's, and whether they cost what was expected."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from csloss.costs.decision import sigmoid
from csloss.errors import InputError
from csloss.evaluation.checks import Outcomes, mean_score_check
from csloss.evaluation.drift import Watch
from csloss.evaluation.fairness import GroupTally
from csloss.evaluation.fresh_rows import FreshRows
from csloss.files import PathLike
from csloss.names import match_name
from csloss.plain import to_plain
from csloss.policy.policy import Policy, Table, load
from csloss.preparation.examples import row_weights
from csloss.preparation.labels import known_outcomes
from csloss.report.results_in_use import Monitoring
from csloss.tables import ReadOptions

_DRIFT_CHANCE = 0.01


def monitor(
    policy: Policy | PathLike,
    data: Table,
    *,
    history: Table | None = None,
    read: ReadOptions | None = None,
) -> dict[str, Any]:
    """Check a period's rows against training. `alarms` lists what changed, in words.

    Where the table has the target column, its filled cells are the labels that have arrived.
    Money is judged only on rows that the policy did not learn from. `history` is `decide`'s.
    """
    policy = policy if isinstance(policy, Policy) else load(policy)
    source, reference, scorer = policy.table(data, history, read), policy.reference, policy.scorer
    protected = {n: own for n, own in policy.protected.items() if match_name(n, source.names())}
    new_groups = partial(GroupTally, protected, len(policy.actions))
    groups, fresh = new_groups(), FreshRows([policy], lambda: (Outcomes(), new_groups()))
    extra = {name: own.kind for name, own in protected.items()}
    score = Watch(reference.score, scorer.encoder)
    watched = {name: before for name, before in reference.columns.items() if name in scorer.kinds}
    watches = {name: Watch(before, scorer.encoder) for name, before in watched.items()}
    n_rows, score_sum, squared_weights, pending = 0, 0.0, 0.0, Outcomes()
    for scored, _, action in policy.decided(source, extra=policy.outcome_columns(source) | extra):
        frame, proba = scored.frame, sigmoid(scored.logits)
        weight = row_weights(frame, policy.weight)
        score.add(pd.Series(scored.logits), weight)
        for name, watch in watches.items():
            watch.add(frame[name], weight)
        groups.add(frame, proba, action, weight)
        n_rows += len(weight)
        score_sum += (weight * proba).sum()
        squared_weights += (weight**2).sum()
        if policy.target in frame:
            known, y = known_outcomes(frame[policy.target], policy.labels)
            parts = proba, scored.costs, action, weight
            pending.add(*(part[~known] for part in (*parts, np.zeros_like(known))))
            labelled = [part[known] for part in parts]
            for (outcomes, by_group), rows in fresh.split([frame[known]]):
                risk, costs, *taken = (part[rows] for part in (*labelled, y))
                outcomes.add(risk, costs, *taken)
                by_group.add(frame.loc[known, list(protected)][rows], risk, *taken)
    if not squared_weights:
        raise InputError(f"the weight `{policy.weight}` is 0 in every row")
    effective_rows, level = score.total**2 / squared_weights, _DRIFT_CHANCE / (len(watches) + 1)
    shifts = {name: w.shift(reference, effective_rows, level) for name, w in watches.items()}
    binned = [name for name, before in watched.items() if before.shares]
    shown = [name for name, shift in shifts.items() if name in binned or shift.alarm]
    tally, labelled_groups = fresh.tally or (Outcomes(), None)
    positives, cost = (
        tally.checks(pending, reference, scorer.rule.has_probability)
        if tally.weight
        else (None, None)
    )
    result = Monitoring(
        rows=n_rows,
        labelled_rows=tally.rows,
        learned_rows=fresh.n_left_out,
        score=score.shift(reference, effective_rows, level),
        mean_score=mean_score_check(score_sum / score.total, effective_rows, reference),
        columns={name: shifts[name] for name in sorted(shown, key=lambda name: -shifts[name].psi)},
        not_watched=[
            name for name in policy.columns if name in scorer.kinds and name not in binned
        ],
        positives=positives,
        cost=cost,
        fairness=groups.fairness(labelled_groups, scorer.rule.has_probability) or None,
        not_compared=[name for name in policy.protected if name not in protected] or None,
    )
    return to_plain(replace(result, alarms=_alarms(result)))


def _alarms(result: Monitoring) -> list[str]:
    checks = [
        (result.cost, "the decisions cost {0.value:,.2f}, where {0.expected:,.2f} was expected"),
        (
            result.positives,
            "{0.value:,.0f} positives, where the usual rate gives {0.expected:,.0f}",
        ),
        (result.mean_score, "the mean score is {0.value:.3g}, and was {0.expected:.3g}"),
        (result.score, "the scores have shifted (stability index {0.psi:.2f})"),
    ]
    return [sentence.format(found) for found, sentence in checks if found and found.alarm] + [
        f"`{name}` has gone {found.gone}"
        if found.gone
        else f"`{name}` has shifted (stability index {found.psi:.2f})"
        for name, found in result.columns.items()
        if found.alarm
    ]
