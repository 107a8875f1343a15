"""Streaming, Parquet folders, and each process's share of the rows."""

import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from csloss import InputError, InputWarning
from csloss.tables import read_batches, read_table

pytestmark = pytest.mark.usefixtures("small_batches")


def numbered(first, last):
    return pd.DataFrame({"n": np.arange(first, last), "shop": "A", "city": "Rome"})


def shares(path, world):
    return [
        [n for batch in read_batches(path, share=(rank, world)) for n in batch["n"]]
        for rank in range(world)
    ]


@pytest.mark.parametrize(("rows", "group"), [(101, 1000), (101, 7), (101, 60), (2, 1000)])
@pytest.mark.parametrize("world", [1, 2, 3, 8])
def test_parquet_shares_are_equal_and_in_order(tmp_path, rows, group, world):
    numbered(0, rows).to_parquet(tmp_path / "t.parquet", row_group_size=group)
    found = shares(tmp_path / "t.parquet", world)
    assert [n for share in found for n in share] == list(range(rows))
    assert {len(share) for share in found} <= {rows // world, rows // world + 1}


def test_a_process_reads_only_its_own_row_groups(tmp_path, monkeypatch):
    for at in range(4):
        numbered(40 * at, 40 * at + 40).to_parquet(tmp_path / f"{at}.parquet", row_group_size=20)
    groups_read, iter_batches = [], pq.ParquetFile.iter_batches

    def recorded(file, size, groups, columns):
        about = (file.metadata.row_group(group).column(0) for group in groups)
        groups_read.extend(column.statistics.min for column in about)
        return iter_batches(file, size, groups, columns)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", recorded)
    kinds = {"shop": "text", "city": "text"}
    for rank, starts in enumerate([[0, 20, 40], [40, 60, 80, 100], [100, 120, 140]]):
        groups_read.clear()
        share = pd.concat(read_batches(tmp_path, kinds=kinds, share=(rank, 3)))
        assert groups_read == starts
        assert (share.index == share["n"] + 1).all()


def test_csv_shares_hold_each_row_once(tmp_path):
    numbered(0, 300).to_csv(tmp_path / "t.csv", index=False)
    found = shares(tmp_path / "t.csv", 3)
    assert sorted(n for share in found for n in share) == list(range(300))
    assert min(map(len, found)) > 90


def test_a_batch_comes_before_the_rest_of_the_file_is_parsed(saved):
    batches = read_batches(saved("a,b\n" + "1,2\n" * 5000 + "1,2,3\n"))
    assert len(next(batches)) < 200
    with pytest.raises(InputError, match="row 5002"):
        list(batches)


def test_a_column_that_starts_empty_has_one_kind_in_every_batch(saved):
    batches = list(read_batches(saved("a,b\n" + "1,\n" * 400 + "2,x\n")))
    assert len(batches) > 1
    assert {str(batch["b"].dtype) for batch in batches} == {"str"}


def test_folder_names_are_columns(tmp_path):
    frame = pd.DataFrame({"amount": [1.5, 2.5, 3.0], "country": ["DE", "NA", "NA"]})
    frame.to_parquet(tmp_path / "t", partition_cols=["country"])
    (tmp_path / "t" / "_SUCCESS").touch()
    assert read_table(tmp_path / "t").to_dict("list") == frame.to_dict("list")


def test_parts_may_differ_in_columns_and_types(tmp_path):
    first = pd.DataFrame({"n": np.int8([1]), "shop": [np.nan], "fee": [2]})
    first.to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"N": [300], "shop": ["A"]}).to_parquet(tmp_path / "b.parquet")
    table = read_table(tmp_path).fillna({"shop": "none", "fee": -1})
    assert table.to_dict("list") == {"n": [1, 300], "shop": ["none", "A"], "fee": [2, -1]}


def test_a_file_that_is_no_part_is_named_and_a_damaged_part_is_refused(tmp_path):
    numbered(0, 5).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text("n\n5\n")
    with pytest.warns(InputWarning, match=r"not Parquet: `b\.csv`"):
        assert len(read_table(tmp_path)) == 5
    (tmp_path / "c.parquet.gzip").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match=r"c\.parquet\.gzip is cut short"):
        read_table(tmp_path)


def test_parquet_types(tmp_path):
    columns = {
        "money": [decimal.Decimal("19.99")],
        "id": [2**62 + 1],
        "at": [pd.Timestamp("2026-01-31 09:30", tz="Europe/Rome")],
        "shop": pa.array(["A"]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    [row] = read_table(tmp_path / "t.parquet").itertuples(index=False)
    assert tuple(row) == (19.99, 2**62 + 1, pd.Timestamp("2026-01-31 08:30"), "A")
