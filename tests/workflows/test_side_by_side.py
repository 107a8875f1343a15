import os
import signal
import subprocess
import sys

import pytest

import csloss
from csloss.evaluation import side_by_side as module

pytestmark = pytest.mark.skipif(not module._can_fork(), reason="jobs run in turn here")


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(module, "native_threads", lambda: 2)


def test_jobs_run_elsewhere_and_come_back_in_order(two_cores):
    with module.side_by_side(lambda number: (number, os.getpid()), 5, 9) as results:
        numbers, processes = zip(*results, strict=True)
    assert numbers == (0, 1, 2, 3, 4) and len({*processes} - {os.getpid()}) == 2


def test_a_killed_workers_jobs_are_done_here_and_an_error_is_raised_here(two_cores):
    parent = os.getpid()

    def job(number):
        if number == 1 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return 12 // (4 - number)

    with module.side_by_side(job, 5, 2) as results:
        assert [next(results) for _ in range(4)] == [3, 4, 6, 12]
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_the_policy_is_the_same_on_any_number_of_cores(policy, cards, article_costs, two_cores):
    forked = csloss.train(cards, "fraud", **article_costs, id="ref", folds=3)
    assert forked.scorer.model.graph == policy.scorer.model.graph
    assert forked.evidence["savings"] == policy.evidence["savings"]


def test_trees_alone_import_no_torch():
    script = (
        "import sys, csloss; cards = csloss.simulate_cards(1_000, fraud_odds=9); "
        "csloss.train(cards, 'fraud', cost_fn='amount', cost_fp=3, model='trees', folds=2); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
