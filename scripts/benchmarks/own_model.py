"""csloss around other people's models: the loss, a score column, and the boosting objective."""

import sys

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

import csloss
from benchmarks import peers, tables
from benchmarks.savings import mean_savings
from benchmarks.timing import duration, markdown, race


def loss_against_torch(folder, device):
    """Torch's loss needs its weights made from the labels and costs, unless a loader has them."""
    wait, rows = torch.cuda.synchronize if device == "cuda" else lambda: None, []
    for n_rows, calls in ((256, 300), (1_000_000, 3)):
        z = torch.randn(n_rows, device=device, requires_grad=True)
        y, amounts = (torch.rand(n_rows, device=device) < 0.02).float(), z.detach().exp()
        losses = {
            "csloss": csloss.CostSensitiveLoss(cost_fp=3, cost_tp=3),
            "torch, weights from the costs": lambda z, y, a: cross_entropy(
                z, y, y * a + (1 - y) * 3
            ),
            "torch, weights given": cross_entropy,
        }
        runners = {
            name: lambda loss=loss, given=(z, y, amounts): (loss(*given).backward(), wait())
            for name, loss in losses.items()
        }
        found = race("loss", "", runners, 25, calls=calls)
        ours = found.ours.seconds
        theirs = [f"{duration(peer.seconds)} ({ours / peer.seconds:.2f}x)" for peer in found.peers]
        rows.append([f"{n_rows:,}", duration(ours), *theirs])
    return markdown(["rows", *runners], rows)


def score_column(folder, device, names=tables.REAL):
    """The policy's own out-of-fold figure, on LightGBM's out-of-fold probabilities."""

    def proba(train, test):
        x, new = peers.encoded(train, test)
        return peers.lightgbm().fit(x, train.y).predict_proba(new)[:, 1]

    def measured(table):
        scores = table.out_of_fold(proba)
        rows = table.frame.assign(lightgbm=scores)
        options = {"exclude": table.exclude, "time": "none", "group": "none"}
        policy = csloss.train(rows, table.target, **table.costs, score="lightgbm", **options)
        by_hand = table.savings(peers.by_rule(scores.to_numpy(), table))
        return by_hand, policy.evidence["savings"]["value"]

    return _by_table(folder, names, ["the rule by hand", "`--score`"], measured)


def objectives(folder, device, names=tables.REAL):
    def boosted(make_model, kind):
        def run(train, test):
            x, new = peers.encoded(train, test)
            objective = csloss.CostObjective(**train.row_costs, kind=kind)
            model = make_model().set_params(objective=objective).fit(x, train.y)
            return model.predict(new) > 0  # LightGBM gives the raw score, and XGBoost the class.

        return run

    runners = {
        f"{library}, `{kind}`": boosted(make_model, kind)
        for library, make_model in (("LightGBM", peers.lightgbm), ("XGBoost", peers.xgboost))
        for kind in ("log", "expected")
    } | {"empulse CSBoost": peers.empulse("CSBoost")}
    return _by_table(
        folder, names, runners, lambda table: [mean_savings(table, r) for r in runners.values()]
    )


def _by_table(folder, names, header, measured):
    found = []
    for name in names:
        found.append(measured(tables.real(folder, name)))
        print(name, np.round(found[-1], 4), file=sys.stderr)
    rows = zip([*names, "mean"], [*found, np.mean(found, axis=0)], strict=True)
    return markdown(["table", *header], [[name, *map("{:.3f}".format, row)] for name, row in rows])
