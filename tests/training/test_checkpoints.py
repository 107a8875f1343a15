import io
import json
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import Callback, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint

from csloss import CostDataModule, CostSensitiveMLP, InputError

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "checkpoint_v1"


class Crash(Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 60:
            raise RuntimeError("power cut")


def scores(trainer, model, data, **more):
    return torch.cat([part["score"] for part in trainer.predict(model, data, **more)])


def test_a_checkpoint_alone_predicts(fit, card_data, cards, new_trainer):
    cards.to_csv("tx.csv", index=False)
    cards[:40].drop(columns="fraud").to_csv("new.csv", index=False)
    data = card_data(path=Path("tx.csv"), cost_fp=np.float32(3), seed=np.int64(1))
    model, _ = fit(data, hidden=np.array([8, 4]), dropout=np.float64(0.1))
    expected = model.eval()(data.encode(cards[:40]), torch.tensor(cards.amount[:40].to_list()))
    Path("tx.csv").unlink()
    blank = CostSensitiveMLP(hidden=[8, 4]), CostDataModule(predict_path="new.csv")
    found = scores(new_trainer(), *blank, ckpt_path="model.ckpt", weights_only=True)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_checkpoint_still_gives_its_scores(version, new_trainer):
    folder = FORMAT_1.with_name(f"checkpoint_v{version}")
    model, rows = CostSensitiveMLP.load_from_checkpoint(folder / "model.ckpt"), folder / "rows.csv"
    data = CostDataModule.load_from_checkpoint(folder / "model.ckpt", predict_path=rows)
    found = scores(new_trainer(), model, data)
    np.testing.assert_allclose(found, pd.read_csv(rows).score, atol=1e-4)


@pytest.mark.parametrize(("side", "stage"), [("val", "validate"), ("test", "test")])
def test_a_format_1_checkpoint_holds_out_the_rows_that_it_did(side, stage, new_trainer):
    """`held_out.json` is what 0.1.0 gave. The table has dates, so a new fit would split by them."""
    folder = FORMAT_1 / "with_table"
    released = json.loads((folder / "held_out.json").read_text())[side]
    model = CostSensitiveMLP.load_from_checkpoint(folder / "model.ckpt")
    data = CostDataModule.load_from_checkpoint(folder / "model.ckpt", path=folder / "cards.csv")
    [measures] = getattr(new_trainer(), stage)(model, data, verbose=False)
    assert measures == pytest.approx(released["measures"], rel=1e-4)
    batches = getattr(data, f"{side}_dataloader")()
    amounts = torch.cat([batch.costs[0] for batch in batches])  # No two rows have the same.
    assert amounts.tolist() == pytest.approx(released["amounts"])


@pytest.mark.filterwarnings("ignore:Checkpoint directory .* exists and is not empty")
def test_an_interrupted_fit_resumes_to_the_same_weights(fit, card_data, new_trainer):
    whole, _ = fit(card_data(), new_trainer(max_epochs=4))

    def saving(*more):
        saver = ModelCheckpoint("saved", "last")
        return new_trainer(max_epochs=4, enable_checkpointing=True, callbacks=[saver, *more])

    with pytest.raises(RuntimeError, match="power cut"):
        fit(card_data(), saving(Crash()))
    seed_everything(5, verbose=False)
    resumed, trainer = CostSensitiveMLP(), saving()
    trainer.fit(resumed, card_data(), ckpt_path="saved/last.ckpt")
    assert trainer.global_step == 100
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("weights_only", [False, True])
def test_a_checkpoint_written_in_training_holds_the_kept_weights(
    weights_only, fit, card_data, new_trainer
):
    saver = ModelCheckpoint("saved", save_weights_only=weights_only)
    model, _ = fit(card_data(), new_trainer(enable_checkpointing=True, callbacks=[saver]))
    loaded = CostSensitiveMLP.load_from_checkpoint(saver.best_model_path)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    "change", [{"loss": "bce"}, {"recipe": "article"}, {"hidden": [9]}, {"in_features": 99}]
)
def test_loading_cannot_relabel_the_weights(change):
    with pytest.raises(InputError, match=f"the checkpoint has {next(iter(change))}="):
        CostSensitiveMLP.load_from_checkpoint(FORMAT_1 / "model.ckpt", **change)


def test_a_checkpoint_of_a_later_format_is_refused():
    checkpoint = torch.load(FORMAT_1 / "model.ckpt", weights_only=True)
    checkpoint["csloss"]["format"] = 3
    torch.save(checkpoint, "later.ckpt")
    with pytest.raises(InputError, match="newer release"):
        CostSensitiveMLP.load_from_checkpoint("later.ckpt")


@pytest.mark.parametrize("kind", [CostSensitiveMLP, CostDataModule])
def test_a_checkpoint_from_a_url_is_loaded_weights_only(kind, monkeypatch):
    held = io.BytesIO()
    torch.save({"more_than_weights": Path("anything")}, held)

    def download(url, map_location, weights_only):
        return torch.load(io.BytesIO(held.getvalue()), weights_only=weights_only)

    monkeypatch.setattr(torch.hub, "load_state_dict_from_url", download)
    with pytest.raises(UnpicklingError):
        kind.load_from_checkpoint("http://localhost/model.ckpt")


def test_members_pool_their_probabilities_unless_format_1_pooled_their_logits(
    fit, card_data, cards, new_trainer
):
    model, _ = fit(data := card_data(), loss="bce")
    members = model.network(x := data.encode(cards[:50]))
    torch.testing.assert_close(model.eval().predict_proba(x), members.sigmoid().mean(0))
    checkpoint = torch.load("model.ckpt", weights_only=True)
    del checkpoint["csloss"]["settings"]["mean_of_logits"]
    checkpoint["csloss"]["format"] = 1
    torch.save(checkpoint, "old.ckpt")
    for name, expected in (("model", model(x)), ("old", members.mean(0))):
        loaded = CostSensitiveMLP.load_from_checkpoint(f"{name}.ckpt")
        torch.testing.assert_close(loaded(x), expected)
