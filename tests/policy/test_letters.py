import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import csloss

WORDING = """
income = "Your income is too low for this loan"
enquiries.high = "You have applied for credit often"
Home = { Rents = "You rent your home" }
"""


def loans(n_rows, seed):
    """Risk truly rises again at high incomes, which the stated direction forbids."""
    rng = np.random.default_rng(seed)
    income, enquiries = rng.normal(size=n_rows), rng.poisson(2, n_rows)
    home, unknown = rng.choice(["Owns", "Owns", "Rents"], n_rows), rng.random(n_rows) < 0.1
    logit = np.where(unknown, 2, np.abs(income - 1)) + enquiries / 2 + (home == "Rents") - 4
    columns = {"income": np.where(unknown, np.nan, income), "enquiries": enquiries, "home": home}
    return pd.DataFrame(columns | {"default": rng.random(n_rows) < expit(logit)})


@pytest.fixture(scope="module")
def lender():
    directions = {"decreasing": "income", "increasing": "enquiries"}
    return csloss.train(loans(4_000, 0), "default", cost_fn=4, cost_fp=1, folds=2, **directions)


def test_each_decline_has_reasons_that_follow_the_directions(lender):
    rows = loans(2_000, 1)
    decided = lender.decide(rows, letter=True)
    assert "reason" not in decided
    assert decided["reason_1"].notna().equals(decided["action"] == "flag")
    cited = pd.concat(decided[f"reason_{rank}"] for rank in (1, 2, 3, 4)).dropna()
    holds = {
        "income is low": rows["income"] < 0.3,
        "income is missing": rows["income"].isna(),
        "enquiries is high": rows["enquiries"] > 2,
        "home is Rents": rows["home"] == "Rents",
    }
    assert set(cited) == set(holds)
    assert all(holds[reason][row] for row, reason in cited.items())


def test_reasons_are_in_order_of_their_effect_and_agree_for_one_row(lender):
    row = {"income": 1.0, "enquiries": 7, "home": "Rents"}
    found = lender.decide_one(row, letter={"home": "Housing"})
    assert [found[f"column_{rank}"] for rank in (1, 2, 3)] == ["enquiries", "home", None]
    assert found["reason_2"] == "Housing"
    approved = lender.decide_one(row | {"enquiries": 0, "home": "Owns"}, letter=True)
    assert approved.keys() == found.keys() and approved["reason_1"] is None


def test_a_mark_for_no_value_is_not_called_high():
    rows = loans(2_000, 0).fillna({"income": 999_999_999})
    policy = csloss.train(rows, "default", cost_fn=4, cost_fp=1, folds=2, model="trees")
    cited = policy.decide(rows[rows["income"] > 100], letter=True).query("column_1 == 'income'")
    assert set(cited["reason_1"]) == {"income is missing"}


def test_the_command_takes_a_file_of_wording(lender, command, tmp_path):
    (tmp_path / "words.toml").write_text(WORDING)
    loans(500, 1).to_csv("new.csv", index=False)
    command("decide", lender.save("model"), "new.csv", "--wording", "words.toml", "--out", "a.csv")
    assert set(pd.read_csv("a.csv")["reason_1"].dropna()) == {
        "Your income is too low for this loan",
        "income is missing",
        "You have applied for credit often",
        "You rent your home",
    }


@pytest.mark.parametrize(
    ("wording", "message"),
    [
        ({"incme": "Low"}, "did you mean `income`"),
        ({"income": {"lo": "Low"}}, "did you mean `low`"),
        ({"income": 3}, "must be text"),
        ("absent.toml", "cannot read the wording"),
    ],
)
def test_bad_wording_is_named(lender, wording, message):
    with pytest.raises(csloss.InputError, match=message):
        lender.decide(loans(5, 1), letter=wording)


def test_the_rows_own_date_is_never_a_reason():
    rows, hours = loans(2_000, 0), np.arange(2_000)
    rows["applied_at"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(hours, "h")
    rows["default"] |= (hours % 24 > 16) & (hours % 5 < 2)
    policy = csloss.train(rows, "default", cost_fn=4, cost_fp=1, folds=2, model="linear")
    decided = policy.decide(rows, letter=True, reasons=True)
    assert decided["reason"].str.contains("applied_at").any()
    assert set(decided.filter(like="column_").stack().dropna()) == {"income", "enquiries", "home"}


def test_a_direction_needs_numbers():
    with pytest.raises(csloss.InputError, match="`home` holds no numbers, so it cannot be --incr"):
        csloss.train(loans(500, 0), "default", cost_fn=4, cost_fp=1, increasing="home")
