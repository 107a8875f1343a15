import re

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss.cli import main
from csloss.preparation.history import log as log_module
from csloss.preparation.history import new_rows


@pytest.fixture(scope="module")
def decided(policy, past, new):
    return policy.decide(new, history=past)


def test_deciding_uses_the_columns_of_history_features(policy, log, new, decided):
    columns = csloss.history_features(
        log, time="time", entity=["card", "terminal"], amount="amount", target="fraud", gap="5d"
    )
    joined = pd.concat([log, columns], axis=1).loc[new.index[::100]]
    risks = [policy.decided_one(row, False, False)["proba"] for row in joined.to_dict("records")]
    np.testing.assert_allclose(risks, decided["proba"][::100], rtol=1e-5)


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_rows_in_both_tables_count_once(policy, log, new, decided, dropped):
    log, new = log.drop(columns=dropped), new.drop(columns=dropped)
    for rows, history in [(new, log[:35_000]), (new.drop(columns="fraud"), log), (new[::7], log)]:
        risks = policy.decide(rows, history=history)["proba"]
        pd.testing.assert_series_equal(risks, decided["proba"][rows.index])


def test_twins_are_two_rows_unless_they_share_an_id(policy, past, new):
    burst = pd.concat([new[:1]] * 6, ignore_index=True)
    assert policy.decide(burst, history=past)["proba"].nunique() == 1
    apart = policy.decide(burst.assign(id=range(90_000, 90_006)), history=past)["proba"]
    assert apart.iloc[-1] > apart.iloc[0]
    pd.testing.assert_series_equal(
        policy.decide(burst.drop(columns="id"), history=past).proba, apart
    )


def test_files_in_any_order_and_small_batches(policy, past, new, decided, tmp_path, monkeypatch):
    monkeypatch.setattr(log_module, "_BLOCK_ROWS", 700)
    monkeypatch.setattr(new_rows, "_JOINED_ROWS", 1_111)
    policy.save(tmp_path / "model")
    past.sort_values("time", ascending=False, kind="stable").to_parquet(tmp_path / "past.parquet")
    shuffled = new.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as ended:
        main(["decide", "model", "new.csv", "--history=past.parquet", "--out=out.csv"])
    assert not ended.value.code
    found = pd.read_csv("out.csv")
    assert found["id"].tolist() == shuffled["id"].tolist()
    np.testing.assert_allclose(found["proba"], decided["proba"][shuffled.index], rtol=1e-5)
    saved = "".join(file.read_text(errors="ignore") for file in (tmp_path / "model").glob("*.json"))
    assert not re.search(r'"[CT]\d+"', saved, re.IGNORECASE)


def test_it_refuses_to_decide_without_enough_history(policy, past, new):
    stray = pd.concat([past[:-1_500], past[:1].assign(time=pd.Timestamp("2099"))])
    refused = {
        "no history of `card`, `terminal`": None,
        "stops at about 2026-03-1": past[:-1_500],
        "history stops": stray,
        "covers only 5": past[-2_100:],
        "no outcome in `fraud`": past.drop(columns="fraud"),
    }
    for message, history in refused.items():
        with pytest.raises(csloss.InputError, match=f"{message}.*needs every row of the 37 days"):
            policy.decide(new, history=history)
    with pytest.raises(csloss.InputError, match="history stops"):
        policy.decide(pd.concat([past[:1], new]), history=past[:-1_500])
    with pytest.warns(csloss.InputWarning, match="covers only 25 days"):
        policy.decide(new, history=past[-10_000:])
    with pytest.raises(csloss.InputError, match="in the history: no column `terminal`"):
        policy.decide(new, history=past.drop(columns="terminal"))
    with pytest.raises(csloss.InputError, match=r"policy\.live"):
        policy.decide_one(new.iloc[0].to_dict())


def test_what_it_says_it_needs_is_enough(policy, past, new, decided):
    recent = past[past["time"] >= new["time"].min() - pd.Timedelta(days=37)]
    pd.testing.assert_frame_equal(policy.decide(new, history=recent), decided)
    assert policy.columns == ["amount", "time", "card", "terminal"]


def test_reasons_speak_plainly(policy, past, new):
    start = new["time"].iloc[0]
    burst = new[:8].assign(
        card="C5", amount=[2] * 7 + [200], time=pd.date_range(start, None, 8, "min")
    )
    rows = pd.concat([burst, new[8:]])
    reasons = policy.decide(rows, history=past, reasons=True)["reason"]
    assert not reasons.str.contains(r"card\.|terminal\.|nan").any()
    assert reasons.str.contains("on this `terminal` in the last .* with outcomes").any()
    live = policy.live(past)
    last = [live.decide_one(row, reason=True) for row in burst.to_dict("records")][-1]
    assert last["reason"] == reasons.iloc[7] and "this `card`" in last["reason"]


def test_monitoring_is_quiet_until_the_cards_ids_change(policy, past, new):
    result = csloss.monitor(policy, new, history=past)
    assert not any(shift["alarm"] for shift in [result["score"], *result["columns"].values()])
    assert result["labelled_rows"] == len(new)
    assert "card.count_30d" in result["columns"] and "card.count_1h" not in result["columns"]
    renamed = new[:3_000].assign(card=new["card"].str[1:])
    alarms = csloss.monitor(policy, renamed, history=past)["alarms"]
    assert any("card.count_30d" in alarm for alarm in alarms)


def test_what_if_prices_the_decisions_made_with_history(policy, past, new, decided):
    dearer = policy.with_costs(cost_fp=30)
    changed = (dearer.decide(new, history=past)["action"] != decided["action"]).sum()
    assert csloss.what_if(policy, dearer, new, history=past)["changed_rows"] == changed > 0


def test_bad_rows_are_no_history_and_stop_no_later_job(policy, past, new):
    rows, aside = new[:300].astype({"amount": object, "fraud": object}), []
    bad = rows.index[[0, 10, 20]]
    rows.loc[bad[0], "amount"], rows.loc[bad[1], "fraud"], rows.loc[bad[2], "time"] = (
        "x",
        "?!",
        None,
    )
    clean = policy.decide(new[:300].drop(index=bad), history=past)
    pd.testing.assert_frame_equal(policy.decide(rows, history=past, bad_rows=aside.append), clean)
    assert list(pd.concat(aside).index) == list(bad)
    with pytest.warns(csloss.InputWarning, match="2 bad rows of the history"):
        again = policy.decide(rows, history=pd.concat([past, rows]), bad_rows=aside.append)
    pd.testing.assert_frame_equal(again, clean)
    assert list(policy.decide(rows[:0], history=past)) == list(clean)


def test_outcomes_must_be_in_the_window_that_is_needed(policy, past, new, decided):
    old = past["time"] < past["time"].max() - pd.Timedelta("45D")
    stray = past.index == past.index[past["fraud"] == 1][-60]
    for known in (old, old | stray, stray):
        stale = past.assign(fraud=past["fraud"].where(known))
        with pytest.raises(csloss.InputError, match=r"no outcome in `fraud` for .* 37 days"):
            policy.decide(new, history=stale)
        with pytest.raises(csloss.InputError, match="no outcome in `fraud` for"):
            policy.live(stale).decide_one(new.iloc[0].to_dict())
    positives_alone = past.assign(fraud=past["fraud"].where(old | (past["fraud"] == 1)))
    pd.testing.assert_frame_equal(policy.decide(new, history=positives_alone), decided)
