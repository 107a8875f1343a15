"""The history columns against their definition, written out row by row."""

import math
from itertools import takewhile
from statistics import fmean, pvariance

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss.preparation.history import log as log_module
from csloss.preparation.history import spill

DAY = 86_400
WINDOWS = {"1h": 3_600, "1d": DAY, "7d": 7 * DAY, "14d": 14 * DAY}
LONGEST, GAP = WINDOWS["14d"], 3 * DAY
ENTITIES = ["card", "shop", "device"]


def features(log, **changes):
    options = {"time": "at", "entity": ENTITIES, "amount": "amount", "target": "fraud"}
    return csloss.history_features(
        log, **options | {"gap": "3d", "windows": list(WINDOWS)} | changes
    )


def over(above, below):
    return above / below if below > 0 else math.nan


def mean(values):
    return fmean(values) if values else math.nan


def slow_features(log):
    seconds = (log["at"] - log["at"].min()).dt.total_seconds()
    rows = log.assign(t=seconds, amount=log.amount.abs(), own=log.amount).to_dict("records")
    ordered = sorted(rows, key=lambda row: row["t"])

    def earlier(row, names, length, gap=None):
        before = takewhile(lambda other: other is not row, ordered)
        same = [other for other in before if all(other[name] == row[name] for name in names)]
        if gap is None:
            return [other for other in same if other["t"] >= row["t"] - length]
        return [other for other in same if gap < row["t"] - other["t"] <= gap + length]

    def amounts(some):
        return [row["amount"] for row in some if not math.isnan(row["amount"])]

    for row in rows:
        for name in ENTITIES:
            row["large", name] = row["amount"] > 3 * mean(amounts(earlier(row, [name], LONGEST)))
            for other in ENTITIES:
                is_new = pd.notna(row[other]) and not earlier(row, [name, other], LONGEST)
                row["new", name, other] = is_new

    def columns(row, name):
        def since(some, cap):
            return row["t"] - some[-1]["t"] if some else cap

        found = {}
        for label, length in WINDOWS.items():
            recent, known = earlier(row, [name], length), earlier(row, [name], length, GAP)
            positives = [other for other in known if other["fraud"] == 1]
            found[f"count_{label}"], found[f"total_{label}"] = len(recent), sum(amounts(recent))
            if label in ("7d", "14d"):
                found[f"over_mean_{label}"] = over(row["own"], mean(amounts(recent)))
            if label in ("1d", "7d"):
                found[f"large_{label}"] = sum(other["large", name] for other in recent)
                for partner in set(ENTITIES) - {name}:
                    found[f"new_{partner}_{label}"] = sum(o["new", name, partner] for o in recent)
            if label != "1h":
                found[f"positives_{label}"] = len(positives)
                found[f"positive_share_{label}"] = over(len(positives), len(known))
        for partner in ENTITIES[ENTITIES.index(name) + 1 :]:
            shared = len(earlier(row, [name, partner], LONGEST))
            found[f"with_{partner}_14d"] = shared if pd.notna(row[partner]) else math.nan
        good = [other for other in known if other["fraud"] != 1]
        logs = [math.log(amount + 0.01) for amount in amounts(good)]
        deviation = math.sqrt(pvariance(logs) + 0.01) if logs else math.nan
        found |= {
            "since_last": since(recent, LONGEST),
            "over_last": over(row["own"], recent[-1]["amount"] if recent else 0),
            "since_positive": since(positives, LONGEST + GAP),
            "since_good": since(good, LONGEST + GAP),
            "positives_in_a_row": len(list(takewhile(lambda o: o["fraud"] == 1, known[::-1]))),
            "over_usual": over(row["own"], mean(amounts(good))),
            "deviations": (math.log(max(row["own"], 0) + 0.01) - mean(logs)) / deviation,
        }
        return {f"{name}.{what}": value for what, value in found.items()}

    return pd.DataFrame(
        {k: v for name in ENTITIES if pd.notna(row[name]) for k, v in columns(row, name).items()}
        for row in rows
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_columns_agree_with_their_definition(messy_log, seed):
    log = messy_log(seed, n_rows=160)
    fast, slow = features(log), slow_features(log)
    assert sorted(fast) == sorted(slow)
    for name in fast:
        room = {"rtol": 0.01, "atol": 0.02} if "deviations" in name else {"rtol": 1e-6}
        np.testing.assert_allclose(fast[name], slow[name], err_msg=name, **room)


@pytest.mark.parametrize("seed", range(6))
def test_later_rows_and_labels_inside_the_gap_change_nothing(messy_log, seed):
    log, other = messy_log(seed), messy_log(seed + 100)
    at = int(log["at"].argsort().iloc[150])
    now = log["at"][at]
    later = (log["at"] > now) | ((log["at"] == now) & (log.index > at))
    changed = log.mask(later, other.assign(at=other["at"].clip(now + pd.Timedelta("1s"))))
    unsettled = changed["at"] >= now - pd.Timedelta(seconds=GAP)
    changed["fraud"] = changed.fraud.mask(unsettled, 1 - changed.fraud.fillna(0))
    before, after = features(log), features(changed)
    pd.testing.assert_frame_equal(before[~later], after[~later], check_exact=True)
    pd.testing.assert_frame_equal(before[~later], features(log[~later]), check_exact=True)
    assert not before[later].equals(after[later])


def test_small_parts_on_disk_give_the_same_columns(messy_log, monkeypatch):
    log = messy_log(1, n_rows=600, days=200)
    whole = features(log)
    monkeypatch.setattr(log_module, "_PART_ROWS", 3)
    monkeypatch.setattr(log_module, "_BUSY_ROWS", 70)
    monkeypatch.setattr(log_module, "_WANTED_ROWS", 17)
    monkeypatch.setattr(spill, "_BYTES_IN_MEMORY", 100)
    pd.testing.assert_frame_equal(whole, features(log), check_exact=True)


def test_spellings_of_an_entity_are_one_and_a_missing_one_links_nothing():
    cards = ["Ab", " aB ", None, None, "7", "7.0", "12345678901234567891", "12345678901234567892"]
    log = pd.DataFrame({"step": range(8), "card": cards})
    columns = csloss.history_features(log, time="step", entity="card", windows=[10])
    np.testing.assert_array_equal(columns["card.count_10"], [0, 1, np.nan, np.nan, 0, 1, 0, 0])


def test_fractions_of_a_second_say_which_row_was_first():
    times = pd.to_datetime(["2026-01-01 10:00:00.9", "2026-01-01 10:00:00.1"])
    log = pd.DataFrame({"at": times, "card": "a"})
    columns = csloss.history_features(log, time="at", entity=["card"], windows=["1h"])
    assert columns["card.count_1h"].tolist() == [1, 0]


def test_without_a_gap_no_label_is_used(messy_log):
    with pytest.warns(csloss.InputWarning, match="uses no labels"):
        columns = features(messy_log(0), gap=None)
    assert columns.equals(features(messy_log(0), gap=None, target=None))
    assert not columns.filter(like="positive").shape[1]


@pytest.mark.parametrize(
    ("days", "n_entities", "tick", "windows"),
    [
        (30, 100, "s", ["1h", "1d", "3d", "14d"]),
        (365, 10, "s", ["1h", "1d", "7d", "30d"]),
        (12 * 365, 1_000, "D", ["3d", "90d", "1y", "5y"]),
    ],
)
def test_windows_suit_the_span_and_the_pace(days, n_entities, tick, windows):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2010") + pd.to_timedelta(rng.uniform(0, days, 4_000), "D")
    log = pd.DataFrame({"at": times.floor(tick), "who": rng.integers(n_entities, size=4_000)})
    log.loc[0, "at"] = pd.Timestamp("1970")
    columns = csloss.history_features(log, time="at", entity=["who"])
    assert columns.attrs["windows"] == windows
    assert columns.equals(csloss.history_features(log, time="at", entity="who", windows=windows))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"entity": []}, "at least one entity"),
        ({"entity": ["at"]}, "`at` is the time"),
        ({"entity": ["cart"]}, "did you mean `card`"),
        ({"entity": ["row"], "windows": None}, "no two rows share a `row`"),
        ({"time": "shop"}, "must hold dates or numbers"),
        ({"target": None}, "name their column"),
        ({"windows": ["soon"]}, "a window must be like"),
        ({"windows": [0]}, "longer than 0"),
    ],
)
def test_bad_options_are_named(messy_log, changes, message):
    with pytest.raises(csloss.InputError, match=message):
        features(messy_log(0).assign(row=range(250)), **changes)
