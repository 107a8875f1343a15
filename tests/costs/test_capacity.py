import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

from csloss import InputError
from csloss.costs.capacity import Limit, Pool, apply_cutoffs, average_cutoffs
from csloss.costs.cells import binary_matrix
from csloss.costs.decision import expected_costs
from csloss.costs.shortlist import Shortlist
from csloss.costs.table import CostTable

FLAG, OFFERS = Pool((1,)), Pool((1, 2, 3), spent=True)


def filled(expected, use, room, windows, batch):
    shortlist = Shortlist(room)
    parts = [slice(start, start + batch) for start in range(0, len(expected), batch)]
    for part in parts:
        shortlist.offer(expected[part], use[part], part.start, windows[part])
    left = [shortlist.apply(expected[part], use[part], part.start) for part in parts]
    return np.concatenate(left).argmin(axis=1)


def allowed(expected, size, windows, batch):
    action = filled(expected, FLAG.use(expected.shape, None), size, windows, batch)
    return np.flatnonzero(action).tolist()


def offers(seed, n_rows=300):
    """Expected costs and spends of no offer and three offers, some of which are free or useless."""
    rng = np.random.default_rng(seed)
    spend = rng.integers(0, 40, (n_rows, 4)) * np.array([0, 0.25, 0.5, 1])
    return 100 - np.sqrt(spend + 1) * rng.normal(2, 3, (n_rows, 4)) * [0, 1, 1, 1], spend


def best_gain(expected, spend, budget):
    """By an integer program."""
    n_rows, n_actions = expected.shape
    one_each = LinearConstraint(np.kron(np.eye(n_rows), np.ones(n_actions)), 1, 1)
    within = LinearConstraint(spend.ravel(), ub=budget)
    found = milp(expected.ravel(), constraints=[one_each, within], integrality=1)
    return expected[:, 0].sum() - found.fun


@pytest.mark.parametrize("seed", range(4))
def test_a_shared_budget_comes_close_to_an_integer_program(seed):
    (expected, spend), rows = offers(seed), np.arange(300)
    action = filled(expected, spend, 400, np.zeros(300, int), batch=300)
    assert 395 < spend[rows, action].sum() <= 400
    gain = (expected[:, 0] - expected[rows, action]).sum()
    assert gain > 0.998 * best_gain(expected, spend, 400)


@pytest.mark.parametrize("seed", range(10))
def test_each_windows_budget_holds_in_batches_of_any_size(seed):
    (expected, spend), week = offers(seed), np.random.default_rng(seed).integers(0, 9, 300)
    action = filled(expected, spend, 30, week, batch=300)
    spent = np.bincount(week, spend[np.arange(300), action])
    assert spent.max() <= 30 and spent.mean() > 27
    for batch in (1, 17):
        assert filled(expected, spend, 30, week, batch).tolist() == action.tolist()


def test_a_row_too_dear_for_what_is_left_does_not_block_the_rest():
    gain, spend = np.array([900.0, 60, 50, 8, 1]), np.array([11.0, 6, 6, 4, 1])
    expected, use = np.column_stack([gain, np.zeros(5)]), np.column_stack([np.zeros(5), spend])
    assert filled(expected, use, 10, np.zeros(5, int), batch=2).tolist() == [0, 1, 0, 1, 0]


def test_a_budgets_cutoff_spends_it_on_the_best_rates():
    expected, spend = offers(0)
    cutoffs = average_cutoffs(expected, np.full(300, 2.0), [Limit(OFFERS, 800)], spend)
    action, rows = apply_cutoffs(expected, cutoffs, spend).argmin(axis=1), np.arange(300)
    assert 370 < (spent := spend[rows, action].sum()) <= 400
    gain = (expected[:, 0] - expected[rows, action]).sum()
    assert gain == pytest.approx(best_gain(expected, spend, spent), rel=1e-4)


@pytest.mark.parametrize(("size", "rows"), [(0, []), (1, [1]), (9, [0, 1, 2])])
def test_capacity_goes_to_the_largest_expected_gain(size, rows):
    costs = binary_matrix(np.array([10, 1000, 100, 10]), 3, 3, 0)
    expected = expected_costs(np.array([0.9, 0.1, 0.5, 0.01]), costs)
    assert allowed(expected, size, np.zeros(4, int), batch=4) == rows


@pytest.mark.parametrize("batch", [7, 100, 500])
def test_batches_give_what_sorting_each_day_gives(batch):
    rng = np.random.default_rng(0)
    expected, day = rng.integers(0, 30, (500, 2)).astype(float), rng.integers(0, 6, 500)
    gain, wanted = expected[:, 0] - expected[:, 1], []
    for one_day in range(6):
        worth = [row for row in range(500) if day[row] == one_day and gain[row] > 0]
        wanted += sorted(worth, key=lambda row: -gain[row])[:10]
    assert allowed(expected, 10, day, batch) == sorted(wanted)


def test_a_cutoff_meets_the_limit_in_weighted_rows():
    expected = np.column_stack([np.arange(100.0), np.zeros(100)])
    cutoffs = average_cutoffs(expected, np.full(100, 2.0), [Limit(FLAG, 10, percent=True)])
    assert np.flatnonzero(apply_cutoffs(expected, cutoffs).argmin(1)).tolist() == [*range(90, 100)]


@pytest.mark.parametrize(
    ("capacity", "message"),
    [
        ({"flag": "-1"}, "like 100"),
        ({"flag": 2.5}, "like 100"),
        ({"flag": "2%/day"}, "like 100"),
        ({"pass": "50 spent"}, "needs its `spend`"),
        ({"flag": 1, "Flag": "2/week"}, "twice"),
        ({"flag+pass": 1}, "one action must have no capacity"),
        ({"flga": 1}, "did you mean `flag`"),
        ({"flag": 1, "pass": 1}, "one action must have no capacity"),
    ],
)
def test_bad_capacities_are_named(capacity, message):
    with pytest.raises(InputError, match=message):
        Limit.parse_all(capacity, CostTable.stated([], {"cost_fn": 5, "cost_fp": 1}))
