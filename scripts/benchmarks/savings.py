"""Money saved on the real tables: the mean of five stratified folds under seeds 0, 1 and 2."""

import sys
import time
from functools import partial

import numpy as np

import csloss
from benchmarks import peers, speed, tables
from benchmarks.timing import duration, markdown

SEEDS = (0, 1, 2)
FRESH_SEEDS = range(100, 110)  # No default was chosen on these, and none may be.
PUBLISHED = {
    "logistic": 0.48,
    "network": 0.67,
    "network, cost loss": 0.72,
    "logistic + rule": 0.74,
    "network + rule": 0.77,
}


def mean_savings(table, run, seeds=SEEDS):
    return np.mean([test.savings(run(train, test)) for train, test in table.folds(seeds)])


def default_policy(device):
    return lambda train, test: train.train(device=device).decide(test.frame)["action"] == "flag"


def headline(folder, device):
    runners = {"`csloss.train`": default_policy(device)}
    runners["LightGBM + rule"] = speed.RULE_PEERS["LightGBM + rule"]
    rows = {name: _row(tables.real(folder, name), runners, FRESH_SEEDS) for name in tables.REAL}
    return _shown(runners, rows | {"mean": np.mean(list(rows.values()), axis=0)})


def policies(folder, device):
    runners = {"`csloss.train`": default_policy(device)}
    runners |= speed.RULE_PEERS | speed.COST_TRAINED_PEERS
    found = [_row(tables.real(folder, name), runners) for name in tables.FLAT]
    found = np.column_stack([found, np.array(found)[:, 1:].max(axis=1)])
    rows = dict(zip(tables.FLAT, found, strict=True))
    rows["mean of the first eight"] = found[: len(tables.REAL)].mean(axis=0)
    return _shown([*runners, "best peer"], rows | {"mean": found.mean(axis=0)})


def networks(folder, device):
    model = partial(csloss.CostSensitiveMLPClassifier, device=device, random_state=0)
    runners = {f"network, `{loss}`": speed.estimator(model(loss)) for loss in ("bce", "cost")}
    runners["LightGBM + rule"] = speed.RULE_PEERS["LightGBM + rule"]
    rows = {name: _row(tables.real(folder, name), runners) for name in tables.FLAT}
    rows |= {"mean": np.mean(list(rows.values()), axis=0), "wide": _row(tables.wide(), runners)}
    return _shown(runners, rows)


def against_autogluon(folder, device, python, names=("south_german_credit", "hmeq")):
    """The first fold alone. Our time includes five folds of evidence; theirs is one fit."""
    rows = []
    tables.real(folder, names[0]).train(device=device, folds=2)  # Imports count for neither.
    for name in names:
        train, test = next(tables.real(folder, name).folds([0]))
        start = time.perf_counter()
        policy = train.train(device=device)
        ours = time.perf_counter() - start, policy.decide(test.frame)["action"] == "flag"
        flagged, seconds, models = peers.autogluon(python, train, test)
        print(name, *models, file=sys.stderr)
        both = [f"{duration(s)} ({test.savings(own):.3f})" for s, own in (ours, (seconds, flagged))]
        rows.append([name, *both, f"{seconds / ours[0]:.1f}x"])
    return markdown(["table", "`csloss.train` (savings)", "AutoGluon + rule", "ratio"], rows)


def _row(table, runners, seeds=SEEDS):
    found = [mean_savings(table, run, seeds) for run in runners.values()]
    print(table.name, np.round(found, 3), file=sys.stderr)
    return found


def _shown(columns, rows):
    return markdown(["table", *columns], [[n, *map("{:.3f}".format, r)] for n, r in rows.items()])


def study(folder, device):
    cards, columns = tables.real(folder, "creditcard"), []
    compare = partial(csloss.compare, cards.frame, cards.target, **cards.costs, device=device)
    for recipe in ("article", "fast"):
        runs = [compare(recipe=recipe, seed=seed).evidence["methods"] for seed in SEEDS]
        columns.append([np.mean([run[m]["folds"]["savings"] for run in runs]) for m in PUBLISHED])
    rows = zip(PUBLISHED, PUBLISHED.values(), *np.round(columns, 3), strict=True)
    return markdown(["method", "published", "`--recipe article`", "defaults"], list(rows))
