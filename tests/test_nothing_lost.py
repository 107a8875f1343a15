"""Inputs on which a row, a value or a saved policy could be lost without a word."""

import datetime
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import csloss
from csloss import InputError, InputWarning, ReadOptions, read_table

FORMAT_1 = Path(__file__).parent / "fixtures" / "policy_v1"
QUICK = {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3, "model": "linear", "folds": 2}
QUICK_OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs locks and limits on files")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="table.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def part(name, **columns):
    path = Path("parts", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def test_every_part_of_a_folder_is_read():
    for n, name in enumerate(["a.parquet", "b.parquet.gzip", "part-0-x.c000"]):
        part(name, n=[n])
    assert read_table("parts")["n"].tolist() == [0, 1, 2]


def test_a_column_that_the_first_part_lacks_is_kept():
    part("a.parquet", n=[1])
    part("b.parquet", n=[2], shop=["A"], fee=[3])
    table = read_table("parts")
    assert table.loc[2].tolist() == [2, "A", 3]
    assert table.loc[1].isna().tolist() == [False, True, True]


@pytest.mark.parametrize("folder", ["parts", "parts/data"])
@pytest.mark.parametrize(
    ("log", "name"),
    [(".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_folder_that_keeps_superseded_files_is_refused(log, name, folder):
    part("data/a.parquet", n=[1])
    Path("parts", log).parent.mkdir()
    Path("parts", log).touch()
    with pytest.raises(InputError, match=f"{name} table"):
        read_table(folder)


def test_a_spark_timestamp_for_never_keeps_its_year():
    never = datetime.datetime(9999, 12, 31)
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"until": [never]}), "t.parquet", **options)
    assert read_table("t.parquet")["until"].tolist() == [never]


def test_a_shop_named_total_fitness_is_a_row():
    table = read_table(saved("shop,amount,age\nA,10.5,30\nB,20,40\nTotal Fitness,30.5,900\n"))
    assert table["amount"].tolist() == [10.5, 20, 30.5]


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("code", ["02134", "1234567890123456789"])
def test_a_code_far_down_a_column_of_numbers_is_refused_by_row(code, delimiter):
    text = "zip,shop\n" + f"10115,{'x' * 100}\n" * 11_000 + f"{code},y\n"
    with pytest.raises(InputError, match=f"`zip`, row 11002: `{code}` is a code"):
        read_table(saved(text.replace(",", delimiter)))


def test_a_question_mark_among_numbers_is_missing():
    assert read_table(saved("a,b\n1.5,x\n?,?\n2.5,x\n")).fillna(0).to_dict("list") == {
        "a": [1.5, 0, 2.5],
        "b": ["x", "?", "x"],
    }


@pytest.mark.parametrize("mark", "N-")
def test_other_marks_for_a_missing_number_can_be_declared(mark):
    file = saved(f"a,b\n1.5,Y\n{mark},{mark}\n2.5,Y\n")
    with pytest.raises(InputError, match=f"row 3: `{mark}`.*--missing"):
        read_table(file)
    table = read_table(file, ReadOptions(missing=[mark])).fillna(0)
    assert table.to_dict("list") == {"a": [1.5, 0, 2.5], "b": ["Y", mark, "Y"]}


def test_durations_and_times_of_day_are_seconds():
    spelled = ["01:02:03", "26:00:00.5", "1 days 00:00:01", "-00:01:00", "09:30", "12:30 AM"]
    table = read_table(saved("\n".join(["a,b", *(f"{cell},x" for cell in spelled)])))
    assert table["a"].tolist() == [3723, 93_600.5, 86_401, -60, 34_200, 1800]
    part("a.parquet", wait=[datetime.timedelta(minutes=2)], at=[datetime.time(1, 0, 1)])
    assert read_table("parts").loc[1].tolist() == [120, 3601]


def test_russian_text_is_refused_or_right():
    file = saved("city,amount\nМосква,1.5\n".encode("cp1251"))  # noqa: RUF001
    with pytest.raises(InputError, match="--encoding"):
        read_table(file)
    assert read_table(file, ReadOptions(encoding="cp1251"))["city"].tolist() == ["Москва"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf_16"])
def test_any_encoding_but_utf_8_is_named(encoding):
    with pytest.warns(InputWarning, match=f"as {encoding} text"):
        assert read_table(saved("a,b\nMüller,1\n".encode(encoding)))["a"].tolist() == ["Müller"]


def workbook(spoil):
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["shop", "fee", "n"], ["A", 1, 7], ["B", 2, 8], ["C", 3, 9]]):
            sheet.write_row(at, 0, row)
        spoil(sheet)
    return "book.xlsx"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sheet: sheet.write_formula("B3", "=B2*2"), "B3 was never calculated"),
        (lambda sheet: sheet.write_formula("B3", "=B2*2", None, ""), "B3 was never calculated"),
        (lambda sheet: sheet.merge_range("A2:A3", "A"), "A3 is merged"),
        (lambda sheet: sheet.write_formula("A4", "=Z9", None, "#REF!"), "`#REF!` in cell A4"),
    ],
)
def test_a_sheets_cell_with_no_value_of_its_own_is_named(spoil, message):
    with pytest.raises(InputError, match=message):
        read_table(workbook(spoil))
    assert read_table("book.xlsx", columns=["n"])["n"].tolist() == [7, 8, 9]


def test_an_arff_file_is_refused_as_one():
    head = "% Cards\n@RELATION cards\n" + "".join(f"@attribute f{n} real\n" for n in range(3))
    with pytest.raises(InputError, match="is an ARFF file"):
        read_table(saved(head + "@data\n1,2,3\n", "cards.arff"))


def test_a_polars_frame_is_decided_as_its_pandas_twin(policy, new_cards):
    pd.testing.assert_frame_equal(
        policy.decide(pl.from_pandas(new_cards)), policy.decide(new_cards)
    )


@on_posix
def test_saves_and_loads_side_by_side_always_meet_one_whole_policy(monkeypatch):
    policies = [csloss.load(FORMAT_1 / name) for name in ("blend", "cost")]
    monkeypatch.setattr("csloss.report.page.page", lambda evidence: str(evidence))
    together = threading.Barrier(3, timeout=60)

    def save(policy):
        together.wait()
        policy.save("model", overwrite=True)

    def load(saves):
        together.wait()
        while not all(save.done() for save in saves):
            csloss.load("model")

    policies[0].save("model")
    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            saves = [pool.submit(save, policy) for policy in policies]
            load(saves)
            assert [save.result() for save in saves] == [None, None]
            assert Path("model/report.html").read_text() == str(csloss.load("model").evidence)
            assert len(list(Path("model").iterdir())) == 3


def csloss_process(*args, before="", **streams):
    code = f"import sys, csloss.cli; {before}\ncsloss.cli.main(sys.argv[1:])"
    command = [sys.executable, "-c", code, *map(str, args)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **streams)


@on_posix
@pytest.mark.parametrize(
    ("options", "size"), [((), 100), (("--out", "out.xlsx"), 100), (("--out", "out.xlsx"), 6_900)]
)
def test_a_full_disk_is_one_line(options, size):
    full = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    rows = pd.read_csv(FORMAT_1 / "rows.csv")[:3]
    rows.to_csv("rows.csv", index=False)
    with Path("printed").open("w") as printed:
        args = ("decide", FORMAT_1 / "blend", "rows.csv", *options)
        ran = csloss_process(*args, before=full, stdout=printed)
    assert ran.returncode == 2
    assert re.fullmatch("error: .*File too large\n", ran.stderr)
    assert sorted(os.listdir()) == ["printed", "rows.csv"]  # noqa: PTH208
