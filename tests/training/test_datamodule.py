import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import LightningModule

from csloss import CostDataModule, CostSensitiveLoss, CostSensitiveMLP, InputError, InputWarning
from csloss.preparation.sampling import SampleSize
from csloss.training import batch_needs
from csloss.training.decisions import DecisionWriter


def amounts_in(loader):
    return torch.cat([batch.costs[0] for batch in loader]).tolist()


def numbered(n=600):
    """Rows whose cost tells which they are."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 2))
    return x, x[:, 0] > 0.6, np.arange(n) + 0.5


def test_each_row_is_on_one_side_with_its_own_label_and_cost():
    x, y, amounts = numbered()
    data = CostDataModule.from_arrays(x, y, cost_fn=amounts)
    loaders = [data.train_dataloader(), data.val_dataloader(), data.test_dataloader()]
    assert sorted(a for loader in loaders for a in amounts_in(loader)) == amounts.tolist()
    for batch in (batch for loader in loaders for batch in loader):
        features, labels, cost_fn, *others = batch
        rows = cost_fn.long()
        assert torch.equal(features, data.encode(x)[rows]) and labels.tolist() == y[rows].tolist()
        assert others == [1, 0, 0]


def test_the_encoding_is_fitted_on_training_rows_only():
    x, y, amounts = numbered()
    frame = pd.DataFrame({"a": x[:, 0], "shop": np.where(x[:, 1] > 0, "p", "q")})
    first = CostDataModule.from_arrays(frame, y, cost_fn=amounts, include="a")
    held = ~np.isin(amounts, amounts_in(first.train_dataloader()))
    altered = frame.assign(a=frame.a + 1e6 * held, shop=frame.shop.mask(held, "r"))
    second = CostDataModule.from_arrays(altered, y, cost_fn=amounts, include="a")
    assert second.in_features == first.in_features
    assert torch.equal(first.encode(frame), second.encode(frame))


def test_a_cost_formula_and_weights_give_the_money(fit, card_data, cards):
    table = cards.assign(fee=np.linspace(1, 5, len(cards)), n=np.arange(len(cards)) % 3)
    table.to_parquet("all.parquet")
    table[:500].to_csv("later.csv", index=False)
    data = card_data(
        path="all.parquet",
        cost_fn="1.1 * amount",
        cost_fp="fee",
        exclude="fee",
        weight="n",
        test_path="later.csv",
        predict_path="later.csv",
    )
    model, trainer = fit(data)
    flagged = torch.cat([part["flagged"] for part in trainer.predict(model, data)]).numpy()
    rows = table[:500]
    costs = np.where(flagged, np.where(rows.fraud, 3, rows.fee), 1.1 * rows.amount * rows.fraud)
    [tested] = trainer.test(model, data, verbose=False)
    assert tested["test_cost"] == pytest.approx(costs @ rows.n)
    assert {"fee", "n", "tx", "fraud"}.isdisjoint(data.preparation.encoder.kinds)


def test_a_long_table_is_sampled_to_fit_and_streamed_to_measure(fit, monkeypatch):
    monkeypatch.setattr(batch_needs, "FOR_FITTING", SampleSize(100, 1, 100))
    monkeypatch.setattr("csloss.training.streams._BATCH_ROWS", 700)
    x, y, amounts = numbered(5_000)
    data = CostDataModule.from_arrays(x, y, cost_fn=amounts)
    model, trainer = fit(data, loss="bce")
    assert len(trainer.train_dataloader.whole.x) < 300
    assert float(trainer.val_dataloaders.batch.weight.sum()) == pytest.approx(750, rel=0.4)
    assert len(amounts_in(data.test_dataloader())) == pytest.approx(1_000, rel=0.1)
    proba = torch.cat([part["proba"] for part in trainer.predict(model, data)])
    assert len(proba) == 5_000 and float(proba.mean()) == pytest.approx(y.mean(), abs=0.05)


@pytest.mark.filterwarnings("ignore:Total length of `list` across ranks is zero")
def test_the_articles_recipe_makes_two_even_passes(fit, card_data, new_trainer):
    data = card_data(val_size=0)
    _, trainer = fit(data, new_trainer(max_epochs=9), recipe="article")
    x = torch.cat([batch.x for batch in data.train_dataloader()])
    assert len(x.unique(dim=0)) == len(x) and trainer.global_step == 2 * -(-len(x) // 50)
    assert x.mean(0).abs().max() < 1e-3 and (x.std(0) - 1).abs().max() < 1e-2
    with pytest.raises(InputError, match="cost_fn is not among them"):
        fit(card_data(exclude="amount"), recipe="article")


def test_another_lightning_module_gets_plain_batches(card_data, new_trainer):
    class Linear(LightningModule):
        def __init__(self, width):
            super().__init__()
            self.layer, self.loss, self.labels = torch.nn.Linear(width, 1), CostSensitiveLoss(), []

        def training_step(self, batch):
            x, y, *costs = batch
            self.labels += y.tolist()
            return self.loss(self.layer(x), y, *costs)

        def validation_step(self, batch):
            x, y, *costs = batch
            self.log("val_loss", self.loss(self.layer(x), y, *costs), batch_size=len(y))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    data, trainer = card_data(batch_size=100), new_trainer(max_epochs=1)
    model = Linear(data.in_features)
    trainer.fit(model, data)
    assert sorted(model.labels) == sorted(trainer.train_dataloader.whole.y.tolist())
    assert trainer.callback_metrics["val_loss"] > 0


@pytest.mark.parametrize("seed", range(5))
def test_a_small_table_has_both_classes_on_every_side(seed):
    x = np.random.default_rng(0).normal(size=(24, 2))
    data = CostDataModule.from_arrays(x, np.arange(24) < 10, seed=seed)
    for loader in (data.train_dataloader(), data.val_dataloader(), data.test_dataloader()):
        assert {label for batch in loader for label in batch.y.tolist()} == {0, 1}


def test_new_rows_are_decided_in_any_column_order_and_spelling(fit, card_data, cards, new_trainer):
    new = cards[:50].drop(columns="fraud").assign(merchant=["kiosk"] * 2 + [*cards.merchant[2:50]])
    new.to_csv("a.csv", index=False)
    new.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1).to_parquet("b.parquet")
    model, _ = fit(card_data(), loss="bce")
    for name in ("a.csv", "b.parquet"):
        data = CostDataModule.load_from_checkpoint("model.ckpt", predict_path=name)
        with pytest.warns(InputWarning, match="2 in `merchant`"):
            new_trainer(callbacks=DecisionWriter(f"{name}.csv")).predict(model, data)
    first, second = pd.read_csv("a.csv.csv"), pd.read_csv("b.parquet.csv")
    assert (
        list(first) == ["tx", "action", "proba", "amount"] and first.tx.tolist() == new.tx.tolist()
    )
    assert first.equals(second.rename(columns={"AMOUNT": "amount"}))


def test_a_table_that_changed_since_the_fit_is_not_scored(fit, card_data, cards, cards_file):
    shutil.copy(cards_file, "tx.csv")
    data = card_data(path="tx.csv")
    model, trainer = fit(data)
    cards[::-1].to_csv("tx.csv", index=False)
    for stage in (trainer.validate, trainer.test):
        with pytest.raises(InputError, match="not the table that the model was fitted on"):
            stage(model, data)
    moved = CostDataModule.load_from_checkpoint("model.ckpt", path=cards_file)
    assert trainer.test(model, moved, verbose=False)[0]["test_cost"] > 0
    flattering = CostDataModule.load_from_checkpoint("model.ckpt", test_path=cards_file)
    with pytest.warns(InputWarning, match="learned from"):
        trainer.test(model, flattering, verbose=False)


def test_a_data_module_that_was_never_fitted_scores_nothing(fit, card_data):
    model, trainer = fit(card_data())
    with pytest.raises(InputError, match="load_from_checkpoint"):
        trainer.test(model, card_data())


def test_a_cost_is_stated_by_the_data_or_the_model_or_alike_by_both(fit, card_data):
    assert fit(card_data(cost_tp=None), cost_fp=3, cost_tp=2)[0].pricing.constants[1:] == (3, 2, 0)
    with pytest.raises(InputError, match=r"cost_fp=3 and the model has cost_fp=1\.0"):
        fit(card_data(), cost_fp=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cost_fp": None}, "say what mistakes cost"),
        ({"cost_fn": "amont"}, "did you mean `amount`"),
        ({"cost_fn": np.ones(3)}, "from_arrays"),
        ({"target": None}, "name the column to predict"),
        ({"path": None, "target": "Class"}, "name the table"),
        ({"path": "absent.csv"}, "cannot read absent.csv"),
        ({"val_size": 0.5, "test_size": 0.5}, "no rows to train on"),
        ({"val_size": 1e-6}, "the val rows lack a class"),
        ({"test_size": 20}, "test_size is a share"),
        ({"seed": -1}, "seed must be at least 0"),
    ],
)
def test_bad_settings_are_named(settings, message, card_data, new_trainer):
    with pytest.raises(InputError, match=message):
        new_trainer().fit(CostSensitiveMLP(), card_data(**settings))


def test_bad_arrays_are_named():
    x, y, amounts = numbered()
    frame = pd.DataFrame(x)
    with pytest.raises(InputError, match="cost_fn has another index"):
        CostDataModule.from_arrays(frame, y, cost_fn=pd.Series(amounts)[::-1])
    with pytest.raises(InputError, match="cost_fn is missing in row 7"):
        CostDataModule.from_arrays(x, y, cost_fn=np.where(amounts == 7.5, np.nan, amounts))
    with pytest.raises(InputError, match="one label a row"):
        CostDataModule.from_arrays(x, y[:5])
