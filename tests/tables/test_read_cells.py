"""What a cell is read as, and what is refused."""

import pandas as pd
import pytest

from csloss import InputError, read_table
from csloss.tables import ReadOptions


def column(*cells, delimiter=";"):
    return f"a{delimiter}b\n" + "".join(f'"{cell}"{delimiter}x\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12,50", "1.234"], [12.5, 1234]),  # pandas with thousands="," gives 1250
        (["12.50", "1,234"], [12.5, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["12,34,567.5", "1e-3"], [1234567.5, 0.001]),
        (["-$5", "$-7", "($3)", "\u22124"], [-5, -7, -3, -4]),
        (["$   5.25 ", "$ -  ", "$ (3.00)"], [5.25, 0, -3]),
        (["13.99%", "7 %"], [0.1399, 0.07]),
        (["1.5", "NA", "n/a", "NULL", "", "#N/A"], [1.5, None, None, None, None, None]),
        (["0.1234567890123456789", "007.5"], [0.1234567890123456789, 7.5]),
    ],
)
def test_numbers(read, cells, values):
    assert read(column(*cells))["a"] == values


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "DE", "None", "null"],  # pandas reads three of these as missing
        ["NA", "NA"],
        ["007", "12", "0450"],
        ["4111111111111111111", "4111111111111111112"],
        ["0", "1", "2", "3+", "3+"],
        [*map(str, range(536000, 536100)), "C536379", "C536383", "C536391"],
        ["1.2.10", "1.3.11"],
    ],
)
def test_text_stays_as_written(read, cells):
    assert read(column(*cells))["a"] == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "x"], "row 4: `x` is not a number"),
        (["1.5", "-", "2.5", "-", "3.5"], "row 3: `-` is not a number"),
        (["1.5", "2.5", "12,50"], "row 4: `12,50` is not a number where the decimal mark is '.'"),
        (["1.5", "inf"], "row 3: the value is infinite"),
        (["1.5", "-1e999"], "row 3: the value is infinite"),
        (["$5", "€7"], "mixes `\\$`, `€`"),
        (["2026-01-05", "2026-01-06", "2026-02-30"], "row 4: `2026-02-30` is not a date"),
        (["13/04/2026", "14/04/2026", "04/15/2026"], "row 4: `04/15/2026` is not a date in dmy"),
    ],
)
def test_a_bad_cell_is_named(read, cells, message):
    with pytest.raises(InputError, match=f"column `a`.*{message}"):
        read(column(*cells))


def test_a_bad_cell_far_down_is_named(read, small_batches):
    with pytest.raises(InputError, match="column `a`, row 402: `x` is not a number"):
        read(column(*range(400), "x", 5, delimiter=","))


def test_a_bad_cell_in_an_unused_column_does_no_harm(read):
    assert read(column(1, 2, "x"), columns=["b"]) == {"b": ["x"] * 3}


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_an_ambiguous_mark_needs_the_option(read, mark, other):
    text = column(f"1{mark}234", f"2{mark}500")
    with pytest.raises(InputError, match=r"column `a`.*--decimal"):
        read(text)
    assert read(text, decimal=mark)["a"] == [1.234, 2.5]
    assert read(text, decimal=other)["a"] == [1234, 2500]


def test_another_column_or_a_later_row_settles_the_mark(read, small_batches):
    assert read("a;b\n1.234;0,5\n")["a"] == [1234]
    assert read(column(*["1.234"] * 200, "12,5"))["a"] == [1234] * 200 + [12.5]


def test_a_point_is_decimal_in_a_comma_separated_file(read):
    assert read('a,b\n1.234,"1,234"\n') == {"a": [1.234], "b": [1234]}
    with pytest.raises(InputError, match=r"`12,50`.*--decimal ','"):
        read('a,b\n"12,50",x\n')


def test_an_ambiguous_date_needs_the_option(read):
    text = column("03/04/2026", "05/06/2026")
    with pytest.raises(InputError, match=r"column `a`.*--date-order"):
        read(text)
    assert read(text, date_order="dmy")["a"][0] == pd.Timestamp("2026-04-03")
    assert read(text, date_order="mdy")["a"][0] == pd.Timestamp("2026-03-04")


def test_a_later_row_settles_the_date_order(read, small_batches):
    dates = read(column(*["03/04/2026"] * 100, "03/25/2026"))["a"]
    assert dates[0] == pd.Timestamp("2026-03-04")


@pytest.mark.parametrize(
    "cell",
    [
        "2026-09-03T23:30:00+02:00",
        "2026-09-03 18:00-0330",
        "3rd Sept 2026 21:30",
        "Thu, September 3, 2026, 9:30 pm",
    ],
)
def test_times_with_a_zone_are_read_in_utc(read, cell):
    assert read(column(cell))["a"] == [pd.Timestamp("2026-09-03 21:30")]


def test_forced_kinds_read_one_row_as_the_training_file_was_read(read):
    kinds = {"zip": "text", "country": "text", "amount": "number", "day": "date"}
    row = read("ZIP,Country,Amount,Day\n10115,NA,NA,20260131\n", kinds, list(kinds))
    day = pd.Timestamp("2026-01-31")
    assert row == {"zip": ["10115"], "country": ["NA"], "amount": [None], "day": [day]}


@pytest.mark.parametrize(
    ("option", "flag"),
    [("decimal", "--decimal"), ("date_order", "--date-order"), ("encoding", "--encoding")],
)
def test_an_unknown_option_value_is_refused(option, flag):
    with pytest.raises(InputError, match=flag):
        ReadOptions(**{option: "other"})


def test_a_dash_for_no_cents_is_no_minus_sign(tmp_path):
    (tmp_path / "a.csv").write_text("id;a\nA;1.250,-\nB;12,-\nC;3,50-\n")
    assert read_table(tmp_path / "a.csv")["a"].tolist() == [1250, 12, -3.5]


def test_a_plain_number_among_percentages_is_refused(read):
    with pytest.raises(InputError, match="row 3: `7` has no %"):
        read(column("5%", "7", "6.5%"))


@pytest.mark.parametrize("cell", ["2026-03", "Mar-2026", "March 2026"])
def test_a_month_is_its_first_day(read, cell):
    assert read(column(cell))["a"] == [pd.Timestamp("2026-03-01")]
