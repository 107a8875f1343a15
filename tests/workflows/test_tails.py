import pytest
from scipy.special import chdtrc, pdtr

from csloss.evaluation.tails import chi_square_above, poisson_at_most


def test_tails_agree_with_scipy():
    for value in (0, 1e-9, 0.3, 4, 30, 900, 1e7):
        for degrees in (1, 2, 3, 10, 13):
            assert chi_square_above(value, degrees) == pytest.approx(chdtrc(degrees, value), 1e-9)
        for count in (0, value / 37, value / 10):
            assert poisson_at_most(count, value) == pytest.approx(pdtr(count, value), 1e-9)
