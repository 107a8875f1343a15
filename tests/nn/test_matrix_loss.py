"""The loss for K classes."""

import pytest
import torch
from torch import nn, tensor
from torch.autograd import gradcheck, gradgradcheck

from csloss import CostMatrixLoss, InputError, cost_matrix_loss, cost_sensitive_loss

MATRIX = [[0, 1, 4], [3, 0, 2], [9, 5, 0]]
each_kind = pytest.mark.parametrize("kind", ["log", "expected"])


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


@pytest.fixture
def batch(generator):
    return torch.randn(6, 3, generator=generator, dtype=torch.float64), torch.arange(6) % 3


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_equal_mistakes_give_cross_entropy(reduction, batch):
    found = CostMatrixLoss(1 - torch.eye(3), reduction=reduction)(*batch)
    torch.testing.assert_close(found, nn.CrossEntropyLoss(reduction=reduction)(*batch))


@each_kind
def test_two_classes_give_the_two_class_loss(kind, batch):
    z, y = batch[0][:, :2], batch[1] % 2
    found = cost_matrix_loss(z, y, tensor([[-145, 145], [645, -645]]), kind=kind)
    expected = cost_sensitive_loss(z[:, 1] - z[:, 0], y, 645, 145, -645, -145, kind=kind)
    torch.testing.assert_close(found, expected)


@each_kind
def test_the_best_argmax_has_the_least_expected_cost(kind, generator):
    n_rows, n_classes = 40, 4
    proba = torch.randn(n_rows, n_classes, generator=generator).softmax(1)
    costs = 10 * torch.randn(n_rows, n_classes, n_classes, generator=generator)
    z = torch.zeros(n_rows, n_classes, requires_grad=True)
    loss = CostMatrixLoss(kind=kind, reduction="none")
    for _ in range(200):
        by_class = [loss(z, torch.full((n_rows,), k), costs) for k in range(n_classes)]
        z.data -= 0.05 * torch.autograd.grad((proba.T * torch.stack(by_class)).sum(), z)[0]
    assert torch.equal(z.argmax(1), torch.einsum("nk,nka->na", proba, costs).argmin(1))
    assert not torch.equal(z.argmax(1), proba.argmax(1))


@each_kind
def test_first_and_second_derivatives(kind, batch):
    z, y = batch
    loss = CostMatrixLoss(MATRIX, kind=kind)
    assert gradcheck(loss, (z.requires_grad_(), y))
    assert gradgradcheck(loss, (z, y))


def test_it_compiles_to_one_graph_and_reads_no_value_on_the_host(batch):
    loss = CostMatrixLoss(MATRIX)
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(*batch), loss(*batch))
    assert loss(*(values.to("meta") for values in batch)).is_meta


def test_a_half_precision_parent_leaves_the_costs_exact():
    parent = nn.ModuleList([CostMatrixLoss([[0, 1], [100_001, 0]], kind="expected")]).half()
    assert parent[0](torch.zeros(1, 2).half(), tensor([1])).item() == 50_000.5


def test_bad_input_is_refused(batch):
    z, y = batch
    for call, message in [
        (lambda: CostMatrixLoss()(z, y), "give cost_matrix"),
        (lambda: CostMatrixLoss([[0, 1, 2], [1, 0, 2]]), r"must be \(K, K\)"),
        (lambda: CostMatrixLoss([[0, torch.nan], [1, 0]]), "finite"),
        (lambda: CostMatrixLoss(MATRIX)(z[:, :2], y), r"logits must have shape \(6, 3\)"),
        (lambda: CostMatrixLoss(MATRIX)(z, y[:5]), "y must have shape"),
        (lambda: CostMatrixLoss(MATRIX)(z, y.float()), "integers"),
        (lambda: CostMatrixLoss()(z, y, torch.ones(5, 3, 3)), "cost_matrix must have shape"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
