import numpy as np
import pandas as pd
import pytest

import csloss
from csloss.preparation.periods import periods_covered

OFFERS = {
    "actions": {
        "none": {"if_positive": "7 * amount", "if_negative": 0},
        "call": {"if_positive": "5 * amount + 2", "if_negative": 2},
        "gift": {"if_positive": "amount", "if_negative": 10, "spend": "7 + amount / 500"},
    }
}


def spent(rows, decided):
    gift = 7 + rows["amount"] / 500
    return (decided["action"] == "call") * 2 + (decided["action"] == "gift") * gift


@pytest.fixture(scope="module")
def budgeted(cards, tmp_path_factory):
    budget = {"call+gift": "300 spent/week"}
    policy = csloss.train(cards, "fraud", costs=OFFERS, capacity=budget, model="linear")
    return csloss.load(policy.save(tmp_path_factory.mktemp("budgeted") / "model"))


@pytest.mark.parametrize(("period", "code"), [("day", "D"), ("week", "W-SUN"), ("month", "M")])
def test_decide_fills_each_calendar_periods_budget_and_no_more(budgeted, period, code):
    rows = csloss.simulate_cards(6_000, seed=4, days=56, fraud_odds=5)
    decided = budgeted.decide(rows, capacity={"gift, call": f"40.5 spent/{period}"})
    totals = spent(rows, decided).groupby(rows["time"].dt.to_period(code)).sum()
    assert totals.max() <= 40.5 and totals.median() > 37


def test_a_budget_and_a_count_hold_together(budgeted, new_cards):
    decided = budgeted.decide(new_cards, capacity={"call+gift": "200 spent", "gift": 3})
    assert (decided["action"] == "gift").sum() == 3
    assert 195 < spent(new_cards, decided).sum() <= 200


def test_the_stored_cutoff_meets_a_budget_on_average(budgeted):
    rows = csloss.simulate_cards(12_000, seed=5, days=60, fraud_odds=5)
    decided = budgeted.decide(rows)
    assert spent(rows, decided).sum() / (60 / 7) == pytest.approx(300, rel=0.15)
    singly = [budgeted.decide_one(row)["action"] for row in rows[:500].to_dict("records")]
    assert singly == decided["action"][:500].tolist()
    assert list(budgeted.cutoffs) == ["call+gift spent"]
    assert "300 spent a week" in str(budgeted)


@pytest.mark.parametrize(
    ("dates", "months"),
    [
        (pd.date_range("2026-04-21", "2026-06-15"), 1 / 3 + 1 + 1 / 2),
        (pd.date_range("2026-01-01", periods=4, freq="MS").repeat(3), 4),
        (pd.date_range("2026-05-31", "2026-06-01"), 1 / 31 + 1 / 30),
    ],
)
def test_a_month_that_the_table_only_touches_gets_part_of_a_budget(dates, months):
    days = dates.to_numpy().astype("M8[D]").astype(int)
    assert periods_covered(days, np.arange(len(days)), "month") == pytest.approx(months)


def test_money_saved_is_counted_from_the_stated_baseline(cards, article_costs):
    options = {"model": "linear", "time": "none", "actions": "approve,decline", **article_costs}
    usual = csloss.train(cards, "fraud", **options).evidence
    stated = csloss.train(cards, "fraud", **options, baseline="Approve").evidence
    assert (usual["baseline_action"], stated["baseline_action"]) == ("decline", "approve")
    all_fraud = cards["amount"][cards["fraud"] == 1].sum()
    assert stated["baseline"] == pytest.approx(all_fraud) and stated["cost"] == usual["cost"]
    assert stated["saved"]["value"] == pytest.approx(all_fraud - usual["cost"])
    assert stated["verdicts"]["trivial"] == usual["verdicts"]["trivial"]
    with pytest.raises(csloss.InputError, match="no action `pass`"):
        csloss.train(cards, "fraud", **options, baseline="pass")
