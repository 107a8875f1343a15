"""What stated directions cost a lender, and how near a shared budget comes to the best possible."""

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

import csloss
from benchmarks import tables
from benchmarks.timing import markdown

SEEDS = (0, 1, 2)
DIRECTIONS = {"decreasing": ["annual_inc"], "increasing": ["revol_util", "inq_last_6mths"]}
LEAVER = 7  # In monthly charges, as each offer's price is.
OFFERS = {"none": (0, 0), "small": (0.5, 0.2), "large": (1.5, 0.4)}  # Price, and leavers kept.
BUDGETS = (15_000, 1_000, 150_000)


def directions(folder):
    """Held-out savings on the same folds, without and with the directions."""
    loans, rows = tables.real(folder, "lending_club_2011"), []
    for seed in SEEDS:
        policies = (loans.train(seed=seed, **stated) for stated in ({}, DIRECTIONS))
        free, held = (policy.evidence["savings"]["value"] for policy in policies)
        rows.append([free, held, free - held])
    named = zip([*SEEDS, "mean"], [*rows, np.mean(rows, axis=0)], strict=True)
    shown = [[name, *map("{:.4f}".format, row)] for name, row in named]
    return markdown(["seed", "savings, free", "with directions", "cost"], shown)


def budget(folder):
    """`decide` against an integer program, on the same expected costs."""
    churn = tables.real(folder, "telco_churn")
    actions = {
        name: {
            "if_negative": f"{price} * MonthlyCharges",
            "if_positive": f"({price} + {LEAVER} * (1 - {kept})) * MonthlyCharges",
        }
        for name, (price, kept) in OFFERS.items()
    }
    frame = churn.frame.drop(columns=churn.exclude)
    policy, rows = csloss.train(frame, churn.target, costs={"actions": actions}), []
    spend = np.outer(frame["MonthlyCharges"], [price for price, _ in OFFERS.values()])
    for size in BUDGETS:
        decided = policy.decide(frame, capacity={"small+large": f"{size} spent"})
        expected = decided.filter(like="expected_cost_").to_numpy()
        gain, taken = expected[:, :1] - expected, decided[["action"]].to_numpy() == list(OFFERS)
        ours, best = gain[taken].sum(), _best_gain(gain, spend, size)
        figures = map("{:,.2f}".format, (spend[taken].sum(), ours, best))
        rows.append([f"{size:,}", *figures, f"{1 - ours / best:.4%}"])
    return markdown(["budget", "spent", "expected savings", "integer program", "gap"], rows)


def _best_gain(gain, spend, size):
    n_rows, n_actions = gain.shape
    one_each = LinearConstraint(sparse.kron(sparse.eye(n_rows), np.ones((1, n_actions))), 1, 1)
    limits = [one_each, LinearConstraint(spend.ravel(), ub=size)]
    found = milp(-gain.ravel(), constraints=limits, integrality=1, options={"mip_rel_gap": 1e-5})
    return -found.mip_dual_bound  # No choice of actions can gain more.
