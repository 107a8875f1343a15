import math

import numpy as np
import pytest
import torch
from torch import tensor
from torch.utils.data import DataLoader

from csloss import CostDataModule, CostDataset, CostSensitiveMLP, InputError, InputWarning

X = torch.zeros(3, 1)


def always(proba, **costs):
    """A probability model that gives one answer."""
    model = CostSensitiveMLP(1, "bce", **costs).double().requires_grad_(False)
    for weight in model.parameters():
        weight.zero_()
    model.network.offset.fill_(math.log(proba / (1 - proba)))
    return model


def easy_rows(n=400):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    return x, x[:, 0] > 0.5, rng.uniform(6, 20, n)


@pytest.mark.parametrize(
    ("proba", "amounts", "flagged"),
    [
        (0.05, [0, 10, 100], [False, False, True]),
        (0.99, [-50], [False]),
        (0.5, [6], [False]),  # A tie, at a probability that a logit holds exactly.
    ],
)
def test_decisions_by_expected_cost(proba, amounts, flagged):
    model = always(proba, cost_fp=3, cost_tp=3)
    assert model.decide(X[: len(amounts)], tensor(amounts)).tolist() == flagged


def test_a_cost_in_the_call_replaces_only_its_own_cell():
    model = always(0.5, cost_fp=30)
    assert model.decide(X[:2], cost_fn=tensor([20, 40])).tolist() == [False, True]


def test_a_cost_trained_score_is_no_probability():
    with pytest.raises(InputError, match="twice"):
        CostSensitiveMLP(1).predict_proba(X)


@pytest.mark.parametrize("loss", ["cost", "expected", "bce"])
def test_plain_data_loaders_serve_every_stage(loss, fit):
    x, y, amounts = easy_rows()
    loader = DataLoader(CostDataset(x, y, amounts), batch_size=16)
    model, trainer = fit(loader, in_features=3, loss=loss, cost_fp=3, cost_tp=3)
    flagged = torch.cat([part["flagged"] for part in trainer.predict(model, loader)]).numpy()
    cost = 3 * flagged.sum() + amounts[y & ~flagged].sum()
    assert flagged[y].mean() > 0.9 and flagged[~y].mean() < 0.5
    assert trainer.validate(model, loader, verbose=False)[0]["val_cost"] == pytest.approx(cost)
    [tested] = trainer.test(model, loader, verbose=False)
    assert tested["test_savings"] == pytest.approx(1 - cost / (3 * len(y)))


def test_logged_money_is_exact_in_every_round(new_trainer):
    loader = DataLoader(CostDataset(X, [1, 1, 0], [16_777_216, 1, 0]))
    model = always(1e-30, cost_fp=1e9).float().requires_grad_(True)
    trainer = new_trainer()
    trainer.fit(model, DataLoader(CostDataset(X, [0, 0, 0], [1, 2, 3])), loader)
    assert trainer.callback_metrics["val_cost"].item() == 16_777_217
    assert trainer.test(model, loader, verbose=False)[0]["test_cost"] == 16_777_217


def test_held_out_rows_with_no_positive_have_a_cost_and_no_savings(new_trainer):
    loader = DataLoader(CostDataset(X, [0, 0, 0]))
    with pytest.warns(InputWarning, match="undefined"):
        [tested] = new_trainer().test(always(0.9, cost_fp=3), loader, verbose=False)
    assert tested["test_cost"] == 9 and math.isnan(tested["test_savings"])


@pytest.mark.parametrize("precision", ["16-true", "bf16-true"])
def test_precisions_that_round_costs_are_refused(precision, new_trainer):
    loader = DataLoader(CostDataset(X, [1, 0, 0], [20_000_000, 1, 1]))
    with pytest.raises(InputError, match="would round"):
        new_trainer(precision=precision).test(always(0.1), loader)


@pytest.mark.parametrize("precision", ["bf16-mixed", "64-true"])
def test_other_precisions_keep_large_costs(precision, fit, new_trainer):
    x, y, _ = easy_rows()
    data = CostDataModule.from_arrays(x, y, cost_fn=20_000_001, cost_fp=20_000_001)
    model, trainer = fit(data, new_trainer(precision=precision))
    [tested] = trainer.test(model, data, verbose=False)
    assert (tested["test_cost"] + tested["test_saved"]) % 20_000_001 == 0
    assert tested["test_savings"] > 0.5


def test_a_cost_trained_network_follows_an_amount_that_is_no_feature(fit, new_trainer):
    rng = np.random.default_rng(0)
    x, amounts = rng.normal(size=(4_000, 2)), np.exp(rng.uniform(0, 9.3, 4_000))
    data = CostDataModule.from_arrays(x, rng.random(4_000) < 0.05, cost_fn=amounts)
    model, _ = fit(data, new_trainer(max_epochs=4), cost_fp=3, cost_tp=3)
    alike = data.encode(np.zeros((2, 2)))
    assert model.decide(alike, tensor([1, 10_000])).tolist() == [False, True]
    with pytest.raises(InputError, match="cost_fp = 3 for all rows"):
        model.decide(alike, tensor([1, 10_000]), cost_fp=5)


def test_costs_that_came_with_the_data_hold_in_later_calls(fit, card_data, cards):
    data = card_data()
    fit(data, loss="bce")
    model, x = CostSensitiveMLP.load_from_checkpoint("model.ckpt"), data.encode(cards[:200])
    amounts = tensor(cards.amount[:200].to_list())
    flagged = model.decide(x, amounts)
    assert torch.equal(flagged, model.predict_proba(x) * amounts > 3)
    assert [bool(model.decide(x[[n]], amounts[[n]])) for n in range(200)] == flagged.tolist()
    with pytest.raises(InputError, match="cost_fn by row"):
        model.decide(x)


@pytest.mark.parametrize("loss", ["cost", "expected", "bce"])
def test_the_currency_unit_changes_nothing(loss, fit, card_data):
    euros, _ = fit(card_data(), loss=loss)
    small, _ = fit(card_data(cost_fn="amount * 1024", cost_fp=3072, cost_tp=3072), loss=loss)
    torch.testing.assert_close(euros.state_dict(), small.state_dict(), atol=1e-4, rtol=0)


def test_the_same_seed_gives_the_same_weights(fit, card_data):
    first, again, other = (fit(card_data(seed=seed))[0].state_dict() for seed in (0, 0, 1))
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not all(torch.equal(first[name], other[name]) for name in first)


def test_validation_ends_the_fit_on_the_best_weights(fit, card_data, new_trainer):
    data = card_data()
    model, trainer = fit(data, new_trainer(max_epochs=100), loss="bce", patience=1)
    [averaging] = trainer.callbacks
    assert averaging.best_step <= trainer.global_step < 2_500
    loss = trainer.validate(model, data, verbose=False)[0]["val_loss"]
    assert loss == pytest.approx(averaging.best_loss, rel=1e-5)


def test_a_strategy_that_would_hand_back_the_weights_alone_is_refused(new_trainer):
    model = CostSensitiveMLP(1)
    model.trainer = new_trainer(strategy="ddp_spawn")
    model.trainer.state.fn = "fit"
    with pytest.raises(InputError, match='strategy="ddp"'):
        model.setup("fit")


def test_a_fit_that_diverges_is_an_error(fit, card_data):
    with pytest.raises(InputError, match="diverged"):
        fit(card_data(), learning_rate=1e9)


def test_a_model_with_no_width_says_what_it_needs(new_trainer):
    with pytest.raises(InputError, match="in_features"):
        new_trainer().fit(CostSensitiveMLP(), DataLoader(CostDataset(X, [0, 1, 0])))
    with pytest.raises(InputError, match="no weights yet"):
        CostSensitiveMLP()(X)
