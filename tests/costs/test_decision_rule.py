import numpy as np
import pandas as pd
import pytest

from csloss import InputError
from csloss.costs.cells import binary_matrix
from csloss.costs.decision import (
    cheapest_action,
    cheapest_range,
    correct_for_undersampling,
    expected_costs,
)
from csloss.costs.table import CostTable


@pytest.mark.parametrize(
    ("proba", "amount", "flagged"),
    [(0.05, 0, 0), (0.05, 10, 0), (0.05, 100, 1), (0.99, -50, 0), (0.25, 12, 0)],
)
def test_hand_cases(proba, amount, flagged):
    assert cheapest_action(np.array([proba]), binary_matrix(amount, 3, 3, 0)) == [flagged]


def test_rows_of_a_matrix_are_true_classes():
    found = expected_costs(np.array([[0.75, 0.25]]), np.array([[0.0, 1], [5, 0]]))
    assert found.tolist() == [[1.25, 0.75]]


def test_undersampling_correction():
    assert correct_for_undersampling(np.array(0.5), 0.01) == pytest.approx(0.009901, abs=1e-6)


def test_a_third_action(three_actions):
    table = CostTable.stated(["amount"], {}, three_actions)
    costs = table.matrix(pd.DataFrame({"amount": [1000.0] * 3}))
    taken = cheapest_action(np.array([0.001, 0.1, 0.95]), costs)
    assert [table.actions[at] for at in taken] == ["pass", "review", "block"]


def test_cheapest_range_agrees_with_the_rule():
    rng = np.random.default_rng(0)
    costs, proba = rng.integers(-3, 4, (2_000, 2, 3)).astype(float), rng.random(2_000)
    low, high = cheapest_range(costs)
    inside = (low < proba[:, None]) & (proba[:, None] < high)
    assert np.array_equal(inside, np.eye(3, dtype=bool)[cheapest_action(proba, costs)])


def test_costs_from_a_toml_file_with_a_byte_order_mark(tmp_path):
    path = tmp_path / "costs.toml"
    path.write_text(
        '[parameters]\nfee = 2\n[actions.pay]\nif_positive = "`Net  amount`"\nif_negative = 0\n'
        '[actions.stop]\nif_positive = "fee"\nif_negative = "2 * fee"\n',
        encoding="utf-8-sig",
    )
    table = CostTable.stated(["net amount"], {}, path, {"FEE": "5"})
    assert table.of_one({"net amount": 7.0}) == [(0, 7), (10, 5)]
    assert table.changed({"fee": 1}).of_one({"net amount": 7.0}) == [(0, 7), (2, 1)]
    assert table.changed({"cost_fp": 4}).of_one({"net amount": 7.0}) == [(0, 7), (4, 5)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"cost_fn": "Amout", "cost_fp": 1},), "no column `Amout`; did you mean `Amount`"),
        (({"cost_fn": 1},), "--cost-fp"),
        (({"cost_fn": "open('x')", "cost_fp": 1},), "more than arithmetic"),
        (({"cost_fn": [1, 2], "cost_fp": 1},), "so that it can be saved"),
        (({"cost_fn": 1, "cost_fp": 1}, None, {"fee": 2}), "no cost uses the parameter `fee`"),
        (({}, {"actions": {"a": {"if_positive": 1}, "b": {}}}), "`a` needs exactly"),
        (({}, "absent.toml"), "cannot read the costs"),
    ],
)
def test_bad_costs_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        CostTable.stated(["Amount"], *arguments)
