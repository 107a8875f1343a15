import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from csloss.costs.cells import binary_matrix
from csloss.evaluation.fit_policy import exported
from csloss.evaluation.methods import to_train
from csloss.models.blend import Blend
from csloss.models.contract import Settings
from csloss.models.families import NAMES, family_named
from csloss.models.fitted import Models
from csloss.models.graph import Graph
from csloss.policy.model import Model
from csloss.preparation.dates import calendar_of
from csloss.preparation.examples import Examples
from csloss.preparation.features import choose_features
from csloss.tables import typed_frame


def examples(cards):
    costs = binary_matrix(cards["amount"].to_numpy(), 3, 3, 0)
    x = typed_frame(cards.drop(columns=["fraud", "ref"]))
    return Examples(x, cards["fraud"].to_numpy() == 1, costs, np.ones(len(cards)))


@pytest.mark.parametrize(
    ("model", "loss", "recipe"),
    [*((name, None, "fast") for name in NAMES), (None, "cost", "fast"), (None, "cost", "article")],
)
def test_the_graph_gives_the_models_own_logits_on_unlike_rows(
    model, loss, recipe, cards, new_cards
):
    train = examples(cards[:2_000])
    [family], settings = to_train(loss, model)[0].families, Settings.stated(0, recipe, "cpu")
    features = choose_features(train.x, calendar_of(train.x, "time"))
    models = Models.fit([family], train, None, features, settings, {family: 50})
    unlike = new_cards.assign(amount=new_cards["amount"] * 5 - 20, device_score=np.nan)
    new = examples(pd.concat([cards[:2_000], new_cards, unlike]))
    served = exported(models, Blend.average(1), train).logits(models.encoder(new.x), new.costs)
    np.testing.assert_allclose(served, models.logits(new)[:, 0], rtol=1e-4, atol=1e-4)


def test_the_blend_finds_the_true_mean_of_probabilities_and_serves_it():
    rng = np.random.default_rng(0)
    logits = rng.normal(-1, 2, size=(50_000, 3))
    truth = 1.5 * logit(expit(logits) @ [0.7, 0.3, 0]) - 1
    y = rng.random(len(truth)) < expit(truth)
    blend = Blend.fit(Examples(logits, y, np.zeros((len(y), 2, 2)), np.ones(len(y))))
    found = [*blend.weights, blend.slope, blend.intercept]
    assert found == pytest.approx([0.7, 0.3, 0, 1.5, -1], abs=0.05)
    graph, extremes = Graph(3), np.array([[-90, -90, -90], [90, 90, 90], [-30, 2, 0]])
    columns = [graph("Gather", "x", np.array([at]), axis=1) for at in range(3)]
    x = np.vstack([logits[:100], extremes]).astype(np.float32)
    served = Model(graph.serialized(blend.onnx(graph, columns))).logits(x, x)
    np.testing.assert_allclose(served, blend(x.astype(float)), atol=1e-5, rtol=1e-5)


def test_trees_leave_out_noise_only_where_positives_are_few():
    def columns_read(n_rows):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(n_rows, 80)).astype(np.float32)
        y = rng.logistic(size=n_rows) < 2 * x[:, 70] - 1
        rows = Examples(x, y, np.zeros((n_rows, 2, 2)), np.ones(n_rows))
        return family_named("trees").fit(rows, None, Settings(), 1).columns

    assert len(few := columns_read(500)) == 32 and 70 in few
    assert len(columns_read(6_000)) == 80
