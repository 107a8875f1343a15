import pickle

import numpy as np
import pandas as pd
import pytest

from csloss import C45Classifier, InputError


@pytest.fixture
def shops():
    """Three levels with 6, 2 and 2 rows, each of its own class."""
    X = pd.DataFrame({"shop": ["food"] * 6 + ["fuel"] * 2 + ["web"] * 2})
    return C45Classifier().fit(X, X["shop"].map({"food": 0, "fuel": 1, "web": 2}))


def test_a_category_splits_many_ways_whatever_its_case(shops):
    assert shops.n_leaves_ == 3
    assert shops.predict(pd.DataFrame({"shop": ["food", " FUEL ", "Web"]})).tolist() == [0, 1, 2]


def test_missing_and_unseen_levels_go_down_every_branch(shops):
    proba = shops.predict_proba(pd.DataFrame({"shop": [None, "toys"]}))
    assert proba == pytest.approx(np.array([[0.6, 0.2, 0.2]] * 2))


def test_the_threshold_is_a_training_value_in_any_unit():
    for unit in 1e-9, 1, 1e12:
        model = C45Classifier().fit(np.array([[1], [2], [8], [9]]) * unit, [0, 0, 1, 1])
        assert model.predict(np.array([[2], [2.1]]) * unit).tolist() == [0, 1]


def test_weights_count_as_repeated_rows(frauds):
    X, y, new, _ = frauds
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    repeated = np.repeat(np.arange(len(X)), weights)
    weighted = C45Classifier().fit(X, y, sample_weight=weights)
    assert weighted.n_leaves_ > 10
    expected = C45Classifier().fit(X.iloc[repeated], y.iloc[repeated]).predict_proba(new)
    assert weighted.predict_proba(new) == pytest.approx(expected)


def test_less_confidence_prunes_more():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5))
    y = X.sum(axis=1) + rng.normal(size=1000) > 0
    options = [{"prune": False}, {}, {"confidence": 0.01}]
    leaves = [C45Classifier(**option).fit(X, y).n_leaves_ for option in options]
    assert leaves[0] > leaves[1] > leaves[2]


def test_dates_nullable_and_empty_columns():
    X = pd.DataFrame(
        {
            "empty": np.nan,
            "no text": pd.Series([None] * 8, dtype="str"),
            "count": pd.array([1, None] * 4, dtype="Int64"),
            "day": pd.date_range("2020-01-01", periods=8).insert(0, pd.NaT)[:8],
        }
    )
    model = C45Classifier().fit(X, [0] * 4 + [1] * 4)
    in_seconds = X.assign(day=X["day"].dt.as_unit("s"))
    assert model.predict(in_seconds[1:]).tolist() == [0] * 3 + [1] * 4


def test_a_tree_deeper_than_pythons_stack():
    X = np.arange(1100.0)[:, None]
    y = np.arange(1100) % 2
    model = C45Classifier(prune=False).fit(X, y, sample_weight=np.full(1100, 100))
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == y.tolist()


def test_bad_input_is_refused_by_name():
    X, y = pd.DataFrame({"ratio": [1.0, 2.0]}, index=["a", "b"]), [0, 1]
    with pytest.raises(InputError, match="`ratio` is infinite in row b"):
        C45Classifier().fit(X.replace(2.0, np.inf), y)
    with pytest.raises(InputError, match="`ratio` held numbers"):
        C45Classifier().fit(X, y).predict(X.assign(ratio="high"))
    with pytest.raises(InputError, match="confidence"):
        C45Classifier(confidence=25).fit(X, y)
    with pytest.raises(InputError, match="sample_weight is negative in row a"):
        C45Classifier().fit(X, y, sample_weight=[-1, 1])
