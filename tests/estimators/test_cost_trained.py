"""Cost weighting and MetaCost."""

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeClassifier

from csloss import (
    C45Classifier,
    CostWeightedClassifier,
    InputError,
    MetaCostClassifier,
    MinimumCostClassifier,
    savings_score,
    simulate_cards,
)

COSTS = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3, "pos_label": "fraud"}
both = pytest.mark.parametrize("wrapper", [CostWeightedClassifier, MetaCostClassifier])


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.y_, self.weights_ = y, sample_weight
        return self


def saved(model, frauds):
    X, y, new, truth = frauds
    decided = model.fit(X[["risk", "amount"]], y).predict(new)
    return savings_score(truth, decided, **COSTS | {"cost_fn": new["amount"]})


def test_weights_are_what_a_wrong_decision_adds_and_cheap_frauds_are_passed():
    model = CostWeightedClassifier(Recorder(), cost_fp=3, cost_tp=3)
    seen = model.fit(np.zeros((4, 1)), [0, 1, 1, 1], cost_fn=[50, 13, 1, -2]).model_.model_
    assert seen.y_.tolist() == [0, 1, 0, 0]
    weights = np.array([3, 10, 2, 5]) / np.sqrt([3 + 47, 3 + 10, 3 + 2, 3 + 5])
    assert seen.weights_ == pytest.approx(weights * weights.sum() / (weights**2).sum())


def test_a_weighted_tree_does_not_box_in_a_few_large_frauds():
    cards = simulate_cards(12_000, seed=1, fraud_odds=5).drop(columns="time")
    X, y, new = cards.drop(columns="fraud"), cards["fraud"], slice(4_000, None)
    model = CostWeightedClassifier(C45Classifier(), cost_fn="amount", cost_fp=3, cost_tp=3)
    decided = model.fit(X[:4_000], y[:4_000]).predict(X[new])
    assert savings_score(y[new], decided, cost_fn=X["amount"][new], cost_fp=3, cost_tp=3) > 0.45


def test_rows_are_resampled_for_a_learner_without_weights(frauds):
    learner = KNeighborsClassifier(100)
    assert saved(CostWeightedClassifier(learner, random_state=0, **COSTS), frauds) > 0.1


@pytest.mark.parametrize(
    ("learner", "vote"), [(LinearSVC(), False), (C45Classifier(), True)], ids=["svm", "tree"]
)
def test_metacost_counts_votes(learner, vote):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + rng.normal(size=300) > 0
    flagged = [
        MetaCostClassifier(learner, cost_fn=cost, vote=vote, random_state=0).fit(X, y).predict(X)
        for cost in (1 / 20, 20)
    ]
    assert flagged[0].sum() < flagged[1].sum()


def test_metacost_is_the_same_in_parallel_around_a_random_learner(frauds):
    def model(n_jobs):
        learner = ExtraTreeClassifier(max_depth=4)
        return MetaCostClassifier(learner, n_jobs=n_jobs, random_state=0, **COSTS)

    with parallel_config("threading"):
        assert saved(model(2), frauds) == saved(model(1), frauds)


@both
def test_one_decision_for_all_rows_needs_no_learner(wrapper):
    X, y = np.arange(8.0)[:, None], [0] * 7 + [1]
    model = wrapper(LogisticRegression(), cost_fp=3, cost_tp=3, random_state=0).fit(X, y)
    assert model.predict(X).tolist() == [0] * 8


@both
def test_a_changed_constant_cost_is_refused(wrapper, frauds):
    X, y, new, _ = frauds
    model = wrapper(C45Classifier(), **COSTS).fit(X[:300], y[:300])
    assert not hasattr(model, "predict_proba")
    assert np.array_equal(model.predict(new, cost_fp=3), model.predict(new))
    with pytest.raises(InputError, match=r"cost_fp = 3 for all rows, and cannot follow"):
        model.predict(new, cost_fp=4)
    with pytest.raises(InputError, match="cost_tn = 0"):
        model.predict(new, cost_tn=new["amount"])
    with pytest.raises(InputError, match="cost_tp = 3"):
        model.set_params(cost_tp=0).predict(new)
    with pytest.raises(InputError, match="another positive class"):
        model.set_params(cost_tp=3, pos_label="legit").predict(new)


@both
def test_learners_that_would_lose_or_double_the_costs_are_refused(wrapper, frauds):
    X, y, _, _ = frauds
    selecting = make_pipeline(make_column_transformer(("passthrough", ["risk"])), C45Classifier())
    for learner, message in [
        (GridSearchCV(selecting, {}), "could drop the costs"),
        (FrozenEstimator(selecting.fit(X, y)), "cannot learn from costs"),
        (MinimumCostClassifier(C45Classifier()), "already decides by cost"),
    ]:
        with pytest.raises(InputError, match=message):
            wrapper(learner, **COSTS).fit(X, y)


@pytest.mark.parametrize("option", [{"n_bags": 0}, {"bag_size": 100}])
def test_bad_bags_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        MetaCostClassifier(C45Classifier(), **option).fit([[0], [1]], [0, 1])
