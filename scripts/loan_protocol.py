"""The steps of the loan study of Kim, Choi, Kim and Suh (2012). loan_study.py runs them.

Cleaning, selection and undersampling see training rows only, and every test row is decided.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import RepeatedStratifiedKFold

from csloss import C45Classifier, InputError, MetaCostClassifier, MinimumCostClassifier, total_cost

RATIOS = {"40:60": 40 / 60, "50:50": 1.0, "60:40": 60 / 40}  # Non-frauds to frauds.
METHODS = ["C4.5", "MetaCost", "CSC", "CSC corrected"]
OUTLIER_DEVIATIONS = 10
HIGH_CORRELATION = 0.95
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class FeatureSet:
    columns: list[str]
    most: int  # How many of them selection may keep.


@dataclass(frozen=True)
class Loans:
    X: pd.DataFrame
    fraud: np.ndarray
    amount: np.ndarray
    rate: float
    feature_sets: dict[str, FeatureSet]


def loan_costs(amount: Any, rate: float) -> dict[str, Any]:
    """The paper's table 4: a right decision gains what the wrong one would lose."""
    interest, lost = amount * rate, amount * (1 + rate)
    return {"cost_fn": lost, "cost_fp": interest, "cost_tp": -lost, "cost_tn": -interest}


def usable_rows(X: pd.DataFrame) -> np.ndarray:
    """Whether each row is at least half filled, and has no extreme number."""
    numbers = X.select_dtypes("number").astype(float)
    numbers = numbers.loc[:, numbers.nunique() > 2]  # A rare flag is no outlier.
    extreme = (numbers - numbers.mean()).abs() > OUTLIER_DEVIATIONS * numbers.std()
    return (~extreme.any(axis=1) & (X.isna().mean(axis=1) <= 0.5)).to_numpy()


def correlated_columns(X: pd.DataFrame) -> list[str]:
    """The numeric columns that all but repeat an earlier one that stays."""
    numbers = X.select_dtypes("number").astype(float)
    centred = (numbers - numbers.mean()).fillna(0).to_numpy()
    products = centred.T @ centred
    lengths = np.sqrt(products.diagonal())
    close = np.abs(products) > HIGH_CORRELATION * np.outer(lengths, lengths)
    kept = np.zeros(len(close), bool)
    for j, close_to in enumerate(close):
        kept[j] = not (close_to & kept).any()
    return numbers.columns[~kept].tolist()


def chi_square(column: pd.Series, fraud: np.ndarray) -> float:
    """How far the column is from independence of the label, as a normal score.

    Numbers go into up to ten bins, and missing is a level. Scores compare across columns with
    different numbers of levels, also where p-values would all round to 0.
    """
    if column.dtype.kind in "iufM" and column.nunique() > 10:
        column = np.ceil(10 * column.rank(pct=True))
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    if len(levels) < 2:
        return -np.inf
    table = [np.bincount(codes[fraud == label], minlength=len(levels)) for label in (False, True)]
    test = stats.chi2_contingency(table, correction=False)
    variance = 2 / (9 * test.dof)  # Wilson and Hilferty: the cube root is nearly normal.
    return float((np.cbrt(test.statistic / test.dof) - 1 + variance) / np.sqrt(variance))


def selected_columns(X: pd.DataFrame, fraud: np.ndarray, wanted: FeatureSet) -> list[str]:
    """The set's significant columns, strongest first; or its strongest, if none is."""
    X = X[wanted.columns]
    scores = X.drop(columns=correlated_columns(X)).apply(chi_square, fraud=fraud)
    n_significant = int((scores > stats.norm.isf(SIGNIFICANCE)).sum())
    return scores.nlargest(max(1, min(wanted.most, n_significant))).index.tolist()


def undersample(fraud: np.ndarray, ratio: float, rng: np.random.Generator) -> np.ndarray:
    """Rows with `ratio` non-frauds to a fraud. Only the class that is in excess loses any."""
    frauds, others = (rng.permutation(np.flatnonzero(rows)) for rows in (fraud, ~fraud))
    n_frauds = max(1, min(len(frauds), int(len(others) / ratio)))
    return np.sort(np.concatenate([frauds[:n_frauds], others[: round(n_frauds * ratio)]]))


def models(costs: dict[str, Any], negatives_kept: float, seed: int) -> dict[str, Any]:
    """The paper's three, and CSC with its probabilities put back at the true fraud rate."""
    tree = C45Classifier()
    listed = [
        tree,
        MetaCostClassifier(tree, random_state=seed, **costs),
        MinimumCostClassifier(tree, calibration=None, **costs),
        MinimumCostClassifier(tree, calibration=None, negatives_kept=negatives_kept, **costs),
    ]
    return dict(zip(METHODS, listed, strict=True))


def cost_per_loan(loans: Loans, rows: np.ndarray, refused: np.ndarray) -> dict[str, float]:
    """With the two classes weighted equally, and as they are. Each loan has its own amount."""
    fraud, costs = loans.fraud[rows], loan_costs(loans.amount[rows], loans.rate)
    halves = 0.5 / np.bincount(fraud)[fraud.astype(int)]
    return {
        "balanced": total_cost(fraud, refused, sample_weight=halves, **costs),
        "true ratio": total_cost(fraud, refused, **costs) / len(rows),
    }


def run_study(loans: Loans, folds: int, repeats: int, seed: int) -> pd.DataFrame:
    """One row for each fold, feature set, ratio and method."""
    if folds < 2 or repeats < 1:
        raise InputError("--folds must be at least 2, and --repeats at least 1")
    if (rarest := np.bincount(loans.fraud, minlength=2).min()) < 2 * folds:
        raise InputError(f"{folds} folds need {2 * folds} rows of each class; one has {rarest}")
    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"fold": fold, **result}
        for fold, (train, test) in enumerate(splitter.split(loans.X, loans.fraud))
        for result in _run_fold(loans, train, test, rng)
    )


def _run_fold(
    loans: Loans, train: np.ndarray, test: np.ndarray, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    train = train[usable_rows(loans.X.iloc[train])]
    X, fraud, new = loans.X.iloc[train], loans.fraud[train], loans.X.iloc[test]
    costs = loan_costs(float(loans.amount[train].mean()), loans.rate)
    # The feature sets share their samples, so that they differ in nothing but columns.
    samples = {name: undersample(fraud, ratio, rng) for name, ratio in RATIOS.items()}
    seed = int(rng.integers(2**31))
    for features, wanted in loans.feature_sets.items():
        columns = selected_columns(X, fraud, wanted)
        for ratio, rows in samples.items():
            kept = _odds(fraud) / _odds(fraud[rows])
            for method, model in models(costs, kept, seed).items():
                refused = model.fit(X.iloc[rows][columns], fraud[rows]).predict(new)
                cell = {"features": features, "ratio": ratio, "method": method}
                yield cell | {"columns": len(columns)} | cost_per_loan(loans, test, refused)


def _odds(fraud: np.ndarray) -> float:
    return float(fraud.sum() / (~fraud).sum())
