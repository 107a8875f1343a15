import numpy as np
import pytest

from csloss import InputError
from csloss.costs.capacity import Limit, Shortlist, apply_cutoffs, average_cutoffs
from csloss.costs.cells import binary_matrix
from csloss.costs.decision import expected_costs


def allowed(expected, size, windows, batch):
    shortlist, starts = Shortlist(1, size), range(0, len(expected), batch)
    for start in starts:
        shortlist.offer(expected[start : start + batch], start, windows[start : start + batch])
    parts = [shortlist.apply(expected[start : start + batch], start) for start in starts]
    return np.flatnonzero(np.concatenate(parts).argmin(axis=1)).tolist()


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
    cutoffs = average_cutoffs(expected, np.full(100, 2.0), [Limit(1, 10, "percent")])
    assert np.flatnonzero(apply_cutoffs(expected, cutoffs).argmin(1)).tolist() == [*range(90, 100)]


@pytest.mark.parametrize(
    ("capacity", "message"),
    [
        ({"flag": "-1"}, "like 100"),
        ({"flag": 2.5}, "like 100"),
        ({"flga": 1}, "did you mean `flag`"),
        ({"flag": 1, "pass": 1}, "one action must have no capacity"),
    ],
)
def test_bad_capacities_are_named(capacity, message):
    with pytest.raises(InputError, match=message):
        Limit.parse_all(capacity, ["pass", "flag"])
