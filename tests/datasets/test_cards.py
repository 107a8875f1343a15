import hashlib
import io
import json
from urllib.error import URLError
from urllib.response import addinfourl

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


@pytest.fixture
def openml(monkeypatch, tmp_path):
    """Answers scikit-learn's requests from a dict of pages, so its checks and parser do run."""
    pages = {}

    def urlopen(request):
        url = request.full_url.replace("//api.", "//www.")  # The host differs between releases.
        if url not in pages:
            raise URLError("no route")
        return addinfourl(io.BytesIO(pages[url].encode()), {}, url)

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return pages


def card_pages(time_is_served):
    arff = (
        "@relation creditcard\n@attribute Time numeric\n@attribute V1 numeric\n"
        "@attribute Amount numeric\n@attribute Class {'0','1'}\n@data\n0,0.5,10,'0'\n7,-1,20,'1'\n"
    )
    api, url = "https://www.openml.org/api/v1/json/data", "https://openml.org/data/v1/download/1"
    about = {"id": "1597", "name": "creditcard", "version": "1", "status": "active"}
    about |= {"format": "ARFF", "description": "", "url": url}
    about["md5_checksum"] = hashlib.md5(arff.encode()).hexdigest()
    features = [
        {
            "index": str(at),
            "name": name,
            "data_type": "nominal" if name == "Class" else "numeric",
            "is_target": json.dumps(name == "Class"),
            "is_ignore": "false",
            "is_row_identifier": json.dumps(name == "Time" and not time_is_served),
            "number_of_missing_values": "0",
        }
        for at, name in enumerate(["Time", "V1", "Amount", "Class"])
    ]
    qualities = [{"name": "NumberOfInstances", "value": "2"}]
    return {
        f"{api}/1597": json.dumps({"data_set_description": about}),
        f"{api}/features/1597": json.dumps({"data_features": {"feature": features}}),
        f"{api}/qualities/1597": json.dumps({"data_qualities": {"quality": qualities}}),
        url: arff,
    }


@pytest.mark.parametrize("time", [{}, {"Time": [0, 7]}], ids=["without Time", "with Time"])
def test_the_real_set_comes_with_a_0_or_1_class_and_is_cached(openml, time):
    expected = time | {"V1": [0.5, -1], "Amount": [10, 20], "Class": [0, 1]}
    openml.update(card_pages(bool(time)))
    assert fetch_creditcard().to_dict("list") == expected
    openml.clear()
    assert fetch_creditcard().to_dict("list") == expected


@pytest.mark.filterwarnings("ignore:A network error")
def test_offline_it_says_what_to_do(openml):
    with pytest.raises(InputError, match=r"no route.*Download creditcard\.csv.*--target Class"):
        fetch_creditcard()
