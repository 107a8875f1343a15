import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator


@pytest.fixture(scope="session")
def failed_checks():
    """scikit-learn's checks that an estimator fails.

    One that draws rows at random treats a weight and repeated rows alike only on average, as
    scikit-learn's own forests do.
    """

    def run(estimator, draws_rows=False):
        by_chance = {"check_sample_weight_equivalence_on_dense_data": "draws rows at random"}
        expected = by_chance if draws_rows else None
        results = check_estimator(
            estimator, expected_failed_checks=expected, on_skip=None, on_fail=None
        )
        assert len(results) > 40
        return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}

    return run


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
