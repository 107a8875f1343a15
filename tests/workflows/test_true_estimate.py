"""Ordinary business tables on which a careless estimate says that a useless policy pays."""

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss import InputError

START = pd.Timestamp("2026-01-01")
COSTS = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}


def train(table, **options):
    return csloss.train(table, "fraud", **{"model": "trees", "folds": 3, **COSTS, **options})


def pays(policy):
    return "This policy pays" in " ".join(str(policy).split())


def savings(policy, rows):
    flagged = policy.decide(rows)["action"] == "flag"
    return csloss.savings_score(rows["fraud"], flagged, **COSTS | {"cost_fn": rows["amount"]})


def payments(n_rows, seed, days=None, first_day=0):
    """Rows whose `score` says something of the label."""
    rng = np.random.default_rng(seed)
    score, noise = rng.normal(size=(2, n_rows))
    table = pd.DataFrame(
        {"score": score, "noise": noise, "amount": rng.lognormal(3.3, 0.7, n_rows)}
    )
    table["fraud"] = rng.logistic(size=n_rows) < 1.5 * score - 3.5
    if days:
        table["at"] = START + pd.to_timedelta(first_day + np.sort(rng.random(n_rows)) * days, "D")
    return table


def customers(seed, coarse=False):
    """600 of 12 rows and one label each, whose traits say nothing."""
    rng, who = np.random.default_rng(seed), np.arange(7_200) // 12
    traits = {f"trait_{n}": rng.integers(0, 8, 600) for n in range(6)}
    traits |= {} if coarse else {"income": rng.lognormal(10, 1, 600).round(2)}
    table = pd.DataFrame(traits | {"fraud": rng.random(600) < 0.1}).iloc[who].reset_index(drop=True)
    table = table.assign(
        amount=rng.lognormal(3.3, 0.5, 7_200).round(2), web=rng.integers(0, 2, 7_200)
    )
    return table.assign(customer=[f"C{n}" for n in who]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("coarse", "hidden"), [(False, []), (False, ["customer"]), (True, ["customer"])]
)
def test_repeated_customers_give_no_evidence(coarse, hidden):
    policy = train(customers(0, coarse).drop(columns=hidden))
    assert not pays(policy) and "tend to share their label" in policy.evidence["validation"]


def test_customers_whose_labels_only_often_agree_are_kept_together_too():
    table = customers(0)
    table["fraud"] &= np.random.default_rng(1).random(len(table)) < 0.6
    assert not pays(train(table)) and pays(train(table, group="none"))


def test_a_trait_that_parts_a_handful_of_customers_is_no_leak():
    table = customers(0)
    riskiest = table["income"].drop_duplicates().nlargest(7).min()
    policy = train(table.assign(fraud=table["income"] >= riskiest).drop(columns="customer"))
    assert "Only 7 cases" in policy.evidence["caution"]
    with pytest.raises(InputError, match="`refund` gives away"):
        train(table.assign(refund=table["amount"] * table["fraud"]))


def test_customers_are_the_cases_even_where_their_payments_are_copied():
    table = customers(0).assign(amount=np.arange(7_200) / 100 + 10)
    policy = train(pd.concat([table, *[table[table["fraud"]]] * 2]))
    assert not pays(policy) and "600 cases" in policy.evidence["validation"]


def test_group_none_takes_every_row_for_itself():
    assert pays(train(customers(0).drop(columns="customer"), group="none"))


def test_forward_in_time_customers_recur_as_they_will_in_use():
    table = customers(0).drop(columns="customer")
    policy = train(table.assign(at=START + pd.to_timedelta(np.arange(7_200) * 20, "min")))
    assert pays(policy) and "may recur" in policy.evidence["validation"]


@pytest.mark.parametrize("copied", ["positives", "export"])
def test_the_interval_holds_the_real_savings_in_spite_of_copies(copied):
    table, new, options = payments(3_000, 0), payments(40_000, 1), {}
    if copied == "positives":
        table = pd.concat([table[~table["fraud"]], *[table[table["fraud"]]] * 20])
        table, options = table.assign(w=np.where(table["fraud"], 1 / 20, 1)), {"weight": "w"}
    else:
        table = pd.concat([table[:2_500].assign(source="old"), table[500:].assign(source="new")])
    policy = train(table, **options)
    found, real = policy.evidence["savings"], savings(policy, new.assign(source="new"))
    assert found["low"] < real < found["high"] and real > 0.2


def bursts(seed):
    rng, table = np.random.default_rng(seed), payments(6_000, seed, days=90)
    on_a_bad_day = (rng.random(90) < 0.1)[(table["at"] - START).dt.days]
    return table.assign(fraud=rng.random(6_000) < np.where(on_a_bad_day, 0.5, 0.005))


@pytest.mark.parametrize(
    "spelled",
    [
        lambda at: at,
        lambda at: at.dt.strftime("%Y%m%d").astype(int),
        lambda at: (at - pd.Timestamp(0)).dt.total_seconds().round(),
    ],
    ids=["date", "digits", "epoch"],
)
def test_bursts_on_random_days_give_no_evidence(spelled):
    table = bursts(0)
    table["created"] = spelled(table.pop("at"))
    policy = train(table)
    assert not pays(policy) and "Forward in time by `created`" in policy.evidence["validation"]
    assert policy.decide_one(table.iloc[0].to_dict())["action"] == policy.decide(table)["action"][0]


def test_the_event_date_is_the_latest_and_never_a_birth_date_or_a_deadline():
    table, rng = payments(2_000, 0, days=60), np.random.default_rng(0)
    before = {
        name: table["at"] - pd.to_timedelta(rng.integers(*days, 2_000), "D")
        for name, days in [
            ("opened", (1, 900)),
            ("DateOfBirth", (7_000, 30_000)),
            ("card_expiry", (-900, -1)),
        ]
    }
    found = train(table.assign(**before), model="linear").evidence
    assert "Forward in time by `at`" in found["validation"]
    assert found["columns"]["at"] == "date: hour, weekday"
    assert found["columns"]["opened"] == "date: days before `at`, hour, weekday, season"
    born = table.drop(columns="at").assign(started=before["DateOfBirth"].dt.normalize())
    assert train(born, model="linear").evidence["validation"].startswith("3 random folds")
    assert train(table, model="linear", time="none").evidence["tested_rows"] == 2_000


def test_large_numbers_are_no_dates():
    table = payments(2_000, 0)
    table = table.assign(
        price=1.7e9 + 1e7 * table["noise"], time_to_live=1.7e9 + 20 * table["score"]
    )
    found = train(table, model="linear").evidence
    assert found["columns"]["price"] == found["columns"]["time_to_live"] == "number"


def test_a_few_rows_with_no_date_or_a_stray_one_change_nothing():
    table = payments(3_000, 0, days=60)
    table.loc[:9, "at"], table.loc[10, "at"] = pd.NaT, pd.Timestamp("2199-12-31")
    found = train(table, model="linear", gap="6d").evidence
    assert "Forward in time" in found["validation"]
    assert found["rows"] == pytest.approx(2_700, abs=40)


def test_with_too_few_positives_to_go_forward_it_falls_back_and_says_so():
    table = payments(2_000, 0, days=60)
    found = train(
        table.assign(fraud=(table.index > 1_900) & (table.index % 4 == 0)), model="linear"
    ).evidence
    assert "random folds" in found["validation"] and "the same period" in found["notices"][0]


def test_no_decision_moves_with_the_calendar():
    policy, new = train(bursts(1)), payments(500, 1, days=7)
    later = new.assign(at=new["at"] + pd.Timedelta(weeks=60))
    assert policy.decide(later).equals(policy.decide(new))


def reported_late(table):
    arrives = table["at"] + pd.to_timedelta(
        np.random.default_rng(1).uniform(3, 14, len(table)), "D"
    )
    return table.assign(fraud=table["fraud"] & (arrives < table["at"].max()))


@pytest.mark.parametrize("gap", ["14d", None])
def test_labels_that_have_not_arrived_are_neither_learned_nor_tested(gap):
    table, new = payments(20_000, 0, days=75), payments(20_000, 1, days=30, first_day=75)
    true, late = train(table, model="linear"), train(reported_late(table), model="linear", gap=gap)
    assert (
        savings(late, new) == pytest.approx(savings(true, new), abs=0.02)
        and savings(true, new) > 0.3
    )
    assert late.decide(new)["proba"].mean() == pytest.approx(new["fraud"].mean(), rel=0.08)
    assert late.evidence["rows"] == pytest.approx(20_000 * 61 / 75, rel=0.04 * (not gap) + 0.01)
    assert "are left out" in late.evidence["notices"][0] and not true.evidence["notices"]


@pytest.mark.parametrize("level", [0.2, 0.5])
def test_a_drop_to_a_steady_level_is_no_tail(level):
    table = payments(20_000, 0, days=75)
    kept = (table.index < 17_000) | (np.random.default_rng(1).random(20_000) < level)
    assert (
        train(table.assign(fraud=table["fraud"] & kept), model="linear").evidence["rows"] == 20_000
    )


def test_rows_with_an_empty_label_are_left_out_and_count_towards_the_gap():
    table = payments(3_000, 0, days=60).astype({"fraud": float})
    waiting = table["at"] > table["at"].max() - pd.Timedelta(days=7)
    table.loc[waiting, ["fraud", "amount"]] = np.nan
    found = train(table, model="linear", gap="7d").evidence
    assert found["rows"] == (~waiting).sum()
    assert found["notices"] == [
        f"{waiting.sum()} rows have an empty `fraud`; such rows are left out"
    ]


def test_a_gap_of_90_days_is_90_days_where_dates_are_digits():
    table = payments(4_000, 0, days=720)
    days = table["at"].dt.normalize()
    table["at"] = days.dt.strftime("%Y%m%d").astype(int)
    for gap in ("90d", 90):
        found = train(table, model="linear", time="at", gap=gap).evidence
        assert found["rows"] == (days <= days.max() - pd.Timedelta(days=90)).sum()


def but_for(table, n_rows):
    """True for the positives, and for a few negatives."""
    return table["fraud"] | table.index.isin(table.index[~table["fraud"]][:: 4_000 // n_rows])


LEAKS = {
    "amount": lambda t, rng: t["amount"] * but_for(t, 1),
    "amount, with more exceptions": lambda t, rng: t["amount"] * but_for(t, 6),
    "status": lambda t, rng: np.where(
        but_for(t, 1), "chargeback", rng.choice(["paid", "sent"], len(t))
    ),
    "reference": lambda t, rng: (
        pd.Series(rng.integers(0, 60, len(t))).astype(str).radd("R").where(t["fraud"])
    ),
    "date": lambda t, rng: (
        START + pd.to_timedelta(pd.Series(rng.integers(0, 90, len(t))), "D")
    ).where(but_for(t, 1)),
    "code": lambda t, rng: np.where(
        but_for(t, 1), rng.integers(7, 9, len(t)), rng.integers(1, 4, len(t))
    ),
    "on most positives": lambda t, rng: t["amount"] * (t["fraud"] & (rng.random(len(t)) < 0.85)),
    "a sum on a third": lambda t, rng: t["amount"] * (but_for(t, 1) & (t.index % 3 == 0)),
    "a note on a third": lambda t, rng: np.where(t["fraud"] & (t.index % 3 == 0), "lost", None),
    "empty for positives": lambda t, rng: t["noise"].where(~t["fraud"]),
    "order number, positives first": lambda t, rng: (~t["fraud"]).rank(method="first") * 37.5,
    "order number": lambda t, rng: (
        t["fraud"].rank(method="first") * 37 + rng.integers(0, 900, len(t))
    ),
}


@pytest.mark.parametrize("days", [None, 90])
@pytest.mark.parametrize("leak", LEAKS.values(), ids=LEAKS)
def test_a_leak_is_refused_by_name(leak, days):
    table = payments(6_000, 0, days)
    with pytest.raises(InputError, match=r"^`later` gives away the label"):
        train(table.assign(later=leak(table, np.random.default_rng(0))))


def test_one_refusal_names_every_leak_and_the_ways_on():
    table = payments(300, 0)
    table = table.assign(
        booked=table["amount"] * table["fraud"], state=np.where(table["fraud"], "lost", "paid")
    )
    with pytest.raises(InputError, match=r"`state` and `booked` give away.*--exclude.*--include"):
        train(table, cost_fn="booked", exclude="booked")
    assert "state" in train(table, exclude="booked", include="state", model="linear").columns


def test_the_estimators_and_the_data_module_refuse_a_leak_and_have_a_way_on():
    table = payments(2_000, 0)
    y = table.pop("fraud")
    X = table.assign(booked=table["amount"] * y)
    network = csloss.CostSensitiveMLPClassifier("bce", cost_fn="booked", cost_fp=3, random_state=0)
    with pytest.raises(InputError, match=r"cost_fn \(booked\) gives away.*include="):
        network.fit(X, y)
    with pytest.raises(InputError, match=r"`booked` gives away.*include="):
        network.set_params(cost_fn="amount").fit(X, y)
    assert network.set_params(cost_fn="booked", include="booked").fit(X, y).score(X, y) > 0.99
    with pytest.raises(InputError, match="`booked` gives away"):
        csloss.CostDataModule.from_arrays(X, y).setup("fit")
    data = csloss.CostDataModule.from_arrays(X, y, include="booked")
    assert data.in_features and not data.encode(X).equal(data.encode(X.assign(booked=0.0)))


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_strong_honest_columns_are_not_refused(rate):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 80, 8_000)
    fraud = rng.random(8_000) < np.where(shop < 4, 0.6, rate * 0.7)
    large = fraud & (rng.random(8_000) < 0.25)
    table = pd.DataFrame(
        {
            "amount": np.where(
                large, rng.uniform(221, 900, 8_000), rng.uniform(5, 220, 8_000)
            ).round(2),
            "shop": [f"S{n}" for n in shop],
            "own_score": 1 / (1 + np.exp(2 - 3 * fraud - rng.normal(size=8_000))),
            "over_limit": large,
            "past_claims": rng.poisson(np.where(fraud, 0.5, 0.005)),
            "fraud": fraud,
        }
    )
    policy = train(table, model="linear")
    assert pays(policy) and set(policy.columns) == set(table) - {"fraud"}
    assert "cases" not in policy.evidence["validation"]


@pytest.fixture(scope="module")
def two_months():
    months = [payments(3_000, seed, days=28, first_day=28 * seed) for seed in range(3)]
    return months, train(months[0]), train(pd.concat(months[:2]))


def test_rows_that_a_policy_learned_from_are_no_evidence(two_months):
    (first, second, third), old, new = two_months
    with pytest.raises(InputError, match="learned from 3,000 of these rows"):
        csloss.what_if(old, new, second)
    fresh = csloss.what_if(old, new, third)
    mixed = csloss.what_if(old, new, pd.concat([second[:500], third]))
    assert (fresh["learned_rows"], fresh["labelled_rows"]) == (0, 3_000)
    assert mixed == fresh | {"learned_rows": 500, "rows": 3_500, "changes": mixed["changes"]}
    watched = csloss.monitor(old, pd.concat([first, second]))
    assert (
        watched["learned_rows"] == 3_000 and watched["cost"] == csloss.monitor(old, second)["cost"]
    )
    assert csloss.monitor(old, first)["cost"] is None


def test_the_sketch_knows_its_rows_in_another_file_and_holds_none_of_them(two_months, tmp_path):
    (first, _, _), old, _ = two_months
    first.iloc[::-1, ::-1].to_csv(tmp_path / "first.csv", index=False)
    assert (
        csloss.monitor(old.save(tmp_path / "model"), tmp_path / "first.csv")["learned_rows"]
        == 3_000
    )
    assert len(old.learned_rows.bits) <= 4 * len(first)  # Three bytes a row, in base 64.


@pytest.mark.parametrize("column", ["score", "noise", "amount"])
def test_a_rounded_column_does_not_make_learned_rows_fresh(column, tmp_path):
    first, second, third = (payments(2_000, seed) for seed in range(3))
    old, new = (train(rows, model="linear", folds=2) for rows in (first, second))
    new = csloss.load(new.save(tmp_path / "new"))
    with pytest.raises(InputError, match="learned from 2,000 of these rows"):
        csloss.what_if(old, new, second.round({column: 1}))
    assert csloss.what_if(old, new, third.round({column: 1}))["labelled_rows"] == 2_000


def test_of_a_large_table_only_later_rows_are_known_to_be_fresh(two_months, monkeypatch):
    (first, second, _), _, _ = two_months
    monkeypatch.setattr("csloss.policy.learned_rows._MOST_ROWS", 1_000)
    monkeypatch.setattr("csloss.policy.learned_rows._ROWS_OF_A_PART", 500)
    policy = train(first, model="linear")
    assert csloss.monitor(policy, pd.concat([first, second]))["labelled_rows"] == 3_000


def test_rows_that_are_alike_by_chance_are_no_overlap():
    tables = [
        payments(3_000, seed)[["score", "fraud"]].round(1).assign(amount=40) for seed in (0, 1)
    ]
    assert csloss.monitor(train(tables[0], model="linear"), tables[1])["labelled_rows"] == 3_000


def test_the_sensitivity_table_keeps_the_headlines_baseline():
    table = payments(4_000, 0)
    found = train(table, model="linear", cost_fp=2.5, cost_tp=0).evidence
    assert found["baseline_action"] == "pass" and 2 * found["baseline"] > 2.5 * len(table)
    caught = next(cell for cell in found["outcomes"] if cell["positive"] and cell["action"])
    doubled = next(s for s in found["sensitivity"] if (s["cost"], s["factor"]) == ("cost_fn", 2))
    assert doubled["saved_as_is"] == pytest.approx(found["saved"]["value"] + caught["volume"])


def test_monitoring_names_what_has_gone_empty_or_constant_and_nothing_else():
    def month(seed):
        table = payments(4_000, seed, days=28, first_day=28 * seed)
        return table.assign(disputes=np.where(table.index % 100 == 7, 1 + table.index % 3, 0))

    policy, new = train(month(0)), month(1)
    assert csloss.monitor(policy, new)["alarms"] == []
    assert "`at` has gone empty" in csloss.monitor(policy, new.assign(at=pd.NaT))["alarms"]
    assert "`at` has gone constant" in csloss.monitor(policy, new.assign(at=START))["alarms"]
    stuck = new.assign(disputes=(new.index == 5) * 1)
    assert csloss.monitor(policy, stuck)["alarms"] == ["`disputes` has gone constant"]


def test_one_days_file_may_have_one_date():
    table = payments(6_000, 0, days=30)
    policy = train(table.assign(at=table["at"].dt.normalize()), model="linear")
    assert (
        csloss.monitor(policy, payments(200, 1).assign(at=START + pd.Timedelta(days=33)))["alarms"]
        == []
    )


def held_out_amounts(data):
    loaders = (data.train_dataloader(), data.val_dataloader(), data.test_dataloader())
    return [
        {amount for batch in loader for amount in batch.costs[0].tolist()} for loader in loaders
    ]


def test_the_data_module_holds_out_the_latest_settled_rows(tmp_path):
    table = payments(3_000, 0, days=100)
    table.sample(frac=1, random_state=0).to_parquet(tmp_path / "log.parquet")
    data = csloss.CostDataModule(tmp_path / "log.parquet", "fraud", **COSTS, gap="10d")
    with pytest.warns(csloss.InputWarning, match="in the last 10 days"):
        learned, checked, tested = (
            table["at"][table["amount"].isin(side)] for side in held_out_amounts(data)
        )
    gap = pd.Timedelta(days=10)
    assert learned.max() < checked.min() and checked.max() + gap < tested.min()
    assert tested.max() <= table["at"].max() - gap and len(tested) == pytest.approx(540, abs=15)


def test_the_data_module_keeps_a_case_on_one_side():
    table = customers(0).drop(columns="customer")
    y = table.pop("fraud")
    sides = held_out_amounts(
        csloss.CostDataModule.from_arrays(table, y, cost_fn=table["income"] + 0.0)
    )
    assert sum(map(len, sides)) == len(set.union(*sides)) == 600


@pytest.mark.parametrize("serial", [False, True])
def test_serial_days_or_a_stray_among_digits_do_not_bring_back_random_folds(serial):
    table = bursts(0)
    at = table.pop("at")
    digits = at.dt.strftime("%Y%m%d").astype(int).where(table.index != 77, 0)
    table["date"] = 46_023 + (at - START) / pd.Timedelta(days=1) if serial else digits
    policy = train(table)
    assert not pays(policy) and "Forward in time by `date`" in policy.evidence["validation"]
    assert "date" not in policy.columns


def test_a_segment_that_is_nearly_all_one_class_is_no_leak_where_the_classes_are_even():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        plan = rng.integers(0, 3, 2_000)
        fraud = rng.random(2_000) < np.array([0.05, 0.7, 0.85])[plan]
        assert (
            "plan"
            in train(
                pd.DataFrame({"plan": plan, "amount": 9, "fraud": fraud}), model="linear"
            ).columns
        )


@pytest.mark.parametrize(("role", "name"), [("id", "customer"), ("exclude", "borrower")])
def test_an_id_that_is_not_learned_from_still_keeps_its_customer_together(role, name):
    table = customers(0, coarse=True).rename(columns={"customer": name})
    traits = [name for name in table if name.startswith("trait")]
    table[traits] += np.random.default_rng(0).normal(0, 0.01, (len(table), len(traits)))
    policy = train(table, **{role: name})
    assert not pays(policy) and "600 cases" in policy.evidence["validation"]


def test_a_cost_that_hides_a_leak_between_two_columns_is_refused():
    table = payments(3_000, 0)
    table["repaid"] = table["amount"] * np.where(table["fraud"], 0.6, 1)
    with pytest.raises(InputError, match="the cost `amount - repaid` gives away"):
        train(table, cost_fn="amount - repaid", exclude="repaid")


@pytest.mark.parametrize("net", ["settled * (1 - 0.3 * fraud)", "settled - 15 * fraud"])
def test_a_leak_between_two_features_is_refused_unless_included(net):
    table = payments(4_000, 0).eval("settled = amount * exp(noise / 3)").eval(f"net = {net}")
    with pytest.raises(InputError, match=r"`(net|settled)` [-/] `(net|settled)` gives? away"):
        train(table, model="linear")
    assert pays(train(table, model="linear", include="net"))


def test_a_leak_between_twins_is_refused_where_the_search_takes_only_one_of_them():
    rng, cards = np.random.default_rng(0), csloss.simulate_cards(3_000, fraud_odds=5)
    cards["settled"] = cards["amount"] * rng.uniform(0.5, 2, 3_000)
    cards["net"] = cards["settled"] * np.where(cards["fraud"], rng.uniform(0.2, 0.99, 3_000), 1)
    with pytest.raises(InputError, match="`net` - `settled`"):
        train(cards, model="linear")


def traits(made_up=None):
    """Six that say nothing, with more positives that are `made_up` from the real ones."""
    rng = np.random.default_rng(0)
    x, fraud = rng.normal(size=(3_000, 6)), rng.random(3_000) < 0.03
    more = made_up(x[fraud], rng) if made_up else x[:0]
    table = pd.DataFrame(np.vstack([x, more])).add_prefix("trait_")
    return table.assign(amount=40.0, fraud=np.append(fraud, np.ones(len(more), bool)))


def with_noise(x, rng):
    return np.tile(x, (8, 1)) + rng.normal(0, 0.05, (8 * len(x), 6))


def as_smote_does(x, rng):
    nearest = np.linalg.norm(x[:, None] - x, axis=2).argsort(axis=1)
    rows = rng.integers(len(x), size=2_800)
    others = nearest[rows, rng.integers(1, 6, len(rows))]
    return x[rows] + rng.random((len(rows), 1)) * (x[others] - x[rows])


@pytest.mark.parametrize(("made_up", "cause"), [(with_noise, "noise"), (as_smote_does, "SMOTE")])
def test_positives_made_from_others_are_refused(made_up, cause):
    table = traits(made_up)
    table.loc[table["fraud"].idxmax(), "trait_0"] = 999_999_999
    with pytest.raises(InputError, match=f"of the positives .*{cause}.* before any oversampling"):
        train(table)
    assert pays(train(table, group="none"))  # which is what the refusal prevents


@pytest.mark.parametrize("shape", ["rings", "line", "plane"])
def test_positives_that_really_lie_together_are_not_taken_for_made_up(shape):
    rng, table = np.random.default_rng(1), traits()
    spots = {
        "rings": rng.normal(size=(4, 6))[rng.integers(4, size=300)] + rng.normal(0, 0.3, (300, 6)),
        "line": rng.normal(size=(300, 1)) * rng.normal(size=6),
        "plane": rng.normal(size=(300, 2)) @ rng.normal(size=(2, 6)),
    }
    table["fraud"], table.iloc[:300, :6] = table.index < 300, spots[shape]
    assert pays(train(table, include=list(table)[:6]))


def test_where_some_learned_rows_were_altered_only_later_rows_are_judged():
    months = [payments(2_000, seed, days=28, first_day=28 * seed) for seed in range(3)]
    months = [rows.round({"score": 3, "noise": 3, "amount": 2}) for rows in months]
    old, new = (train(rows, model="linear", folds=2) for rows in months[:2])
    altered = months[1].round({"score": 2, "noise": 2})
    with pytest.raises(InputError, match=r"2,000 of these rows, or .* altered copies"):
        csloss.what_if(old, new, altered)
    mixed = csloss.what_if(old, new, pd.concat([altered, months[2]]))
    assert mixed["gain"] == csloss.what_if(old, new, months[2])["gain"]
    # Once all the learned rows are found, or none was altered, the rest are new whatever their day.
    same_month = payments(1_000, 9, days=27, first_day=28)
    for learned in (months[1].round({"score": 1}), months[1][:500]):
        judged = csloss.what_if(old, new, pd.concat([learned, same_month]))["labelled_rows"]
        assert 990 <= judged <= 1_000
