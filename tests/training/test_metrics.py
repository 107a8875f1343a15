import math

import pytest
import torch
from torch import tensor
from torchmetrics import MetricCollection

from csloss import InputError, InputWarning, Savings, TotalCost

# Kim's table 8, at 29% interest: a TN, an FN, a TP and an FP.
LOANS = tensor([205.0, 239, 259, 683], dtype=torch.float64)
DEFAULTED = tensor([0, 1, 1, 0])
KIM = {
    "cost_fn": 1.29 * LOANS,
    "cost_fp": 0.29 * LOANS,
    "cost_tp": -1.29 * LOANS,
    "cost_tn": -0.29 * LOANS,
}


@pytest.mark.parametrize(("row", "cost"), list(enumerate([-59.45, 308.31, -334.11, 198.07])))
def test_each_cell_of_kims_table(row, cost):
    one = slice(row, row + 1)
    costs = {name: values[one] for name, values in KIM.items()}
    assert TotalCost()(tensor([0, 0, 1, 1])[one], DEFAULTED[one], **costs) == pytest.approx(cost)


@pytest.mark.parametrize(("flagged", "saved"), [(DEFAULTED, 1.338), (1 - DEFAULTED, -3.338)])
def test_savings_keep_their_order_with_benefits(flagged, saved):
    assert float(Savings()(flagged, DEFAULTED, **KIM)) == pytest.approx(saved, abs=5e-4)


def test_savings_are_of_the_totals_and_no_mean_of_batches():
    metric, y = Savings(cost_fp=3, cost_tp=3), torch.arange(51) == 0
    metric(y, y, torch.full((51,), 100.0))
    metric(torch.zeros_like(y), y, torch.full((51,), 10.0))
    assert float(metric.compute()) == pytest.approx(0.8818, abs=5e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_money_stays_float64_whatever_its_parent_is_cast_to(dtype):
    metric = TotalCost(cost_fp=20_000_001)
    metric.update(tensor([False]), tensor([1]), tensor([16_777_216.0]))
    torch.nn.ModuleList([metric]).to(dtype)
    metric.update(tensor([False]), tensor([1]), tensor([1.0]))
    assert metric.compute().item() == 16_777_217
    metric.reset()
    assert metric(tensor([True]), tensor([0])).item() == 20_000_001


def test_a_fold_with_no_positive_has_a_cost_and_no_savings():
    rows = tensor([True, False]), tensor([0, 0]), tensor([5.0, 7.0])
    assert TotalCost(cost_fp=3)(*rows) == 3
    with pytest.warns(InputWarning, match="undefined"):
        assert math.isnan(Savings(cost_fp=3)(*rows))


def test_a_collection_keeps_metrics_with_other_costs_apart():
    both = MetricCollection({"low": TotalCost(cost_fp=1), "high": TotalCost(cost_fp=9)})
    both.update(tensor([False]), tensor([1]))
    both.update(tensor([True]), tensor([0]))
    assert {name: float(cost) for name, cost in both.compute().items()} == {"low": 2, "high": 10}


def test_weights_and_a_matrix_of_three_classes():
    metric = TotalCost(cost_matrix=[[0, 1, 2], [3, 0, 4], [5, 6, 0]])
    assert metric(tensor([2, 0]), tensor([1, 2]), weight=tensor([1.0, 10.0])) == 54


@pytest.mark.parametrize(
    ("flagged", "cost_fn", "message"),
    [
        (tensor([0.2, 0.9]), None, "not scores"),
        (tensor([0, 1, 1]), None, "shape"),
        (tensor([0, 1]), tensor([math.nan, 1.0]), "finite"),
    ],
)
def test_bad_input_is_refused(flagged, cost_fn, message):
    with pytest.raises(InputError, match=message):
        TotalCost().update(flagged, tensor([1, 0]), cost_fn)
