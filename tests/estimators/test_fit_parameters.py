"""Weights and other arguments of `fit` reach the learner or the splitter."""

import pickle

import numpy as np
import pytest
from lightgbm import LGBMClassifier, early_stopping
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, TunedThresholdClassifierCV, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from csloss import (
    CostObjective,
    CostSensitiveMLPClassifier,
    CostWeightedClassifier,
    InputError,
    MetaCostClassifier,
    MinimumCostClassifier,
    make_cost_scorer,
    savings_score,
)

COSTS = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3, "pos_label": "fraud"}
WRAPPERS = [MinimumCostClassifier, CostWeightedClassifier, MetaCostClassifier]
each_wrapper = pytest.mark.parametrize("wrapper", WRAPPERS)


class Tagged(ClassifierMixin, BaseEstimator):
    """Its first feature is each row's tag, which `fit` must be told rightly."""

    def fit(self, X, y, *, tags):
        assert np.array_equal(np.asarray(X)[:, 0], tags)
        self.classes_, self.tags_ = np.unique(y), set(tags)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.fixture
def rows(frauds):
    X, y, new, truth = frauds
    return X[["risk", "amount"]], y, new[["risk", "amount"]], truth


def saved(model, rows):
    _, _, new, truth = rows
    return savings_score(truth, model.predict(new), **COSTS | {"cost_fn": new["amount"]})


@pytest.mark.parametrize("wrapper", [*WRAPPERS, CostSensitiveMLPClassifier])
def test_weights_undo_the_thinning_of_negatives(wrapper, rows):
    X, y, new, _ = rows
    kept = (y == "fraud") | (X.index % 5 == 0)
    learner = make_pipeline(StandardScaler(), LogisticRegression())
    model = wrapper(learner, **COSTS) if wrapper in WRAPPERS else wrapper("bce", **COSTS)
    model.set_params(**{name: 0 for name in model.get_params(False) if name == "random_state"})

    def alerts(*training, **weights):
        return np.mean(model.fit(*training, **weights).predict(new) == "fraud")

    weighted = alerts(X[kept], y[kept], sample_weight=np.where(y[kept] == "fraud", 1, 5))
    assert weighted == pytest.approx(alerts(X, y), abs=0.05)
    assert weighted < alerts(X[kept], y[kept]) - 0.15


@each_wrapper
@pytest.mark.parametrize("way", ["plain", "pipeline", "routed"])
def test_an_array_follows_its_rows_into_each_fold_or_bag(wrapper, way):
    X, y = np.arange(40.0)[:, None], np.arange(40) % 2
    with config_context(enable_metadata_routing=way == "routed"):
        learner = Tagged().set_fit_request(tags=True) if way == "routed" else Tagged()
        model = wrapper(make_pipeline(learner) if way == "pipeline" else learner)
        model.set_params(cost_fn=1 + (wrapper is CostWeightedClassifier))
        params = {"tagged__tags" if way == "pipeline" else "tags": X[:, 0]}
        fits = cross_validate(model, X, y, params=params, scoring=lambda *_: 1, error_score="raise")
    assert len(fits["test_score"]) == 5


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_stay_in_one_calibration_fold(cv):
    groups = np.arange(60.0) // 10
    model = MinimumCostClassifier(Tagged(), cv=cv)
    model.fit(groups[:, None], np.arange(60) % 2, groups=groups, tags=groups)
    folds = model.model_.calibrated_classifiers_
    assert [len(fold.estimator.model_.tags_) for fold in folds] == [4, 4, 4]


@each_wrapper
@pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_an_eval_set_stops_the_learner_early(wrapper, library, rows):
    X, y, _, _ = rows
    options, params = {"n_estimators": 5_000, "max_depth": 2, "n_jobs": 1}, {"verbose": False}
    learner = XGBClassifier(**options, early_stopping_rounds=3)
    if library == "lightgbm":
        learner = LGBMClassifier(**options, verbose=-1)
        params = {"callbacks": [early_stopping(3, verbose=False)]}
    model = wrapper(learner, **COSTS, **({"n_bags": 2} if wrapper is MetaCostClassifier else {}))
    model.fit(X[:1400], y[:1400], eval_set=[(X[1400:], y[1400:])], **params)
    assert saved(model, rows) > 0.1
    kept = pickle.dumps(model)
    assert len(kept) < 500_000 and X["risk"][1400:].to_numpy().tobytes() not in kept


@pytest.mark.parametrize(
    ("model", "params", "message"),
    [
        (MetaCostClassifier(LogisticRegression(class_weight="balanced")), {}, "class_weight="),
        (CostWeightedClassifier(XGBClassifier(scale_pos_weight=9)), {}, "scale_pos_weight=9"),
        (MinimumCostClassifier(LGBMClassifier(objective=CostObjective())), {}, "twice"),
        (MinimumCostClassifier(KNeighborsClassifier()), {"sample_weight": 2}, "no sample_weight"),
        (CostSensitiveMLPClassifier(), {"groups": 1}, "takes no `groups`"),
        (CostSensitiveMLPClassifier(), {"sample_weight": [-1] * 2000}, "negative in row 0"),
        (
            CostWeightedClassifier(XGBClassifier()),
            {"cost_fn": np.arange(2000), "eval_set": [(None, None)]},
            "need their costs too",
        ),
        (TunedThresholdClassifierCV(LogisticRegression(), scoring=make_cost_scorer()), {}, "Minim"),
    ],
)
def test_refusals(model, params, message, rows):
    with pytest.raises(InputError, match=message):
        model.fit(rows[0], rows[1] == "fraud", **params)


@each_wrapper
@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
def test_a_learner_that_gives_raw_scores_is_refused(wrapper, rows):
    def squared(y, scores):
        return scores - y, np.ones(len(y))

    learner = LGBMClassifier(objective=squared, n_estimators=3, verbose=-1, n_jobs=1)
    model = wrapper(learner, **COSTS, **({"calibration": None} if wrapper is WRAPPERS[0] else {}))
    with pytest.raises(InputError, match="custom objective"):
        model.fit(*rows[:2]).predict(rows[2])
