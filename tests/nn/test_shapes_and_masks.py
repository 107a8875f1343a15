"""Sequences, several labels, masks, soft labels and devices, through every torch interface."""

import math

import numpy as np
import pytest
import torch
from torch import nn, tensor
from torch._subclasses import FakeTensorMode

from csloss import (
    CostDataset,
    CostMatrixLoss,
    CostSensitiveLoss,
    ExpectedCostDecision,
    InputError,
    TotalCost,
    cost_sensitive_loss,
)

ALERT = {"cost_fp": 3, "cost_tp": 3}
MATRIX = [[0, 1, 4], [3, -6, 2], [9, 5, 0]]
each_kind = pytest.mark.parametrize("kind", ["log", "expected"])
each_reduction = pytest.mark.parametrize("reduction", ["mean", "sum", "none"])


@pytest.fixture
def sequences():
    """Logits, labels and amounts `(4, 5)`, and which steps are no padding."""
    z, noise, size = torch.randn(3, 4, 5, generator=torch.Generator().manual_seed(0))
    return z, (noise > 0).float(), (3 + size).exp(), torch.arange(5) < tensor([[5], [2], [0], [3]])


@each_kind
@each_reduction
def test_sequences_are_as_if_flattened(kind, reduction, sequences):
    z, y, amounts, _ = sequences
    loss = CostSensitiveLoss(**ALERT, kind=kind, reduction=reduction)
    expected = loss(z.flatten(), y.flatten(), amounts.flatten())
    for logits in z, z[..., None]:
        found = loss(logits, y, amounts)
        assert found.shape == (logits.shape if reduction == "none" else ())
        torch.testing.assert_close(found.view_as(expected), expected)


def test_a_single_logit():
    found = CostSensitiveLoss(**ALERT)(tensor(0.0), tensor(1), tensor(100.0))
    assert found.item() == pytest.approx(103 * math.log(2))
    assert ExpectedCostDecision(**ALERT)(tensor(0.05), tensor(100.0)).tolist() is True


def test_a_label_of_minus_100_has_no_gradient_and_is_not_counted():
    z = torch.ones(2, requires_grad=True)
    loss = CostSensitiveLoss()(z, tensor([1, -100]))
    loss.backward()
    assert loss.item() == pytest.approx(math.log(1 + math.exp(-1)))
    assert z.grad.tolist() == pytest.approx([-1 / (1 + math.e), 0])


@each_kind
@pytest.mark.parametrize("by", ["label", "mask"])
def test_padding_counts_for_nothing_whatever_it_holds(kind, by, sequences):
    z, y, amounts, real = sequences
    loss, options = CostSensitiveLoss(**ALERT, kind=kind), {"mask": real} if by == "mask" else {}
    labels = y.where(real, -100 if by == "label" else math.nan)
    padded, costs = (v.where(real, math.nan).requires_grad_() for v in (z, amounts))
    found = loss(padded, labels, costs, **options)
    torch.testing.assert_close(found, loss(z[real], y[real], amounts[real]))
    found.backward()
    assert padded.grad[real].all() and not padded.grad[~real].any() and not costs.grad[~real].any()
    money = 3 * (z > 0)[real].sum() + amounts[real & (y > 0) & (z <= 0)].sum()
    assert TotalCost(**ALERT)(z > 0, labels, costs, **options).item() == pytest.approx(money)
    flagged = ExpectedCostDecision(**ALERT)(padded.sigmoid(), costs, mask=real)
    assert torch.equal(flagged, real & (z.sigmoid() * amounts > 3))


def test_with_every_row_masked_the_loss_is_0():
    z, y = torch.ones(2, 3, requires_grad=True), torch.full((2, 3), -100)
    for loss in CostSensitiveLoss()(z, y), CostMatrixLoss(MATRIX)(z, y[:, 0]):
        assert loss.item() == 0 and not torch.autograd.grad(loss, z)[0].any()


@pytest.mark.parametrize("labels", [[-1, 1], [0, 2], [0.5, math.nan]])
def test_labels_outside_0_to_1_are_refused(labels):
    for call in CostSensitiveLoss(), TotalCost():
        with pytest.raises(InputError, match="y must lie from 0 to 1"):
            call(torch.zeros(2), tensor(labels))
    with pytest.raises(InputError, match="y must lie from 0 to 1"):
        CostMatrixLoss(1 - torch.eye(2))(torch.zeros(1, 2), tensor([labels]).float())


@each_kind
@each_reduction
@pytest.mark.parametrize("n_rows", [3, 20_000])
@pytest.mark.parametrize("costs", [(50, 3, -20, 0), (-50, 3, 3, 0), (5, -2, 1, -7)])
def test_a_soft_label_is_the_mixture(kind, reduction, n_rows, costs):
    z = torch.linspace(-2, 3, n_rows, dtype=torch.float64)

    def at(y):
        labels, cost_fn = torch.full_like(z, y), torch.full_like(z, costs[0])
        return cost_sensitive_loss(z, labels, cost_fn, *costs[1:], kind=kind, reduction=reduction)

    torch.testing.assert_close(at(0.3), 0.3 * at(1) + 0.7 * at(0))


def test_money_with_a_soft_label():
    assert TotalCost(cost_fp=3, cost_tp=-20)(tensor([True]), tensor([0.25])) == -5 + 2.25


@each_kind
def test_soft_targets_of_k_classes_are_the_mixture(kind):
    z, shares = torch.randn(2, 6, 3, generator=torch.Generator().manual_seed(0))
    shares, loss = shares.softmax(1), CostMatrixLoss(MATRIX, kind=kind, reduction="none")
    expected = sum(shares[:, k] * loss(z, torch.full((6,), k)) for k in range(3))
    torch.testing.assert_close(loss(z, shares), expected)


@each_reduction
def test_k_classes_take_the_shapes_of_cross_entropy(reduction):
    z = torch.randn(2, 3, 4, generator=torch.Generator().manual_seed(0))
    y, costs = tensor([[0, 2, -100, 1], [1, 1, 0, -100]]), 1 - torch.eye(3)
    ours, theirs = (
        CostMatrixLoss(costs, reduction=reduction),
        nn.CrossEntropyLoss(reduction=reduction),
    )
    torch.testing.assert_close(ours(z, y, costs.expand(2, 4, 3, 3)), theirs(z, y))
    torch.testing.assert_close(ours(z[0, :, 0], y[0, 0]), theirs(z[0, :, 0], y[0, 0]))
    assert torch.equal(ExpectedCostDecision(cost_matrix=costs)(z.softmax(1)), z.argmax(1))
    with pytest.raises(InputError, match="classes second"):
        ours(z.mT, y)


def test_a_head_of_two_logits_is_told_what_to_pass():
    with pytest.raises(InputError, match=r"pass logits\[\.\.\., 1\] - logits\[\.\.\., 0\]"):
        CostSensitiveLoss()(torch.zeros(4, 5, 2), torch.zeros(4, 5))


@pytest.mark.parametrize("name", ["y", "cost_fn", "mask"])
@pytest.mark.parametrize("shape", [(4,), (4, 1), (5,), (5, 4), (20,)])
def test_another_shape_is_never_broadcast(name, shape, sequences):
    with pytest.raises(InputError, match=f"^{name} must have shape"):
        CostSensitiveLoss()(sequences[0], **{"y": sequences[1], name: torch.ones(shape)})


def test_a_gradient_for_each_sequence_through_vmap(sequences):
    z, y, amounts, real = sequences
    loss, y = CostSensitiveLoss(**ALERT, reduction="sum"), y.where(real, -100)
    gradient = torch.func.grad(loss)
    torch.testing.assert_close(torch.vmap(gradient)(z, y, amounts), gradient(z, y, amounts))


def test_a_dataset_keeps_integers_and_a_cost_for_each_step():
    data = CostDataset(np.array([[16_777_217, 2]]), [[1, -100]], [[5, math.nan]])
    x, y, cost_fn = data[0]
    assert (x.tolist(), x.dtype) == ([16_777_217, 2], torch.int64)
    assert CostSensitiveLoss()(torch.zeros(2), y, cost_fn) == pytest.approx(5 * math.log(2))


def test_labels_and_costs_follow_the_logits_to_their_device():
    y, costs = tensor([1, 0, -100]), (torch.ones(3), tensor(3.0))
    z = torch.empty(3, device="meta")
    assert CostSensitiveLoss()(z, y, *costs, mask=y >= 0).is_meta
    assert ExpectedCostDecision()(z, *costs).is_meta
    assert CostMatrixLoss(MATRIX)(z.expand(3, 3), y).is_meta
    metric = TotalCost().to("meta")
    metric.update(z > 0, y, *costs)
    assert metric.cost.is_meta
    assert all(part.is_meta for part in CostDataset(z[:, None], y, costs[0])[0])


def test_fake_tensors_pass_the_checks_unread():
    with FakeTensorMode():
        z = torch.zeros(3)
        assert CostSensitiveLoss()(z, torch.zeros(3), torch.ones(3)).shape == ()
        assert ExpectedCostDecision()(z, torch.ones(3)).shape == (3,)


@pytest.mark.parametrize("name", ["mask", "cost_fn"])
def test_one_value_for_a_sequence_of_two_steps_is_not_blamed_on_the_logits(name):
    with pytest.raises(InputError, match=rf"^{name} must have shape \(3, 2\); got \(3,\). Expand"):
        CostSensitiveLoss()(torch.zeros(3, 2), torch.ones(3, 2), **{name: torch.ones(3)})
