import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from csloss.costs.cells import binary_matrix
from csloss.evaluation.fit_policy import exported
from csloss.evaluation.methods import to_train
from csloss.models.blend import Blend
from csloss.models.contract import Settings
from csloss.models.families import NAMES
from csloss.models.fitted import Models
from csloss.preparation.dates import Calendar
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
    features = choose_features(train.x, Calendar.of(train.x, "time"))
    models = Models.fit([family], train, None, features, settings, {family: 50})
    unlike = new_cards.assign(amount=new_cards["amount"] * 5 - 20, device_score=np.nan)
    new = examples(pd.concat([cards[:2_000], new_cards, unlike]))
    served = exported(models, Blend.average(1), train).logits(models.encoder(new.x), new.costs)
    np.testing.assert_allclose(served, models.logits(new)[:, 0], rtol=1e-4, atol=1e-4)


def test_the_blend_finds_the_true_weights_and_none_below_zero():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(100_000, 3))
    y = rng.random(100_000) < expit(logits @ [1.5, 0.5, -0.2] - 2)
    blend = Blend.fit(logits, y, np.ones(len(y)))
    assert [*blend.weights, blend.intercept] == pytest.approx([1.5, 0.5, 0, -2], abs=0.06)
