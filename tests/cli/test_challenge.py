import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss.policy.links import Links

COSTS = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}


def payments(n_rows, seed):
    rng = np.random.default_rng(seed)
    score, noise = rng.normal(size=(2, n_rows))
    table = pd.DataFrame({"score": score, "noise": noise, "amount": rng.lognormal(3, 0.5, n_rows)})
    table["fraud"] = (rng.logistic(size=n_rows) < 2 * score - 3).astype(int)
    return table.assign(ref=[f"0{seed}{number:06d}" for number in range(n_rows)])


def train(table, target="fraud", **options):
    return csloss.train(table, target, **{"model": "linear", "folds": 2, **COSTS, **options})


@pytest.fixture(scope="module")
def month():
    return payments(3_000, seed=3)


@pytest.fixture(scope="module")
def blind():
    return train(payments(2_000, 1).drop(columns=["score", "ref"]))


@pytest.fixture(scope="module")
def sharp():
    return train(payments(2_000, 2), id="ref", actions=["approve", "decline"])


@pytest.fixture(scope="module")
def files(tmp_path_factory, blind, sharp, month):
    folder = tmp_path_factory.mktemp("challenge")
    month.to_csv(folder / "month.csv", index=False)
    return blind.save(folder / "blind"), sharp.save(folder / "sharp"), folder / "month.csv"


def test_money_and_changes_are_those_of_a_hand_count(command, files, blind, sharp, month):
    code, out, _ = command("challenge", *files, "--json", "--out", "changed.csv")
    found, old, new = json.loads(out), blind.decide(month).action, sharp.decide(month).action
    missed = month["amount"] * month["fraud"]
    gain = missed.where(old == "pass", 3) - missed.where(new == "approve", 3)
    assert (code, found["verdict"]) == (0, "better")
    assert found["gain"]["value"] == pytest.approx(gain.sum())
    assert (found["before"], found["after"]) == (blind.fingerprint, sharp.fingerprint)
    counts = pd.crosstab(old, new)
    assert found["changes"] == [
        {"before": before, "after": after, "rows": counts.loc[before, after]}
        for before, after in [("pass", "decline"), ("flag", "approve")]
    ]
    changed, moved = (
        pd.read_csv("changed.csv", dtype={"ref": str}),
        (old == "pass") != (new == "approve"),
    )
    assert changed["ref"].tolist() == month["ref"][moved].tolist()
    np.testing.assert_allclose(changed["gain"], gain[moved])


def test_each_verdict_has_its_exit_code(command, files, month, tmp_path):
    blind, sharp, file = files
    code, out, _ = command("challenge", sharp, blind, file)
    assert code == 5 and "worse" in out and "decline" in out
    code, out, _ = command("challenge", sharp, sharp, file)
    assert code == 4 and "no evidence" in out and "0 of 3,000 decisions change" in out
    for rows in (month.assign(fraud=None), month.drop(columns="fraud"), payments(2_000, 2)):
        rows.to_csv("bad.csv", index=False)
        assert command("challenge", blind, sharp, "bad.csv", "--out", "changed.csv")[:2] == (2, "")
    assert not (tmp_path / "changed.csv").exists()


def test_either_target_will_do_and_a_capacity_binds_both(blind, sharp, month):
    renamed = replace(sharp, target="chargeback", labels={"negative": "ok", "positive": "bad"})
    spelled = month.assign(chargeback=np.where(month["fraud"], "bad", "ok"))
    usual = csloss.what_if(blind, sharp, month)
    assert csloss.what_if(blind, renamed, month) == usual
    assert csloss.what_if(blind, renamed, spelled.drop(columns="fraud")) == usual
    limited = csloss.what_if(blind, sharp, month, capacity={"decline": 10})
    assert 0 < limited["changed_rows"] <= 20 < usual["changed_rows"]


def width(found):
    return found["gain"]["high"] - found["gain"]["low"]


def test_repeats_of_a_case_are_no_more_evidence(blind, month):
    def repeated(rows):
        return pd.concat([rows.drop(columns="ref")] * 9, ignore_index=True)

    policy = train(repeated(payments(600, 4)))
    once, nine = (csloss.what_if(blind, policy, rows) for rows in (month, repeated(month)))
    assert width(nine) == pytest.approx(9 * width(once))
    assert width(csloss.what_if(policy, blind, repeated(month))) == pytest.approx(width(nine))
    unlinked = replace(policy, links=Links({}, None, None))
    assert width(csloss.what_if(blind, unlinked, repeated(month))) < width(nine) / 2


def test_bursts_widen_the_interval_and_a_lacking_time_is_named(blind, month):
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(3_000) / 100, "D")
    policy = train(payments(3_000, 5).assign(at=days - pd.Timedelta(days=40)))
    even = csloss.what_if(blind, policy, month.assign(at=days))
    bursty = csloss.what_if(blind, policy, month.sort_values("fraud").assign(at=days))
    assert width(bursty) > 2 * width(even) and even["caution"] is None
    timed = replace(blind, links=policy.links)
    assert "lacks `at`" in csloss.what_if(blind, timed, month)["caution"]
