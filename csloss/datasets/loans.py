"""Simulated loans in the shape of the private table of Kim, Choi, Kim and Suh (2012)."""

import numpy as np
import pandas as pd

from csloss.errors import InputError

INTEREST_RATE = 0.29
LEAST_LOAN, MEAN_LOAN, LARGEST_LOAN = 100, 500, 5000  # In units of 10,000 won.
# These give the paper's three feature sets their 112, 99 and 78 columns.
DELINQUENCY_COLUMNS = {"total": 13, "card": 18, "loan": 16}
PROFILE_COLUMNS = 65


def simulate_loans(n_rows: int = 48_066, n_frauds: int = 226, seed: int = 0) -> pd.DataFrame:
    """Loans with a 0/1 `fraud` and an `amount` that, as in the paper, is unrelated to the rest.

    Features are named `total_*`, `card_*` and `loan_*` for delinquency, and `profile_*`. Like a
    raw table it has copied columns (`*_copy`), missing cells and a few mistyped values.
    """
    if not 0 < n_frauds < n_rows:
        raise InputError(f"n_frauds must be above 0 and below n_rows, {n_rows}; got {n_frauds}")
    rng = np.random.default_rng(seed)
    fraud = rng.permutation(n_rows) < n_frauds
    # Frauds lie one deviation out on each of three hidden traits, which the columns see in noise.
    card, loan, profile = rng.normal(size=(3, n_rows)) + fraud
    traits = {"total": (card + loan) / np.sqrt(2), "card": card, "loan": loan}
    columns = {
        f"{kind}_{j}": _delinquency(traits[kind], j, rng)
        for kind, count in DELINQUENCY_COLUMNS.items()
        for j in range(count)
    }
    columns |= {f"profile_{j}": _profile(profile, j, rng) for j in range(PROFILE_COLUMNS)}
    columns |= {f"{kind}_0_copy": 30 * columns[f"{kind}_0"] for kind in traits}
    return pd.DataFrame(columns | {"amount": loan_amounts(n_rows, rng), "fraud": fraud.astype(int)})


def loan_amounts(n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Beta-distributed with the paper's range and mean. It gives no shape; the first is 2 here."""
    span = LARGEST_LOAN - LEAST_LOAN
    second_shape = 2 * (span / (MEAN_LOAN - LEAST_LOAN) - 1)
    return (LEAST_LOAN + span * rng.beta(2, second_shape, n_rows)).round()


def _seen(trait: np.ndarray, correlation: float, rng: np.random.Generator) -> np.ndarray:
    return correlation * trait + np.sqrt(1 - correlation**2) * rng.normal(size=len(trait))


def _delinquency(trait: np.ndarray, position: int, rng: np.random.Generator) -> np.ndarray:
    """A count, a number of days or an amount; 0 for most customers."""
    excess = np.maximum(_seen(trait, rng.uniform(0.2, 0.8), rng) - 0.5, 0)
    return np.ceil(excess * (2, 40, 150)[position % 3])


def _profile(trait: np.ndarray, position: int, rng: np.random.Generator) -> np.ndarray:
    """A category or a number; two in three say nothing of fraud."""
    seen = _seen(trait, rng.uniform(0.2, 0.7) if position % 3 == 0 else 0, rng)
    if position % 16 == 0:
        return np.array(["a", "b", "c", "d"])[np.digitize(seen, [-0.7, 0, 0.7])]
    values = (50 + 10 * seen).round()
    values[rng.random(len(values)) < 1e-4] *= 100
    values[rng.random(len(values)) < 0.01] = np.nan
    return values
