"""How often `train` says "This policy pays", on small tables with the faults of real ones.

It uses only what release 0.1.0 had, so that it can be run on that too.
"""

import itertools

import numpy as np
import pandas as pd

import csloss
from benchmarks.timing import markdown

COSTS = {"cost_fn": "amount", "cost_fp": 5, "cost_tp": 5}
FAULTS = ("bursts", "customers", "copies", "late labels")
REAL_MARGIN = 0.3
_DAYS, _FRESH_ROWS = 120, 20_000


def drawn_table(seed, signal):
    """A table with a random mix of the faults, later rows of other customers, and the faults."""
    rng = np.random.default_rng([seed, signal])
    faults = [fault for fault in FAULTS if rng.random() < 0.5] or [str(rng.choice(FAULTS))]
    world = {
        "faults": faults,
        "rate": rng.uniform(0.04, 0.1),
        "strength": rng.uniform(2, 3.5) * signal,
    }
    table = _rows(rng, int(rng.integers(2_000, 5_000)), 0, **world)
    fresh = _rows(rng, _FRESH_ROWS, _DAYS, **world)
    if "late labels" in faults:
        reported = table["day"] + rng.uniform(3, 14, len(table))
        table["fraud"] &= reported < _DAYS
    if "copies" in faults and rng.random() < 0.5:
        table = pd.concat([table, *[table[table["fraud"]]] * int(rng.integers(1, 5))])
    elif "copies" in faults:
        again = table.sample(frac=rng.uniform(0.3, 1), random_state=rng)
        table = pd.concat([table.assign(source="first"), again.assign(source="second")])
    dated = {"bursts", "late labels"} & set(faults) or rng.random() < 0.5
    dropped = ["day", *([] if dated else ["at"]), *([] if rng.random() < 0.5 else ["customer"])]
    return table.drop(columns=dropped), fresh.assign(source="first"), faults


def _rows(rng, n_rows, first_day, faults, rate, strength):
    """A customer's rows come within a few days, and share the customer's traits and label."""
    visits = int(rng.integers(4, 15)) if "customers" in faults else 1
    n_customers = n_rows // visits
    traits, day = rng.normal(size=(3, n_customers)), rng.uniform(0, _DAYS, n_customers)
    risk = strength * (traits[0] + 0.5 * traits[1] ** 2) / 1.2 + rng.logistic(size=n_customers)
    if "bursts" in faults:
        risk += 3.5 * (rng.random(_DAYS) < 0.08)[day.astype(int)]
    who = np.arange(n_customers).repeat(visits)
    day = (day[who] + (visits > 1) * rng.uniform(0, 2, len(who))) % _DAYS + first_day
    return pd.DataFrame(
        {
            "day": day,
            "at": pd.Timestamp("2026-01-01") + pd.to_timedelta((day * 86_400).round(), "s"),
            "customer": [f"C{first_day}-{number}" for number in who],
            "score": traits[0, who].round(3),
            "income": np.exp(10 + 0.5 * traits[1, who]).round(),
            "age": (45 + 12 * traits[2, who]).round(),
            "region": rng.choice(list("ABCDEF"), n_customers)[who],
            "basket": rng.poisson(3, len(who)),
            "amount": rng.lognormal(4, 0.8, len(who)).round(2),
            "fraud": (risk > np.quantile(risk, 1 - rate))[who],
        }
    ).sort_values("day", ignore_index=True)


def outcome(seed, signal, model):
    """Whether it says that it pays, and by how much it really beats the base-rate rule."""
    table, fresh, _ = drawn_table(seed, signal)
    try:
        policy = csloss.train(table, "fraud", **COSTS, model=model)
    except csloss.InputError:
        return False, np.inf  # A refusal counts against it wherever there was something to save.
    y, amount = fresh["fraud"], fresh["amount"]
    by_policy, by_rate = (
        csloss.savings_score(y, flagged, **COSTS | {"cost_fn": amount})
        for flagged in (policy.decide(fresh)["action"] == "flag", y.mean() * amount > 5)
    )
    return "This policy pays" in " ".join(str(policy).split()), by_policy - by_rate


def verdicts(draws, model):
    empty = [outcome(seed, False, model)[0] for seed in range(draws)]
    real = (outcome(seed, True, model) for seed in itertools.count())
    paying = itertools.islice((pays for pays, margin in real if margin >= REAL_MARGIN), draws)
    rows = [
        ["nothing carries over to fresh rows", f"{sum(empty)} of {draws}"],
        [f"real savings pass the base-rate rule's by {REAL_MARGIN}", f"{sum(paying)} of {draws}"],
    ]
    return markdown(["tables where", 'says "This policy pays"'], rows)
