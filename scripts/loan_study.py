"""Compare C4.5, CSC and MetaCost on loans, as Kim, Choi, Kim and Suh (2012) did.

Without --data it runs on simulated loans. docs/loan-study.md has the method and the results.
"""

import argparse
import fnmatch
import itertools
import math
import sys
from collections.abc import Iterable

import numpy as np
import pandas as pd
from loan_protocol import METHODS, FeatureSet, Loans, cost_per_loan, run_study
from scipy import stats

from csloss import InputError, read_table
from csloss.costs.cells import checked_weights
from csloss.costs.labels import are_positive
from csloss.costs.table import CostTable
from csloss.datasets.loans import INTEREST_RATE, loan_amounts, simulate_loans
from csloss.estimators.inputs import training_labels
from csloss.names import find_name

# name: the columns that it leaves out, and how many the paper selected from the rest
PAPER_SETS = {
    "all delinquency": ([], 33),
    "card and loan": (["total_*"], 31),
    "total only": (["card_*", "loan_*"], 24),
}


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", help="a table with one loan a row (default: simulated loans)")
    add("--target", default="fraud", help="its label column (default: %(default)s)")
    add("--positive", help="the label of a bad loan, unless labels are 0/1 or yes/no")
    add("--amount", help="a column or formula (default: drawn at random, as in the paper)")
    add("--rate", type=float, default=INTEREST_RATE, help="interest (default: %(default)s)")
    add("--exclude", nargs="+", default=[], metavar="PATTERN", help="columns that are no features")
    add(
        "--without",
        nargs="+",
        action="append",
        default=[],
        metavar="PATTERN",
        help="add a feature set that lacks these columns; give it twice for three sets "
        "(default: all columns, the best two thirds and the best third)",
    )
    add("--folds", type=int, default=5)
    add("--repeats", type=int, default=3)
    add("--seed", type=int, default=0)
    return parser.parse_args(argv)


def load_loans(options: argparse.Namespace) -> Loans:
    if not 0 < options.rate < 1:
        raise InputError(f"--rate must be a share, such as 0.29 for 29%; got {options.rate}")
    simulated = options.data is None
    table = simulate_loans(seed=options.seed) if simulated else read_table(options.data)
    target = find_name(options.target, table.columns)
    labels, positions = np.unique(training_labels(table[target], table), return_inverse=True)
    fraud = are_positive(labels.tolist(), options.positive, "--positive")[positions]
    excluded = [*options.exclude, *(["amount"] if simulated else [])]
    X = table[without([name for name in table if name != target], excluded)]
    if simulated and not options.without:
        sets = {name: FeatureSet(without(X, out), most) for name, (out, most) in PAPER_SETS.items()}
    else:
        sets = feature_sets(list(X), options.without)
    amount = amounts(table, options.amount or ("amount" if simulated else None), options.seed)
    return Loans(X, fraud, amount, options.rate, sets)


def amounts(table: pd.DataFrame, formula: str | None, seed: int) -> np.ndarray:
    if formula is None:
        print("No --amount: drawing amounts at random, as the paper did.", file=sys.stderr)
        return loan_amounts(len(table), np.random.default_rng(seed))
    amount = CostTable.given({"cost_fn": formula}, table).matrix(table)[:, 1, 0]
    amount = checked_weights("--amount", amount, len(table), table.index)
    if not amount.any():
        raise InputError("--amount is 0 for every loan")
    return amount


def without(columns: Iterable[str], patterns: list[str]) -> list[str]:
    columns, dropped = list(columns), set()
    for pattern in patterns:
        dropped.update(fnmatch.filter(columns, pattern) or [find_name(pattern, columns)])
    if len(dropped) == len(columns):
        raise InputError(f"no feature is left without {' '.join(patterns) or 'the target'}")
    return [name for name in columns if name not in dropped]


def feature_sets(columns: list[str], left_out: list[list[str]]) -> dict[str, FeatureSet]:
    if not left_out:
        shares = {"all": 1, "best two thirds": 2 / 3, "best third": 1 / 3}
        return {
            name: FeatureSet(columns, math.ceil(s * len(columns))) for name, s in shares.items()
        }
    patterns = {f"without {' '.join(out)}" if out else "all": out for out in [[], *left_out]}
    return {name: FeatureSet(without(columns, out), len(columns)) for name, out in patterns.items()}


def mean_costs(results: pd.DataFrame, measure: str, by: list[str]) -> pd.DataFrame:
    return results.pivot_table(measure, by, "method", sort=False)[METHODS].rename_axis(columns=None)


def p_value(differences: pd.Series, overlap: float = 0.0) -> float:
    """A paired t-test. `overlap`, test rows over training rows, is Nadeau and Bengio's correction
    for folds that share training rows."""
    n = len(differences)
    error = math.sqrt(differences.var() * (1 / n + overlap))
    if error == 0:
        return float(differences.mean() == 0)
    return float(2 * stats.t.sf(abs(differences.mean()) / error, n - 1))


def paired_tests(results: pd.DataFrame, measure: str, folds: int) -> pd.DataFrame:
    by_set = mean_costs(results, measure, ["features", "ratio"])
    by_fold = mean_costs(results, measure, ["fold"])
    tests = {}
    for first, second in itertools.combinations(METHODS, 2):
        differences = by_set[second] - by_set[first]
        tests[f"{second} - {first}"] = {
            "difference": f"{differences.mean():.1f}",
            "cheaper in": f"{(differences < 0).sum()} of {len(differences)}",
            "p over data sets": f"{p_value(differences):.2g}",
            "p over folds": f"{p_value(by_fold[second] - by_fold[first], 1 / (folds - 1)):.2g}",
        }
    return pd.DataFrame(tests).T


def report(loans: Loans, results: pd.DataFrame, folds: int) -> str:
    rows = np.arange(len(loans.fraud))
    approve, refuse = (cost_per_loan(loans, rows, np.full(len(rows), r)) for r in (False, True))
    selected = results.groupby("features", sort=False)["columns"].mean()
    parts = [
        f"{len(rows):,} loans, {loans.fraud.sum():,} bad. Costs are per loan; below 0 is a gain.",
        "Columns selected: " + ", ".join(f"{name} {n:.0f}" for name, n in selected.items()),
    ]
    for measure in approve:
        tables = {
            "Table 9: by data set": mean_costs(results, measure, ["features", "ratio"]),
            "Table 10: by ratio (non-fraud:fraud)": mean_costs(results, measure, ["ratio"]),
            "Table 11: by feature set": mean_costs(results, measure, ["features"]),
            "Paired tests": paired_tests(results, measure, folds),
        }
        parts.append(f"== Test rows: {measure} ==")
        parts.append(f"Approve all: {approve[measure]:.1f}. Refuse all: {refuse[measure]:.1f}.")
        parts += [f"{title}\n{t.to_string(float_format='%.1f')}" for title, t in tables.items()]
    return "\n\n".join(parts)


def main(argv: list[str] | None = None) -> None:
    options = parse_arguments(argv)
    try:
        loans = load_loans(options)
        results = run_study(loans, options.folds, options.repeats, options.seed)
    except InputError as error:
        sys.exit(f"error: {error}")
    print(report(loans, results, options.folds))


if __name__ == "__main__":
    main()
