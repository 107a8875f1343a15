"""`CostSensitiveModule` around networks that are not ours."""

import math
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch
from lightning.pytorch import seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn, tensor
from torch.utils.data import DataLoader, StackDataset

from csloss import (
    CostDataModule,
    CostDataset,
    CostSensitiveLoss,
    CostSensitiveMLP,
    CostSensitiveModule,
    InputError,
    InputWarning,
    load,
    savings_score,
    simulate_cards,
)
from csloss.cli import main

ALERT = {"cost_fp": 3, "cost_tp": 3}
NETWORKS = """
from torch import nn

class Small(nn.Sequential):
    def __init__(self, in_features: int, width: int = 4, bend: nn.Module | None = None):
        super().__init__(nn.Linear(in_features, width), bend or nn.ReLU(), nn.Linear(width, 1))
"""


class Steps(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(1, 8, batch_first=True), nn.Linear(8, 1)

    def forward(self, x):
        return self.head(self.gru(x)[0])


class Priced(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(5, 1)

    def forward(self, risk, costs):
        return self.linear(torch.cat([risk, costs], -1))


class Embedded(nn.Module):
    def __init__(self, category_counts):
        super().__init__()
        self.risk = nn.Embedding(category_counts[0], 1)
        nn.init.zeros_(self.risk.weight)

    def forward(self, numbers, codes):
        return self.risk(codes[:, 0])


def normalised(in_features):
    return nn.Sequential(nn.Linear(in_features, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 1))


@pytest.fixture(autouse=True)
def _seeded():
    seed_everything(0, verbose=False)


@pytest.fixture
def sequences():
    """A step is positive if the one before it was high. Padding has no label and no cost."""
    x = torch.randn(256, 6, 1)
    y, real = x[..., 0].roll(1, 1) > 0.5, torch.arange(6) < torch.randint(2, 7, (256, 1))
    real[:, 0] = False
    return x, y.float().where(real, -100), (8 + 4 * torch.rand(256, 6)).where(real, math.nan)


@pytest.mark.parametrize("loss", ["cost", "expected", "bce"])
def test_a_gru_learns_padded_sequences(loss, sequences, new_trainer):
    x, y, amounts = sequences
    loader = DataLoader(StackDataset(x, y, amounts), batch_size=32)
    model = CostSensitiveModule(Steps(), loss, **ALERT, learning_rate=0.03)
    trainer = new_trainer(max_epochs=10)
    trainer.fit(model, loader, loader)
    flagged = torch.cat([part["flagged"] for part in trainer.predict(model, loader)])
    assert flagged[y == 1].float().mean() > 0.9 and flagged[y == 0].float().mean() < 0.2
    cost = 3 * flagged[y >= 0].sum() + amounts[(y == 1) & ~flagged].sum()
    assert trainer.test(model, loader, verbose=False)[0]["test_cost"] == pytest.approx(cost)


def test_the_validation_loss_is_the_losses_own(sequences, new_trainer):
    x, y, amounts = sequences
    y, model = y.where(y < 0, 0.3 + y / 2), CostSensitiveModule(Steps(), cost_fp=3, cost_tp=-2)
    loader = DataLoader(CostDataset(x, y, amounts), batch_size=100)
    expected = CostSensitiveLoss(cost_fp=3, cost_tp=-2)(model.network(x), y, amounts).item()
    [found] = new_trainer().validate(model, loader, verbose=False)
    assert found["val_loss"] == pytest.approx(expected, rel=1e-5)


def test_a_network_that_asks_for_the_costs_follows_them(new_trainer):
    risk, amounts = torch.randn(4_000, 1), (9.3 * torch.rand(4_000)).exp()
    rows = StackDataset(StackDataset(risk=risk), torch.rand(4_000) < 0.05, amounts)
    model = CostSensitiveModule(Priced(), **ALERT, learning_rate=0.1)
    new_trainer(max_epochs=3).fit(model, DataLoader(rows, batch_size=200))
    decided = model.decide({"risk": torch.zeros(3, 1)}, tensor([1, 10_000, -10_000]))
    assert decided.tolist() == [False, True, False]


@pytest.mark.parametrize("make", [CostSensitiveMLP, lambda n: CostSensitiveModule(nn.Linear(n, 1))])
def test_a_constant_fee_that_came_by_row_is_fixed(make, new_trainer):
    x, amounts, fees = torch.randn(8, 1), torch.arange(8.0) // 2, torch.ones(8)
    model = make(1)
    new_trainer().fit(model, DataLoader(CostDataset(x, x > 0, amounts, 3 * fees), batch_size=2))
    assert torch.equal(model.decide(x, 9 * amounts, 3 * fees), model.decide(x, 9 * amounts))
    with pytest.raises(InputError, match="cost_fp = 3 for all rows"):
        model.decide(x, amounts, 30 * fees)


def test_a_checkpoint_holds_the_best_weights_with_their_statistics(card_data, cards, new_trainer):
    data, model = card_data(), CostSensitiveModule(normalised, "bce", learning_rate=0.03)
    saver = ModelCheckpoint("saved")
    trainer = new_trainer(max_epochs=6, enable_checkpointing=True, callbacks=[saver])
    trainer.fit(model, data)
    best_loss = trainer.callbacks[0].best_loss
    [validated] = trainer.validate(model, data, verbose=False)
    assert validated["val_loss"] == pytest.approx(best_loss, rel=1e-5)
    assert validated["val_savings"] > 0.2
    x = data.encode(cards[:9])
    for network in normalised, normalised(data.in_features):
        loaded = CostSensitiveModule.load_from_checkpoint(saver.best_model_path, network=network)
        torch.testing.assert_close(loaded(x), model.eval()(x))
    with pytest.raises(InputError, match="holds a `Sequential`"):
        CostSensitiveMLP.load_from_checkpoint(saver.best_model_path)


def test_category_codes_tell_hundreds_of_shops_apart(new_trainer):
    shop = torch.randint(300, (6_000,))
    X = pd.DataFrame({"shop": [f"S{n}" for n in shop.tolist()], "noise": torch.randn(6_000)})
    y = torch.rand(6_000) < torch.where(shop % 3 == 0, 0.6, 0.02)
    data = CostDataModule.from_arrays(X, y, cost_fn=5, cost_fp=1, category_codes=True)
    model, trainer = CostSensitiveModule(Embedded, "bce", learning_rate=0.1), new_trainer()
    trainer.fit(model, data)
    trainer.save_checkpoint("model.ckpt")
    assert data.category_counts == [301]
    assert trainer.test(model, data, verbose=False)[0]["test_savings"] > 0.6
    model = CostSensitiveModule.load_from_checkpoint("model.ckpt", network=Embedded)
    new = pd.DataFrame({"shop": ["S297", " s297", "S298", "new"], "noise": 0.0})
    with pytest.warns(InputWarning, match="1 in `shop`"):
        x = CostDataModule.load_from_checkpoint("model.ckpt").encode(new)
    assert model.decide(x).tolist()[:3] == [True, True, False] and x[1][3] == 0


def test_a_head_of_two_logits_is_refused(new_trainer):
    loader = DataLoader(CostDataset(torch.zeros(4, 1), [0, 1, 0, 1]), batch_size=4)
    with pytest.raises(InputError, match="head of two logits"):
        new_trainer().fit(CostSensitiveModule(nn.Linear(1, 2)), loader)


def test_gradients_are_clipped_under_mixed_precision(fit, card_data, new_trainer):
    data = card_data()
    model, trainer = fit(data, new_trainer(precision="bf16-mixed", gradient_clip_val=1.0))
    assert trainer.test(model, data, verbose=False)[0]["test_savings"] > 0.2


@pytest.mark.parametrize("loss", ["cost", "bce"])
def test_rows_and_costs_follow_the_model_to_its_device(loss):
    for model in CostSensitiveMLP(2, loss), CostSensitiveModule(nn.Linear(2, 1), loss):
        flagged = model.to("meta").decide(torch.zeros(3, 2), torch.ones(3), tensor(3.0))
        assert flagged.is_meta and flagged.shape == (3,)


class TestTheCommand:
    @pytest.fixture
    def fitted(self, command, cards_file, monkeypatch):
        monkeypatch.delitem(sys.modules, "own_networks", raising=False)
        Path("own_networks.py").write_text(NETWORKS)
        Path("own.yaml").write_text(
            "model: {loss: bce, learning_rate: 0.03, network: {class_path: own_networks.Small,\n"
            "  init_args: {bend: {class_path: torch.nn.Tanh}}}}\n"
            "data: {target: fraud, cost_fn: amount, cost_fp: 3, cost_tp: 3, id: tx}\n"
        )
        main(["lightning", "fit", "--config=own.yaml", f"--data.path={cards_file}", *self.WIDER])
        return next(Path().rglob("last.ckpt"))

    WIDER = ("--model.network.init_args.width=9", "--trainer.max_epochs=3")

    def test_it_trains_a_class_path_and_predicts(self, fitted, cards_file, cards):
        weights = torch.load(fitted, weights_only=True)["state_dict"]
        assert weights["network.2.weight"].shape == (1, 9)
        saved = fitted.parents[1] / "config.yaml"
        files = [f"--ckpt_path={fitted}", f"--data.predict_path={cards_file}"]
        main(["lightning", "predict", f"--config={saved}", *files])
        flagged = pd.read_csv("decisions.csv").action == "flag"
        assert savings_score(cards.fraud, flagged, cost_fn=cards.amount, **ALERT) > 0.2

    def test_its_predictions_go_straight_into_a_policy(self, fitted, command):
        later = simulate_cards(3_000, seed=5, fraud_odds=10)
        later.assign(tx=[f"N{n}" for n in range(3_000)]).to_csv("later.csv", index=False)
        files = [f"--ckpt_path={fitted}", "--data.predict_path=later.csv"]
        main(["lightning", "predict", f"--config={fitted.parents[1] / 'config.yaml'}", *files])
        costs = ["--cost-fn=amount", "--cost-fp=3", "--cost-tp=3"]
        line = ["train", "--data=decisions.csv", "--target=fraud", "--score=proba", "--out=policy"]
        assert command(*line, *costs)[0] == 0
        assert load("policy").evidence["savings"]["low"] > 0.1

    @pytest.mark.parametrize(
        ("more", "message"),
        [
            ([], "holds a `Small`"),
            (["--config=own.yaml"], "do not fit"),
            (["--config=own.yaml", "--model.members=2"], "--model.members is for the MLP"),
        ],
    )
    def test_refusals(self, more, message, fitted, command):
        code, _, notices = command("lightning", "test", f"--ckpt_path={fitted}", *more)
        assert code == 2 and message in notices

    def test_a_checkpoint_cannot_name_what_is_imported(self, fitted, command):
        checkpoint = torch.load(fitted, weights_only=True)
        named = {"network": {"class_path": "unasked.Net"}, "_instantiator": "unasked.make"}
        checkpoint["hyper_parameters"] |= named
        torch.save(checkpoint, "named.ckpt")
        Path("unasked.py").write_text("open('imported', 'w').close()")
        assert command("lightning", "test", "--ckpt_path=named.ckpt")[0] == 2
        small = partial(sys.modules["own_networks"].Small, width=9)
        assert CostSensitiveModule.load_from_checkpoint("named.ckpt", network=small).in_features
        assert not Path("imported").exists()
