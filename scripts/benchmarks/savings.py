"""Money saved on the real tables: the mean of five stratified folds under seeds 0, 1 and 2."""

import sys
from functools import partial

import numpy as np

import csloss
from benchmarks import speed, tables
from benchmarks.timing import markdown

SEEDS = (0, 1, 2)
PUBLISHED = {
    "logistic": 0.48,
    "network": 0.67,
    "network, cost loss": 0.72,
    "logistic + rule": 0.74,
    "network + rule": 0.77,
}


def mean_savings(table, run):
    return np.mean([test.savings(run(train, test)) for train, test in table.folds(SEEDS)])


def policies(folder, device):
    def ours(train, test):
        return train.train(device=device).decide(test.frame)["action"] == "flag"

    runners = {"`csloss.train`": ours} | speed.RULE_PEERS | speed.COST_TRAINED_PEERS
    found = []
    for table in (tables.real(folder, name) for name in tables.REAL):
        found.append([mean_savings(table, run) for run in runners.values()])
        print(table.name, np.round(found[-1], 3), file=sys.stderr)
    found = np.column_stack([found, np.array(found)[:, 1:].max(axis=1)])
    rows = zip([*tables.REAL, "mean"], [*found, found.mean(axis=0)], strict=True)
    return markdown(
        ["table", *runners, "best peer"], [[n, *map("{:.3f}".format, r)] for n, r in rows]
    )


def networks(folder, device):
    cards = tables.real(folder, "creditcard")
    model = partial(csloss.CostSensitiveMLPClassifier, device=device, random_state=0)
    runners = {
        f"network, `{loss}`": speed.estimator(model(loss)) for loss in ("bce", "cost", "expected")
    }
    rows = [[name, f"{mean_savings(cards, run):.3f}"] for name, run in runners.items()]
    return markdown(["creditcard", "savings"], rows)


def study(folder, device):
    cards, columns = tables.real(folder, "creditcard"), []
    compare = partial(csloss.compare, cards.frame, cards.target, **cards.costs, device=device)
    for recipe in ("article", "fast"):
        runs = [compare(recipe=recipe, seed=seed).evidence["methods"] for seed in SEEDS]
        columns.append([np.mean([run[m]["folds"]["savings"] for run in runs]) for m in PUBLISHED])
    rows = zip(PUBLISHED, PUBLISHED.values(), *np.round(columns, 3), strict=True)
    return markdown(["method", "published", "`--recipe article`", "defaults"], list(rows))
