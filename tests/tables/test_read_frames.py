"""DataFrames and single values follow the rules of a file."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from csloss import InputError
from csloss.tables import ReadOptions, kind_of, typed_frame, typed_value

VALUES = [
    *(None, np.nan, pd.NaT, pd.NA, "", " ", "NA", " shop ", True, 0, -7, 2**70, 12.5, 12.0),
    *(np.float32(0.1), np.int64(3), np.inf, decimal.Decimal("1.10"), 10**400),
    *("12", "-12.50", "007", "1.234", "1,234", "12,5", "1e3", "1e999", "1_000", "١٢", "$5", "5%"),
    *("inf", "nan", "2026-01-31", "2026-02-30", "2026-01-31Z", "20260131", "2026-W05-6"),
    *("2026-01-31T09:30", "2026-01-31 09:30:15.25", "2026-01-31T09:30:15.123456789Z"),
    *("2026-01-31T09:30:15-05:00", "2026-01-31T24:00", "9999-12-31", "31/01/2026", "03/04/2026"),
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
