"""Whether new rows still look like training's, and whether they cost what was expected."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from csloss.costs import money
from csloss.costs.decision import sigmoid
from csloss.files import PathLike, plain_json
from csloss.names import match_name
from csloss.policy.outcomes import known_outcomes
from csloss.policy.policy import Policy, Table, load
from csloss.policy.scoring import Scored
from csloss.tables import ReadOptions
from csloss.tables.problem import Source
from csloss.workflows import drift

# An alarm needs a change that is both beyond chance and large enough to act on.
_STANDARD_ERRORS = 3.0
_MATERIAL_RATIO = 1.3
_DRIFT_CHANCE = 0.01


def monitor(
    policy: Policy | PathLike, data: Table, *, read: ReadOptions | None = None
) -> dict[str, Any]:
    """Check a period's rows against training. `alarms` lists what changed, in words.

    Where the table has the target column, its filled cells are the labels that have arrived.
    """
    policy = policy if isinstance(policy, Policy) else load(policy)
    source, reference = Source.of(data, read), policy.reference
    target = match_name(policy.target, source.names())
    columns = {k: v for k, v in reference["columns"].items() if k in policy.scorer.kinds}
    bins, tally, score_sum = reference | {"columns": columns}, _Outcomes(), 0.0
    counts: list[Any] = [0] * (len(columns) + 1)
    extra: Any = {target: "text"} if target else {}
    for scored, expected, action in policy.decided(source, extra=extra):
        found = drift.bin_counts(scored, policy.scorer.encoder, bins)
        counts = [before + more for before, more in zip(counts, found, strict=True)]
        score_sum += sigmoid(scored.logits).sum()
        if target:
            tally.add(
                scored, expected, action, *known_outcomes(scored.frame[target], policy.labels)
            )
    n_rows = int(counts[0].sum())
    score, *shifts = (
        drift.shift(entry["shares"], reference["rows"], count, _DRIFT_CHANCE / len(counts))
        for entry, count in zip([reference["score"], *columns.values()], counts, strict=True)
    )
    ranked = sorted(zip(columns, shifts, strict=True), key=lambda item: -item[1]["psi"])
    result = {
        "rows": n_rows,
        "labelled_rows": tally.rows,
        "score": score,
        "mean_score": _mean_score(score_sum, n_rows, reference),
        "columns": dict(ranked),
        "positives": tally.positives_check(policy) if tally.rows else None,
        "cost": tally.cost_check(policy) if tally.rows else None,
    }
    return plain_json({"alarms": _alarms(result)} | result)


@dataclass
class _Outcomes:
    """Sums over the labelled rows."""

    rows: int = 0
    positives: int = 0
    cost: float = 0.0
    expected: float = 0.0
    variance: float = 0.0
    at_risk: float = 0.0  # The part of the expected cost that grows with the risk.
    largest_surprise: float = 0.0

    def add(
        self,
        scored: Scored,
        expected: np.ndarray,
        action: np.ndarray,
        known: np.ndarray,
        y: np.ndarray,
    ) -> None:
        costs, action, proba = scored.costs[known], action[known], sigmoid(scored.logits[known])
        cost = money.chosen(money.action_costs(y, costs), action)
        forecast = money.chosen(expected[known], action)
        swing = money.chosen(costs[:, 1] - costs[:, 0], action)
        self.rows += len(y)
        self.positives += int(y.sum())
        self.cost += cost.sum()
        self.expected += forecast.sum()
        self.variance += (proba * (1 - proba) * swing**2).sum()
        self.at_risk += (proba * np.abs(swing)).sum()
        self.largest_surprise = (cost - forecast).max(initial=self.largest_surprise)

    def positives_check(self, policy: Policy) -> dict[str, Any]:
        """Against the training rate, which is itself known only so well."""
        rate = policy.evidence["positive_share"]
        usual = rate * self.rows
        variance = (1 - rate) * usual * (1 + usual / policy.reference["positives"])
        return _check(self.positives, usual, variance + 1)

    def cost_check(self, policy: Policy) -> dict[str, Any]:
        """The band allows for chance, for the model's own error, and for the costliest row."""
        if policy.scorer.cost_trained:  # With no probability there is no expected cost.
            return {"value": self.cost, "expected": None, "low": None, "high": None, "alarm": False}
        model_error = (_MATERIAL_RATIO - 1) * self.at_risk
        band = _STANDARD_ERRORS * math.sqrt(self.variance) + model_error
        high = self.expected + band + self.largest_surprise
        return {
            "value": self.cost,
            "expected": self.expected,
            "low": self.expected - band,
            "high": high,
            "alarm": bool(self.cost > high),
        }


def _mean_score(total: float, n_rows: int, reference: dict[str, Any]) -> dict[str, Any]:
    """Rare high scores are most of the mean, and too few to move the stability index."""
    variance = reference["score_variance"] / n_rows
    variance += reference["mean_score"] ** 2 / reference["positives"]
    return _check(total / n_rows, reference["mean_score"], variance)


def _check(value: float, expected: float, variance: float) -> dict[str, Any]:
    chance = _STANDARD_ERRORS * math.sqrt(variance)
    low = max(min(expected - chance, expected / _MATERIAL_RATIO), 0)
    high = max(expected + chance, expected * _MATERIAL_RATIO)
    alarm = not low <= value <= high
    return {"value": value, "expected": expected, "low": low, "high": high, "alarm": alarm}


def _alarms(result: dict[str, Any]) -> list[str]:
    sentences = {
        "cost": "the decisions cost {value:,.2f}, where {expected:,.2f} was expected",
        "positives": "there were {value:,} positives, where training's rate gives {expected:,.0f}",
        "mean_score": "the mean score is {value:.3g}, and was {expected:.3g}",
        "score": "the scores have shifted (stability index {psi:.2f})",
    }
    return [
        sentence.format(**result[key])
        for key, sentence in sentences.items()
        if result[key] and result[key]["alarm"]
    ] + [
        f"`{name}` has shifted (stability index {found['psi']:.2f})"
        for name, found in result["columns"].items()
        if found["alarm"]
    ]
