import pickle
import re
from dataclasses import replace
from pathlib import Path

import pytest

import csloss

FIXTURE = Path(__file__).parents[1] / "fixtures" / "policy_v1"


def test_it_survives_saving_and_is_on_every_decision(policy, saved_policy, new_cards):
    loaded = csloss.load(saved_policy)
    assert re.fullmatch(r"p[0-9a-f]{11}", policy.fingerprint)
    assert loaded.fingerprint == replace(loaded).fingerprint == policy.fingerprint
    assert pickle.loads(pickle.dumps(loaded)).fingerprint == policy.fingerprint
    assert policy.fingerprint in (saved_policy / "report.html").read_text(encoding="utf-8")
    assert set(loaded.decide(new_cards)["policy_fingerprint"]) == {policy.fingerprint}
    assert loaded.decide_one(dict(new_cards.iloc[0]))["policy_fingerprint"] == policy.fingerprint


def test_it_follows_all_that_decides_and_nothing_else(policy, saved_policy, cost_policy):
    policy, scorer = csloss.load(saved_policy), policy.scorer
    encoder = replace(scorer.encoder, numbers=scorer.encoder.numbers[::-1])
    others = [
        policy.with_costs(cost_fp=4),
        policy.with_costs(cost_fp=5),
        replace(policy, cutoffs={"flag": 2.0}),
        replace(policy, scorer=replace(scorer, encoder=encoder)),
        replace(policy, scorer=replace(scorer, model=cost_policy.scorer.model)),
    ]
    assert len({one.fingerprint for one in [policy, *others]}) == 6
    assert replace(policy, evidence={}).fingerprint == policy.fingerprint


@pytest.mark.parametrize(
    ("name", "fingerprint"), [("blend", "p13b1f87dd74"), ("cost", "p148a321f4e7")]
)
def test_a_format_1_policy_has_one_that_no_release_changes(name, fingerprint, tmp_path):
    policy = csloss.load(FIXTURE / name)
    assert policy.fingerprint == csloss.load(policy.save(tmp_path)).fingerprint == fingerprint
