"""The network as a scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from csloss import (
    CostSensitiveMLPClassifier,
    InputError,
    InputWarning,
    MinimumCostClassifier,
    make_cost_scorer,
    savings_score,
)

ALERT = {"cost_fp": 3, "cost_tp": 3, "pos_label": "fraud"}
COSTS = {"cost_fn": "amount", **ALERT}
each_loss = pytest.mark.parametrize("loss", ["cost", "expected", "bce"])


def network(loss="bce", **options):
    return CostSensitiveMLPClassifier(loss, device="cpu", random_state=0, **options)


def saved(y, decided, X):
    return savings_score(y, decided, cost_fn=X["amount"], **ALERT)


@pytest.fixture(scope="module")
def fitted(frauds):
    X, y, _, _ = frauds
    return {loss: network(loss, **COSTS).fit(X, y) for loss in ("cost", "expected", "bce")}


@pytest.mark.parametrize("options", [{}, {"loss": "bce"}], ids=["defaults", "bce"])
def test_check_estimator(options, monkeypatch, failed_checks):
    # The checks' tables are separable, so validation would improve for hundreds of rounds.
    monkeypatch.setattr("csloss.training.fitting.MAX_ROUNDS", 1)
    assert not failed_checks(CostSensitiveMLPClassifier(**options), draws_rows=True)


@each_loss
def test_it_saves_nearly_what_the_true_probabilities_do(loss, fitted, frauds):
    _, _, new, truth = frauds
    proba = 1 / (1 + np.exp(3 - 1.3 * new["risk"] - (new["shop"] == "web")))
    best = saved(truth, proba * new["amount"] > 3, new)
    assert saved(truth, fitted[loss].predict(new), new) > best - 0.06 > 0.1


def test_only_cross_entropy_gives_probabilities(fitted, frauds):
    _, _, new, truth = frauds
    for loss, model in fitted.items():
        assert hasattr(model, "predict_proba") == hasattr(clone(model), "predict_proba")
        assert hasattr(model, "predict_proba") == (loss == "bce")
    assert fitted["bce"].classes_.tolist() == ["fraud", "legit"]
    fraud = fitted["bce"].predict_proba(new)[:, 0]
    assert fraud.mean() == pytest.approx(np.mean(truth == "fraud"), abs=0.02)
    assert np.array_equal(fitted["bce"].predict(new) == "fraud", fraud * new["amount"] > 3)


def test_a_cost_trained_network_is_refused_by_the_decision_layer(frauds):
    with pytest.raises(InputError, match="count the costs twice"):
        MinimumCostClassifier(network("cost"), **COSTS).fit(*frauds[:2])


def test_only_a_probability_model_follows_a_changed_constant_cost(fitted, frauds):
    new = frauds[2]
    assert set(fitted["bce"].predict(new, cost_fp=1e9)) == {"legit"}
    with pytest.raises(InputError, match="trained with cost_fp = 3"):
        fitted["cost"].predict(new, cost_fp=1e9)


@each_loss
def test_costs_outside_x_steer_rows_that_are_otherwise_alike(loss):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 2)), rng.random(4000) < 0.05
    model = network(loss, cost_fp=3, cost_tp=3).fit(X, y, cost_fn=10 ** rng.uniform(0, 4, 4000))
    assert model.predict(np.zeros((2, 2)), cost_fn=[1, 10_000]).tolist() == [False, True]
    with pytest.raises(InputError, match="predict needs it too"):
        model.predict(X)


@each_loss
def test_the_currency_does_not_matter(loss, fitted, frauds):
    X, y, new, _ = frauds
    # A power of two scales floats exactly, so any difference would come from the method.
    unit = 2.0**20
    costs = {"cost_fn": f"amount * {unit}", "cost_fp": 3 * unit, "cost_tp": 3 * unit}
    model = network(loss, **COSTS | costs).fit(X, y)
    assert np.array_equal(model.predict(new), fitted[loss].predict(new))


@each_loss
def test_single_rows_reordered_columns_and_a_pickled_copy_agree(loss, fitted, frauds):
    model, rows = fitted[loss], frauds[2][:20]
    decided = model.predict(rows).tolist()
    assert len(set(decided)) == 2
    assert [model.predict(rows[i : i + 1])[0] for i in range(20)] == decided
    assert model.predict(rows[["amount", "shop", "risk"]].assign(note="new")).tolist() == decided
    assert pickle.loads(pickle.dumps(model)).predict(rows).tolist() == decided


@each_loss
def test_refunds_and_amounts_below_an_alert_always_pass(loss, fitted, frauds):
    new = frauds[2]
    for amount in -new["amount"], 0, 3:
        assert set(fitted[loss].predict(new.assign(amount=amount))) == {"legit"}


def test_every_row_of_x_is_decided_even_one_that_adds_up(fitted, frauds):
    X = frauds[0][:50].round(2)
    X.loc[50] = [X["risk"].sum(), "Total", X["amount"].sum()]
    with pytest.warns(InputWarning, match="1 in `shop`"):
        assert len(fitted["bce"].predict(X[["shop", "risk", "amount"]])) == 51


def test_unseen_categories_are_counted_but_other_spellings_are_not(fitted, frauds):
    model, rows = fitted["bce"], frauds[2][:20]
    respelled = rows.assign(shop=" " + rows["shop"].str.upper())
    assert np.array_equal(model.predict_proba(respelled), model.predict_proba(rows))
    with pytest.warns(InputWarning, match="unseen in training.*: 3 in `shop`"):
        decided = model.predict(rows.assign(shop=["toys"] * 3 + rows["shop"][3:].tolist()))
    assert decided[3:].tolist() == model.predict(rows[3:]).tolist()


def test_it_learns_from_text_dates_and_what_is_missing():
    rng = np.random.default_rng(0)
    y, clue = rng.random(900) < 0.5, rng.integers(3, size=900)
    hours = np.where(y & (clue == 0), 3, 15)
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("2026-01-01") + pd.to_timedelta(hours, "h"),
            "income": np.where(y & (clue == 1), np.nan, rng.normal(size=900)),
            "job": np.where(y & (clue == 2), None, rng.choice(["cook", "pilot"], 900)),
        }
    )
    assert network().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.95


def test_it_is_quiet_writes_no_files_and_repeats(fitted, frauds, tmp_path, monkeypatch, capfd):
    X, y, new, _ = frauds
    monkeypatch.chdir(tmp_path)
    state = torch.get_rng_state()
    proba = clone(fitted["bce"]).fit(X, y).predict_proba(new)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    assert torch.equal(torch.get_rng_state(), state)
    assert np.array_equal(proba, fitted["bce"].predict_proba(new))


def test_a_search_over_a_pipeline(frauds):
    X, y, new, truth = frauds
    scaled = make_column_transformer(
        (StandardScaler(), ["risk"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    grid = {"costsensitivemlpclassifier__loss": ["cost", "bce"]}
    pipeline = make_pipeline(scaled, network(**COSTS))
    search = GridSearchCV(pipeline, grid, scoring=make_cost_scorer(), cv=2).fit(X, y)
    assert search.cv_results_["mean_test_score"].min() > 0.1
    assert saved(truth, search.predict(new), new) > 0.1


def test_a_cost_column_after_a_scaler_is_refused(frauds):
    X, y, _, _ = frauds
    pipeline = make_pipeline(StandardScaler(), network(**COSTS)).set_output(transform="pandas")
    with pytest.raises(InputError, match="pipeline inside the estimator"):
        pipeline.fit(X[["risk", "amount"]], y)


@pytest.mark.parametrize("loss", ["cost", "bce"])
@pytest.mark.parametrize("unset", [0.0, np.nan])
def test_a_feature_that_gives_away_the_label_is_refused(loss, unset, frauds):
    X, y, _, _ = frauds
    with pytest.raises(InputError, match=r"`booked` gives away the label.*include="):
        network(loss, **COSTS).fit(X.assign(booked=X["amount"].where(y == "fraud", unset)), y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "loss must be one of"),
        ({"recipe": "slow"}, "recipe must be one of"),
        ({"device": "tpu"}, "device must be one of"),
        ({"pos_label": None}, "Name it with pos_label"),
        ({"cost_fn": "amout"}, "did you mean `amount`"),
    ],
)
def test_bad_options_are_refused(options, message, frauds):
    with pytest.raises(InputError, match=message):
        network(**COSTS).set_params(**options).fit(*frauds[:2])
