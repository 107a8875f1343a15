import numpy as np
import pandas as pd
import pytest

import csloss
from csloss import InputError, InputWarning
from csloss.models.fitted import Models


def savings(cards, flagged):
    costs = {"cost_fn": cards["amount"], "cost_fp": 3, "cost_tp": 3}
    return csloss.savings_score(cards["fraud"], flagged, **costs)


@pytest.mark.parametrize(("name", "within"), [("policy", 0.05), ("cost_policy", 0.15)])
def test_savings_are_near_the_best_possible_and_as_estimated(name, within, request):
    policy = request.getfixturevalue(name)
    new = csloss.simulate_cards(60_000, seed=9, fraud_odds=5, with_truth=True)
    saved = savings(new, policy.decide(new)["action"] == "flag")
    assert saved > savings(new, new["true_proba"] * new["amount"] > 3) - within
    assert policy.evidence["savings"]["low"] < saved < policy.evidence["savings"]["high"]


def test_the_money_adds_up(policy, cards):
    found, cards = policy.evidence, cards[3_000:]  # The later half is tested.
    assert found["baseline"] == min((cards["amount"] * cards["fraud"]).sum(), 3 * len(cards))
    assert found["cost"] + found["saved"]["value"] == pytest.approx(found["baseline"])
    assert sum(cell["cost"] for cell in found["outcomes"]) == pytest.approx(found["cost"])
    assert sum(cell["rows"] for cell in found["outcomes"]) == len(cards)
    missed = next(cell for cell in found["outcomes"] if cell["positive"] and not cell["action"])
    assert found["cost"] == pytest.approx(missed["volume"] + 3 * found["alerts"])
    doubled = next(s for s in found["sensitivity"] if (s["cost"], s["factor"]) == ("cost_tp", 2))
    caught = found["tested_positives"] - missed["rows"]
    flag_all = 3 * len(cards) + 3 * found["tested_positives"]
    assert doubled["saved_as_is"] == pytest.approx(flag_all - found["cost"] - 3 * caught)


def test_the_same_seed_gives_the_same_policy(policy, cards, article_costs):
    again = csloss.train(cards, "fraud", **article_costs, id="ref", folds=3)
    assert again.evidence == policy.evidence
    assert again.scorer.model.graph == policy.scorer.model.graph


def test_the_currency_unit_changes_no_decision(cost_policy, cards, new_cards):
    costs = {"cost_fn": "amount * 128", "cost_fp": 384, "cost_tp": 384}
    in_cents = csloss.train(cards, "fraud", **costs, loss="cost", folds=2)
    same = in_cents.decide(new_cards)["action"] == cost_policy.decide(new_cards)["action"]
    assert same.mean() > 0.99


@pytest.mark.parametrize(
    "split",
    [
        {"time": "none"},
        {"group": "customer", "time": "none"},
        {"group": "customer"},
        {"time": "time", "gap": "2d"},
    ],
)
def test_tested_rows_have_no_part_in_learning(quick, cards, split, monkeypatch):
    cards, learned, tested = cards.assign(customer=cards.index // 7 % 300), {}, {}
    fit, logits = Models.fit, Models.logits

    def spied_fit(families, train, check, *rest):
        models = fit(families, train, check, *rest)
        learned[id(models)] = models, cards.loc[train.joined(check).x.index]
        return models

    def spied_logits(models, examples):
        tested[id(models)] = cards.loc[examples.x.index]  # A fold's last scoring is its test.
        return logits(models, examples)

    monkeypatch.setattr(Models, "fit", spied_fit)
    monkeypatch.setattr(Models, "logits", spied_logits)
    found = quick(cards, **split).evidence
    folds = [(rows, tested[key]) for key, (models, rows) in learned.items() if models.validated]
    assert len(folds) == 5 and sum(len(after) for _, after in folds) == found["tested_rows"]
    for before, after in folds:
        assert not set(before.index) & set(after.index)
        if "group" in split:
            assert not set(before["customer"]) & set(after["customer"])
        if "gap" in split:
            assert after["time"].min() - before["time"].max() > pd.Timedelta(days=2)


def test_shuffled_labels_give_no_evidence(quick, cards):
    rng = np.random.default_rng(0)
    runs = [quick(cards.assign(fraud=rng.permutation(cards["fraud"]))) for _ in range(10)]
    verdicts = [run.evidence["verdicts"]["base_rate"]["verdict"] for run in runs]
    assert sum("no evidence" in verdict for verdict in verdicts) >= 9


def test_verdicts_against_a_present_rule_or_score(quick):
    cards = csloss.simulate_cards(10_000, fraud_odds=5, with_truth=True)
    truth, amount, fraud = cards.pop("true_proba"), cards["amount"], cards["fraud"] == 1

    def against(present):
        found = quick(cards.assign(present=present), incumbent="present", time="none")
        assert "present" not in found.columns
        return found.evidence["verdicts"]["incumbent"]

    large = against(np.where(amount > 500, "Yes", "no"))
    assert large["verdict"] == "better"
    assert large["cost"] == pytest.approx(
        3 * (amount > 500).sum() + amount[fraud & (amount <= 500)].sum()
    )
    assert against(np.where(amount > 500, "FLAG", "pass"))["cost"] == large["cost"]
    assert against(-truth * amount)["verdict"] == "worse"


def test_weights_undo_undersampling(quick):
    cards = csloss.simulate_cards(40_000, fraud_odds=2)
    kept = cards[(cards["fraud"] == 1) | (cards.index % 10 == 0)]
    policy = quick(kept.assign(w=np.where(kept["fraud"], 1, 10)), weight="w", time="none")
    assert policy.decide(cards)["proba"].mean() == pytest.approx(cards["fraud"].mean(), rel=0.1)
    assert policy.evidence["tested_rows"] == pytest.approx(40_000, rel=0.01)


def test_word_labels_are_named_or_asked_for(quick, cards):
    words = cards.assign(fraud=np.where(cards["fraud"], "Fraud", "legit"))
    with pytest.raises(InputError, match="--positive"):
        quick(words)
    assert quick(words, positive="fraud").evidence["cost"] == quick(cards).evidence["cost"]


def test_an_excluded_column_can_be_a_cost(quick, cards, new_cards):
    policy = quick(cards, exclude=["amount"])
    cheap, dear = (policy.decide(new_cards.assign(amount=amount)) for amount in (1, 3e3))
    assert cheap["proba"].equals(dear["proba"])
    assert set(cheap["action"]) == {"pass"} and (dear["action"] == "flag").mean() > 0.9


def test_it_shows_columns_and_costs_and_a_useless_action(quick, cards):
    with pytest.warns(InputWarning, match="`flag` is never the cheapest"):
        shown = str(quick(cards, cost_fp=1e9, cost_tp=1e9))
    assert "looks like an identifier" in shown
    assert f"{cards['amount'].max():,}" in shown
    assert "no evidence that this is better" in shown


def test_awkward_columns_and_few_rows_still_train():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=60), "y": np.arange(60) % 5 == 0, "rare": np.nan})
    table.loc[3, "rare"] = 1e300
    policy = csloss.train(table, "y", cost_fn=5, cost_fp=1, folds=2)
    assert policy.decide(table)["proba"].between(0.01, 0.9).all()
    assert "Only 12 rows" in policy.evidence["caution"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"fraud": 0}, {}, "only one class"),
        ({"fraud": lambda t: t.index < 4}, {}, "too few rows"),
        ({"fraud": lambda t: t.index % 3}, {}, "two classes"),
        (
            {"fraud": lambda t: t["fraud"].where(t["fraud"] == 1)},
            {},
            "one class.* an empty `fraud`",
        ),
        ({"amount": lambda t: t["amount"].where(t.index != 8)}, {}, "`amount` is missing in row 8"),
        ({"lost": lambda t: t["amount"] * t["fraud"]}, {}, "`lost` gives away"),
        (
            {"lost": lambda t: t["amount"] * t["fraud"]},
            {"cost_fn": "lost", "exclude": ["lost"]},
            "`lost` gives away",
        ),
        ({}, {"gap": 3, "time": "none"}, "--gap needs --time"),
        ({}, {"time": "time", "gap": "90d"}, "has 0 positives.* the last 90 days"),
        ({}, {"time": "time", "gap": "15d"}, "no fold has 5 rows"),
        ({}, {"time": "channel"}, "dates or numbers"),
        ({}, {"capacity": {"flag": "5/day"}, "time": "none"}, "--time"),
        ({}, {"loss": "cost"}, "leave out --loss or --model"),
        ({}, {"loss": "cost", "model": None, "capacity": {"flag": 5}}, "--loss bce"),
        ({}, {"incumbent": "channel"}, "must hold a score"),
        ({}, {"seed": -1}, "--seed"),
    ],
)
def test_what_cannot_be_learned_is_refused_by_name(quick, cards, change, options, message):
    with pytest.raises(InputError, match=message):
        quick(cards.assign(**change), **options)


def test_a_cost_trained_model_refuses_a_third_action(cards, three_actions):
    with pytest.raises(InputError, match="a third action"):
        csloss.train(cards, "fraud", costs=three_actions, loss="expected")
