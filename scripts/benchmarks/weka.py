"""Weka's MetaCost on J48, as one Java process."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from make_weka_fixtures import J48, weka_decisions, write_arff

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


def mean_costs(table):
    fn, fp, tp, tn = (float(np.mean(cost)) for cost in table.row_costs.values())
    return [[tn, fp], [fn, tp]]


def metacost(train, test, matrix):
    both = pd.concat(
        [part.x.astype(float).assign(label=part.y.astype(int)) for part in (train, test)]
    )
    both, is_train = both.reset_index(drop=True), np.arange(len(both)) < len(train)
    costs = "[" + "; ".join(" ".join(map(str, row)) for row in matrix) + "]"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_arff(both, is_train, folder / "train.arff")
        write_arff(both, ~is_train, folder / "test.arff")
        options = ("-cost-matrix", costs, "-W", J48)
        return weka_decisions(str(JAR), folder, "weka.classifiers.meta.MetaCost", *options)
