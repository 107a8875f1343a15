"""Store Weka's decisions on generated tables, so that the tests can compare without Java.

    python scripts/make_weka_fixtures.py --jar /usr/share/java/weka.jar

Each table's CSV has the features, `label`, and `test`. On test rows it also has the decisions of
`j48`, `csc` (CostSensitiveClassifier -M) and `metacost_SEED`. `costs.json` has the matrices.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

KIM_COSTS = [[-145, 145], [645, -645]]
THREE_CLASS_COSTS = [[0, 1, 4], [3, 0, 2], [9, 5, 0]]
# name: numeric columns, text columns, share of cells missing, cost matrix
TABLES = {
    "numbers": (6, 0, 0.0, KIM_COSTS),
    "categories": (0, 6, 0.0, KIM_COSTS),
    "missing_numbers": (6, 0, 0.15, KIM_COSTS),
    "missing_mixed": (3, 3, 0.15, KIM_COSTS),
    "three_classes": (3, 3, 0.05, THREE_CLASS_COSTS),
}
J48 = "weka.classifiers.trees.J48"
METACOST_SEEDS = range(1, 11)


def generate(
    n_rows: int, n_numeric: int, n_text: int, missing: float, n_classes: int, seed: int
) -> pd.DataFrame:
    """Each column moves each class's score, and noise makes pruning matter."""
    rng = np.random.default_rng(seed)
    scores = rng.gumbel(size=(n_rows, n_classes))
    columns = {}
    for j in range(n_numeric):
        values = rng.normal(size=n_rows).round(j % 3)  # Coarse columns bring ties.
        scores += np.outer(np.abs(values) if j % 2 else values, rng.normal(size=n_classes))
        columns[f"number_{j}"] = values
    for j in range(n_text):
        levels = np.array(list("abcdefgh"))[: 2 + j]
        codes = rng.choice(len(levels), n_rows, p=rng.dirichlet(np.full(len(levels), 3)))
        scores += rng.normal(size=(len(levels), n_classes))[codes]
        columns[f"text_{j}"] = levels[codes]
    table = pd.DataFrame(columns).mask(rng.random((n_rows, len(columns))) < missing)
    return table.assign(label=(scores - scores.mean(axis=0)).argmax(axis=1))


def write_arff(table: pd.DataFrame, rows: pd.Series, path: Path) -> None:
    lines = ["@relation generated"]
    for name, column in table.items():
        levels = ",".join(map(str, sorted(column.dropna().unique())))
        lines.append(f"@attribute {name} " + ("real" if column.dtype == float else f"{{{levels}}}"))
    data = table[rows].to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*lines, "@data", data]))


def weka_decisions(jar: str, folder: Path, classifier: str, *options: str) -> list[int]:
    files = ["-t", str(folder / "train.arff"), "-T", str(folder / "test.arff"), "-p", "0"]
    command = ["java", "-cp", jar, classifier, *files, *options]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [line.split() for line in output.splitlines()]
    return [int(row[2].split(":")[1]) for row in rows if row and row[0].isdigit()]


def with_decisions(table: pd.DataFrame, costs: list[list[int]], jar: str) -> pd.DataFrame:
    """`table`, with Weka trained on its first half and deciding the second."""
    test = pd.Series(table.index >= len(table) // 2)
    matrix = "[" + "; ".join(" ".join(map(str, row)) for row in costs) + "]"
    around_j48 = ["-cost-matrix", matrix, "-W", J48]
    runs = {
        "j48": [J48],
        "csc": ["weka.classifiers.meta.CostSensitiveClassifier", "-M", *around_j48],
    }
    for seed in METACOST_SEEDS:
        runs[f"metacost_{seed}"] = ["weka.classifiers.meta.MetaCost", "-S", str(seed), *around_j48]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_arff(table, ~test, folder / "train.arff")
        write_arff(table, test, folder / "test.arff")
        decided = {run: weka_decisions(jar, folder, *options) for run, options in runs.items()}
    decisions = pd.DataFrame(decided, index=table.index[test], dtype="Int64")
    return table.assign(test=test.astype(int)).join(decisions)


def main() -> None:
    parser = argparse.ArgumentParser(description="Store Weka's decisions on generated tables.")
    parser.add_argument("--jar", required=True, help="the path of weka.jar, version 3.6")
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "tests/fixtures/weka"
    )
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for seed, (name, (n_numeric, n_text, missing, costs)) in enumerate(TABLES.items()):
        table = generate(1000, n_numeric, n_text, missing, len(costs), seed)
        with_decisions(table, costs, arguments.jar).to_csv(
            arguments.out / f"{name}.csv", index=False
        )
    matrices = {name: settings[-1] for name, settings in TABLES.items()}
    (arguments.out / "costs.json").write_text(json.dumps(matrices) + "\n")


if __name__ == "__main__":
    main()
