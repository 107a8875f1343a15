"""Two tail chances as finite sums, as SciPy would be a quarter of what serving installs."""

import math

_MOST_TERMS = 200


def chi_square_above(value: float, degrees: int) -> float:
    """For up to 400 degrees of freedom."""
    half = max(value, 0) / 2
    return _poisson_terms(degrees / 2 - 1, half) + degrees % 2 * math.erfc(math.sqrt(half))


def poisson_at_most(count: float, mean: float) -> float:
    """For a count under 200, or well below its mean."""
    return _poisson_terms(math.floor(count), mean)


def _poisson_terms(top: float, mean: float) -> float:
    counts = [top - step for step in range(min(math.floor(top) + 1, _MOST_TERMS))]
    if mean <= 0:
        return float(top % 1 == 0)
    return sum(math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in counts)
