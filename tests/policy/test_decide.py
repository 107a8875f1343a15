import pickle

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss import InputError, InputWarning


def test_decisions_follow_the_cost_arithmetic(policy, new_cards):
    decided = policy.decide(new_cards)
    assert list(decided)[:-1] == [
        "ref",
        "action",
        "proba",
        "expected_cost_pass",
        "expected_cost_flag",
    ]
    assert decided["ref"].tolist() == new_cards["ref"].tolist()
    at_risk = decided["proba"] * new_cards["amount"]
    np.testing.assert_allclose(decided["expected_cost_pass"], at_risk)
    assert decided["action"].tolist() == np.where(at_risk > 3, "flag", "pass").tolist()


@pytest.mark.parametrize("name", ["policy", "cost_policy", "review_policy"])
def test_one_row_a_batch_and_other_column_orders_agree(name, new_cards, request):
    policy, rows = request.getfixturevalue(name), new_cards[:400]
    batch = policy.decide(rows).drop(columns="ref")
    one_by_one = pd.DataFrame([policy.decide_one(row) for row in rows.to_dict("records")])
    pd.testing.assert_frame_equal(one_by_one, batch, rtol=1e-4, atol=1e-5)
    reordered = rows[rows.columns[::-1]].rename(columns=str.upper).assign(unused="x")
    assert policy.decide(reordered)["action"].equals(batch["action"])
    assert batch["action"].nunique() == len(policy.actions)


def test_one_row_may_come_as_text(policy, new_cards):
    row = new_cards.iloc[1].to_dict()
    as_text = {name.title(): str(value) for name, value in row.items()}
    assert policy.decide_one(as_text) == policy.decide_one(row)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": None}, "`amount` is missing"),
        ({"amount": float("nan")}, "`amount` is missing"),
        ({"device_score": float("inf")}, "`device_score`.* infinite"),
        ({"device_score": "high"}, "`device_score`.* not a number"),
    ],
)
def test_bad_values_are_named(policy, new_cards, change, message):
    row = new_cards.iloc[1].to_dict() | change
    with pytest.raises(InputError, match=message):
        policy.decide_one(row)
    with pytest.raises(InputError, match=message):
        policy.decide(pd.DataFrame([row]))


def test_a_missing_column_is_named(policy, new_cards):
    with pytest.raises(InputError, match="no column `channel`"):
        policy.decide(new_cards.drop(columns="channel"))
    with pytest.raises(InputError, match="no column `channel`"):
        policy.decide_one(new_cards.drop(columns="channel").iloc[0].to_dict())


def test_unseen_categories_are_decided_and_counted(policy, new_cards):
    rows = new_cards[:50]
    shouted = rows.assign(channel=" " + rows["channel"].str.upper())
    assert policy.decide(shouted).equals(policy.decide(rows))
    with pytest.warns(InputWarning, match="50 in `channel`"):
        assert len(policy.decide(rows.assign(channel="phone"))) == 50
    assert policy.decide_one(rows.iloc[1].to_dict() | {"channel": "phone"})["unseen"] == ["channel"]


def test_reasons_give_the_sums_and_the_cause(policy, new_cards):
    decided = policy.decide(new_cards, reasons=True)
    assert decided["reason"].notna().equals(decided["action"] == "flag")
    row = new_cards.iloc[1].to_dict() | {"amount": 5_000, "recent_purchases": 9}
    found = policy.decide_one(row, reason=True)
    assert f"cost {found['expected_cost_pass']:,.2f} and flag 3.00" in found["reason"]
    assert "recent_purchases = 9" in found["reason"]


@pytest.mark.parametrize(("limit", "count"), [(20, 20), ("1%", 30)])
def test_capacity_keeps_the_largest_gains(policy, new_cards, limit, count, tmp_path):
    gain = policy.decide(new_cards)["expected_cost_pass"]
    new_cards.to_parquet(tmp_path / "new.parquet", row_group_size=500)
    for table in (new_cards, tmp_path / "new.parquet"):
        flagged = policy.decide(table, capacity={"flag": limit})["action"] == "flag"
        assert set(np.flatnonzero(flagged)) == set(gain.nlargest(count).index)


def test_capacity_by_day_sends_the_rest_to_their_next_best(review_policy, new_cards):
    free = review_policy.decide(new_cards)
    limited = review_policy.decide(new_cards, capacity={"review": "1/day"}, time="time")
    reviews = [
        (d["action"] == "review").groupby(new_cards["time"].dt.date).sum() for d in (free, limited)
    ]
    assert reviews[1].equals(reviews[0].clip(upper=1))
    moved = limited[limited["action"] != free["action"]]
    blocks = moved["expected_cost_block"] < moved["expected_cost_pass"]
    assert len(moved) and moved["action"].tolist() == np.where(blocks, "block", "pass").tolist()


def test_a_stored_cutoff_meets_the_capacity_on_average(cards, new_cards, article_costs):
    limited = csloss.train(
        cards, "fraud", **article_costs, model="linear", time="time", capacity={"flag": "6/day"}
    )
    new = csloss.simulate_cards(6_000, seed=5, fraud_odds=5)
    flagged = limited.decide(new)["action"] == "flag"
    assert flagged.sum() / 30 == pytest.approx(6, rel=0.25)
    assert [
        limited.decide_one(r)["action"] == "flag" for r in new[:300].to_dict("records")
    ] == flagged[:300].tolist()
    dearer = limited.with_costs(cost_fp=9)
    with pytest.raises(InputError, match="set under the old costs"):
        dearer.decide(new)
    assert (dearer.decide(new, capacity={"flag": 5})["action"] == "flag").sum() == 5


def test_new_costs_change_decisions_and_not_probabilities(review_policy, new_cards):
    dearer = review_policy.with_costs(analyst=1e6)
    before, after = review_policy.decide(new_cards), dearer.decide(new_cards)
    assert after["proba"].equals(before["proba"])
    assert set(after["action"]) == {"pass", "block"}
    assert "Costs were changed after training" in str(dearer)
    found = csloss.what_if(review_policy, dearer, new_cards)
    assert found["changed_rows"] == (before["action"] == "review").sum()
    assert found["gain"]["value"] == pytest.approx(1e6 * found["changed_rows"], rel=1e-3)
    assert found["verdict"] == "better"


def test_a_cost_trained_policy_has_a_score_and_refuses_the_rest(cost_policy, new_cards):
    decided = cost_policy.decide(new_cards)
    assert list(decided) == ["ref", "action", "score", "policy_fingerprint"]
    assert (decided["action"] == "flag").equals(decided["score"] > 0)
    with pytest.warns(InputWarning, match="`amount` is outside training's range"):
        assert set(cost_policy.decide(new_cards.assign(amount=-50))["action"]) == {"pass"}
    with pytest.raises(InputError, match="--loss bce"):
        cost_policy.with_costs(cost_fp=5)
    with pytest.raises(InputError, match="--loss bce"):
        cost_policy.decide(new_cards, capacity={"flag": 5})


def test_a_policy_can_go_to_a_worker_process(policy, new_cards):
    assert pickle.loads(pickle.dumps(policy)).decide(new_cards).equals(policy.decide(new_cards))


def test_one_actions_overflow_may_take_another_that_has_room(review_policy, new_cards):
    alone = review_policy.decide(new_cards, capacity={"block": 5})["action"]
    for both in ({"review": 2_000, "block": 5}, {"block": 5, "review": 2_000}):
        assert review_policy.decide(new_cards, capacity=both)["action"].equals(alone)
    tight = review_policy.decide(new_cards, capacity={"review": 9, "block": 5}, reasons=True)
    assert tight["action"].value_counts().to_dict() == {"pass": 2_986, "review": 9, "block": 5}
    assert tight["reason"].str.contains("is at capacity").any()


def test_a_column_that_went_empty_is_noticed(policy, new_cards):
    with pytest.warns(InputWarning, match="`device_score` is empty in 100% of rows"):
        policy.decide(new_cards.assign(device_score=None))


def test_one_instant_gets_one_decision_in_any_zone(new_cards, article_costs):
    rows = new_cards.assign(time=new_cards["time"].dt.tz_localize("UTC"))
    policy = csloss.train(rows, "fraud", **article_costs, model="linear", folds=2)
    there = rows.assign(time=rows["time"].dt.tz_convert("Asia/Kolkata"))
    expected = policy.decide(rows)
    assert policy.decide(there).equals(expected)
    assert policy.decide(there.astype({"time": str})).equals(expected)
    assert policy.decide_one(there.iloc[1].to_dict()) == policy.decide_one(rows.iloc[1].to_dict())


@pytest.mark.parametrize("n_rows", [5, 400])
def test_one_value_far_outside_trainings_range_is_named_with_its_row(policy, new_cards, n_rows):
    rows = new_cards[:n_rows].copy()
    rows.loc[3, "device_score"] = 1399
    with pytest.warns(InputWarning, match=r"`device_score` has values far .* 1,399 in row 3;"):
        policy.decide(rows)


def test_numbers_that_no_model_reads_are_checked_and_change_no_score(article_costs):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2_500, 80))).add_prefix("n")
    fraud = table["n3"] - table["n70"] + rng.normal(size=len(table)) > 2.5
    table = table.assign(amount=rng.lognormal(3, 1, len(table)))
    policy = csloss.train(table.assign(fraud=fraud), "fraud", **article_costs, folds=2)
    unused = sorted(policy.scorer.unused)
    assert len(unused) > 20 and not {"n3", "n70", "amount"} & set(unused)
    decided = policy.decide(table)
    one_by_one = [policy.decide_one(row)["proba"] for row in table[::10].to_dict("records")]
    np.testing.assert_allclose(decided["proba"][::10], one_by_one, rtol=1e-4)
    assert decided["action"].nunique() == 2
    with pytest.raises(InputError, match=f"`{unused[0]}`, row 0: the value is infinite"):
        policy.decide(table.assign(**{unused[0]: np.inf}))
