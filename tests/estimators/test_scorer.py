import numpy as np
import pytest
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from csloss import CostWeightedClassifier, InputError, MinimumCostClassifier, make_cost_scorer

ALERT = {"cost_fp": 3, "cost_tp": 3}


@pytest.fixture
def X(frauds):
    return frauds[0][["risk", "amount"]]


@pytest.fixture
def y(frauds):
    return (frauds[1] == "fraud").astype(int)


def scores(model, X, y, scoring, cv=2, **params):
    result = cross_validate(model, X, y, scoring=scoring, cv=cv, params=params, error_score="raise")
    return result["test_score"].tolist()


@pytest.mark.parametrize("way", ["column", "series", "routed"])
def test_each_fold_is_priced_with_its_own_rows(way, X):
    X, y = X[:4].assign(amount=[10, 20, 30, 40]), [1, 0, 1, 0]
    own = {"column": "amount", "series": X["amount"][::-1], "routed": None}[way]
    routed = {"cost_fn": X["amount"].to_numpy()} if way == "routed" else {}
    scorer = make_cost_scorer("neg_total_cost", cost_fn=own, **ALERT)
    passing = DummyClassifier(strategy="constant", constant=0)
    with config_context(enable_metadata_routing=way == "routed"):
        found = scores(passing, X, y, scorer, [([0, 1], [2, 3]), ([2, 3], [0, 1])], **routed)
    assert found == [-30, -10]


@pytest.mark.parametrize("wrapper", [MinimumCostClassifier, CostWeightedClassifier])
def test_every_way_of_passing_costs_scores_the_same(wrapper, X, y):
    amounts = X["amount"]
    by_column = wrapper(LogisticRegression(), cost_fn="amount", **ALERT)
    by_call = wrapper(LogisticRegression(), **ALERT)
    expected = scores(by_column, X, y, make_cost_scorer())
    assert min(expected) > 0.1
    assert scores(by_column, X, y, make_cost_scorer(cost_fn="amount", **ALERT)) == expected
    by_series = make_cost_scorer(cost_fn=amounts, **ALERT)
    assert scores(by_call, X, y, by_series, cost_fn=amounts) == expected
    with config_context(enable_metadata_routing=True):
        assert scores(by_column, X, y, make_cost_scorer()) == expected
        assert scores(by_call, X, y, make_cost_scorer(), cost_fn=amounts) == expected
        assert scores(make_pipeline(by_call), X, y, make_cost_scorer(), cost_fn=amounts) == expected


def test_a_decision_layer_without_amounts_is_handed_them(X, y):
    scorer = make_cost_scorer(cost_fn="amount", **ALERT)
    told = MinimumCostClassifier(LogisticRegression(), cost_fn="amount", **ALERT)
    untold = MinimumCostClassifier(LogisticRegression(), **ALERT)
    assert scores(untold, X, y, scorer) == scores(told, X, y, scorer)
    averaged = MinimumCostClassifier(LogisticRegression(), cost_fn=40, **ALERT)
    assert sum(scores(averaged, X, y, scorer)) < sum(scores(told, X, y, scorer))


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_over_a_pipeline_and_its_score(routing, X, y):
    amounts = X["amount"]
    pipeline = make_pipeline(
        StandardScaler(), CostWeightedClassifier(LogisticRegression(), **ALERT)
    )
    scorer = make_cost_scorer(cost_fn=None if routing else amounts, **ALERT)
    grid = {"costweightedclassifier__estimator__tol": [1e9, 1e-4]}
    search = GridSearchCV(pipeline, grid, scoring={"money": scorer}, refit="money", cv=2)
    with config_context(enable_metadata_routing=routing):
        search.fit(X, y, **{"cost_fn" if routing else "costweightedclassifier__cost_fn": amounts})
        assert list(search.best_params_.values()) == [1e-4]
        routed = {"cost_fn": amounts} if routing else {}
        assert search.score(X, y, **routed) == scorer(search, X, y, **routed) > 0.1


def test_it_never_scores_without_its_costs(X, y):
    plain, ours = LogisticRegression().fit(X, y), MinimumCostClassifier(LogisticRegression())
    asking = make_cost_scorer(cost_fn=1, **ALERT).set_score_request(cost_fn=True)
    for scorer, model in [
        (make_cost_scorer(), plain),
        (make_cost_scorer(**ALERT), plain),
        (asking, plain),
        (make_cost_scorer(), ours.fit(X, y)),
        (make_cost_scorer(), MinimumCostClassifier(plain, **ALERT).fit(X, y, cost_fn=X["amount"])),
    ]:
        with pytest.raises(InputError, match="the scorer has no cost_fn"):
            scorer(model, X, y)


def test_costs_that_cannot_be_matched_to_a_fold_are_refused(X, y):
    with pytest.raises(InputError, match="which rows of the array"):
        make_cost_scorer(cost_fn=X["amount"].to_numpy(), **ALERT)
    with pytest.raises(InputError, match="matched to X by index"):
        scores(
            LogisticRegression(), X.to_numpy(), y, make_cost_scorer(cost_fn=X["amount"], **ALERT)
        )


def test_a_matrix_is_in_the_order_of_the_classes_even_where_a_fold_lacks_one():
    model = DummyClassifier(strategy="constant", constant="b").fit(np.zeros((3, 1)), list("abc"))
    scorer = make_cost_scorer("neg_total_cost", cost_matrix=[[0, 1, 2], [3, 0, 4], [5, 6, 0]])
    assert scorer(model, np.zeros((2, 1)), ["c", "b"]) == -6


def test_the_estimators_positive_class_is_used(X, y):
    words = y.map({1: "fraud", 0: "legit"})
    model = MinimumCostClassifier(LogisticRegression(), cost_fn="amount", **ALERT)
    expected = scores(model, X, y, make_cost_scorer())
    named = model.set_params(pos_label="fraud")
    assert scores(named, X, words, make_cost_scorer()) == pytest.approx(expected, abs=0.02)
