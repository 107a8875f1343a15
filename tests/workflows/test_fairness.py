import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest

import csloss
from csloss.costs.intervals import ratio_interval, share_interval

OPTIONS = {"cost_fn": 4, "cost_fp": 1, "model": "linear", "actions": "approve,decline"}


def applicants(n_rows, seed):
    """`job` stands in for `sex`, and `tenure` for `age`. Three rows are of a tiny, safe group."""
    rng = np.random.default_rng(seed)
    man, age = rng.random(n_rows) < 0.6, rng.integers(18, 80, n_rows)
    table = pd.DataFrame(
        {
            "sex": np.where(man, "M", "F"),
            "age": age,
            "job": np.where(man ^ (rng.random(n_rows) < 0.1), "driver", "nurse"),
            "tenure": (age - 18) * rng.random(n_rows),
            "debt": rng.normal(size=n_rows),
            "street": rng.integers(0, 300, n_rows).astype(str).astype(object) + " Road",
        }
    )
    table.loc[:2, ["sex", "debt"]] = "X", -4.0
    risk = expit(1.5 * table["debt"] + (table["job"] == "driver") - 2.5)
    return table.assign(default=(rng.random(n_rows) < risk).astype(int))


@pytest.fixture(scope="module")
def fair(tmp_path_factory):
    policy = csloss.train(applicants(4_000, 0), "default", protected="sex,age", **OPTIONS)
    return policy.save(tmp_path_factory.mktemp("fair") / "model")


def test_the_evidence_names_the_favoured_group_and_the_stand_ins(fair):
    found = csloss.load(fair).evidence
    sex, age = found["fairness"]["sex"], found["fairness"]["age"]
    assert sex["favoured"] == "F" and sex["groups"]["M"]["ratios"][0]["high"] < 0.95
    assert sex["stand_ins"] == {"job": pytest.approx(0.79, abs=0.03)}
    assert list(age["stand_ins"]) == ["tenure"] and len(age["groups"]) == 6
    declined = sum(g["rows"] * g["actions"][1]["value"] for g in age["groups"].values())
    assert declined == pytest.approx(found["alerts"])
    assert "do not show that the policy meets any law" in (fair / "report.html").read_text("utf-8")


def test_monitor_gives_what_counting_by_hand_gives(fair, tmp_path):
    rows = applicants(3_000, 1)
    rows["default"] = rows["default"].where(rows.index % 3 > 0)
    rows.to_parquet(tmp_path / "new.parquet", row_group_size=700)
    found = csloss.monitor(fair, tmp_path / "new.parquet")["fairness"]["sex"]["groups"]["M"]
    rows = rows.join(csloss.load(fair).decide(rows)).eval("approved = action == 'approve'")
    men, women = rows[rows["sex"] == "M"], rows[rows["sex"] == "F"]
    wilson = binomtest(int(men["approved"].sum()), len(men)).proportion_ci(method="wilson")
    assert list(found["actions"][0].values()) == pytest.approx([men["approved"].mean(), *wilson])
    by_hand = {
        "missed": men["approved"][men["default"] == 1].mean(),
        "false_alarms": 1 - men["approved"][men["default"] == 0].mean(),
        "observed": men["default"].mean(),
    }
    assert {name: found[name]["value"] for name in by_hand} == pytest.approx(by_hand)
    assert found["predicted"] == pytest.approx(men["proba"][men["default"].notna()].mean())
    ratio = men["approved"].mean() / women["approved"].mean()
    assert found["ratios"][0]["value"] == pytest.approx(ratio)


def test_monitor_needs_neither_labels_nor_every_protected_column(fair, command):
    applicants(1_000, 2).drop(columns=["default", "age"]).to_csv("new.csv", index=False)
    code, out, _ = command("monitor", fair, "new.csv")
    assert code == 0 and "The groups of `sex`" in out and "this table lacks: `age`" in out
    assert "`job`" in out and "that got" not in out


def test_a_ratios_interval_holds_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    counts = zip(rng.binomial(80, 0.1, 2_000), rng.binomial(300, 0.4, 2_000), strict=True)
    found = [
        ratio_interval(share_interval(a, 80, 80), share_interval(b, 300, 300)) for a, b in counts
    ]
    assert np.mean([one.low <= 0.25 <= one.high for one in found]) == pytest.approx(0.95, abs=0.02)


def test_training_points_out_a_feature_named_like_a_protected_trait():
    table = applicants(500, 0).rename(columns={"sex": "ApplicantGender", "debt": "essex_trace"})
    with pytest.warns(csloss.InputWarning, match="learns from `ApplicantGender`, which"):
        csloss.train(table, "default", **OPTIONS)
