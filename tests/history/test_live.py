from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss.preparation.history import memory
from csloss.preparation.history.events import read_events
from csloss.preparation.history.log import Log
from csloss.preparation.history.plan import History
from csloss.preparation.labels import POSITIVE, UNKNOWN
from csloss.tables.user_table import UserTable

DAY = 86_400
HISTORY = History(
    time="at",
    dated=True,
    entities=["card", "shop", "device"],
    amount="amount",
    target="fraud",
    labels={"negative": "0", "positive": "1"},
    id="id",
    gap=2 * DAY,
    windows=[3_600, DAY, 4 * DAY, 10 * DAY],
    start=0,
    pause=DAY,
)


def rows_of(frame):
    return frame.drop(columns="fraud").to_dict("records")


@pytest.mark.parametrize("seed", range(6))
def test_each_live_row_gets_the_batchs_columns_of_the_log_so_far(messy_log, monkeypatch, seed):
    """Rows come up to 3 days late, some twice, and outcomes come and change at any time."""
    monkeypatch.setattr(memory, "_CLOCK_ROWS", 4)
    rng, log = np.random.default_rng(seed), messy_log(seed, n_rows=200, days=80)
    arrival = log["at"] + pd.to_timedelta(rng.uniform(0, 3, 200) * rng.integers(2, size=200), "D")
    log = log.iloc[arrival.argsort()].assign(id=range(1, 201))
    history = replace(HISTORY, gap=None, target=None) if seed == 0 else HISTORY
    [events] = read_events(history, UserTable.of(log), with_ids=True)
    events["outcome"][70:] = UNKNOWN
    held = memory.Memory(history, np.array_split(events[:70].copy(), 3))

    def see(event):
        time, keys, units, id = (event[name].tolist() for name in ("time", "keys", "units", "id"))
        held.remember(arrival := held.arrive(time, tuple(keys), units, id))
        return arrival.columns

    for at in range(70, 200):
        see(events[at - rng.integers(1, 4)])
        for earlier in at - rng.integers(1, 50, size=2):
            events["outcome"][earlier] = rng.integers(2)
            if row := held.row_of(int(earlier) + 1):
                held.record(row, events["outcome"][earlier] == POSITIVE)
        columns = np.array(see(events[at]), np.float32)
        if at % 3 == 0:
            batch, so_far = Log(history), events[: at + 1].copy()
            so_far["slot"][at] = 0
            batch.add(so_far)
            np.testing.assert_array_equal(columns, batch.columns(history).iloc[0])
    assert len(held) <= (log["at"] > log["at"].max() - pd.Timedelta(days=24)).sum()


def test_live_decisions_equal_the_batchs_and_survive_a_restart(policy, log, past, new):
    new = new[:3_000]
    batch, live, decided = policy.decide(new, history=past), policy.live(past), []
    for at, (row, outcome) in enumerate(zip(rows_of(new), new["fraud"], strict=True)):
        if at == 2_500:
            live = policy.live(log[: len(past) + at])
        decided.append(live.decide_one(row))
        assert live.record(row["id"], outcome)
    decided = pd.DataFrame(decided)
    assert decided["action"].tolist() == batch["action"].tolist()
    assert 10 < (batch["action"] == "flag").sum() < 600
    np.testing.assert_allclose(decided["proba"], batch["proba"], rtol=1e-5)


def test_a_retry_and_a_refused_row_leave_no_trace(policy, past, new):
    plain, troubled = policy.live(past), policy.live(past)
    for row in rows_of(new[:20].assign(card="C1")):
        with pytest.raises(csloss.InputError, match="amount"):
            troubled.decide_one(row | {"amount": None})
        expected = plain.decide_one(row)
        assert troubled.decide_one(row) == expected
        resent = {"id": str(row["id"]), "time": row["time"] + pd.Timedelta(days=7)}
        assert troubled.decide_one(row | resent) == expected
    assert len(troubled) == len(plain)


def test_outcomes_count_only_after_the_gap(policy, past, new):
    rows = rows_of(new[:6].assign(terminal="T-new"))
    soon, later = (
        rows[0] | {"id": days, "time": rows[0]["time"] + pd.Timedelta(days=days)} for days in (4, 6)
    )
    risks = []
    for outcome in ("no", "yes"):
        live = policy.live(past)
        for row in rows:
            live.decide_one(row)
            live.record(row["id"], outcome)
        risks.append([live.decide_one(row)["proba"] for row in (soon, later)])
    assert risks[0][0] == risks[1][0] and risks[1][1] > 5 * risks[0][1]
    assert not live.record("never seen", 1)
    with pytest.raises(csloss.InputError, match="not one of training's labels"):
        live.record(rows[0]["id"], "maybe")


def test_threads_lose_no_row(policy, past, new):
    rows, shared, alone = rows_of(new[:700]), policy.live(past), policy.live(past)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(shared.decide_one, [row for row in rows[:600] for _ in range(2)]))
    for row in rows[:600]:
        alone.decide_one(row)
    assert list(map(shared.decide_one, rows[600:])) == list(map(alone.decide_one, rows[600:]))


def test_a_stray_date_wipes_nothing_and_a_very_late_row_is_refused(policy, past, new):
    rows, live, plain = rows_of(new[:200]), policy.live(past), policy.live(past)
    for at, row in enumerate(rows):
        assert live.decide_one(row) == plain.decide_one(row)
        if at % 20 == 0:
            live.decide_one(row | {"id": f"stray {at}", "time": "2099-01-01"})
    with pytest.raises(csloss.InputError, match="over 7 days before the latest"):
        live.decide_one(rows[0] | {"id": "late", "time": "2026-02-01"})


def test_a_stale_past_is_refused_at_the_first_row(policy, past, new):
    with pytest.raises(csloss.InputError, match="history stops at"):
        policy.live(past[:-2_000]).decide_one(rows_of(new[:1])[0])


def test_live_takes_read_options_and_names_a_far_amount(policy, past, new):
    row = dict(new.iloc[0]) | {"amount": 1e9}
    spelled = row | {"amount": "1.000.000.000,00", "time": f"{row['time']:%d.%m.%Y %H:%M:%S}"}
    found = policy.live(past).decide_one(
        spelled, read=csloss.ReadOptions(decimal=",", date_order="dmy")
    )
    assert found == policy.live(past).decide_one(row) and found["outside"] == ["amount"]
    assert found["policy_fingerprint"] == policy.fingerprint
