"""Policies, the estimators and the Lightning module keep to one behaviour."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import Trainer, seed_everything
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import csloss
from csloss import InputError

COSTS = {"cost_fn": "amount", "cost_fp": "fee", "cost_tp": 3}
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*LeafSpec", "ignore:GPU available but not used", "ignore:.*outside training's range"
)


def payments(n_rows, seed):
    """With each row's `true` risk. The fee is 3 throughout."""
    rng = np.random.default_rng(seed)
    risk, shop = rng.normal(size=n_rows), rng.choice(["food", "fuel", "web"], n_rows)
    true = 1 / (1 + np.exp(3.5 - 1.5 * risk - (shop == "web")))
    table = pd.DataFrame(
        {"risk": risk, "shop": shop, "amount": rng.lognormal(3, 1.1, n_rows), "fee": 3.0}
    )
    return table, pd.Series(rng.random(n_rows) < true), true


X, Y, _ = payments(4_000, 0)
NEW, NEW_Y, TRUE = payments(4_000, 1)


def policy(X, y, loss, costs):
    model = {"model": "linear"} if loss == "bce" else {"loss": loss}
    fitted = csloss.train(X.assign(y=y), "y", **costs, **model, folds=2)

    def decide(rows):
        if len(rows) == 1:
            return np.array([fitted.decide_one(rows.iloc[0].to_dict())["action"] == "flag"])
        return (fitted.decide(rows)["action"] == "flag").to_numpy()

    return decide


def network(X, y, loss, costs):
    return (
        csloss.CostSensitiveMLPClassifier(loss, **costs, device="cpu", random_state=0)
        .fit(X, y)
        .predict
    )


def wrapper(X, y, loss, costs):
    columns = make_column_transformer(("passthrough", ["risk"]), (OneHotEncoder(), ["shop"]))
    kind = csloss.MinimumCostClassifier if loss == "bce" else csloss.CostWeightedClassifier
    return kind(make_pipeline(columns, LogisticRegression()), **costs).fit(X, y).predict


def lightning(X, y, loss, costs):
    seed_everything(0, verbose=False)
    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    data, model = (
        csloss.CostDataModule.from_arrays(X, y, **costs),
        csloss.CostSensitiveMLP(loss=loss),
    )
    trainer = Trainer(accelerator="cpu", max_epochs=8, **quiet)
    trainer.fit(model, data)

    def decide(rows):
        new = csloss.CostDataModule.from_arrays(rows, np.zeros(len(rows)))
        new.load_state_dict(data.state_dict())
        return torch.cat([part["flagged"] for part in trainer.predict(model, new)]).numpy()

    return decide


@cache
def fitted(interface, loss):
    return interface(X, Y, loss, COSTS)


@pytest.fixture(params=[policy, network, wrapper, lightning])
def interface(request, monkeypatch):
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):  # Seeding sets them for later processes.
        monkeypatch.setenv(name, "0")
    return request.param


@pytest.fixture(params=["bce", "cost"])
def decide(interface, request):
    return fitted(interface, request.param)


def test_it_saves_nearly_what_the_true_risks_do(decide):
    def saved(flagged):
        return csloss.savings_score(NEW_Y, flagged, cost_fn=NEW["amount"], cost_fp=3, cost_tp=3)

    assert saved(decide(NEW)) > saved(TRUE * NEW["amount"] > 3) - 0.08 > 0.3


def test_one_row_a_batch_and_other_column_orders_agree(decide):
    rows = NEW[:16]
    batch = decide(rows).tolist()
    assert len(set(batch)) == 2
    assert [decide(rows[n : n + 1])[0] for n in range(16)] == batch
    assert decide(rows[rows.columns[::-1]].assign(note="new")).tolist() == batch


def test_rows_alike_but_for_the_amount_follow_it(decide):
    alike = pd.DataFrame({"risk": 0.5, "shop": "food", "amount": [-50, 1, 3, 900], "fee": 3.0})
    assert decide(alike).tolist() == [False, False, False, True]


@pytest.mark.parametrize("n_rows", [1, 9])
def test_a_missing_cost_or_column_is_refused_by_name(decide, n_rows):
    with pytest.raises(InputError, match=r"`amount`.* is missing"):
        decide(NEW[:n_rows].assign(amount=np.nan))
    with pytest.raises(InputError, match="`risk`"):
        decide(NEW[:n_rows].drop(columns="risk"))


def test_a_probability_follows_a_fee_that_was_constant(interface):
    for fee in (3, 30, 300):
        by_true_risk = TRUE * (NEW["amount"] - 3) > (1 - TRUE) * fee
        flagged = fitted(interface, "bce")(NEW.assign(fee=fee))
        assert flagged.sum() == pytest.approx(by_true_risk.sum(), rel=0.3, abs=6)


@pytest.mark.parametrize("n_rows", [1, 9])
def test_a_cost_trained_model_refuses_a_change_to_a_fee_that_was_constant(interface, n_rows):
    with pytest.raises(InputError, match="trained with cost_fp = 3 for all rows"):
        fitted(interface, "cost")(NEW[:n_rows].assign(fee=30))


def test_a_fee_that_varies_anywhere_in_the_table_is_not_fixed(interface):
    decide = interface(X.assign(fee=3.0 + (X.index >= 3_990)), Y, "cost", COSTS)
    assert 0.05 < decide(NEW.assign(fee=4)).mean() < 0.4


def test_a_loss_booked_afterwards_is_refused_as_a_cost(interface):
    with pytest.raises(InputError, match=r"booked.* gives away the label"):
        interface(X.assign(booked=X["amount"] * Y), Y, "bce", COSTS | {"cost_fn": "booked"})


def test_a_fee_that_rises_late_in_time_stops_no_fold():
    table = X.assign(y=Y, fee=3.0 + (X.index > 3_000), day=X.index // 40)
    options = {**COSTS, "time": "day", "folds": 3}
    assert csloss.train(table, "y", loss="cost", **options).evidence["savings"]["value"] > 0.3
    others = "logistic,network,logistic-rule,network-rule"
    compared = csloss.compare(table, "y", **options, methods=["metacost"], without=others).evidence
    assert min(found["savings"]["value"] for found in compared["methods"].values()) > 0.2


def test_monitoring_notices_a_constant_fee_that_changed():
    watched = csloss.train(X.assign(y=Y), "y", **COSTS, model="linear")
    assert csloss.monitor(watched, NEW)["alarms"] == []
    assert csloss.monitor(watched, NEW.assign(fee=300))["columns"]["fee"]["alarm"]


def test_a_step_that_only_casts_to_float32_is_no_scaling():
    model = csloss.MinimumCostClassifier(LogisticRegression(), cost_fn="amount", cost_fp=3)
    cast = make_pipeline(FunctionTransformer(lambda rows: rows.astype(np.float32)), model)
    numbers = ["risk", "amount"]
    flagged = cast.fit(X[numbers], Y).predict(NEW[numbers])
    assert np.mean(flagged == model.fit(X[numbers], Y).predict(NEW[numbers])) > 0.999
    assert 0.05 < flagged.mean() < 0.4
