import pandas as pd
import pytest

import csloss


def test_a_seed_gives_one_log_in_time_order():
    log = csloss.simulate_log(20_000, seed=3, days=40)
    pd.testing.assert_frame_equal(log, csloss.simulate_log(20_000, seed=3, days=40))
    assert not log.equals(csloss.simulate_log(20_000, seed=4, days=40))
    assert len(log) == 20_000 and log["id"].is_unique and log["time"].is_monotonic_increasing
    assert log["time"].dt.normalize().nunique() == 40
    assert 0.005 < log["fraud"].mean() < 0.03


def test_late_labels_are_empty():
    known, late = (csloss.simulate_log(5_000, days=31, label_delay=days) for days in (0, 7))
    assert known["fraud"].notna().all()
    pd.testing.assert_frame_equal(
        late, known.assign(fraud=known.fraud.where(known.time < "2026-01-25"))
    )


def test_fraud_comes_in_bursts_on_cards_and_in_spells_at_terminals():
    log = csloss.simulate_log(60_000)
    log["fraud"] = log["fraud"].astype(float)
    by_card, rate = log.groupby("card"), log["fraud"].mean()
    quick_and_tiny = (by_card["time"].diff() < pd.Timedelta("5min")) & (log["amount"] < 4)
    assert log["fraud"][quick_and_tiny].mean() > 0.8
    for entity in ("card", "terminal"):
        assert log["fraud"][log.groupby(entity)["fraud"].shift() == 1].mean() > 15 * rate


def test_too_small_a_log_is_refused():
    with pytest.raises(csloss.InputError, match="at least 1,000 rows"):
        csloss.simulate_log(10)
