"""The two-class loss: its values, and its likeness to torch's own losses."""

import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn, tensor
from torch.autograd import gradcheck, gradgradcheck

from csloss import CostSensitiveLoss, InputError, cost_sensitive_loss

ALERT = {"cost_fp": 3, "cost_tp": 3}
each_kind = pytest.mark.parametrize("kind", ["log", "expected"])
repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def batches(least_cost):
    """Six float64 columns: logit, label and the four costs."""
    cost = st.floats(least_cost, 2.0**20, width=32)
    row = st.tuples(st.floats(-15, 15, width=32), st.sampled_from([0, 1]), cost, cost, cost, cost)
    return st.lists(row, min_size=1, max_size=8).map(lambda r: tensor(r, dtype=torch.float64).T)


def article(z, y, fn, fp, tp, tn):
    """The fraud article's formula, term by term."""
    p = 1 / (1 + np.exp(-z))
    return -(
        y * (np.log(p) * fn + np.log(1 - p) * tp) + (1 - y) * (np.log(1 - p) * fp + np.log(p) * tn)
    )


@pytest.fixture
def batch():
    generator = torch.Generator().manual_seed(0)
    z, noise, size = torch.randn(3, 16, generator=generator)
    return z, (noise > 0).float(), (3 + size).exp()


@pytest.mark.parametrize(
    ("logits", "y", "amounts", "expected"),
    [
        ([0.0], [1], [0.5], 2.4260),
        ([0.0], [1], [100], 71.394),
        ([0.0], [1], [1000], 695.227),
        ([[math.log(3)], [-math.log(3)]], [1, 0], [100, 10], 16.895),
    ],
    ids=["cents", "hundred", "thousand", "column of logits"],
)
def test_values_with_the_articles_costs(logits, y, amounts, expected):
    loss = CostSensitiveLoss(**ALERT)(tensor(logits), tensor(y), tensor(amounts))
    assert loss.item() == pytest.approx(expected, abs=1e-3)


def test_a_confident_mistake_keeps_its_loss_and_gradient():
    z = tensor([-120.0], requires_grad=True)
    loss = CostSensitiveLoss(**ALERT)(z, tensor([1]), tensor([100.0]))
    loss.backward()
    assert (loss.item(), z.grad.item()) == (12_000, -100)


def test_a_confident_right_answer_keeps_its_digits():
    loss = cost_sensitive_loss(tensor([18.0]), tensor([1]), tensor([1e9]))
    assert loss.item() == pytest.approx(1e9 * math.exp(-18), rel=1e-5)


def test_the_default_costs_are_cross_entropy(batch):
    assert CostSensitiveLoss()(tensor([0.0, 2.0]), tensor([1, 0])) == pytest.approx(1.41, abs=1e-4)
    z, y, _ = batch
    torch.testing.assert_close(CostSensitiveLoss()(z, y), nn.BCEWithLogitsLoss()(z, y))


def test_a_benefit_never_takes_the_loss_below_zero():
    loss = CostSensitiveLoss(cost_fn=645, cost_tp=-645, reduction="none")
    assert loss(tensor([0.0]), tensor([1])).item() == pytest.approx(894.16, abs=0.01)
    assert loss(torch.linspace(-200, 200, 401), torch.ones(401)).min() >= 0


@each_kind
def test_a_row_that_costs_nothing_has_no_gradient(kind):
    z = tensor([-200.0, 0.0, 200.0], requires_grad=True)
    loss = cost_sensitive_loss(z, tensor([1, 0, 0]), *torch.zeros(4, 3), kind=kind)
    loss.backward()
    assert (loss.item(), z.grad.tolist()) == (0, [0, 0, 0])


@repeatable
@given(batches(least_cost=0))
def test_the_log_loss_is_the_articles_formula(columns):
    expected = article(*columns.numpy())
    for dtype, tolerance in (torch.float64, 1e-7), (torch.float32, 1e-5):
        losses = cost_sensitive_loss(*columns.to(dtype), reduction="none")
        np.testing.assert_allclose(losses, expected, rtol=tolerance, atol=1e-30)


@repeatable
@given(batches(least_cost=-(2.0**20)))
def test_with_benefits_each_row_is_raised_until_it_has_none(columns):
    z, y, fn, fp, tp, tn = columns.numpy()
    lowest = np.minimum(0, np.where(y, np.minimum(fn, tp), np.minimum(fp, tn)))
    expected = article(z, y, fn - lowest, fp - lowest, tp - lowest, tn - lowest)
    np.testing.assert_allclose(cost_sensitive_loss(*columns, reduction="none"), expected, rtol=1e-7)


@repeatable
@given(batches(least_cost=-(2.0**20)))
def test_the_expected_loss_is_the_cost_of_flagging_by_chance(columns):
    z, y, fn, fp, tp, tn = columns.numpy()
    p = 1 / (1 + np.exp(-z))
    expected = y * (p * tp + (1 - p) * fn) + (1 - y) * (p * fp + (1 - p) * tn)
    losses = cost_sensitive_loss(*columns, kind="expected", reduction="none")
    np.testing.assert_allclose(losses, expected, rtol=1e-7, atol=1e-8)


@each_kind
@pytest.mark.parametrize("costs", [(9, 3, 3, 0), (645, 145, -645, -145), (5, -2, -2, 1)])
def test_constants_numbers_in_the_call_and_tensors_agree(kind, costs, batch):
    z, y, _ = batch
    per_row = cost_sensitive_loss(z, y, *(torch.full((16,), c) for c in costs), kind=kind)
    named = dict(zip(["cost_fn", "cost_fp", "cost_tp", "cost_tn"], costs, strict=True))
    torch.testing.assert_close(CostSensitiveLoss(**named, kind=kind)(z, y), per_row)
    torch.testing.assert_close(CostSensitiveLoss(kind=kind)(z, y, *costs), per_row)
    torch.testing.assert_close(CostSensitiveLoss(kind=kind)(z, y, *tensor(costs)), per_row)


@each_kind
@pytest.mark.parametrize(("amount", "flagged"), [(50, False), (70, True)])
def test_the_best_logit_is_on_the_side_of_the_least_expected_cost(kind, amount, flagged):
    y, loss = torch.arange(20) == 0, CostSensitiveLoss(cost_fn=amount, **ALERT, kind=kind)
    best = min(np.linspace(-3, 3, 121), key=lambda z: loss(torch.full((20,), z), y))
    assert (best > 0) == flagged


@each_kind
@pytest.mark.parametrize("shape", [(16,), (16, 1)])
def test_reductions(kind, shape, batch):
    z, y, amounts = batch
    each, total, mean = (
        CostSensitiveLoss(**ALERT, kind=kind, reduction=reduction)(z.view(shape), y, amounts)
        for reduction in ("none", "sum", "mean")
    )
    assert each.shape == shape
    torch.testing.assert_close(total, each.sum())
    torch.testing.assert_close(mean, each.sum() / 16)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("target", [torch.bool, torch.uint8, torch.int64, torch.float64])
def test_the_logits_set_the_dtype(dtype, target, batch):
    z, y, amounts = batch
    loss = CostSensitiveLoss(**ALERT)
    found = loss(z.to(dtype), y.to(target)[:, None], amounts.double()[:, None])
    torch.testing.assert_close(found, loss(z, y, amounts).to(dtype), rtol=1e-6, atol=0)


@each_kind
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_does_not_round_money(kind, dtype):
    with torch.autocast("cpu", dtype=dtype):
        z = torch.zeros(1, 2) @ torch.zeros(2, 1)
        loss = CostSensitiveLoss(kind=kind)(z, tensor([1]), tensor([20_000_000.0]))
    assert (z.dtype, loss.dtype) == (dtype, torch.float32)
    assert loss.item() == pytest.approx(20e6 * (math.log(2) if kind == "log" else 0.5), rel=1e-6)


def test_a_half_precision_parent_leaves_the_costs_exact():
    parent = nn.ModuleList([CostSensitiveLoss(cost_fn=100_001, kind="expected")]).half()
    assert parent[0](torch.zeros(1).half(), tensor([1])).item() == 50_000.5


@each_kind
@pytest.mark.parametrize("benefit", [0, -20])
def test_first_and_second_derivatives(kind, benefit, batch):
    z, y, amounts = (values.double() for values in batch)
    loss = CostSensitiveLoss(cost_fp=3, cost_tp=3 + benefit, kind=kind, reduction="none")
    z[0] = 0  # Where formulas with an absolute value have a kink.
    inputs = (z.requires_grad_(), amounts.requires_grad_())
    assert gradcheck(lambda z, amounts: loss(z, y, amounts), inputs)
    assert gradgradcheck(lambda z, amounts: loss(z, y, amounts), inputs)


@each_kind
def test_it_compiles_to_one_graph(kind, batch):
    z, y, amounts = batch
    loss, z = CostSensitiveLoss(**ALERT, kind=kind), z.requires_grad_()
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    found, expected = compiled(z, y, amounts), loss(z, y, amounts)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(found, z), torch.autograd.grad(expected, z))


@each_kind
def test_a_step_never_reads_a_value_on_the_host(kind):
    """A meta tensor has no values, so anything that would wait for a GPU raises."""
    z = torch.empty(8, 1, device="meta", requires_grad=True)
    y, *costs = torch.empty(5, 8, device="meta")
    for n_given in 0, 1, 4:
        CostSensitiveLoss(**ALERT, kind=kind)(z, y, *costs[:n_given]).backward()
    assert z.grad.is_meta


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("y", torch.zeros(3)),
        ("y", torch.zeros(1, 4)),
        ("y", [0, 1, 0, 1]),
        ("cost_fn", torch.ones(1)),
        ("cost_tp", torch.ones(4, 4)),
        ("cost_fp", np.ones(4)),
    ],
)
def test_what_would_broadcast_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"^{name} must"):
        CostSensitiveLoss()(**{"logits": torch.zeros(4), "y": torch.zeros(4), name: value})


def test_a_head_of_two_logits_is_told_what_to_pass():
    with pytest.raises(InputError, match=r"pass logits\[\.\.\., 1\] - logits"):
        CostSensitiveLoss()(torch.zeros(4, 2), torch.zeros(4))


@pytest.mark.parametrize(
    "option",
    [{"kind": "hinge"}, {"reduction": "avg"}, {"cost_fn": torch.ones(4)}, {"cost_fp": math.nan}],
    ids=lambda option: next(iter(option)),
)
def test_bad_options_are_refused_by_name(option):
    with pytest.raises(InputError, match=f"^{next(iter(option))} must"):
        CostSensitiveLoss(**option)


def test_the_loss_needs_torch_alone():
    code = (
        "import sys, csloss; "
        "csloss.CostSensitiveLoss, csloss.ExpectedCostDecision, csloss.CostDataset; "
        "print(*{'torch', 'lightning', 'sklearn', 'pandas'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["torch"]


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("pricing", ["all vary", "amounts", "refunds"])
def test_a_large_batch_has_the_values_and_derivatives_of_its_rows(reduction, pricing):
    generator = torch.Generator().manual_seed(0)
    z, noise, *costs = torch.randn(6, 30_000, generator=generator, dtype=torch.float64)
    z = (z * 30).round().requires_grad_()  # Rounded, so that some are exactly 0.

    def derivatives(loss):
        [plain] = torch.autograd.grad(loss, z, retain_graph=True)
        [first] = torch.autograd.grad(loss, z, create_graph=True)
        return loss, plain, first, torch.autograd.grad(first.sum(), z)[0]

    cost_fn = 100 * (costs[0].abs() if pricing == "amounts" else costs[0])
    rows = (z, noise > 0, cost_fn, *(costs[1:] if pricing == "all vary" else (3, 3, 0)))
    by_row = getattr(cost_sensitive_loss(*rows, reduction="none"), reduction)()
    whole = cost_sensitive_loss(*rows, reduction=reduction)
    torch.testing.assert_close(derivatives(whole), derivatives(by_row), rtol=1e-9, atol=1e-12)
