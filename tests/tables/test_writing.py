"""Written files hold the same values, run nothing, and appear whole or not at all."""

import csv
import io
import re
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from csloss import InputError
from csloss.tables import read_table, writing
from csloss.tables.writing import TableWriter

SUFFIXES = [".csv", ".tsv", ".parquet", ".xlsx"]
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", '=HYPERLINK("a","b")']


def write(path, *frames):
    with TableWriter(path) as writer:
        for frame in frames:
            writer.write(frame)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_batches_read_back_as_one_table(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "id": ["007", "1234567890123456789", "012"],
            "cost": [-12.5, np.nan, 1e-7],
            "note": [None, 'São "Paulo",\tnorth\nside', "NA"],
            "at": pd.to_datetime(["2026-01-31 09:30:00.25", None, "2026-02-01 00:00:00.00"]),
        }
    )
    found = read_table(write(tmp_path / f"out{suffix}", frame[:1], frame[1:]))
    pd.testing.assert_frame_equal(found.reset_index(drop=True), frame)


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_formulas_are_text_in_csv(tmp_path, dtype):
    frame = pd.DataFrame({"=name": pd.Series([*FORMULAS, "-12.5"], dtype=dtype), "cost": -3.5})
    with write(tmp_path / "out.csv", frame).open(newline="") as file:
        names, costs = zip(*csv.reader(file), strict=True)
    assert list(names) == ["'=name", *(f"'{text}" for text in FORMULAS), "-12.5"]
    assert set(costs[1:]) == {"-3.5"}


def test_formulas_are_text_in_xlsx(tmp_path):
    texts = [*FORMULAS, "{=1+1}", "mailto:nobody", "<r><t>x</t></r>"]
    path = write(tmp_path / "out.xlsx", pd.DataFrame({"=name": texts, "cost": -3.5}))
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert not re.search(b"<f[ >]", sheet)
    assert b"<hyperlink" not in sheet
    with CalamineWorkbook.from_path(path) as book:
        rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows == [["=name", "cost"], *([text, -3.5] for text in texts)]


def test_long_integers_keep_their_digits_in_xlsx(tmp_path):
    path = write(tmp_path / "out.xlsx", pd.DataFrame({"id": [2**62 + 1], "cost": [1]}))
    assert read_table(path)["id"].tolist() == [str(2**62 + 1)]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("failure", [InputError, KeyboardInterrupt])
def test_a_failure_leaves_no_file_and_keeps_an_older_one(tmp_path, suffix, failure):
    older = tmp_path / f"older{suffix}"
    older.write_text("older")
    for path in (older, tmp_path / f"new{suffix}"):
        with pytest.raises(failure), TableWriter(path) as writer:
            writer.write(pd.DataFrame({"a": [1]}))
            raise failure
    assert list(tmp_path.iterdir()) == [older]
    assert older.read_text() == "older"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.json", r"end its name in \.csv"),
        ("folder.csv", "it is a folder"),
        *((f"file/out{suffix}", "cannot write") for suffix in SUFFIXES),
    ],
)
def test_an_unwritable_output_is_refused(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        write(tmp_path / name, pd.DataFrame({"a": [1]}))


def test_what_a_sheet_cannot_hold_is_refused_not_cut(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="32,767 characters in a cell"):
        write(tmp_path / "out.xlsx", pd.DataFrame({"a": ["x" * 40_000]}))
    monkeypatch.setattr(writing, "XLSX_ROWS", 3)
    with pytest.raises(InputError, match="holds 3 rows"):
        write(tmp_path / "out.xlsx", *[pd.DataFrame({"a": [1, 2]})] * 2)
    assert list(tmp_path.iterdir()) == []


def test_standard_output_is_utf8_in_any_locale(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    write(None, pd.DataFrame({"city": ["Łódź"]}), pd.DataFrame({"city": ["Rome"]}))
    assert sys.stdout.buffer.getvalue().decode() == "city\nŁódź\nRome\n"


def test_standard_output_that_takes_only_text(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    write(None, pd.DataFrame({"cost": [-1.5]}))
    assert sys.stdout.getvalue() == "cost\n-1.5\n"
