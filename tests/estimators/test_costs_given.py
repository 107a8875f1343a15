"""The ways of giving costs, and their refusals, through every estimator that takes them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)

from csloss import CostWeightedClassifier, InputError, MetaCostClassifier, MinimumCostClassifier

ALERT = {"cost_fp": 3, "cost_tp": 3}


@pytest.fixture(
    params=[
        MinimumCostClassifier,
        CostWeightedClassifier,
        partial(MetaCostClassifier, n_bags=3, random_state=0),
    ],
    ids=["minimum", "weighted", "metacost"],
)
def make(request):
    return partial(request.param, make_pipeline(StandardScaler(), LogisticRegression()))


@pytest.fixture
def X(frauds):
    return frauds[0][["risk", "amount"]]


@pytest.fixture
def y(frauds):
    return (frauds[1] == "fraud").astype(int)


def test_a_column_a_formula_an_array_and_a_matrix_agree(make, X, y):
    amounts = X["amount"].to_numpy()
    matrix = np.array([[[0, 3], [amount, 3]] for amount in amounts])
    expected = make(cost_fn="amount", **ALERT).fit(X, y).predict(X)
    assert 0 < expected.mean() < 1
    by_formula = make(cost_fn="2 * Amount / 2", cost_fp="1 + 2", cost_tp=3).fit(X, y).predict(X)
    by_array = make(**ALERT).fit(X, y, cost_fn=amounts).predict(X, cost_fn=amounts)
    by_matrix = make().fit(X, y, cost_matrix=matrix).predict(X, cost_matrix=matrix)
    for decided in by_formula, by_array, by_matrix:
        assert np.array_equal(decided, expected)


def test_costs_outside_x_steer_rows_that_are_otherwise_alike(make):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 2)), rng.random(4000) < 0.05
    model = make(**ALERT).fit(X, y, cost_fn=10 ** rng.uniform(0, 4, 4000))
    assert model.predict(np.zeros((2, 2)), cost_fn=[1, 10_000]).tolist() == [False, True]


def test_the_currency_does_not_matter(make, X, y):
    in_euros = make(cost_fn="amount", **ALERT).fit(X, y).predict(X)
    in_millions = make(cost_fn="amount / 1e6", cost_fp=3e-6, cost_tp=3e-6).fit(X, y).predict(X)
    assert np.array_equal(in_euros, in_millions)


def test_fitted_with_an_array_predict_needs_it(make, X, y):
    model = make(**ALERT).fit(X, y, cost_fn=X["amount"])
    with pytest.raises(InputError, match="predict needs it too"):
        model.predict(X)


def test_single_rows_batches_and_reordered_columns_agree(make, X, y):
    model = make(cost_fn="amount", **ALERT).fit(X, y)
    rows = X[:20]
    decided = model.predict(rows).tolist()
    assert len(set(decided)) == 2
    assert [model.predict(rows[i : i + 1])[0] for i in range(20)] == decided
    assert model.predict(rows[["amount", "risk"]].assign(note="new")).tolist() == decided
    assert model.predict(rows.to_numpy()).tolist() == decided
    with pytest.raises(InputError, match="lacks `risk`"):
        model.predict(rows[["amount"]])


def test_the_positive_class_is_named_or_asked_for(make, X, y):
    words = y.map({1: "fraud", 0: "legit"})
    with pytest.raises(InputError, match="Name it with pos_label"):
        make(cost_fn="amount", **ALERT).fit(X, words)
    named = make(cost_fn="amount", pos_label="fraud", **ALERT).fit(X, words).predict(X)
    numbered = make(cost_fn="amount", **ALERT).fit(X, y).predict(X)
    assert np.mean((named == "fraud") == numbered) > 0.99
    assert set(make().fit(X, words).predict(X)) == {"fraud", "legit"}  # Symmetric costs.


def test_a_series_in_another_order_is_refused(make, X, y):
    with pytest.raises(InputError, match="cost_fn has another index"):
        make().fit(X, y, cost_fn=X["amount"][::-1])
    with pytest.raises(InputError, match="y has another index"):
        make().fit(X, y[::-1])
    with pytest.raises(InputError, match="cost_fn has another index"):
        make().fit(X.to_numpy(), y, cost_fn=X["amount"][::-1])
    for fitted_on in X, X.to_numpy():
        model = make().fit(fitted_on, y, cost_fn=X["amount"])
        with pytest.raises(InputError, match="cost_fn has another index"):
            model.predict(X, cost_fn=X["amount"][::-1])


def test_a_missing_cost_names_its_column_and_row(make, X, y):
    holed = X.assign(amount=X["amount"].mask(X.index == 7)).rename(index=lambda i: f"tx{i}")
    with pytest.raises(InputError, match="`amount` is missing in row tx7"):
        make(cost_fn="amount * 2").fit(holed, y.to_numpy())


def test_a_loss_booked_afterwards_is_refused_as_a_cost(make, X, y):
    booked = X["amount"] * y
    with pytest.raises(InputError, match=r"cost_fn \(booked \+ 5\) gives away the label"):
        make(cost_fn="booked + 5", **ALERT).fit(X.assign(booked=booked), y)
    with pytest.raises(InputError, match="cost_fn gives away the label"):
        make(**ALERT).fit(X, y, cost_fn=booked)
    with pytest.raises(InputError, match=r"cost_matrix\[:, 1, 0\] gives away the label"):
        make().fit(X, y, cost_matrix=[[[0, 3], [loss, 3]] for loss in booked])


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize(
    "scaler",
    [StandardScaler(), MinMaxScaler(), RobustScaler(), MaxAbsScaler()],
    ids=["standard", "minmax", "robust", "maxabs"],
)
def test_a_cost_column_after_a_scaler_is_refused(make, X, y, scaler, output):
    pipeline = make_pipeline(scaler, make(cost_fn="amount", **ALERT)).set_output(transform=output)
    with pytest.raises(InputError, match="pipeline inside the estimator"):
        pipeline.fit(X, y)


@pytest.mark.parametrize("logarithm", [np.log, np.log1p, np.log10, np.arcsinh])
def test_the_logarithm_of_money_is_refused_and_small_amounts_are_not(make, X, y, logarithm):
    model = make(cost_fn="amount", **ALERT)
    with pytest.raises(InputError, match="was scaled"):
        model.fit(X.assign(amount=logarithm(X["amount"].round(2) + 5)), y)
    assert model.fit(X.assign(amount=X["amount"].clip(upper=29)), y).predict(X).any()


def test_scaling_is_seen_in_a_fold_through_a_search_and_after_fitting(make, X, y):
    model = make(cost_fn="amount", **ALERT)
    with pytest.raises(InputError, match="was scaled"):
        model.fit(StandardScaler().set_output(transform="pandas").fit_transform(X)[::2], y[::2])
    scaler = MinMaxScaler().set_output(transform="pandas").fit(X)
    search = GridSearchCV(model, {"cost_tn": [0]}, cv=2, error_score="raise")
    with pytest.raises(InputError, match="was scaled"):
        make_pipeline(scaler, search).fit(X, y)
    with pytest.raises(InputError, match="was scaled"):
        make_pipeline(scaler, model.fit(X, y)).predict(X)


def test_a_cast_to_float32_leaves_money(make, X, y):
    model = make(cost_fn="amount", **ALERT)
    cast = make_pipeline(FunctionTransformer(lambda rows: rows.astype("float32")), clone(model))
    assert np.mean(cast.fit(X, y).predict(X) == model.fit(X, y).predict(X)) > 0.999


def test_a_typed_share_is_no_scaled_column_unless_all_the_columns_are_like_it(make, X, y):
    X = X.assign(lost=np.resize([0, 0.45, 0.75, 1], len(X)))
    model = make(cost_fn="100 * lost", **ALERT)
    decided = model.fit(X, y).predict(X)
    assert decided.any() and not decided[X["lost"] == 0].any()
    with pytest.raises(InputError, match="`lost` was scaled"):
        model.fit(MinMaxScaler().set_output(transform="pandas").fit_transform(X), y)


def test_refunds_that_a_pipeline_passes_through_are_money(make, X, y):
    X = X.assign(amount=X["amount"] - X["amount"].mean())
    others = make_column_transformer(
        (StandardScaler(), ["risk"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    decided = make_pipeline(others, make(cost_fn="amount", **ALERT)).fit(X, y).predict(X)
    assert decided.any()
    assert not decided[X["amount"] < 0].any()


def test_three_classes_avoid_the_dear_mistake(make):
    rng = np.random.default_rng(0)
    y = rng.choice(["high", "low", "medium"], 900)
    X = rng.normal(size=(900, 2)) + np.column_stack([y == "high", y == "medium"])
    matrix = pd.DataFrame(
        [[0, 1, 1], [1, 0, 1], [20, 20, 0]], *[["low", "medium", "high"]] * 2
    )  # Not in the order of classes_, so it must be read by its labels.
    decided = make(cost_matrix=matrix).fit(X, y).predict(X)
    assert np.mean(decided[y == "high"] == "high") > 0.95
    assert np.mean(make().fit(X, y).predict(X)[y == "high"] == "high") < 0.7
    with pytest.raises(InputError, match="give a cost_matrix"):
        make(cost_fn=5).fit(X, y)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"cost_fn": "amout"}, "did you mean `amount`"),
        ({"cost_fn": "1 / (amount - amount)"}, "infinite in row 0"),
        ({"cost_fn": np.ones(2000)}, "must hold for all rows"),
        ({"cost_fn": 5, "cost_matrix": [[0, 1], [5, 0]]}, "not both"),
        ({"cost_matrix": np.eye(3)}, r"shape \(2, 2\)"),
        ({"cost_fn": 5, "pos_label": "fraud"}, "pos_label is `fraud`"),
    ],
)
def test_bad_costs_are_refused_and_leave_no_model(make, X, y, costs, message):
    model = make().fit(X, y).set_params(**costs)
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
