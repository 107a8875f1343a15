"""Tables and options under which a careless estimate would mislead."""

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss import InputError, InputWarning


def test_rivals_keep_to_the_capacity(quick, cards):
    table = cards.assign(score=cards["recent_purchases"] + cards["basket_score"])
    found = quick(table, capacity={"flag": "1%"}, incumbent="score").evidence
    assert quick(cards).evidence["baseline_action"] == "flag"
    assert found["baseline_action"] == "pass"
    assert found["alerts"] <= 60
    share = found["verdicts"]["incumbent"]["against"].split("flag ")[1].split("%")[0]
    assert float(share) <= 1


@pytest.mark.parametrize(("capacity", "flagged"), [("5%", []), ("20%", ["swipe"])])
def test_where_gains_tie_the_saved_policy_does_what_was_measured(capacity, flagged):
    channel = np.tile(["swipe", "chip", "chip", "online", "chip"] + ["online"] * 5, 400)
    risk = pd.Series(channel).map({"swipe": 0.4, "online": 0.1, "chip": 0.01})
    table = pd.DataFrame({"channel": channel, "y": np.random.default_rng(0).random(4_000) < risk})
    policy = csloss.train(
        table, "y", cost_fn=100, cost_fp=3, model="linear", capacity={"flag": capacity}
    )
    alerts = policy.decide(table)["action"] == "flag"
    assert alerts.equals(table["channel"].isin(flagged))
    assert policy.evidence["alerts"] == alerts.sum()
    assert (
        policy.evidence["cost"]
        == 100 * (table["y"] & ~alerts).sum() + 3 * (~table["y"] & alerts).sum()
    )
    assert "Many rows tie" in " ".join(str(policy).split())


def test_copies_of_rows_do_not_inflate_the_estimate(quick, cards):
    table, options = (
        cards[:1_000].drop(columns="ref"),
        {"model": "trees", "time": "none", "folds": 2},
    )
    once, copied = (quick(pd.concat([table] * n), **options).evidence for n in (1, 4))
    assert "they count as 999 cases" in copied["validation"] and "cases" not in once["validation"]
    assert copied["savings"]["value"] < once["savings"]["value"] + 0.1


def test_what_ifs_and_monitoring_use_the_weights(quick, cards, new_cards):
    def thinned(table):
        kept = table[(table["fraud"] == 1) | (table.index % 5 == 0)]
        return kept.assign(w=np.where(kept["fraud"], 1, 5), customer=kept.index // 3)

    before, kept = quick(thinned(cards), weight="w", group="customer"), thinned(new_cards)
    after = before.with_costs(cost_fp=12)

    def cost(policy):
        flagged = policy.decide(kept)["action"] == "flag"
        costs = {"cost_fn": kept["amount"], "cost_fp": 12, "cost_tp": 3}
        return csloss.total_cost(kept["fraud"], flagged, **costs, sample_weight=kept["w"])

    found = csloss.what_if(before, after, kept)
    assert found["gain"]["value"] == pytest.approx(cost(before) - cost(after))
    assert csloss.monitor(before, kept)["alarms"] == []


def test_a_column_that_the_table_was_sorted_by_is_still_watched(quick, cards, new_cards):
    policy = quick(cards.sort_values("account_days").assign(size=lambda t: t.pop("account_days")))
    found = csloss.monitor(policy, new_cards.assign(size=new_cards["account_days"] * 100))
    assert found["columns"]["size"]["alarm"] and found["not_watched"] == ["time"]


@pytest.mark.parametrize(
    "leak",
    [
        lambda t: np.where(t["fraud"], t.index % 3 == 0, np.nan),
        lambda t: np.where(t["fraud"], "chargeback", np.where(t.index % 2, "settled", "cleared")),
    ],
)
def test_subtler_leaks_are_refused_unless_included(quick, cards, leak):
    with pytest.raises(InputError, match="`later` gives away the label"):
        quick(cards.assign(later=leak))
    assert "later" in quick(cards.assign(later=leak), include="later").columns


def test_measurements_are_not_taken_for_identifiers(quick, cards):
    rng = np.random.default_rng(0)
    table = cards[:800].assign(
        risk_index=rng.integers(0, 100, 800),
        salary=rng.choice(np.arange(20_000, 99_999), 800, replace=False),
        customer_id=np.arange(800) // 2,
    )
    policy = quick(table[table.columns[::-1]])
    assert {"risk_index", "salary"} <= set(policy.columns) and policy.id == "ref"


def test_the_order_of_columns_changes_nothing(quick, cards):
    reordered = quick(cards[cards.columns[::-1]], model="trees", folds=2)
    assert reordered.scorer.model.graph == quick(cards, model="trees", folds=2).scorer.model.graph


def test_a_yes_may_be_spelled_another_way_when_deciding(quick, cards):
    table = cards.assign(online=cards["channel"] == "online").drop(columns="channel")
    policy = quick(table)
    assert policy.decide(table.astype({"online": int})).equals(policy.decide(table))


def test_f_may_stand_for_fraud(quick, cards):
    letters = cards.assign(fraud=np.where(cards["fraud"], "F", "N"))
    assert quick(letters, positive="F").evidence["cost"] == quick(cards).evidence["cost"]


def test_a_cost_that_is_both_a_number_and_a_column_is_refused(quick, cards):
    with pytest.raises(InputError, match="both a number and a column"):
        quick(cards.rename(columns={"basket_score": "3"}), cost_fp="3")


def test_costs_that_reward_a_false_alarm_are_pointed_out(quick, cards):
    refunds = cards.assign(amount=cards["amount"].where(cards.index != 9, -500))
    with pytest.warns(InputWarning, match="on 1 rows, such as row 9"):
        assert "-500" in str(quick(refunds, cost_fp="3 + amount / 10"))
