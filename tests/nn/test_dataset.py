import numpy as np
import pandas as pd
import pytest
import torch
from torch import tensor
from torch.utils.data import DataLoader

from csloss import (
    CostDataset,
    CostSensitiveLoss,
    ExpectedCostDecision,
    InputError,
    cost_sensitive_loss,
)

X = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": [4.0, 5, 6, 7]}, index=list("pqrs"))
Y = [1, 0, 1, 0]
AMOUNTS = pd.Series([10.0, 20, 30, 40], index=X.index)


@pytest.mark.parametrize("convert", [lambda v: v, np.array, lambda v: tensor(np.array(v))])
def test_a_row_is_x_y_and_the_cost_of_a_miss(convert):
    dataset = CostDataset(convert(X), convert(Y), convert(AMOUNTS))
    x, y, cost_fn = dataset[2]
    assert (len(dataset), x.tolist(), y.item(), cost_fn.item()) == (4, [2, 6], 1, 30)


def test_a_shuffling_loader_keeps_costs_with_their_rows():
    generator = torch.Generator().manual_seed(0)
    loader = DataLoader(CostDataset(X, Y, AMOUNTS), 3, shuffle=True, generator=generator)
    x, y, cost_fn = (torch.cat(parts) for parts in zip(*loader, strict=True))
    rows = x[:, 0].long()
    assert sorted(rows.tolist()) == [0, 1, 2, 3] != rows.tolist()
    assert (y.tolist(), cost_fn.tolist()) == (tensor(Y)[rows].tolist(), (10 + 10 * rows).tolist())


def test_a_tensor_of_positions_gives_the_loaders_batch():
    dataset = CostDataset(X, Y, AMOUNTS, cost_tp=2)
    [batch] = DataLoader(dataset, batch_size=2, sampler=[3, 0])
    torch.testing.assert_close(dataset[tensor([3, 0])], tuple(batch))


def test_a_varying_cost_tp_lands_in_no_other_cell():
    [(_, y, *costs)] = DataLoader(CostDataset(X, Y, cost_tp=AMOUNTS), batch_size=4)
    z, amounts = torch.zeros(4), tensor(AMOUNTS.to_numpy())
    found = CostSensitiveLoss(cost_fn=50, cost_fp=3)(z, y, *costs)
    assert found == cost_sensitive_loss(z, y, cost_fn=50, cost_fp=3, cost_tp=amounts)
    flagged = ExpectedCostDecision(cost_fn=30, cost_fp=3)(torch.full((4,), 0.5), *costs)
    assert flagged.tolist() == [True, True, False, False]


def test_without_costs_the_loss_uses_its_own():
    [(_, y, cost_fn)] = DataLoader(CostDataset(X, Y), batch_size=4)
    loss = CostSensitiveLoss(cost_fn=9)
    assert loss(torch.zeros(4), y, cost_fn) == loss(torch.zeros(4), y)


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="Apple's GPUs have no float64")
def test_money_keeps_its_digits():
    assert CostDataset([[0.0]], [1], [16_777_217])[0][2].item() == 16_777_217


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cost_fn": [1, np.nan, 1, 1]}, "cost_fn is missing in row q"),
        ({"cost_tn": tensor([1, 1, torch.inf, 1])}, "cost_tn is infinite in row r"),
        ({"cost_fn": AMOUNTS[::-1]}, "cost_fn has another index"),
        ({"cost_fn": [1, 2]}, "one value a row"),
        ({"X": X.replace(7.0, np.nan)}, "X is missing in row s"),
        ({"y": [1, -1, 1, -1]}, "y must lie from 0 to 1"),
        ({"y": ["fraud", "legit"] * 2}, "y must be numbers"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        CostDataset(**{"X": X, "y": Y} | arguments)
