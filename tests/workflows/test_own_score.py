"""A policy around scores that exist already."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import csloss

COSTS = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}
FORMS = {
    "probability": expit,
    "percent good": lambda z: 100 * expit(-z),
    "logit": lambda z: z,
    "points": lambda z: np.round(600 - 29 * z),
    "balanced": lambda z: expit(z + 3),
    "odds": np.exp,
    "rank": lambda z: 1000 * expit((z + 3) / 0.9),
}


def scored(seed, form=expit, n_rows=8_000):
    rng = np.random.default_rng(seed)
    z, amount = rng.normal(-3, 1.5, n_rows), rng.lognormal(3, 1, n_rows)
    fraud = rng.random(n_rows) < expit(z)
    return pd.DataFrame({"risk": form(z), "amount": amount, "fraud": fraud, "truth": expit(z)})


def train(rows, **options):
    return csloss.train(rows, "fraud", **COSTS, score="risk", **{"folds": 3, **options})


def expected_savings(flagged, rows):
    at_stake = rows["truth"] * rows["amount"]
    return 1 - np.where(flagged, 3, at_stake).sum() / min(at_stake.sum(), 3 * len(rows))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_of_score_saves_what_the_true_probability_does(form):
    policy, new = train(scored(0, form)), scored(1, form)
    decided = policy.decide(new[["risk", "amount"]])
    best = expected_savings(new["truth"] * new["amount"] > 3, new)
    assert expected_savings(decided["action"] == "flag", new) > best - 0.01 > 0.3
    assert np.diff(decided["proba"].to_numpy()[new["truth"].argsort()]).min() > -1e-6
    assert policy.evidence["savings"]["low"] < best < policy.evidence["savings"]["high"]


def test_a_calibrated_probability_is_left_as_it_is_and_the_policy_is_whole(tmp_path):
    policy = csloss.load(train(scored(0)).save(tmp_path / "policy"))
    new = scored(1)
    assert policy.decide(new)["proba"].to_numpy() == pytest.approx(new["risk"], rel=1e-4)
    assert policy.decide_one({"risk": 0.05, "amount": 100})["action"] == "flag"
    assert "did not learn from these rows" in (tmp_path / "policy" / "report.html").read_text()
    assert not csloss.monitor(policy, new)["alarms"]
    assert csloss.monitor(policy, new.assign(risk=new["risk"] ** 0.5))["alarms"]


def test_a_capacity_holds():
    policy = train(scored(0, FORMS["points"]), capacity={"flag": "5%"})
    flagged = policy.decide(scored(1, FORMS["points"]))["action"] == "flag"
    assert flagged.mean() == pytest.approx(0.05, abs=0.01)


def test_stray_codes_and_missing_scores_do_not_bend_the_rest():
    rows, new = scored(0, FORMS["points"]), scored(1, FORMS["points"])
    rows.loc[:5, "risk"], rows.loc[6:300, "risk"] = 999_999, np.nan
    rows.loc[6:300:2, "fraud"] = True
    policy = train(rows)
    assert policy.decide(new)["proba"].to_numpy() == pytest.approx(new["truth"], abs=0.15)
    assert policy.decide_one({"risk": None, "amount": 1})["proba"] == pytest.approx(0.5, abs=0.06)


def test_a_score_that_is_sure_of_most_frauds_is_no_leak():
    rows = scored(0)
    sure = rows["fraud"] & (rows.index % 5 > 0)
    rows["risk"] = (rows["risk"] / 5).mask(sure, 0.99)
    assert train(rows).evidence["savings"]["value"] > 0.7


def test_a_score_that_says_nothing_shows_no_gain_over_the_base_rate():
    rows = scored(0).assign(risk=scored(1)["risk"])
    assert train(rows).evidence["verdicts"]["base_rate"]["gain"]["low"] <= 0


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"risk": "high"}, {}, "must hold numbers; number grades in their order"),
        ({"risk": 0.5}, {}, "numbers that differ"),
        ({"risk": lambda rows: 0.9 * rows["fraud"] + rows["risk"] / 10}, {}, "gives away"),
        ({}, {"model": "trees"}, "trains no model"),
        ({}, {"protected": ["risk"]}, "both --protected and --score"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(csloss.InputError, match=message):
        train(scored(0, n_rows=2_000).assign(**change), **options)


@pytest.mark.parametrize(("form", "code"), [("points", 9999), ("points", 0), ("probability", -1)])
def test_a_common_code_for_no_score_has_its_own_rate(form, code):
    rows, new = scored(0, FORMS[form]), scored(1, FORMS[form])
    rows.loc[:399, "risk"], rows.loc[400:799, "risk"] = code, np.nan
    rows.loc[:399, "fraud"] = np.arange(400) % 4 == 0
    policy = train(rows, folds=2)
    assert np.abs(policy.decide(new)["proba"] - new["truth"]).mean() < 0.01
    coded = policy.decide(rows[:1])["proba"].item()
    assert coded == pytest.approx(0.25, abs=0.02)
    assert policy.decide_one({"risk": code, "amount": 1})["proba"] == pytest.approx(coded)
    assert policy.decide_one({"risk": None, "amount": 1})["proba"] < 0.15


@pytest.mark.parametrize("value", [-1, 1.5])
def test_a_new_score_that_is_no_probability_is_bad_input(value, tmp_path):
    policy = csloss.load(train(scored(0, n_rows=2_000), folds=2).save(tmp_path / "policy"))
    new, aside = pd.DataFrame({"risk": [0, 1, value, None], "amount": 50}), []
    with pytest.raises(csloss.InputError, match=f"`risk` is {value} in row 2"):
        policy.decide(new)
    with pytest.raises(csloss.InputError, match=f"`risk` is {value}, but"):
        policy.decide_one({"risk": value, "amount": 50})
    assert policy.decide(new, bad_rows=aside.append).index.tolist() == [0, 1, 3]
