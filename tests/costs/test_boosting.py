"""The cost losses as a boosting objective."""

import lightgbm
import numpy as np
import pytest
import torch
import xgboost

from csloss import CostObjective, InputError, cost_sensitive_loss, savings_score

ALERT = {"cost_fp": 3, "cost_tp": 3}
LIGHT = {"max_depth": 3, "verbose": -1, "n_jobs": 1}
each_kind = pytest.mark.parametrize("kind", ["log", "expected"])


@each_kind
def test_its_slopes_are_those_of_the_torch_loss_but_for_one_factor(kind):
    rng = np.random.default_rng(0)
    (z, *costs), y = rng.normal(size=(5, 50)), rng.choice([0, 1, 0.3], 50)
    slope, curvature = CostObjective(*costs, kind=kind)(y, z)
    logits, rest = torch.tensor(z, requires_grad=True), map(torch.tensor, (y, *costs))
    loss = cost_sensitive_loss(logits, *rest, kind=kind, reduction="sum")
    [first] = torch.autograd.grad(loss, logits, create_graph=True)
    [second] = torch.autograd.grad(first.sum(), logits)
    factor = slope[0] / first[0].item()
    assert factor > 0 and slope == pytest.approx(factor * first.detach().numpy())
    assert (curvature >= factor * second.abs().numpy() - 1e-12).all()
    assert kind == "expected" or curvature == pytest.approx(factor * second.numpy())


def test_the_default_costs_are_cross_entropy_and_a_weight_repeats_its_row():
    y, z = np.array([1, 0]), np.zeros(2)
    assert np.array_equal(CostObjective()(y, z), [[-0.5, 0.5], [0.25, 0.25]])
    weighted = CostObjective([9, 2], 3)(y, z, sample_weight=np.array([1, 2]))[0]
    repeated = CostObjective([9_000, 2_000, 2_000], 3_000)(np.array([1, 0, 0]), np.zeros(3))[0]
    assert weighted == pytest.approx([repeated[0], 2 * repeated[1]])


def scores(way, objective, X, y, new):
    if way == "LGBMClassifier":
        model = lightgbm.LGBMClassifier(objective=objective, n_estimators=40, **LIGHT)
        return model.fit(X, y).predict(new, raw_score=True)
    if way == "lightgbm.train":
        return lightgbm.train(LIGHT | {"objective": objective}, lightgbm.Dataset(X, y), 40).predict(
            new
        )
    if way == "XGBClassifier":
        model = xgboost.XGBClassifier(objective=objective, n_estimators=15, max_depth=3, n_jobs=1)
        return model.fit(X, y).predict(new) - 0.5
    booster = xgboost.train(
        {"max_depth": 3, "nthread": 1, "base_score": 0}, xgboost.DMatrix(X, y), 15, obj=objective
    )
    return booster.predict(xgboost.DMatrix(new))


@each_kind
@pytest.mark.parametrize("way", ["LGBMClassifier", "lightgbm.train", "XGBClassifier", "xgb.train"])
def test_it_saves_nearly_what_the_true_probabilities_do(way, kind):
    rng = np.random.default_rng(0)
    risk, amounts = rng.normal(size=12_000), rng.lognormal(3, 1.2, 12_000)
    proba = 1 / (1 + np.exp(3 - 1.5 * risk))
    X, y, new = np.column_stack([risk, amounts]), rng.random(12_000) < proba, slice(6_000, None)
    objective = CostObjective(amounts[:6_000], **ALERT, kind=kind)
    flagged = scores(way, objective, X[:6_000], y[:6_000].astype(int), X[new]) > 0
    ours, best = (
        savings_score(y[new], decided, cost_fn=amounts[new], **ALERT)
        for decided in (flagged, (proba * amounts > 3)[new])
    )
    assert ours > best - 0.06 > 0.3


def test_costs_of_other_rows_are_refused():
    with pytest.raises(InputError, match="costs for 3 rows, but the model trains on 2"):
        CostObjective([1, 2, 3])(np.array([0, 1]), np.zeros(2))
    with pytest.raises(InputError, match="cost_fp must be a number or have one value a row"):
        CostObjective([1, 2, 3], [1, 2])
    with pytest.raises(InputError, match="y must lie from 0 to 1"):
        CostObjective()(np.array([-1, 1]), np.zeros(2))
