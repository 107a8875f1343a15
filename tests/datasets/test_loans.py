"""The simulated loans, and the study in scripts/ that runs on them."""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from csloss import InputError
from csloss.datasets.loans import simulate_loans


def script(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "scripts")
        return importlib.import_module(name)


protocol, study = script("loan_protocol"), script("loan_study")


@pytest.fixture(scope="module")
def table():
    return simulate_loans(1500, 60)


@pytest.fixture(scope="module")
def path(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("loans") / "loans.csv"
    named = table.assign(fraud=table["fraud"].map({0: "good", 1: "bad"}))
    named.filter(regex=r"_[0-3]$|amount|fraud").to_csv(path, index=False)
    return str(path)


def test_the_default_loans_have_the_papers_shape():
    loans = study.load_loans(study.parse_arguments([]))
    assert (len(loans.fraud), loans.fraud.sum(), loans.rate) == (48_066, 226, 0.29)
    assert 100 <= loans.amount.min() < loans.amount.max() <= 5000
    assert loans.amount.mean() == pytest.approx(500, rel=0.01)
    copies = protocol.correlated_columns(loans.X)
    assert copies == ["total_0_copy", "card_0_copy", "loan_0_copy"]
    assert [len({*s.columns} - {*copies}) for s in loans.feature_sets.values()] == [112, 99, 78]


def test_the_seed_fixes_the_loans(table):
    assert table.equals(simulate_loans(1500, 60))
    assert not table.equals(simulate_loans(1500, 60, seed=1))
    with pytest.raises(InputError, match="n_frauds"):
        simulate_loans(100)


def test_the_average_loan_gives_the_papers_matrix():
    expected = {"cost_fn": 645, "cost_fp": 145, "cost_tp": -645, "cost_tn": -145}
    assert protocol.loan_costs(500, 0.29) == pytest.approx(expected)


def test_outliers_and_empty_rows_are_dropped_but_a_rare_flag_is_not():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["a", "b"])
    X["flag"] = np.arange(500) == 3
    X.loc[1, "a"], X.loc[2, ["a", "b"]] = 1000, np.nan
    assert np.flatnonzero(~protocol.usable_rows(X.astype(float))).tolist() == [1, 2]


def test_selection_keeps_the_strongest_columns_and_no_copy():
    rng = np.random.default_rng(0)
    fraud = np.arange(2000) % 2 == 1
    strong = rng.normal(size=2000) + 2 * fraud
    X = pd.DataFrame(
        {
            "unrelated": np.arange(2000) // 2,
            "weak": np.where(rng.random(2000) < 0.4 + 0.2 * fraud, "a", None),
            "strong": strong,
            "copy": -3 * strong,
            "constant": 1.0,
        }
    )
    chosen = [protocol.selected_columns(X, fraud, protocol.FeatureSet([*X], n)) for n in (5, 1)]
    assert chosen == [["strong", "weak"], ["strong"]]


@pytest.mark.parametrize(
    ("ratio", "n_frauds", "expected"),
    [
        ("40:60", 60, [40, 60]),
        ("50:50", 60, [60, 60]),
        ("60:40", 60, [90, 60]),
        ("60:40", 940, [60, 40]),
    ],
)
def test_undersampling(ratio, n_frauds, expected):
    fraud = np.arange(1000) < n_frauds
    rows = protocol.undersample(fraud, protocol.RATIOS[ratio], np.random.default_rng(0))
    assert np.bincount(fraud[np.unique(rows)]).tolist() == expected


def test_approving_all_loses_on_balanced_rows_and_gains_at_the_true_ratio():
    loans = protocol.Loans(pd.DataFrame(), np.arange(100) == 0, np.full(100, 500), 0.29, {})
    costs = protocol.cost_per_loan(loans, np.arange(100), np.zeros(100, bool))
    assert costs == pytest.approx({"balanced": 250, "true ratio": (645 - 99 * 145) / 100})


def test_the_paired_test_is_students_and_overlap_makes_it_cautious():
    differences = pd.Series([1.0, 3, 2, -1, 4])
    assert study.p_value(differences) == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)
    assert study.p_value(differences, overlap=0.25) > study.p_value(differences)
    assert study.p_value(0 * differences) == 1


def test_metacost_wins_on_balanced_rows_and_loses_at_the_true_ratio(table):
    X = table.drop(columns=["fraud", "amount"])
    sets = {"all": protocol.FeatureSet([*X], 10)}
    loans = protocol.Loans(
        X, table["fraud"].to_numpy() == 1, table["amount"].to_numpy(), 0.29, sets
    )
    results = protocol.run_study(loans, folds=3, repeats=1, seed=0)
    assert len(results) == 3 * len(protocol.RATIOS) * len(protocol.METHODS)
    costs = results.groupby("method")[["balanced", "true ratio"]].mean()
    assert costs["balanced"].idxmin() == costs["true ratio"].idxmax() == "MetaCost"


def test_the_script_reports_on_a_users_table(path, capsys):
    options = "--positive bad --amount amount --without card_* loan_* --folds 2 --repeats 1"
    study.main(["--data", path, *options.split()])
    balanced, true_ratio = capsys.readouterr().out.split("== Test rows: true ratio ==")
    assert balanced.startswith("1,500 loans, 60 bad.")
    for part in "Table 9", "Table 10", "Table 11", "MetaCost - C4.5", "without card_* loan_*":
        assert part in balanced
        assert part in true_ratio


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Name it with --positive"),
        ("--positive bad --rate 29", "--rate must be a share"),
        ("--positive bad --amount amout", "did you mean `amount`"),
        ("--positive bad --amount amount-1000", "--amount is negative in row"),
        ("--positive bad --amount amount*(1-1)", "--amount is 0 for every loan"),
        ("--positive bad --exclude *", "no feature is left"),
        ("--positive bad --folds 40", "40 folds need 80 rows"),
    ],
)
def test_bad_options_end_with_one_line(options, message, path):
    with pytest.raises(SystemExit, match=message):
        study.main(["--data", path, *options.split()])
