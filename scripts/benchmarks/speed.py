"""Each interface beside the peers that do the same job."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression

import csloss
from benchmarks import peers, weka
from benchmarks.timing import race

COST_TRAINED_PEERS = {f"empulse {name}": peers.empulse(name) for name in ("CSLogit", "CSBoost")}
RULE_PEERS = {
    "logistic + rule": peers.with_rule(LogisticRegression),
    "LightGBM + rule": peers.with_rule(peers.lightgbm),
    "XGBoost + rule": peers.with_rule(peers.xgboost),
}


def on_folds(job, table, runners, n_folds=5):
    folds = list(itertools.islice(table.folds([0]), n_folds))
    return race(job, table.name, runners, folds, lambda flagged, _, test: test.savings(flagged))


def estimator(model, encode=False):
    def run(train, test):
        x, new = peers.encoded(train, test) if encode else (train.x, test.x)
        return model.fit(x, train.y, **train.row_costs).predict(new, **test.row_costs)

    return run


def loss(device):
    ours, wait = csloss.CostSensitiveLoss(cost_fp=3, cost_tp=3), _waiter(device)
    for n_rows, calls in ((256, 300), (1_000_000, 3)):
        logits = torch.randn(n_rows, device=device, requires_grad=True)
        y, amounts = (torch.rand(n_rows, device=device) < 0.02).float(), logits.detach().exp()

        def step(function, rows=(logits, y, amounts)):
            return lambda: wait(function(*rows).backward())

        runners = {"csloss": step(ours), "literal formula": step(peers.literal_loss)}
        yield race("loss and gradient", f"{n_rows:,} rows", runners, 25, calls=calls)


def metrics(device):
    from empulse.metrics import savings_score

    for n_rows, calls in ((256, 100), (1_000_000, 2)):
        rng = np.random.default_rng(0)
        (y, flagged), amounts = (rng.random((2, n_rows)) < 0.1) * 1, rng.lognormal(3, 1, n_rows)
        tensors = [torch.tensor(part, device=device) for part in (flagged > 0, y > 0, amounts)]
        metric, rows = csloss.Savings(cost_fp=3, cost_tp=3).to(device), (y, flagged)

        def ours(rows=rows, amounts=amounts):
            return csloss.savings_score(*rows, cost_fn=amounts, cost_fp=3, cost_tp=3)

        def theirs(rows=rows, amounts=amounts):
            return savings_score(*rows, fn_cost=amounts, fp_cost=3, tp_cost=3)

        def update(metric=metric, tensors=tensors):
            return _waiter(device)(metric.update(*tensors))

        for job, run in (("`savings_score`", ours), ("`Savings.update`", update)):
            yield race(job, f"{n_rows:,} rows", {"csloss": run, "empulse": theirs}, 9, calls=calls)


def network(table, device):
    for loss, rivals in (("bce", COST_TRAINED_PEERS | RULE_PEERS), ("cost", COST_TRAINED_PEERS)):
        model = csloss.CostSensitiveMLPClassifier(loss, device=device, random_state=0)
        yield on_folds(f"network, `{loss}`", table, {"csloss": estimator(model), **rivals})


def wrappers(table, device):
    """The same learner by hand: these can only add to its time."""
    learner = LogisticRegression()
    by_hand = peers.with_rule(lambda: CalibratedClassifierCV(learner, cv=3))
    ours = estimator(csloss.MinimumCostClassifier(learner), encode=True)
    yield on_folds("`MinimumCostClassifier`", table, {"csloss": ours, "scikit-learn": by_hand})
    ours = estimator(csloss.CostWeightedClassifier(learner), encode=True)
    yield on_folds("`CostWeightedClassifier`", table, {"csloss": ours, **COST_TRAINED_PEERS})


def metacost(table, device):
    """Weka takes one matrix for all rows, so both get the mean costs, and at most 600,000 cells."""
    if weka.JAR.exists():
        matrix = weka.mean_costs(table)
        model = csloss.MetaCostClassifier(
            csloss.C45Classifier(), cost_matrix=matrix, random_state=0
        )
        runners = {
            "csloss": lambda train, test: model.fit(train.x, train.y).predict(test.x),
            "Weka": lambda train, test: weka.metacost(train, test, matrix),
        }
        yield on_folds(
            "MetaCost on C4.5", table.head(600_000 // table.x.shape[1]), runners, n_folds=2
        )


def train(table, device):
    """Each estimates its savings by five folds; ours then fits on all rows and writes a report."""

    def ours():
        with tempfile.TemporaryDirectory() as folder:
            policy = table.train(device=device)
            policy.save(folder)
        return policy.evidence["savings"]["value"]

    def cross_validated(run):
        return lambda: table.savings(table.out_of_fold(run))

    runners = {"csloss": ours} | {name: cross_validated(run) for name, run in RULE_PEERS.items()}
    yield race("`train`, with its report", table.name, runners, 3, lambda savings: savings)


def decide(table, device):
    policy, x = table.train(device=device), table.x
    numbers, row = x.to_numpy(np.float64), x.iloc[0].to_dict()
    boosted = peers.fitted_empulse("CSBoost", numbers, table)
    runners = {
        "csloss": lambda: policy.decide_one(row),
        "empulse CSBoost": lambda: boosted.predict_proba(numbers[:1]),
    }
    yield race("`decide_one`", table.name, runners, 9, calls=200)
    trees, same_trees, ready = _trees_both_ways(table)
    runners = {
        "csloss": lambda: trees.decide(x),
        "scikit-learn": lambda: same_trees.predict_proba(ready),
    }
    yield race("`decide`, same trees", table.name, runners)
    model = peers.lightgbm().fit(numbers, table.y)
    runners = {
        "csloss": lambda: policy.decide(x),
        "LightGBM": lambda: model.booster_.predict(numbers),
    }
    yield race("`decide`, blend", table.name, runners)


def article(table, device):
    """Against the fraud article's recipe in everyday Lightning: one fold, then the whole study."""
    slow = {loss: peers.everyday_lightning(loss == "cost") for loss in ("bce", "cost")}
    for loss, run in slow.items():
        model = csloss.CostSensitiveMLPClassifier(loss, device=device, random_state=0)
        runners = {"csloss": estimator(model), "everyday Lightning": run}
        yield on_folds(f"network, `{loss}`", table, runners)
    study = (*slow.values(), RULE_PEERS["logistic + rule"])
    runners = {
        "csloss": lambda: csloss.compare(table.frame, table.target, **table.costs, device=device),
        "everyday Lightning": lambda: [table.out_of_fold(run) for run in study],
    }
    yield race("`compare`", table.name, runners, 1)


def commands(table, device):
    """Whole processes, start-up included."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.frame.to_parquet(folder / "table.parquet")
        costs = [f"--data.{cell}={cost}" for cell, cost in table.costs.items()]
        fit = ["lightning", "fit", "--data.path=table.parquet", f"--data.target={table.target}"]
        script = (
            f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
            "import pandas; from benchmarks import peers, tables; "
            "table = tables.Table('', pandas.read_parquet('table.parquet'), "
            f"{table.target!r}, {table.costs!r}, []); "
            "peers.everyday_lightning(True)(*next(table.folds([0])))"
        )
        runners = {
            "csloss": _python(
                folder, "-m", "csloss", *fit, *costs, f"--trainer.accelerator={device}"
            ),
            "everyday Lightning": _python(folder, "-c", script),
        }
        yield race("`csloss lightning fit`", table.name, runners, 3)


def start_up(device):
    theirs = _python(".", "-c", "import empulse.models")
    serving = _python(".", "-c", "from csloss import load")
    for job, ours in (
        ("`--help`", _python(".", "-m", "csloss", "--help")),
        ("import `load`", serving),
    ):
        yield race(job, "", {"csloss": ours, "import empulse": theirs})


def reading(table, device):
    with tempfile.TemporaryDirectory() as folder:
        clean, twin = Path(folder, "clean.csv"), Path(folder, "twin.csv")
        wide = table.frame.astype(dict.fromkeys(table.frame.select_dtypes("float32"), float))
        wide.to_csv(clean, index=False, float_format="%.15g")
        twin.write_text(clean.read_text().translate(str.maketrans(",.", ";,")))
        size = f"{clean.stat().st_size / 1e6:.0f} MB"
        for job, path in (("read CSV", clean), ("read `;` and `,` twin", twin)):
            runners = {
                "csloss": lambda path=path: csloss.read_table(path),
                "pandas, clean file": lambda: pd.read_csv(clean),
            }
            yield race(job, size, runners, 9)


def _trees_both_ways(table):
    """A policy of trees alone, the scikit-learn model that it came from, and that one's input."""
    from unittest.mock import patch

    from csloss.models.families import trees

    with patch.object(trees, "FittedTrees", side_effect=trees.FittedTrees) as made:
        policy = table.train(model="trees")
    model, columns, _ = made.call_args.args
    return policy, model, policy.scorer.encoder(table.x)[:, columns].astype(np.float64, "C")


def _python(folder, *args):
    command = [sys.executable, *args]
    return lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)


def _waiter(device):
    return (lambda _: torch.cuda.synchronize()) if device == "cuda" else (lambda _: None)
