"""`total_cost` and `savings_score`."""

import math

import numpy as np
import pandas as pd
import pytest

from csloss import InputError, InputWarning, savings_score, total_cost

ALERT = {"cost_fp": 3, "cost_tp": 3}
# Table 8 of Kim and others (2012): a true negative, a miss, a true positive and a false alarm.
LOANS, FRAUD, REFUSED = np.array([205, 239, 259, 683]), np.array([0, 1, 1, 0]), [0, 0, 1, 1]


def at_29_percent(loans):
    interest, lost = 0.29 * loans, 1.29 * loans
    return {"cost_fn": lost, "cost_fp": interest, "cost_tp": -lost, "cost_tn": -interest}


def test_each_row_of_kims_table():
    costs = [total_cost([FRAUD[i]], [REFUSED[i]], **at_29_percent(LOANS[i])) for i in range(4)]
    assert costs == pytest.approx([-59.45, 308.31, -334.11, 198.07])
    assert total_cost(FRAUD, REFUSED, **at_29_percent(LOANS)) == pytest.approx(sum(costs))


def test_savings_keep_their_order_with_benefits():
    found = [savings_score(FRAUD, d, **at_29_percent(LOANS)) for d in (FRAUD, 1 - FRAUD)]
    assert found == pytest.approx([1.338, -3.338], abs=1e-3)


def test_savings_are_over_all_rows():
    y, flagged = [1, 1] + [0] * 100, [1] + [0] * 101
    found = savings_score(y, flagged, cost_fn=[100, 10] + [5] * 100, **ALERT)
    assert found == pytest.approx(0.8818, abs=1e-4)


def test_the_baseline_is_the_cheaper_of_pass_all_and_flag_all():
    assert savings_score([1, 0], [1, 1], cost_fn=100, **ALERT) == 0
    assert savings_score([1, 0], [0, 0], cost_fn=5, **ALERT) == 0


def test_money_is_summed_in_float64():
    assert total_cost([1, 1], [0, 0], cost_fn=np.float32([16_777_216, 1])) == 16_777_217


def test_without_a_positive_there_is_a_cost_but_no_savings():
    assert total_cost([0, 0], [0, 1], cost_fn=[10, 20], **ALERT) == 3
    with pytest.warns(InputWarning, match="savings is undefined"):
        assert math.isnan(savings_score([0, 0], [0, 1], cost_fn=[10, 20], **ALERT))


def test_weights_count_as_repeated_rows():
    weights = [3, 1, 0, 2]
    rows = np.repeat(np.arange(4), weights)
    weighted = savings_score(FRAUD, REFUSED, sample_weight=weights, **at_29_percent(LOANS))
    repeated = savings_score(FRAUD[rows], np.take(REFUSED, rows), **at_29_percent(LOANS[rows]))
    assert weighted == pytest.approx(repeated)


def test_named_labels_need_their_positive_class():
    y, costs = ["fraud", "legit", "fraud"], {"cost_fn": [10, 20, 30], **ALERT}
    assert total_cost(y, ["legit", "legit", "fraud"], pos_label="fraud", **costs) == 13
    assert total_cost(y, [False, False, True], pos_label="fraud", **costs) == 13
    with pytest.raises(InputError, match="Name it with pos_label"):
        total_cost(y, y, **costs)


def test_k_classes():
    matrix = np.array([[0, 1, 4], [3, 0, 2], [9, 5, 0]])
    assert total_cost([0, 1, 2], [2, 1, 1], cost_matrix=matrix) == 9
    assert savings_score([0, 1, 2], [2, 1, 1], cost_matrix=matrix) == -0.5
    assert total_cost([0, 2], [2, 1], cost_matrix=[matrix, 10 * matrix]) == 54
    assert total_cost(["high"], ["low"], cost_matrix=matrix, labels=["low", "mid", "high"]) == 9
    with pytest.raises(InputError, match="labels="):
        total_cost(["high"], ["low"], cost_matrix=matrix)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_pred": [0.2, 0.9]}, "labels, not scores"),
        ({"y_pred": [0]}, "y_pred has 1"),
        ({"y_pred": pd.Series([0, 1], index=["b", "a"])}, "y_pred has another index"),
        ({"cost_fn": pd.Series([5, 6], index=["b", "a"])}, "cost_fn has another index"),
        ({"cost_fn": [5, np.nan]}, "cost_fn is missing in row b"),
        ({"cost_fp": [1, 2, 3]}, "cost_fp must be a number or have one value a row"),
        ({"cost_fn": 5, "cost_matrix": np.eye(2)}, "not both"),
        ({"sample_weight": [1, -1]}, "sample_weight is negative in row b"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        total_cost(**{"y_true": pd.Series([0, 1], index=["a", "b"]), "y_pred": [0, 1]} | arguments)
