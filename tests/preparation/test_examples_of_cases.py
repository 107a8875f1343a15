import numpy as np
import pytest

from csloss.preparation.examples import Examples

WHO = np.arange(3_000) // 10


def rows_a_case(y, time=None):
    costs, weight = np.zeros((3_000, 2, 2)), np.ones(3_000)
    return Examples(None, y, costs, weight, case=WHO, time=time).rows_a_case()


def test_rows_that_share_a_label_count_as_one():
    assert rows_a_case(WHO % 10 == 0) == rows_a_case(WHO % 10 == 0, WHO * 1.0) == 10


def test_a_group_that_does_not_share_its_label_does_not():
    assert rows_a_case(np.arange(3_000) % 50 < 3) == 1


def test_a_case_that_comes_back_counts_each_time():
    assert rows_a_case(WHO % 10 == 0, np.arange(3_000) % 10.0) == pytest.approx(1)
