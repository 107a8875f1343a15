import numpy as np
import pytest
import torch
from torch import nn, tensor

from csloss import ExpectedCostDecision, InputError

ALERT = {"cost_fp": 3, "cost_tp": 3}


@pytest.mark.parametrize(
    ("proba", "amounts", "flagged"),
    [(0.05, [0, 10, 100], [False, False, True]), (0.99, [-50], [False]), (0.25, [12], [False])],
    ids=["by amount", "refund", "tie"],
)
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_decisions_with_the_constructors_other_costs(proba, amounts, flagged, shape):
    decided = ExpectedCostDecision(**ALERT)(
        tensor([proba] * len(amounts)).view(shape), tensor(amounts)
    )
    assert decided.dtype == torch.bool
    assert decided.tolist() == flagged


def test_matrix_rows_are_true_classes():
    layer = ExpectedCostDecision(cost_matrix=[[0, 1], [5, 0]])
    assert layer(tensor([[0.75, 0.25], [0.9, 0.1]])).tolist() == [1, 0]
    assert layer(tensor([0.25, 0.1])).tolist() == [1, 0]


def test_any_costs_give_the_least_expected_cost_alone_or_in_a_batch():
    rng = np.random.default_rng(0)
    p, (fn, fp, tp, tn) = rng.random(50), rng.normal(size=(4, 50))
    expected = (p * tp + (1 - p) * fp < p * fn + (1 - p) * tn).tolist()
    columns, layer = tensor(np.stack([p, fn, fp, tp, tn])), ExpectedCostDecision()
    assert layer(*columns).tolist() == expected
    assert [layer(*row).item() for row in columns.split(1, dim=1)] == expected


def test_k_classes_with_a_matrix_for_each_row():
    rng = np.random.default_rng(0)
    proba, costs = rng.dirichlet(np.ones(4), 50), rng.normal(size=(50, 4, 4))
    decided = ExpectedCostDecision()(tensor(proba), cost_matrix=tensor(costs))
    assert decided.tolist() == [(p @ c).argmin() for p, c in zip(proba, costs, strict=True)]


def test_a_half_precision_parent_leaves_the_costs_exact():
    layers = [
        ExpectedCostDecision(cost_fn=2**24 + 1, cost_fp=2**24),
        ExpectedCostDecision(cost_matrix=[[0, 2**24], [2**24 + 1, 0]]),
    ]
    assert [layer(tensor([0.5]).half()).item() for layer in nn.ModuleList(layers).half()] == [1, 1]


def test_it_compiles_to_one_graph_and_reads_no_value_on_the_host():
    layer, inputs = ExpectedCostDecision(**ALERT), (tensor([0.05, 0.05]), tensor([10.0, 100.0]))
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    assert compiled(*inputs).tolist() == [False, True]
    assert layer(*(values.to("meta") for values in inputs)).is_meta


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"proba": tensor([2.0, -1.0])}, "are these logits"),
        ({"proba": tensor([0.5, torch.nan])}, r"must lie in \[0, 1\]"),
        ({"proba": torch.ones(3, 2), "cost_fn": torch.ones(3)}, "of two probabilities the second"),
        ({"cost_fn": tensor([1.0, torch.nan])}, "finite"),
        ({"cost_fn": torch.ones(3)}, "cost_fn must have shape"),
        ({"cost_matrix": torch.ones(3, 3)}, r"proba must have shape \(2, 3\)"),
        ({"cost_matrix": torch.ones(2, 2), "cost_fn": 5}, "not both"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        ExpectedCostDecision()(**{"proba": tensor([0.5, 0.5])} | arguments)
