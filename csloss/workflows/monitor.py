"""Whether new rows still look like training's, and whether they cost what was expected."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from csloss.costs import money
from csloss.costs.decision import sigmoid
from csloss.errors import InputError
from csloss.evaluation import drift
from csloss.files import PathLike, plain_json
from csloss.policy.outcomes import known_outcomes, row_weights
from csloss.policy.policy import Policy, Table, load
from csloss.policy.scoring import Scored
from csloss.tables import ReadOptions
from csloss.tables.user_table import UserTable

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
    source, reference = UserTable.of(data, read), policy.reference
    columns = {k: v for k, v in reference["columns"].items() if k in policy.scorer.kinds}
    bins, tally = reference | {"columns": columns}, _Outcomes()
    counts: list[Any] = [0] * (len(columns) + 1)
    n_rows, score_sum, squared_weights = 0, 0.0, 0.0
    for scored, expected, action in policy.decided(source, extra=policy.outcome_columns(source)):
        weight = row_weights(scored.frame, policy.weight)
        found = drift.bin_counts(scored, policy.scorer.encoder, bins, weight)
        counts = [before + more for before, more in zip(counts, found, strict=True)]
        n_rows += len(weight)
        score_sum += (weight * sigmoid(scored.logits)).sum()
        squared_weights += (weight**2).sum()
        if policy.target in scored.frame:
            outcomes = known_outcomes(scored.frame[policy.target], policy.labels)
            tally.add(scored, expected, action, weight, *outcomes)
    if not squared_weights:
        raise InputError(f"the weight `{policy.weight}` is 0 in every row")
    total = counts[0].sum()
    effective_rows, level = total**2 / squared_weights, _DRIFT_CHANCE / len(counts)
    score, *shifts = (
        drift.shift(entry["shares"], reference["rows"], count, effective_rows, level)
        for entry, count in zip([reference["score"], *columns.values()], counts, strict=True)
    )
    ranked = sorted(zip(columns, shifts, strict=True), key=lambda item: -item[1]["psi"])
    result = {
        "rows": n_rows,
        "labelled_rows": tally.rows,
        "score": score,
        "mean_score": _mean_score(score_sum / total, effective_rows, reference),
        "columns": dict(ranked),
        "not_watched": [name for name in policy.columns if name not in columns],
        "positives": tally.positives_check(reference) if tally.weight else None,
        "cost": tally.cost_check(policy) if tally.weight else None,
    }
    return plain_json({"alarms": _alarms(result)} | result)


@dataclass
class _Outcomes:
    """Sums over the labelled rows."""

    rows: int = 0
    weight: float = 0.0
    positives: float = 0.0
    positive_rows: int = 0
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
        weight: np.ndarray,
        known: np.ndarray,
        y: np.ndarray,
    ) -> None:
        weight, action, proba = weight[known], action[known], sigmoid(scored.logits[known])
        costs = scored.costs[known] * weight[:, None, None]
        cost = money.chosen(money.action_costs(y, costs), action)
        forecast = money.chosen(expected[known], action) * weight
        swing = money.chosen(costs[:, 1] - costs[:, 0], action)
        if weight.size and np.ptp(weight):
            # Rows were then kept by their class, so the spread is the one that is seen.
            proba = y * 1.0
            self.variance += ((cost - forecast) ** 2).sum()
        self.rows += len(y)
        self.weight += weight.sum()
        self.positives += weight[y].sum()
        self.positive_rows += int(y.sum())
        self.cost += cost.sum()
        self.expected += forecast.sum()
        self.variance += (proba * (1 - proba) * swing**2).sum()
        self.at_risk += (proba * np.abs(swing)).sum()
        self.largest_surprise = (cost - forecast).max(initial=self.largest_surprise)

    def positives_check(self, reference: dict[str, Any]) -> dict[str, Any]:
        """Against the training rate, which is itself known only so well."""
        rate = reference["positive_share"]
        usual = rate * self.weight
        each = self.positives / self.positive_rows if self.positives else self.weight / self.rows
        variance = (1 - rate) * usual * (each + usual / reference["positives"]) + each**2
        return _check(self.positives, usual, variance)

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


def _mean_score(mean: float, n_rows: float, reference: dict[str, Any]) -> dict[str, Any]:
    """Rare high scores are most of the mean, and too few to move the stability index."""
    variance = reference["score_variance"] / n_rows
    variance += reference["mean_score"] ** 2 / reference["positives"]
    return _check(mean, reference["mean_score"], variance)


def _check(value: float, expected: float, variance: float) -> dict[str, Any]:
    chance = _STANDARD_ERRORS * math.sqrt(variance)
    low = max(min(expected - chance, expected / _MATERIAL_RATIO), 0)
    high = max(expected + chance, expected * _MATERIAL_RATIO)
    alarm = not low <= value <= high
    return {"value": value, "expected": expected, "low": low, "high": high, "alarm": alarm}


def _alarms(result: dict[str, Any]) -> list[str]:
    sentences = {
        "cost": "the decisions cost {value:,.2f}, where {expected:,.2f} was expected",
        "positives": "{value:,.0f} positives, where the usual rate gives {expected:,.0f}",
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
