"""On a GPU: the CPU's results, with no wait for the device."""

import warnings
from contextlib import contextmanager

import pytest
import torch

from csloss import CostMatrixLoss, CostSensitiveLoss, ExpectedCostDecision

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
each_kind = pytest.mark.parametrize("kind", ["log", "expected"])
MATRIX = [[0, 1, 4], [3, 0, 2], [9, 5, 0]]


@contextmanager
def no_synchronisation():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def assert_same_on_gpu(function, *inputs):
    on_gpu = [values.cuda() for values in inputs]
    with no_synchronisation():
        found = function(*on_gpu)
    assert found.is_cuda
    torch.testing.assert_close(found.cpu(), function(*inputs), rtol=1e-4, atol=1e-4)


def value_and_gradient(loss):
    def step(logits, *rest):
        logits = logits.clone().requires_grad_()
        total = loss(logits, *rest)
        return torch.cat([total.detach()[None], torch.autograd.grad(total, logits)[0].flatten()])

    return step


@pytest.fixture
def noise():
    return torch.randn(1000, 6, generator=torch.Generator().manual_seed(0))


@each_kind
@pytest.mark.parametrize("n_given", [0, 1, 4])
def test_the_loss(kind, n_given, noise):
    z, sign, *costs = 10 * noise.T
    loss = CostSensitiveLoss(cost_fp=3, cost_tp=3, kind=kind, reduction="sum")
    assert_same_on_gpu(value_and_gradient(loss), z, sign > 0, *costs[:n_given])


@each_kind
def test_the_matrix_loss(kind, noise):
    loss = CostMatrixLoss(MATRIX, kind=kind, reduction="sum")
    assert_same_on_gpu(value_and_gradient(loss), noise[:, :3], noise[:, 3:].argmax(1))


def test_the_decision_layer(noise):
    layer = ExpectedCostDecision(cost_fp=3, cost_tp=3)
    assert_same_on_gpu(layer, noise[:, 0].sigmoid(), 20 * noise[:, 1])
    assert_same_on_gpu(ExpectedCostDecision(cost_matrix=MATRIX), noise[:, :3].softmax(1))


def test_autocast_does_not_round_money():
    zeros, amount = torch.zeros(1, 1, device="cuda"), torch.tensor([2e7], device="cuda")
    with torch.autocast("cuda", dtype=torch.float16):
        loss = CostSensitiveLoss(kind="expected")(zeros @ zeros, zeros + 1, amount)
    assert loss.item() == 1e7
