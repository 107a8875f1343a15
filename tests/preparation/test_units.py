import numpy as np
import pandas as pd
import pytest

import csloss

OPTIONS = {"cost_fn": "loan", "cost_fp": "loan * term / 100", "model": "linear", "folds": 2}


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    debt, term = rng.normal(size=600), rng.choice([1, 36, 60], 600)
    late = debt + rng.normal(size=600) > 1
    return pd.DataFrame({"loan": rng.uniform(1, 9, 600), "term": term, "debt": debt, "late": late})


def in_words(loans):
    spelled = loans["term"].map({1: "1 Month", 36: " 36 months", 60: "60months"})
    return loans.assign(term=spelled)


def test_a_column_with_one_unit_costs_what_its_numbers_do(loans, tmp_path):
    in_words(loans).to_parquet(tmp_path / "loans.parquet")
    trained = csloss.train(tmp_path / "loans.parquet", "late", **OPTIONS)
    policy = csloss.load(trained.save(tmp_path / "model")).with_costs(cost_tp=0)
    expected = (
        csloss.train(loans, "late", **OPTIONS).decide(loans).drop(columns="policy_fingerprint")
    )
    for rows in (in_words(loans), loans):
        pd.testing.assert_frame_equal(policy.decide(rows)[expected.columns], expected)
        one = policy.decide_one(rows.iloc[5].to_dict())
        assert one["expected_cost_flag"] == pytest.approx(expected["expected_cost_flag"][5], 1e-5)
    years = loans.assign(term="3 years")
    with pytest.raises(csloss.InputError, match="`term`, row 0: `3 years` is not a number"):
        policy.decide(years)
    with pytest.raises(csloss.InputError, match="`3 years` is not a number"):
        policy.decide_one(years.iloc[0].to_dict())


def test_a_second_unit_is_refused_by_its_row(loans):
    mixed = in_words(loans)
    mixed.loc[400, "term"] = "5 years"
    with pytest.raises(csloss.InputError, match="`term`, row 400: `5 years`"):
        csloss.train(mixed, "late", **OPTIONS)
    priced = loans.assign(loan=["5 USD"] * 599 + ["5 EUR"])
    with pytest.raises(csloss.InputError, match="use one currency"):
        csloss.train(priced, "late", **OPTIONS)
