"""A column's exact copy, and the zones of its times."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from csloss.tables import copy_of, read_table, typed_frame, zone_of
from csloss.tables.date_text import has_zone

ZONES = {
    "2026-01-31T09:30:00-08:00": -8,
    "2026-01-31 09:30:00.25+0530": 5.5,
    "31 Jan 2026 9:30 pm utc": 0,
    "2026-01-31T09:30Z": 0,
    "2026-01-31 09:30": np.nan,
    "2026-01-31": np.nan,
    "31-01-26": np.nan,
    None: np.nan,
    pd.Timestamp("2026-07-01", tz="Europe/Rome"): 2,
    datetime.date(2026, 1, 31): np.nan,
    1769851800: np.nan,
}


def test_the_zones_of_cells():
    frame = pd.DataFrame({"at": pd.Series(list(ZONES), dtype=object)})
    hours = typed_frame(frame, columns=[zone_of("at")])[zone_of("at")] / 3_600
    np.testing.assert_array_equal(hours, list(ZONES.values()))
    assert [has_zone(cell) for cell in ZONES] == hours.notna().tolist()


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_the_zones_of_a_typed_column_follow_summer_time(unit):
    at = pd.to_datetime(["2026-01-01", None, "2026-07-01"]).as_unit(unit)
    frame = pd.DataFrame({"plain": at, "zoned": at.tz_localize("America/Los_Angeles")})
    typed = typed_frame(frame, columns=map(zone_of, frame))
    np.testing.assert_array_equal(typed.T / 3_600, [[np.nan] * 3, [-8, np.nan, -7]])


def test_a_copy_stands_beside_the_typed_column(saved, small_batches):
    file = saved("id,b\n" + "1.50,x\n" * 200)
    assert read_table(file, columns=["id", copy_of("id")]).iloc[-1].tolist() == [1.5, "1.50"]


def test_a_copy_keeps_its_digits_across_batches(tmp_path, small_batches):
    ids = [2**62 + n for n in range(40)] + [None]
    frame = pd.DataFrame({"id": pd.array(ids, pd.ArrowDtype(pa.int64())), "shop": "A"})
    frame.to_parquet(tmp_path / "t.parquet")
    copied = read_table(tmp_path / "t.parquet", columns=[copy_of("id")])[copy_of("id")]
    assert pa.array(copied).to_pylist() == ids
