"""Agreement with Weka 3.6, from the outputs that scripts/make_weka_fixtures.py stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from csloss import C45Classifier, MetaCostClassifier, MinimumCostClassifier, total_cost

FIXTURES = Path(__file__).parents[1] / "fixtures" / "weka"
COSTS = json.loads((FIXTURES / "costs.json").read_text())
pytestmark = pytest.mark.parametrize("name", COSTS)


def decide(model, name):
    """The model's decisions on the test rows, and those rows with Weka's."""
    table = pd.read_csv(FIXTURES / f"{name}.csv")
    X, test = table.filter(regex="^(number|text)_"), table["test"] == 1
    return model.fit(X[~test], table["label"][~test]).predict(X[test]), table[test]


def test_c45_agrees_with_j48(name):
    decided, weka = decide(C45Classifier(), name)
    assert np.mean(decided == weka["j48"]) >= 0.98


def test_uncalibrated_csc_agrees_with_cost_sensitive_classifier(name):
    model = MinimumCostClassifier(C45Classifier(), cost_matrix=COSTS[name], calibration=None)
    decided, weka = decide(model, name)
    assert np.mean(decided == weka["csc"]) >= 0.98


def test_metacost_costs_what_wekas_does_over_seeds(name):
    ours = []
    for seed in range(5):
        model = MetaCostClassifier(C45Classifier(), cost_matrix=COSTS[name], random_state=seed)
        decided, weka = decide(model, name)
        ours.append(total_cost(weka["label"], decided, cost_matrix=COSTS[name]))
    runs = weka.filter(like="metacost_")
    theirs = [total_cost(weka["label"], runs[run], cost_matrix=COSTS[name]) for run in runs]
    assert min(theirs) <= np.mean(ours) <= max(theirs)
