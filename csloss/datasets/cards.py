"""Card transactions: simulated ones with known fraud probabilities, and the public real set."""

from http.client import HTTPException

import numpy as np
import pandas as pd

from csloss.costs.decision import sigmoid
from csloss.errors import InputError

_MERCHANTS = {  # Share of transactions, and what the kind of shop adds to the log-odds of fraud.
    "grocery": (0.34, -0.8),
    "restaurant": (0.22, -0.5),
    "fuel": (0.16, 0.0),
    "clothing": (0.14, 0.2),
    "travel": (0.08, 0.6),
    "electronics": (0.06, 1.2),
}
_CHANNELS = {"chip": (0.55, -0.6), "online": (0.35, 0.5), "swipe": (0.10, 0.3)}
_FIRST_DAY = np.datetime64("2026-01-01T00:00:00")
_BASE_LOGIT = -8.0


def simulate_cards(
    n_rows: int = 100_000,
    *,
    seed: int = 0,
    days: int = 30,
    fraud_odds: float = 1.0,
    amount_spread: float = 1.3,
    with_truth: bool = False,
) -> pd.DataFrame:
    """Simulated card transactions in time order, with the label `fraud` (about 1 in 100).

    `fraud_odds` multiplies every row's odds of fraud. Amounts are log-normal, with
    `amount_spread` as sigma. `with_truth` adds `true_proba`, which no model may learn from.
    """
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.integers(0, days * 86_400, n_rows))
    merchant, merchant_risk = _categories(_MERCHANTS, n_rows, rng)
    channel, channel_risk = _categories(_CHANNELS, n_rows, rng)
    size, distance, age, device, noise = rng.standard_normal((5, n_rows))
    recent = rng.poisson(1.5, n_rows)
    logit = (
        _BASE_LOGIT
        + np.log(fraud_odds)
        + merchant_risk
        + channel_risk
        + 0.9 * (seconds % 86_400 < 5 * 3_600)
        + 0.35 * np.abs(size)  # Thieves try a card with a tiny amount, then spend a large one.
        + 1.5 * np.maximum(distance - 0.5, 0)
        + 2.6 * (channel == "online") * np.maximum(-age, 0)
        + 0.55 * np.minimum(device**2, 9)
        + 1.2 * np.maximum(recent - 3, 0)
    )
    proba = sigmoid(logit)
    table = pd.DataFrame(
        {
            "time": _FIRST_DAY + seconds.astype("timedelta64[s]"),
            "amount": np.maximum(np.exp(3.6 + amount_spread * size).round(2), 0.01),
            "merchant": merchant.astype("str"),
            "channel": channel.astype("str"),
            "distance_km": np.exp(2 + 1.2 * distance).round(1),
            "account_days": np.exp(6.3 + 0.9 * age).round(),
            "recent_purchases": recent,
            "device_score": device.round(3),
            "basket_score": noise.round(3),
            "fraud": (rng.random(n_rows) < proba).astype(np.int8),
        }
    )
    return table.assign(true_proba=proba) if with_truth else table


def article_costs(amount: str) -> dict[str, float | str]:
    """A missed fraud costs its amount, and any alert costs 3."""
    return {"cost_fn": amount, "cost_fp": 3.0, "cost_tp": 3.0}


def fetch_creditcard() -> pd.DataFrame:
    """The Worldline and ULB card data (OpenML 1597, ODbL), cached by scikit-learn.

    It has `Time` only if OpenML serves that column.
    """
    from sklearn.datasets import fetch_openml

    try:
        fetched = fetch_openml(data_id=1597, as_frame=True, n_retries=1)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"could not fetch the card data from OpenML ({error}). Download creditcard.csv from "
            "Kaggle or openml.org/d/1597, then use --data creditcard.csv --target Class "
            "--cost-fn Amount --cost-fp 3 --cost-tp 3"
        ) from None
    is_fraud = fetched.target.astype(str).str.strip("'") == "1"
    return fetched.data.assign(Class=is_fraud.astype(np.int8))


def _categories(
    levels: dict[str, tuple[float, float]], n_rows: int, rng: np.random.Generator
) -> tuple[pd.Categorical, np.ndarray]:
    shares, risks = np.array(list(levels.values())).T
    codes = rng.choice(len(levels), n_rows, p=shares)
    return pd.Categorical.from_codes(codes, list(levels)), risks[codes]
