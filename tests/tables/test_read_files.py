"""Layouts, encodings, workbooks, limits and files that cannot be read."""

import gzip
import zipfile

import pytest
import xlsxwriter

from csloss import InputError, InputWarning
from csloss.tables import ReadOptions, column_names, read_table
from csloss.tables.options import MAX_CELL_CHARACTERS, MAX_COLUMNS, MAX_LINE_CHARACTERS


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n1,2,3\n4,5,6",
        "a, b, c\n1, 2, 3\n4, 5, 6\n",
        'a, b, c\n1, "2", 3\n4, "5", 6\n',
        "  a   b  c\n  1   2  3 \n  4   5  6\n",
        "a,b,c\n1,2,3,\n4,5,6,\n",
        "a,b,c,\n1,2,3\n4,5,6\n",
        ",a,b,c\n,1,2,3\n,4,5,6\n",
        "sep=;\na;b;c\n1;2;3\n4;5;6\n",
        "Report;;\nFrom;Ann;Sales\n;;\na;b;c\n1;2;3\n4;5;6\n",
        "Card report for March\na b c\n1 2 3\n4 5 6\n",
    ],
)
def test_layouts(read, text):
    assert read(text) == {"a": [1, 4], "b": [2, 5], "c": [3, 6]}


def test_one_column_is_not_split_at_its_spaces(read):
    assert read("Loan amount\n12\n13\n") == {"Loan amount": [12, 13]}


def test_rows_are_numbered_as_their_user_sees_them(saved):
    assert read_table(saved("Title\n\na,b\n1,2\n\n3,4\n")).index.tolist() == [4, 6]


def test_line_breaks_in_cells_survive_the_ends_of_batches(read, small_batches):
    notes = [f"line {at}\nand, more\nlines" for at in range(200)]
    assert read("a,b\n" + "".join(f'1,"{note}"\n' for note in notes))["b"] == notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["½", "°C", "São Paulo ™", "Müller", "ÇÃO"])
@pytest.mark.filterwarnings("ignore:reading .* as (cp1252|utf_16) text")
def test_a_file_with_one_accent(read, word, encoding):
    assert read(f"a;b\n{word};0.41\n".encode(encoding))["a"] == [word]


def test_other_encodings_take_the_option(read):
    assert read("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["a"] == ["Łódź"]
    with pytest.raises(InputError, match="--encoding"):
        read("a,b\né,1\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n,\n", "has a header but no rows"),
        ("1.5,2\n3.5,4\n", "holds numbers, not column names"),
        ("a,a\n1,2\n", "2 columns are named `a`"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "row 3 .* has 2 cells where the header has 3"),
        ("a,b\n1,x\n12,50,y\n2,z\n", "row 3 .* has 3 cells .* put quotes"),
        ('a,b\n1,x\n2,"y\n3,z\n', "row 3 .* never closed"),
        (b"\x00\x01\x02\xff" * 50, "is not Excel, Parquet or text"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-12], "cut short"),
        (b"PAR1 and no more", "cut short"),
        (b"\xd0\xcf\x11\xe0 and no more", "no Excel workbook"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content)
    assert "\n" not in str(refusal.value)


def test_a_missing_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match=r"no column `Amout`; did you mean `Amount`\?"):
        read("Amount,b\n1,2\n", columns=["Amout"])


def test_a_path_with_no_table(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent\.csv"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder with no Parquet files"):
        read_table(tmp_path)


def test_a_zip_must_hold_one_table(tmp_path):
    path = tmp_path / "data.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("README.txt", "__MACOSX/._train.csv", "train.csv"):
            archive.writestr(name, "a,b\n1,2\n")
    assert column_names(path) == ["a", "b"]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("test.csv", "a\n1\n")
    with pytest.raises(InputError, match=r"holds `train\.csv`, `test\.csv`"):
        read_table(path)


def test_the_limit_on_columns(read):
    with pytest.raises(InputError, match="the limit is 20,000"):
        read(",".join(f"c{at}" for at in range(MAX_COLUMNS + 1)) + "\n")


@pytest.mark.parametrize("rows_above", [0, 300])
def test_the_limit_on_a_cell(read, rows_above):
    start = "a,b\n" + "y,1\n" * rows_above
    assert len(read(start + "x" * MAX_CELL_CHARACTERS + ",1\n")["a"][-1]) == MAX_CELL_CHARACTERS
    with pytest.raises(InputError, match=f"row {rows_above + 2}.* limit of 100,000 characters"):
        read(start + "x" * (MAX_CELL_CHARACTERS + 1) + ",1\n")


def test_the_limit_on_a_line(read):
    with pytest.raises(InputError, match="a line over the limit"):
        read("x" * (MAX_LINE_CHARACTERS + 1))


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"nan_inf_to_errors": True}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
        return tmp_path / "book.xlsx"

    return save


def test_choosing_a_sheet(workbook):
    path = workbook(Cover=[["Report"]], March=[["a", "b"], [1, 2]], April=[["a", "b"], [3, 4]])
    with pytest.warns(InputWarning, match="sheet `March`.* --sheet to read `April`"):
        assert read_table(path)["a"].tolist() == [1]
    assert read_table(path, ReadOptions(sheet="april"))["a"].tolist() == [3]
    with pytest.raises(InputError, match="no sheet `Apirl`; did you mean `April`"):
        read_table(path, ReadOptions(sheet="Apirl"))


def test_no_decimal_mark_applies_to_a_sheets_true_numbers(workbook):
    path = workbook(Data=[["a", "b"], [1.234, "x"], ["12,5", "y"], ["1.234", "z"]])
    assert read_table(path)["a"].tolist() == [1.234, 12.5, 1234]


def test_an_error_in_a_sheet_is_a_bad_cell(workbook):
    path = workbook(Data=[["a", "b"], [1.5, "x"], [float("inf"), "y"], [2.5, "z"]])
    with pytest.raises(InputError, match="column `a`, row 3: `#DIV/0!`"):
        read_table(path)
