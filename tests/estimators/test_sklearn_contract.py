"""The estimators as scikit-learn and the boosting libraries use them."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from csloss import (
    C45Classifier,
    CostWeightedClassifier,
    MetaCostClassifier,
    MinimumCostClassifier,
    make_cost_scorer,
    savings_score,
)

COSTS = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3, "pos_label": "fraud"}
WRAPPERS = {
    "minimum": lambda model, **costs: MinimumCostClassifier(model, **costs),
    "weighted": lambda model, **costs: CostWeightedClassifier(model, random_state=0, **costs),
    "metacost": lambda model, **costs: MetaCostClassifier(model, n_bags=3, random_state=0, **costs),
}
each_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


def encoded(model, **options):
    """A pipeline that drops `amount`, as one that lists its features does."""
    columns = make_column_transformer(
        (StandardScaler(), ["risk"]), (OneHotEncoder(), ["shop"]), **options
    )
    return make_pipeline(columns, model)


def saved(y, decided, X):
    return savings_score(y, decided, **COSTS | {"cost_fn": X["amount"]})


@pytest.mark.parametrize(
    "estimator",
    [
        C45Classifier(),
        MinimumCostClassifier(LogisticRegression(solver="newton-cholesky"), cv=2),
        CostWeightedClassifier(LogisticRegression(solver="newton-cholesky")),
        MetaCostClassifier(C45Classifier(), n_bags=3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_check_estimator(estimator, failed_checks):
    assert not failed_checks(estimator, draws_rows=isinstance(estimator, MetaCostClassifier))


@each_wrapper
@pytest.mark.parametrize(
    "model",
    [
        encoded(LogisticRegression()),
        encoded(LogisticRegression(), sparse_threshold=1),
        encoded(LGBMClassifier(n_estimators=30, num_leaves=6, verbose=-1, n_jobs=1)),
        encoded(XGBClassifier(n_estimators=20, max_depth=2, n_jobs=1)),
    ],
    ids=["logistic", "sparse", "lightgbm", "xgboost"],
)
def test_saves_more_than_the_plain_model_around_a_column_transformer(wrap, model, frauds):
    X, y, new, truth = frauds
    plain = clone(model).fit(X, y == "fraud").predict(new).astype(bool)
    decided = wrap(model, **COSTS).fit(X, y).predict(new)
    assert set(decided) == {"fraud", "legit"}
    assert saved(truth, decided, new) > max(0.1, saved(truth, plain, new) + 0.1)


@each_wrapper
@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(n_estimators=30, num_leaves=6, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=20, max_depth=2, n_jobs=1, enable_categorical=True),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_boosting_libraries_get_category_columns_as_they_are(wrap, model, frauds):
    X, y, new, truth = frauds
    fitted = wrap(model, **COSTS).fit(X.astype({"shop": "category"}), y)
    assert saved(truth, fitted.predict(new.astype({"shop": "category"})), new) > 0.1


@each_wrapper
def test_grid_search_clone_and_pickle(wrap, frauds):
    X, y, new, _ = frauds
    grid = {"estimator__logisticregression__tol": [1e9, 1e-4]}
    model = wrap(encoded(LogisticRegression()), **COSTS)
    search = GridSearchCV(model, grid, scoring=make_cost_scorer(), cv=2).fit(X, y)
    assert search.best_score_ > 0.1
    decided = search.predict(new)
    assert np.array_equal(decided, clone(search.best_estimator_).fit(X, y).predict(new))
    assert np.array_equal(decided, pickle.loads(pickle.dumps(search)).predict(new))


@each_wrapper
def test_last_step_of_a_pipeline_with_costs_as_arrays(wrap, frauds):
    X, y, new, truth = frauds
    pipeline = encoded(wrap(LogisticRegression(), cost_fp=3, cost_tp=3, pos_label="fraud"))
    pipeline.fit(X, y, **{f"{pipeline.steps[-1][0]}__cost_fn": X["amount"]})
    assert saved(truth, pipeline.predict(new, cost_fn=new["amount"]), new) > 0.1


@each_wrapper
@pytest.mark.parametrize("dtype", ["Int64", "boolean", "bool", "category"])
def test_labels_keep_their_kind(wrap, dtype, frauds):
    X, y, new, _ = frauds
    labels = pd.Series(np.where(y == "fraud", 1, 0)).astype(dtype)
    model = wrap(encoded(LogisticRegression()), cost_fn=10).fit(X, labels)
    assert model.predict(new).dtype.kind == ("b" if "bool" in dtype else "i")


def test_importing_the_estimators_leaves_torch_alone():
    names = "C45Classifier, CostWeightedClassifier, MetaCostClassifier, MinimumCostClassifier"
    code = (
        f"import sys; from csloss import {names}, make_cost_scorer; print('torch' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "False"
