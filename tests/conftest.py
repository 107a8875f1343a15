import os

# Test processes run side by side, and OpenMP threads that share a core slow each other badly.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

import csloss
from csloss.cli import main


@pytest.fixture(scope="session")
def article_costs():
    return {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}


@pytest.fixture(scope="session")
def three_actions():
    return {
        "parameters": {"admin": 3, "analyst": 8},
        "actions": {
            "pass": {"if_positive": "amount", "if_negative": 0},
            "review": {"if_positive": "analyst + amount / 10", "if_negative": "analyst"},
            "block": {"if_positive": "admin", "if_negative": "admin + amount / 10"},
        },
    }


def _cards(n_rows, seed):
    cards = csloss.simulate_cards(n_rows, seed=seed, fraud_odds=5)
    cards.loc[cards.index % 11 == 0, ["distance_km", "merchant"]] = None
    return cards.assign(ref=[f"{number:07d}" for number in range(n_rows)])


@pytest.fixture(scope="session")
def cards():
    """Simulated cards with gaps, and an identifier with leading zeros."""
    return _cards(6_000, seed=1)


@pytest.fixture(scope="session")
def new_cards():
    return _cards(3_000, seed=2)


@pytest.fixture(scope="session")
def policy(cards, article_costs):
    return csloss.train(cards, "fraud", **article_costs, id="ref", folds=3)


@pytest.fixture(scope="session")
def cost_policy(cards, article_costs):
    return csloss.train(cards, "fraud", **article_costs, loss="cost", folds=2)


@pytest.fixture(scope="session")
def review_policy(cards, three_actions):
    return csloss.train(cards, "fraud", costs=three_actions, model="trees", folds=3)


@pytest.fixture(scope="session")
def saved_policy(policy, tmp_path_factory):
    return policy.save(tmp_path_factory.mktemp("saved") / "model")


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `csloss ...` in an empty folder, and gives the exit code, output and notices."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main([str(arg) for arg in args])
        return ended.value.code, *capsys.readouterr()

    return run
