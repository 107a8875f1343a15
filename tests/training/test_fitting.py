import logging
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch

from csloss import InputError
from csloss.costs.cells import binary_matrix
from csloss.costs.decision import sigmoid
from csloss.preparation.examples import Examples
from csloss.training.fitting import fit_network


def rare(n, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3)).astype(np.float32)
    y = rng.random(n) < sigmoid(1.5 * x[:, 0] - 5.5)
    return Examples(x, y, binary_matrix(rng.uniform(1, 500, n), 3, 3, 0), np.ones(n))


def test_drawing_rare_positives_more_often_leaves_probabilities_true():
    train = rare(30_000, 0)
    network = fit_network(train, rare(5_000, 1), seed=0, loss="bce", device="cpu")
    assert sigmoid(network.logits(train.x)).mean() == pytest.approx(train.y.mean(), rel=0.2)


def test_a_fit_is_repeatable_and_leaves_no_trace(capfd):
    train, logger = rare(2_000, 0), logging.getLogger("lightning.pytorch")
    before = torch.get_rng_state(), logger.level
    first, again = (fit_network(train, None, seed=3, length=25, device="cpu") for _ in range(2))
    assert np.array_equal(first.logits(train.x, train.costs), again.logits(train.x, train.costs))
    assert first.length == 25
    assert torch.equal(torch.get_rng_state(), before[0]) and logger.level == before[1]
    assert capfd.readouterr() == ("", "") and not list(Path().iterdir())


def test_a_low_matmul_precision_does_not_reach_the_scores():
    train = rare(2_000, 0)
    network = fit_network(train, None, seed=0, length=25, device="cpu")
    exact = network.logits(train.x, train.costs)
    torch.set_float32_matmul_precision("medium")
    try:
        np.testing.assert_allclose(network.logits(train.x, train.costs), exact, atol=1e-5)
    finally:
        torch.set_float32_matmul_precision("highest")


def test_a_fit_asks_for_the_callers_current_gpu(monkeypatch):
    def batches(*settings):
        raise LookupError(str(settings[-1]))

    monkeypatch.setattr("csloss.training.fitting.DrawnBatches", batches)
    monkeypatch.setattr(torch.random, "fork_rng", lambda gpus: nullcontext())
    monkeypatch.setattr(torch.cuda, "manual_seed", lambda seed: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    with pytest.raises(LookupError, match="cuda:3"):
        fit_network(rare(500, 0), None, seed=0)


def test_the_articles_network_must_see_what_drives_its_costs():
    with pytest.raises(InputError, match="cost_fn is not among them"):
        fit_network(rare(500, 0), None, seed=0, recipe="article")
