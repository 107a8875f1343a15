"""Finding when each row happened, however the table writes it."""

import numpy as np
import pandas as pd
import pytest

import csloss
from csloss import InputError
from csloss.preparation.labels import NEGATIVE, POSITIVE
from csloss.preparation.timeline import Timeline

N = 3_000
RNG = np.random.default_rng(0)
AT = pd.Series(
    pd.Timestamp("2025-01-06") + pd.to_timedelta(np.sort(RNG.integers(0, 350 * 86_400, N)), "s")
)
ROWS = pd.DataFrame({"amount": RNG.lognormal(4, 0.6, N).round(2), "y": RNG.random(N) < 0.14})
SPELLINGS = {
    "digits": AT.dt.strftime("%Y%m%d%H%M%S").astype("int64"),
    "SAS": AT.dt.strftime("%d%b%Y:%H:%M:%S").str.upper(),
    "Oracle": AT.dt.strftime("%d-%b-%y %I.%M.%S.000000 %p").str.upper(),
    "microseconds": AT.astype("datetime64[us]").astype("int64"),
    "week": AT.dt.strftime("%G-W%V"),
}


def train(table, **options):
    return csloss.train(
        table, "y", cost_fn="amount", cost_fp=10, model="linear", folds=2, **options
    )


def days_later(of_positives, of_negatives):
    rng = np.random.default_rng(1)
    days = np.where(ROWS["y"], rng.uniform(*of_positives, N), rng.uniform(*of_negatives, N))
    return AT + pd.to_timedelta(days, "D").round("s")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_a_date_whose_gap_is_in_days(spelling, tmp_path):
    table = ROWS.assign(date=SPELLINGS[spelling])
    table.to_csv(tmp_path / "rows.csv", index=False)
    at = AT.dt.to_period("W").dt.start_time if spelling == "week" else AT
    for source in (table, tmp_path / "rows.csv"):
        policy = train(source, gap=30)
        assert "Forward in time by `date`" in policy.evidence["validation"]
        assert policy.evidence["rows"] == (at <= at.max() - pd.Timedelta(days=30)).sum()
        expected = policy.decide(ROWS.assign(date=at))["proba"].to_numpy()
        assert policy.decide(source)["proba"].to_numpy() == pytest.approx(expected)
        one = policy.decide_one(table.iloc[-1].to_dict())
        assert one["proba"] == pytest.approx(expected[-1], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("month", ROWS.assign(month=202_500 + AT.dt.month).sample(frac=1, random_state=0)),
        ("step", ROWS.assign(step=AT.dt.day_of_year).sample(frac=1, random_state=0)),
        ("month", ROWS.assign(year=2025, month=AT.dt.month, day=AT.dt.day)),
    ],
)
def test_numbers_named_like_a_time_order_the_rows(name, table):
    assert f"Forward in time by `{name}`" in train(table).evidence["validation"]


def test_a_time_of_unknown_order_is_named_in_a_notice():
    table = ROWS.assign(month=AT.dt.month_name(), day=AT.dt.day)
    [notice] = train(table).evidence["notices"]
    assert "`month`" in notice and "`day`" in notice and "--time" in notice
    assert not train(table, time="none").evidence["notices"]


def test_measures_of_time_stay_features():
    names = ["months_employed", "time_on_site", "term_months", "Time", "paid_to_date"]
    rising = np.arange(N) // 7
    table = ROWS.assign(**dict.fromkeys(names, rising), year_built=1900 + rising // 4)
    found = train(table).evidence
    assert "random folds" in found["validation"] and not found["notices"]
    assert {found["columns"][name] for name in [*names, "year_built"]} == {"number"}


@pytest.mark.parametrize("name", ["loaded_at", "batch"])
def test_a_date_that_allows_forward_folds_is_preferred(name):
    batch = np.where(ROWS.index < 2_900, "2026-01-05", "2026-01-06")
    found = train(ROWS.assign(txn_date=AT, **{name: batch})).evidence
    assert "Forward in time by `txn_date`" in found["validation"]


@pytest.mark.parametrize("name", ["updated_at", "finished"])
def test_the_later_of_two_dates_is_blamed_for_their_leak(name):
    table = ROWS.assign(created_at=AT, **{name: days_later((5, 60), (0, 2))})
    with pytest.raises(InputError, match=f"^`{name}`.* gives away"):
        train(table)


def test_a_last_payment_is_neither_the_event_date_nor_learned_from():
    table = ROWS.assign(issue_date=AT, last_payment_date=days_later((30, 700), (300, 1_100)))
    policy = train(table)
    assert "Forward in time by `issue_date`" in policy.evidence["validation"]
    assert "last_payment_date" not in policy.columns
    assert len(policy.decide(table.drop(columns="last_payment_date"))) == N
    assert "last_payment_date" in train(table, include="last_payment_date").columns


@pytest.mark.parametrize("days", range(20, 50, 2))
def test_a_small_table_with_no_recent_positives_has_a_gap(days):
    arrived = ROWS["y"] & ((AT.max() - AT).dt.days >= days)
    found = Timeline.of(AT, None, np.where(arrived, POSITIVE, NEGATIVE), np.ones(N))
    assert days - 2 < found.gap / 86_400 < days + 12


@pytest.mark.parametrize("dated", [True, False])
def test_a_birth_year_in_two_digits_is_never_in_the_future(dated, tmp_path):
    days = np.random.default_rng(1).integers(0, 50 * 365, N)
    born = pd.Series(pd.Timestamp("1950-01-01") + pd.to_timedelta(days, "D"))
    table = ROWS.assign(y=ROWS["y"] & (days > 5_000), **({"at": AT} if dated else {}))
    long, short = (table.assign(born=born.dt.strftime(f"%d %b %{year}")) for year in "Yy")
    short.to_csv(tmp_path / "short.csv", index=False)
    policy = csloss.load(train(long.assign(born=born)).save(tmp_path / "model"))
    risk = policy.decide(long)["proba"].to_numpy()
    assert risk[days < 3_000].mean() < 0.7 * risk.mean()
    assert policy.decide(tmp_path / "short.csv")["proba"].to_numpy() == pytest.approx(risk)
    oldest = short.iloc[days.argmin()].to_dict()
    assert policy.decide_one(oldest)["proba"] == pytest.approx(risk[days.argmin()], rel=1e-4)
    bands = train(tmp_path / "short.csv", protected="born").evidence["fairness"]["born"]["groups"]
    assert next(iter(bands)).startswith("up to 195")


def test_a_date_with_no_time_of_day_is_not_said_to_give_the_hour():
    uses = [train(ROWS.assign(at=at)).evidence["columns"]["at"] for at in (AT, AT.dt.floor("D"))]
    assert uses == ["date: hour, weekday", "date: weekday"]
