import numpy as np
import pandas as pd
import pytest

import csloss
from csloss import InputError


@pytest.fixture(scope="module")
def watched(article_costs):
    return csloss.train(
        csloss.simulate_cards(40_000), "fraud", **article_costs, model="trees", folds=2
    )


def period(seed, **changes):
    """About 100 frauds, in a later month."""
    cards = csloss.simulate_cards(7_250, seed=100 + seed, **changes)
    return cards.assign(time=cards["time"] + np.timedelta64(60, "D"))


def test_unchanged_periods_are_quiet(watched):
    assert sum(bool(csloss.monitor(watched, period(seed))["alarms"]) for seed in range(30)) <= 3


def test_a_doubled_fraud_rate_raises_an_alarm(watched):
    periods = [period(seed, fraud_odds=3) for seed in range(30)]
    assert np.mean([cards["fraud"].sum() for cards in periods]) == pytest.approx(200, rel=0.1)
    assert sum(bool(csloss.monitor(watched, cards)["alarms"]) for cards in periods) >= 27


def test_one_huge_missed_fraud_is_no_alarm_and_many_are(watched):
    cards = period(0)
    passed = cards.index[watched.decide(cards)["action"] == "pass"]
    costly = cards["amount"][passed].nlargest(25).index
    one = csloss.monitor(watched, cards.assign(fraud=cards["fraud"] | (cards.index == costly[0])))
    assert one["cost"]["value"] > one["cost"]["expected"] and not one["alarms"]
    many = csloss.monitor(watched, cards.assign(fraud=cards["fraud"] | cards.index.isin(costly)))
    assert many["cost"]["alarm"]


def test_a_shifted_column_is_named_without_labels(watched):
    cards = period(0).drop(columns="fraud")
    found = csloss.monitor(watched, cards.assign(basket_score=cards["basket_score"] * 100))
    assert [name for name, shift in found["columns"].items() if shift["alarm"]] == ["basket_score"]
    assert found["cost"] is None
    assert "`merchant`" in str(csloss.monitor(watched, cards.assign(merchant="new"))["alarms"])


def test_only_the_labels_that_have_arrived_count(watched):
    cards = period(1)
    arrived = cards[:3_000]
    words = cards["fraud"].map({1: "Yes", 0: "no"}).where(cards.index < 3_000)
    found = csloss.monitor(watched, cards.assign(fraud=words))
    flagged = watched.decide(arrived)["action"] == "flag"
    by_hand = 3 * flagged.sum() + (arrived["amount"] * arrived["fraud"])[~flagged].sum()
    assert (found["labelled_rows"], found["cost"]["value"]) == pytest.approx((3_000, by_hand))
    with pytest.raises(InputError, match="row 3000: `pending`"):
        csloss.monitor(watched, cards.assign(fraud=words.fillna("pending")))


def test_a_cost_trained_policy_has_no_expected_cost(cost_policy, new_cards):
    found = csloss.monitor(cost_policy, new_cards)
    assert found["cost"]["value"] > 0 and found["cost"]["expected"] is None


def test_the_usual_bursts_of_a_log_raise_few_alarms():
    """Frauds come a breached terminal at a time, so their count varies more than a coin's."""
    rng = np.random.default_rng(0)

    def log(first_day, days, odds=1):
        day = np.repeat(np.arange(days), 200)
        rate = 0.03 * odds * rng.gamma(1, size=days)[day]
        time = np.datetime64("2026-01-01") + (first_day + day).astype("timedelta64[D]")
        x = rng.normal(size=len(day))
        return pd.DataFrame({"time": time, "x": x, "y": rng.random(len(day)) < rate})

    policy = csloss.train(log(0, 120), "y", cost_fn=50, cost_fp=1, model="linear", gap=0)
    usual, fourfold = (
        [csloss.monitor(policy, log(120, 14, odds))["positives"]["alarm"] for _ in range(20)]
        for odds in (1, 4)
    )
    assert sum(usual) <= 2 and sum(fourfold) >= 16


def test_positives_that_are_confirmed_first_raise_no_alarm_unless_they_are_too_many(watched):
    def alarms(seed, positives_arrived, **changes):
        cards = period(seed, **changes)
        share = np.where(cards["fraud"], positives_arrived, 0.3)
        arrived = np.random.default_rng(seed).random(len(cards)) < share
        found = csloss.monitor(watched, cards.assign(fraud=cards["fraud"].where(arrived)))
        return found["positives"]["alarm"] or found["cost"]["alarm"]

    assert sum(alarms(seed, 1) for seed in range(8)) == 0
    assert sum(alarms(seed, 1, fraud_odds=4) for seed in range(4)) == 4
    # Where labels arrive at one pace, those that have arrived are enough.
    assert sum(alarms(seed, 0.3, fraud_odds=4) for seed in range(8)) >= 6
