"""How often intervals, verdicts and alarms are right, on simulated cards with a known truth."""

import numpy as np

import csloss
from benchmarks import messy_tables
from benchmarks.timing import markdown

COSTS = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}
ROWS_PER_POSITIVE = 72.5
_POPULATION = 200_000


def coverage(draws, model):
    """The truth is what the saved policy is expected to save on new rows, by their true risks."""
    rows = []
    for positives, spread in ((100, 1.3), (100, 2.0), (30, 1.3)):
        n_rows = round(positives * ROWS_PER_POSITIVE)
        new = csloss.simulate_cards(_POPULATION, seed=10**6, amount_spread=spread, with_truth=True)
        at_risk, hits = (new["true_proba"] * new["amount"]).to_numpy(), np.zeros(2)
        baseline = min(at_risk.mean(), 3)
        for seed in range(draws):
            cards = csloss.simulate_cards(n_rows, seed=seed, amount_spread=spread)
            policy = csloss.train(cards, "fraud", **COSTS, model=model, seed=seed, time="none")
            saved = baseline - np.where(policy.decide(new)["action"] == "flag", 3, at_risk).mean()
            truths = {"saved": saved * n_rows, "savings": saved / baseline}
            hits += [_holds(policy.evidence[name], truth) for name, truth in truths.items()]
        rows.append([positives, spread, *(f"{hit / draws:.1%}" for hit in hits)])
    return markdown(["positives", "sigma of log amount", "money saved", "savings"], rows)


def false_verdicts(draws, model):
    verdicts = []
    for seed in range(draws):
        cards = csloss.simulate_cards(round(100 * ROWS_PER_POSITIVE), seed=seed)
        cards["fraud"] = np.random.default_rng(seed).permutation(cards["fraud"])
        policy = csloss.train(cards, "fraud", **COSTS, model=model, seed=seed)
        verdicts.append(policy.evidence["verdicts"]["base_rate"]["verdict"])
    found, counts = np.unique(verdicts, return_counts=True)
    return markdown(["verdict on shuffled labels", "runs"], list(zip(found, counts, strict=True)))


def verdicts(draws, model):
    return messy_tables.verdicts(draws, model)


def alarms(draws, model):
    """Ten policies, each trained on about 500 positives, share the periods."""
    n_rows = round(100 * ROWS_PER_POSITIVE)
    trained = (csloss.simulate_cards(5 * n_rows, seed=seed) for seed in range(10))
    policies = [csloss.train(cards, "fraud", **COSTS, model=model) for cards in trained]
    rows = []
    # Odds three times as high double the rate, as the riskiest rows are near certain already.
    for name, odds in (("unchanged", 1), ("fraud rate doubled", 3)):
        periods = (
            csloss.simulate_cards(n_rows, seed=100 + n, fraud_odds=odds) for n in range(draws)
        )
        found = [csloss.monitor(policies[n % 10], cards) for n, cards in enumerate(periods)]
        positives = np.mean([one["positives"]["value"] for one in found])
        rows.append(
            [name, f"{positives:.0f}", f"{np.mean([bool(one['alarms']) for one in found]):.1%}"]
        )
    return markdown(["period", "mean positives", "alarms"], rows)


def _holds(interval, truth):
    return interval["low"] <= truth <= interval["high"]
