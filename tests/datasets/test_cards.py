from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from csloss import InputError, simulate_cards
from csloss.datasets.cards import fetch_creditcard


@pytest.fixture(scope="module")
def cards():
    return simulate_cards(with_truth=True)


def test_the_seed_fixes_the_table_and_the_truth_is_hidden():
    table = simulate_cards(500, seed=1)
    assert table.equals(simulate_cards(500, seed=1, with_truth=True).drop(columns="true_proba"))
    assert not table.equals(simulate_cards(500, seed=2))


def test_frauds_are_rare_amounts_heavy_tailed_and_rows_in_time_order(cards):
    assert 0.005 < cards["fraud"].mean() < 0.02
    assert cards["amount"].max() > 100 * cards["amount"].median() > cards["amount"].min() > 0
    assert cards["time"].is_monotonic_increasing


def test_the_true_probabilities_are_calibrated(cards):
    proba = cards["true_proba"]
    for _, rows in cards.groupby(np.digitize(proba, [0.001, 0.01, 0.1, 0.5])):
        deviation = np.sqrt((rows["true_proba"] * (1 - rows["true_proba"])).sum())
        assert abs(rows["fraud"].sum() - rows["true_proba"].sum()) < 4 * deviation


def test_the_signal_is_not_linear(cards):
    X = pd.get_dummies(cards.drop(columns=["time", "fraud", "true_proba"]), dtype=float)
    X, y = (X - X.mean()) / X.std(), cards["fraud"]
    linear = LogisticRegression().fit(X, y).predict_proba(X)
    assert log_loss(y, cards["true_proba"]) < 0.8 * log_loss(y, linear)


def test_fraud_odds_multiplies_every_rows_odds():
    p, q = (simulate_cards(100, fraud_odds=odds, with_truth=True)["true_proba"] for odds in (1, 3))
    np.testing.assert_allclose(q / (1 - q), 3 * p / (1 - p))


@pytest.mark.parametrize("labels", [["0", "1"], ["'0'", "'1'"]], ids=["bare", "quoted"])
def test_the_real_set_comes_with_a_0_or_1_class(labels, monkeypatch):
    def openml(*, data_id, **options):
        assert data_id == 1597
        assert options.get("cache", True)
        data = pd.DataFrame({"V1": [0.5, -1.0], "Amount": [10.0, 20.0]})
        return SimpleNamespace(data=data, target=pd.Series(labels, dtype="category"))

    monkeypatch.setattr("sklearn.datasets.fetch_openml", openml)
    table = fetch_creditcard()
    assert table.to_dict("list") == {"V1": [0.5, -1], "Amount": [10, 20], "Class": [0, 1]}


def test_offline_it_says_what_to_do(monkeypatch):
    def offline(**options):
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", offline)
    with pytest.raises(InputError, match=r"no route.*Download creditcard\.csv.*--target Class"):
        fetch_creditcard()
