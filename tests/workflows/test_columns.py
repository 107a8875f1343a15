"""Awkward columns save as much, on fresh rows, as their plain twins."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import csloss

COSTS = {"cost_fn": "amount", "cost_fp": 10, "cost_tp": 10}
pytestmark = pytest.mark.filterwarnings("ignore:rows with a category unseen")


def table(n_rows, n_levels=1):
    """Risk hangs on `level` if there are several, and else on `value`."""
    rng = np.random.default_rng(0)
    value, level = rng.normal(size=n_rows), rng.integers(0, n_levels, n_rows)
    logit = 1.5 * rng.normal(size=n_levels)[level] + value / 2 if n_levels > 1 else 2.5 * value
    y = (rng.random(n_rows) < expit(logit - 3)).astype(int)
    amount = rng.lognormal(4, 0.5, n_rows)
    return pd.DataFrame({"value": value, "level": level + 5_000, "amount": amount, "y": y})


def savings(rows, flagged):
    costs = COSTS | {"cost_fn": rows["amount"].to_numpy()}
    return csloss.savings_score(rows["y"].to_numpy(), np.asarray(flagged).astype(int), **costs)


def halves(rows):
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def by_policy(rows, **options):
    old, new = halves(rows)
    policy = csloss.train(old, "y", **COSTS, folds=2, **options)
    return savings(new, policy.decide(new)["action"] == "flag")


def by_estimator(rows):
    (old, new), network = halves(rows), csloss.CostSensitiveMLPClassifier(**COSTS, random_state=0)
    network.fit(old.drop(columns="y"), old["y"])
    return savings(new, network.predict(new.drop(columns="y")))


@pytest.mark.parametrize("saved_by", [by_estimator, lambda rows: by_policy(rows, model="linear")])
def test_a_mark_and_an_offset_cost_nothing(saved_by):
    rows = table(6_000)
    value, lacking = rows["value"], rows.index % 10 < 3
    marked, empty = (
        saved_by(rows.assign(value=value.mask(lacking, v))) for v in (999_999_999, None)
    )
    assert marked > empty - 0.02 > 0.2
    assert saved_by(rows.assign(value=1.7e9 + 20 * value)) > saved_by(rows) - 0.02 > 0.3


def test_codes_in_digits_save_as_much_as_with_a_letter():
    rows = table(10_000, n_levels=50)
    lettered = by_policy(rows.assign(level="m" + rows["level"].astype(str)), model="linear")
    assert lettered > by_policy(rows.drop(columns="level"), model="linear") + 0.1
    assert by_policy(rows, model="linear") > lettered - 0.02
    assert by_policy(rows, model="linear", categories="level") == pytest.approx(lettered, abs=0.01)


def test_a_thousand_shops_save_as_much_as_a_smoothed_mean_of_each():
    rows = table(60_000, n_levels=1_000).rename(columns={"level": "shop_id"})
    old, new = halves(rows)
    shops = old.groupby("shop_id")["y"]
    mean = (shops.sum() + 5 * old["y"].mean()) / (shops.count() + 5)
    by_hand = savings(new, new["shop_id"].map(mean) * new["amount"] > 10)
    assert by_policy(rows) > by_hand > 0.2


def test_an_included_identifier_is_no_number():
    rows = table(2_000).assign(order_id=np.arange(2_000))
    policy = csloss.train(rows, "y", **COSTS, model="trees", folds=2, include="order_id")
    assert policy.evidence["columns"]["order_id"].startswith("category")
    low, high = (policy.decide(rows.assign(order_id=new))["proba"] for new in (-5, 10**6))
    assert low.equals(high)


def test_a_price_unusual_for_its_product_is_caught_and_explained(tmp_path):
    rng, n_rows = np.random.default_rng(0), 8_000
    product, y = rng.integers(0, 100, n_rows), rng.random(n_rows) < 0.08
    units = rng.lognormal(3, 1, n_rows)
    price = rng.lognormal(1, 1.5, 100)[product] * np.where(y, 3, 1) * rng.lognormal(0, 0.1, n_rows)
    columns = {"product": product, "units": units, "total": units * price, "amount": 80.0, "y": y}
    old, new = halves(pd.DataFrame(columns))
    trained = csloss.train(old, "y", **COSTS, folds=2, categories="product")
    decided = csloss.load(trained.save(tmp_path / "model")).decide(new, reasons=True)
    assert savings(new, decided["action"] == "flag") > 0.8
    assert decided["reason"].dropna().str.contains("total = ").mean() > 0.9
    assert "usual for its `product`" in str(trained.evidence["columns"])


@pytest.mark.parametrize(("name", "message"), [("y", "the target"), ("seen", "holds dates")])
def test_what_cannot_be_a_category_is_refused(name, message):
    rows = table(500).assign(seen=pd.date_range("2026-01-01", periods=500))
    with pytest.raises(csloss.InputError, match=message):
        csloss.train(rows, "y", **COSTS, categories=name)
