"""Seeded searches for a row that breaks a promise of --increasing, --decreasing or --protected."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import csloss

COSTS = {"cost_fn": "0.7 * loan", "cost_fp": "0.15 * loan"}
DIRECTIONS = {"income": -1, "enquiries": 1, "debt": 1, "wrong_way": 1}
PROMISES = {"decreasing": ["income"], "increasing": "enquiries,debt,wrong_way", "protected": "sex"}


def loans(n_rows, seed):
    """Risk bends back in each column, and hangs on ratios and codes, to tempt every model."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "loan": rng.lognormal(9, 0.5, n_rows),
            "income": rng.lognormal(10.5, 0.6, n_rows),
            "debt": rng.lognormal(9, 0.8, n_rows),
            "enquiries": rng.integers(0, 30, n_rows).astype(float),
            "wrong_way": rng.normal(size=n_rows),
            "region": rng.choice([f"r{number}" for number in range(40)], n_rows),
            "sex": rng.choice(["f", "m"], n_rows),
        }
    )
    logit = (
        1.5 * np.log(table["debt"] / table["income"])
        + np.abs(np.log(table["loan"] / table["income"]) + 1.5)
        + 1.5 * (table["enquiries"] % 3 == 0)
        + table["enquiries"] / 15
        - table["wrong_way"]
        + (table["sex"] == "m")
        + table["region"].str[1:].astype(int) % 2
    )
    table["default"] = (rng.random(n_rows) < expit(logit - 3)).astype(int)
    table.loc[rng.random(n_rows) < 0.05, "income"] = np.nan
    table.loc[rng.random(n_rows) < 0.1, "debt"] = 999_999_999
    return table


def worst_step(policy, name):
    """The most that risk moves against the direction, and the most that it moves with it."""
    rows, values = loans(150, seed=1), loans(400, seed=2)[name].dropna()
    grid = np.unique([*values[:30], -1e30, -5, 0, 1, 2, 3, 999_999_999, 1e10, 1e30])
    tried = rows.loc[rows.index.repeat(len(grid))].assign(**{name: np.tile(grid, len(rows))})
    risk = policy.decide(tried)["proba"].to_numpy().reshape(len(rows), -1)
    steps = DIRECTIONS[name] * np.diff(risk)
    return -steps.min(), steps.max()


@pytest.fixture(scope="module", params=[None, "trees", "linear"])
def promised(request, tmp_path_factory):
    policy = csloss.train(
        loans(3_000, 0), "default", **COSTS, **PROMISES, model=request.param, folds=2
    )
    return csloss.load(policy.save(tmp_path_factory.mktemp("promised") / "model"))


@pytest.mark.filterwarnings("ignore::csloss.InputWarning")
def test_no_row_moves_against_its_direction(promised):
    steps = {name: worst_step(promised, name) for name in DIRECTIONS}
    assert max(against for against, _ in steps.values()) <= 1e-7  # A float32's last digit.
    assert steps["income"][1] > 0.02
    assert promised.evidence["savings"]["value"] > 0.15


@pytest.mark.filterwarnings("ignore::csloss.InputWarning")
def test_without_the_promise_the_same_search_finds_such_rows():
    free = csloss.train(loans(3_000, 0), "default", **COSTS, model="trees", folds=2, exclude="sex")
    assert all(worst_step(free, name)[0] > 0.01 for name in DIRECTIONS)


def test_no_decision_or_reason_moves_with_a_protected_column(promised):
    rows = loans(1_000, seed=3)
    decided = promised.decide(rows, reasons=True)
    assert 0.1 < (decided["action"] == "flag").mean() < 0.9
    for changed in (rows.assign(sex="f"), rows.assign(sex="m"), rows.drop(columns="sex")):
        pd.testing.assert_frame_equal(promised.decide(changed, reasons=True), decided)


def test_new_costs_cannot_bring_a_protected_column_in():
    table = loans(500, 0)
    policy = csloss.train(table, "default", **COSTS, protected="debt,sex", model="linear", folds=2)
    with pytest.raises(csloss.InputError, match="debt"):
        policy.with_costs(cost_fp="debt / 10")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "debt", "model": "mlp"}, "cannot promise"),
        ({"increasing": "debt", "loss": "cost"}, "cannot promise"),
        ({"increasing": "region"}, "`region`"),
        ({"increasing": "debt", "decreasing": "debt"}, "both --increasing and --decreasing"),
        ({"protected": "sex", "include": "sex"}, "both --protected and --include"),
        ({"protected": "loan"}, "protected, so it cannot be part of a cost"),
    ],
)
def test_a_promise_that_cannot_be_kept_is_refused(options, message):
    with pytest.raises(csloss.InputError, match=message):
        csloss.train(loans(300, 0), "default", **COSTS, **{"protected": "sex"} | options)
