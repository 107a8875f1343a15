import numpy as np
import pandas as pd
import pytest

import csloss


@pytest.fixture
def messy_log():
    """Makes small unsorted logs with tied times, gaps in every column, refunds and outliers."""

    def make(seed, n_rows=250, days=60):
        rng = np.random.default_rng(seed)
        tick = rng.choice([1, 3_600, 86_400])

        def sometimes_missing(values):
            return pd.Series(values).mask(rng.random(n_rows) < 0.08)

        seconds = rng.integers(days * 86_400, size=n_rows) // tick * tick
        amount = np.exp(rng.normal(3, 1.2, n_rows)).round(2) * rng.choice([1, 1, 1, -1, 0], n_rows)
        amount[rng.integers(n_rows)] = 9e10
        return pd.DataFrame(
            {
                "at": np.datetime64("2026-01-01") + seconds.astype("timedelta64[s]"),
                "card": sometimes_missing(rng.integers(8, size=n_rows)),
                "shop": sometimes_missing(rng.choice(list("abcdef"), n_rows)),
                "device": sometimes_missing(rng.choice(list("xyz"), n_rows)),
                "amount": sometimes_missing(amount),
                "fraud": sometimes_missing((rng.random(n_rows) < 0.4).astype(float)),
            }
        )

    return make


@pytest.fixture(scope="session")
def options():
    costs = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}
    return {"target": "fraud", **costs, "entity": ["card", "terminal"], "gap": "5d"}


@pytest.fixture(scope="session")
def log():
    return csloss.simulate_log(40_000, days=100)


@pytest.fixture(scope="session")
def past(log):
    return log[:32_000]


@pytest.fixture(scope="session")
def new(log):
    return log[32_000:]


@pytest.fixture(scope="session")
def policy(past, options):
    return csloss.train(past, **options, model="trees", folds=2)
