"""DataFrames and single values follow the rules of a file."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from csloss import InputError
from csloss.tables import ReadOptions, kind_of, typed_frame, typed_value
from csloss.tables.user_table import UserTable

VALUES = [
    *(None, np.nan, pd.NaT, pd.NA, "", " ", "NA", " shop ", True, 0, -7, 2**70, 12.5, 12.0),
    *(np.float32(0.1), np.int64(3), np.inf, decimal.Decimal("1.10"), 10**400),
    *("12", "-12.50", "007", "1.234", "1,234", "12,5", "1e3", "1e999", "1_000", "١٢", "$5", "5%"),
    *("inf", "nan", "2026-01-31", "2026-02-30", "2026-01-31Z", "20260131", "2026-W05-6"),
    *("2026-01-31T09:30", "2026-01-31 09:30:15.25", "2026-01-31T09:30:15.123456789Z"),
    *("2026-01-31T09:30:15-05:00", "2026-01-31T24:00", "9999-12-31", "31/01/2026", "03/04/2026"),
    *(20260131, 20260230, 99991231, 20260131.5, 1769851800, 1769851800.25, "1769851800250"),
    *(datetime.timedelta(days=1, seconds=5), np.timedelta64(5, "m"), "01:30:00", "false"),
    datetime.date(2026, 1, 31),
    datetime.datetime(2026, 1, 31, 9, 30, tzinfo=datetime.UTC),
    pd.Timestamp("2026-01-31 09:30:15.123456", tz="Asia/Tokyo"),
    np.datetime64("2026-01-31T09:30"),
]


def outcome(call):
    try:
        value = call()
    except InputError:
        return "refused"
    return None if pd.isna(value) else value


@pytest.mark.parametrize("decimal_mark", [None, ","])
@pytest.mark.parametrize("kind", ["number", "text", "date"])
def test_one_value_reads_as_a_batch_does(kind, decimal_mark):
    options = ReadOptions(decimal=decimal_mark)
    for value in VALUES:
        frame = pd.DataFrame({"a": pd.Series([value], dtype=object)})
        batch = outcome(lambda f=frame: typed_frame(f, options, kinds={"a": kind})["a"][0])
        assert outcome(lambda v=value: typed_value(v, kind, "a", options)) == batch, repr(value)


def test_a_bad_value_is_named():
    with pytest.raises(InputError, match="column `Amount`: `12x` is not a number"):
        typed_value("12x", "number", "Amount")
    with pytest.raises(InputError, match="column `Amount` takes one value; got a list"):
        typed_value([1, 2], "number", "Amount")


def test_the_kinds_of_pandas_types():
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 5], "Int64"),
            "sparse": pd.arrays.SparseArray([0.0, 2.0, 0.0]),
            "spelled": ["$1,200.50", "3", None],
            "category": pd.Categorical([1, 2, None]),
            "truth": [True, False, True],
            "zoned": pd.date_range("2026-01-01", periods=3, tz="UTC"),
        }
    )
    typed = typed_frame(frame)
    assert [kind_of(typed[name]) for name in typed] == ["number"] * 3 + ["text"] * 2 + ["date"]
    assert typed["spelled"][0] == 1200.5


def test_numbers_are_not_copied_and_the_input_is_safe():
    frame = pd.DataFrame({"a": [1.5, 2.5]}, index=["x", "x"])
    typed = typed_frame(frame)
    assert np.shares_memory(typed["a"].to_numpy(), frame["a"].to_numpy())
    typed.iloc[0, 0] = 9
    assert frame["a"].tolist() == [1.5, 2.5]


def test_an_error_names_the_row_by_its_index():
    with pytest.raises(InputError, match="column `a`, row tx9: the value is infinite"):
        typed_frame(pd.DataFrame({"a": [1, np.inf]}, index=["tx8", "tx9"]))


@pytest.mark.parametrize("held_as", [int, float, str])
@pytest.mark.parametrize(
    ("number", "date"),
    [
        (20260131, "2026-01-31"),
        (1769851800, "2026-01-31 09:30"),
        (1769851800250, "2026-01-31 09:30:00.25"),
    ],
)
def test_a_column_of_dates_takes_numbers(number, date, held_as):
    frame = pd.DataFrame({"a": [held_as(number), "NA" if held_as is str else None]})
    assert typed_frame(frame, kinds={"a": "date"})["a"].tolist() == [pd.Timestamp(date), pd.NaT]
    assert typed_value(held_as(number), "date", "a") == pd.Timestamp(date)
    assert kind_of(typed_frame(frame)["a"]) == "number"


@pytest.mark.parametrize("number", [5, 20260230, 202601310930, 20260131253000])
def test_other_numbers_are_no_dates(number):
    with pytest.raises(InputError, match=f"row 1: `{number}` is not a date"):
        typed_frame(pd.DataFrame({"a": [20260131, number]}), kinds={"a": "date"})


def test_the_totals_rule_can_be_left_off():
    frame = pd.DataFrame({"shop": ["A", "B", "Total"], "amount": [1.5, 2.0, 3.5]})
    assert len(typed_frame(frame, totals=False)) == 3
    [batch] = UserTable(frame, ReadOptions(), totals=False).batches(["amount"], {})
    assert len(batch) == 3


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_polars_frames_and_arrow_tables_are_read(make):
    days = [datetime.date(2026, 1, 31), None]
    data = make({"n": [1, None], "shop": ["A", None], "day": days, "price": ["$2", "$3"]})
    if make is pl.DataFrame:
        data = data.with_columns(pl.col("shop").cast(pl.Categorical))
    table = UserTable.of(data)
    [batch] = table.batches(table.names(), {})
    assert batch.iloc[0].tolist() == [1, "A", pd.Timestamp("2026-01-31"), 2]
    assert batch.iloc[1].isna().tolist() == [True, True, True, False]
