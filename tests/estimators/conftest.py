import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def frauds():
    """Training rows and labels, then new ones. The amount says nothing of the label."""
    rng = np.random.default_rng(0)
    n_rows = 4000
    X = pd.DataFrame(
        {
            "risk": rng.normal(size=n_rows),
            "shop": rng.choice(["food", "fuel", "web"], n_rows),
            "amount": rng.lognormal(3, 1.2, n_rows),
        }
    )
    logits = 1.3 * X["risk"] + (X["shop"] == "web") - 3
    y = pd.Series(np.where(rng.logistic(size=n_rows) < logits, "fraud", "legit"))
    return X[:2000], y[:2000], X[2000:], y[2000:]
