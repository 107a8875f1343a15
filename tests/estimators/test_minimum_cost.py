import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from csloss import CostWeightedClassifier, InputError, MetaCostClassifier, MinimumCostClassifier


class Told(ClassifierMixin, BaseEstimator):
    """Its one feature is the probability of the second class."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def told(labels=(0, 1), **options):
    return MinimumCostClassifier(Told(), calibration=None, **options).fit([[0.0], [1.0]], labels)


@pytest.fixture
def rows(frauds):
    X, y, new, truth = frauds
    return X[["risk"]], y == "fraud", new[["risk"]], truth == "fraud"


@pytest.mark.parametrize(
    ("proba", "amounts", "flagged"),
    [(0.05, [0, 10, 100], [0, 0, 1]), (0.99, [-50], [0]), (0.25, [12], [0])],
    ids=["by amount", "refund", "tie"],
)
def test_decisions_with_the_constructors_other_costs(proba, amounts, flagged):
    model = told(cost_fp=3, cost_tp=3)
    assert model.predict([[proba]] * len(amounts), cost_fn=amounts).tolist() == flagged


def test_a_tie_passes_even_where_the_positive_label_sorts_first():
    model = told(["fraud", "legit"], cost_fp=3, cost_tp=3, pos_label="fraud")
    assert model.predict([[0.75]] * 2, cost_fn=[12, 13]).tolist() == ["legit", "fraud"]


def test_costs_that_turn_asymmetric_in_predict_need_the_positive_class():
    with pytest.raises(InputError, match="pos_label"):
        told(["fraud", "legit"]).predict([[0.5]], cost_fn=9)


def test_matrix_rows_are_true_classes():
    assert told(cost_matrix=[[0, 1], [5, 0]]).predict([[0.25]]).tolist() == [1]


def test_costs_change_without_a_new_fit():
    model = told()
    assert model.predict([[0.25]]).tolist() == [0]
    assert model.set_params(cost_fn=5).predict([[0.25]]).tolist() == [1]


def test_undersampling_is_corrected():
    assert told(negatives_kept=0.01).predict_proba([[0.5]])[0, 1] == pytest.approx(0.009901, 1e-4)
    named = told(["fraud", "legit"], negatives_kept=0.01, pos_label="fraud")
    assert named.predict_proba([[0.5]])[0, 0] == pytest.approx(0.009901, 1e-4)


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(class_weight="balanced"),
        DecisionTreeClassifier(random_state=0),
        LinearSVC(),
    ],
    ids=["reweighted", "overconfident", "no probabilities"],
)
@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
def test_calibration_gives_the_true_rate(model, calibration, rows):
    X, y, new, truth = rows
    proba = MinimumCostClassifier(model, calibration=calibration).fit(X, y).predict_proba(new)
    assert proba[:, 1].mean() == pytest.approx(truth.mean(), abs=0.02)
    assert log_loss(truth, proba) < log_loss(truth, np.full(len(new), y.mean()))


def test_calibration_leaves_small_true_probabilities_small():
    rng = np.random.default_rng(0)
    proba = 1 / (1 + np.exp(-rng.normal(-4, 3, (20_000, 1))))
    model = MinimumCostClassifier(Told()).fit(proba, rng.random(20_000) < proba[:, 0])
    assert model.predict_proba([[1e-3]])[0, 1] == pytest.approx(1e-3, rel=0.4)


def test_probabilities_of_zero_do_not_flatten_the_calibration():
    rng = np.random.default_rng(0)
    proba = 1 / (1 + np.exp(-rng.normal(-3, 2, (20_000, 1))))
    y = rng.random(20_000) < proba[:, 0]
    model = MinimumCostClassifier(Told()).fit(proba.round(1), y)  # As ten trees' votes are.
    assert model.predict_proba([[0.8]])[0, 1] > 0.45


def test_a_frozen_model_is_not_fitted_again(rows):
    X, y, new, truth = rows
    fitted = LogisticRegression(class_weight="balanced").fit(X, y)
    as_it_is = MinimumCostClassifier(FrozenEstimator(fitted), calibration=None)
    assert np.array_equal(
        as_it_is.fit(new[:1], truth[:1]).predict_proba(X), fitted.predict_proba(X)
    )
    calibrated = MinimumCostClassifier(FrozenEstimator(fitted)).fit(new, truth)
    assert calibrated.predict_proba(new)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.005)
    with pytest.raises(InputError, match="the frozen model has"):
        as_it_is.fit(new, truth.map({True: "fraud", False: "legit"}))


@pytest.mark.parametrize(
    "outer", [MinimumCostClassifier, MetaCostClassifier, CostWeightedClassifier]
)
@pytest.mark.parametrize(
    "hide",
    [
        lambda model, X, y: model,
        lambda model, X, y: make_pipeline(StandardScaler(), model),
        lambda model, X, y: FrozenEstimator(make_pipeline(model).fit(X, y)),
        lambda model, X, y: GridSearchCV(model, {"cost_fp": [1, 2]}),
    ],
    ids=["bare", "pipeline", "frozen", "search"],
)
def test_a_cost_trained_model_is_refused(outer, hide, rows):
    X, y, _, _ = rows
    trained = CostWeightedClassifier(LogisticRegression(), cost_fn=9)
    with pytest.raises(InputError, match="count the costs twice"):
        outer(hide(trained, X, y), cost_fn=9).fit(X, y)


def test_any_model_can_be_marked_as_cost_trained(rows):
    X, y, _, _ = rows
    own = LogisticRegression().fit(X, y)
    own.cost_trained_ = True
    with pytest.raises(InputError, match="count the costs twice"):
        MinimumCostClassifier(FrozenEstimator(own)).fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MinimumCostClassifier(Told(), calibration="platt"), "calibration must be one of"),
        (MinimumCostClassifier(Told(), negatives_kept=0), "negatives kept"),
        (MinimumCostClassifier(LinearSVC(), calibration=None), "has no predict_proba"),
        (MinimumCostClassifier(Told()), "`1` has 1; pass calibration=None"),
    ],
)
def test_bad_options_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit([[0.1], [0.2], [0.9]], [0, 0, 1])
