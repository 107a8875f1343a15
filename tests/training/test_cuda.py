"""GPU results against the CPU's."""

import numpy as np
import pytest
import torch
from lightning.pytorch import Callback

from csloss import CostDataModule, Savings, TotalCost, savings_score, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
LOSSES = ["cost", "expected", "bce"]


class ForbidSync(Callback):
    """Guards the steps after the first, which reads the costs' unit."""

    guarded = 0

    def on_train_batch_start(self, trainer, module, batch, _):
        assert batch.x.is_cuda
        if trainer.global_step:
            self.guarded += 1
            torch.cuda.set_sync_debug_mode("error")

    def on_train_batch_end(self, *_):
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("kind", [Savings, TotalCost])
def test_metrics_agree(kind):
    rng = np.random.default_rng(0)
    rows = [*torch.tensor(rng.random((2, 999)) < 0.3), torch.tensor(rng.lognormal(9, 2, 999))]
    on_gpu = kind(cost_fp=3).cuda()(*(values.cuda() for values in rows))
    assert on_gpu.item() == pytest.approx(kind(cost_fp=3)(*rows).item(), rel=1e-12)


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("loss", LOSSES)
def test_a_training_step_never_waits_for_the_gpu(loss, fit, card_data, new_trainer):
    guard = ForbidSync()
    try:
        _, trainer = fit(card_data(), new_trainer(accelerator="cuda", callbacks=[guard]), loss=loss)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert guard.guarded == 49 and trainer.train_dataloader.whole.x.is_cuda


@pytest.mark.parametrize("loss", LOSSES)
def test_a_gpu_fit_scores_alike_on_both(loss, fit, card_data, cards_file, new_trainer):
    model, on_gpu = fit(card_data(), new_trainer(accelerator="cuda", max_epochs=4), loss=loss)
    data = CostDataModule.load_from_checkpoint("model.ckpt", predict_path=cards_file)
    name, trainers = "proba" if loss == "bce" else "score", (on_gpu, new_trainer())
    scores = [torch.cat([part[name] for part in t.predict(model, data)]) for t in trainers]
    torch.testing.assert_close(*scores, atol=1e-4, rtol=1e-4)
    gpu, cpu = (trainer.test(model, data, verbose=False)[0] for trainer in trainers)
    assert gpu == pytest.approx(cpu, rel=0.01) and gpu["test_savings"] > 0.1


@pytest.mark.parametrize("loss", ["cost", "bce"])
def test_a_policy_trained_on_the_gpu_saves_as_much(loss, cards, new_cards, article_costs):
    savings, used_gpu = {}, {}
    for device in ("cpu", "cuda"):
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        options = {"loss": loss, "model": "mlp", "folds": 2, "id": "ref", "device": device}
        policy = train(cards, "fraud", **article_costs, **options)
        used_gpu[device] = torch.cuda.max_memory_allocated() > before
        flagged = policy.decide(new_cards)["action"] == "flag"
        costs = article_costs | {"cost_fn": new_cards["amount"]}
        savings[device] = savings_score(new_cards["fraud"], flagged, **costs)
    assert used_gpu == {"cpu": False, "cuda": True}
    # The devices draw different input noise, so the two networks are not the same.
    assert savings["cuda"] > savings["cpu"] - 0.1 > 0.1
