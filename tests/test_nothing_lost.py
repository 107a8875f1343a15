"""Inputs on which a row, a value or a saved policy could be lost without a word."""

import datetime
import os
import re
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import csloss
from csloss import InputError, InputWarning, ReadOptions, read_table
from csloss.cli import main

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


LONG_IDS = [1234567890123456789, 1234567890123456790, None]


@pytest.fixture
def with_ids(new_cards):
    def save(dtype):
        rows = pa.Table.from_pandas(new_cards[:3].drop(columns="ref"))
        pq.write_table(rows.append_column("ref", pa.array(LONG_IDS).cast(dtype)), "new.parquet")
        return "new.parquet"

    return save


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("dtype", [pa.decimal128(38, 0), pa.int64()], ids=str)
def test_an_id_keeps_every_digit_and_its_null(command, saved_policy, with_ids, dtype, suffix):
    assert command("decide", saved_policy, with_ids(dtype), "--out", f"out.{suffix}")[0] == 0
    written = read_table(f"out.{suffix}", kinds={"ref": "text"})["ref"]
    assert written.fillna("None").tolist() == list(map(str, LONG_IDS))


def test_an_id_that_is_also_a_feature_is_copied_as_written(policy, new_cards):
    new_cards[:2].assign(account_days=["0450", "7.50"]).to_csv("new.csv", index=False)
    assert policy.decide("new.csv", id="account_days")["account_days"].tolist() == ["0450", "7.50"]


@pytest.mark.filterwarnings("ignore")  # Lightning's advice on workers and loggers.
def test_lightning_keeps_ids_takes_missing_marks_and_remembers_zones(cards, new_cards, with_ids):
    cards[:1_500].to_csv("cards.csv", index=False, na_rep="N")
    fit = "fit --data.path=cards.csv --data.target=fraud --data.id=ref --data.missing=N"
    fit += " --data.cost_fn=amount --data.cost_fp=3 --trainer.max_epochs=1"
    main(["lightning", *fit.split()])
    [checkpoint] = Path().rglob("*.ckpt")
    predict = ["lightning", "predict", f"--ckpt_path={checkpoint}", "--out=out.parquet"]
    main([*predict, f"--data.predict_path={with_ids(pa.int64())}"])
    assert pq.read_table("out.parquet")["ref"].to_pylist() == LONG_IDS
    data = csloss.CostDataModule.load_from_checkpoint(checkpoint)
    with pytest.raises(InputError, match="`time`, row 0: the time has a zone"):
        data.encode(in_los_angeles(new_cards))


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
@pytest.mark.parametrize("more", ["", ",c,d"])
def test_a_code_far_down_a_column_of_numbers_is_refused_by_row(code, delimiter, more):
    text = f"zip,shop{more}\n" + f"10115,{'x' * 100}{more}\n" * 11_000 + f"{code},y{more}\n"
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


def test_every_command_takes_missing_marks(command, cards, new_cards):
    cards[:2_000].assign(merchant="A").to_csv("cards.csv", index=False, na_rep="-")
    new_cards.to_csv("new.csv", index=False, na_rep="-")
    for args in (
        ("train", "--data=cards.csv", "--target=fraud", *QUICK_OPTIONS, "--out=model"),
        ("decide", "model", "new.csv", "--out=out.csv"),
        ("monitor", "model", "new.csv"),
    ):
        code, _, notices = command(*args)
        assert code == 2 and "--missing" in notices
        assert command(*args, "--missing", "-", "--missing", "N")[0] in (0, 3)


@pytest.mark.parametrize(
    "spelled",
    [
        lambda seconds: pd.to_timedelta(seconds, unit="s"),
        lambda seconds: pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S"),
        lambda seconds: 100_000_000 + 9_973 * seconds,
    ],
    ids=["timedelta", "HH:MM:SS", "nine digits"],
)
def test_measurements_with_many_values_are_learned_from(spelled):
    rng = np.random.default_rng(0)
    seconds = rng.permutation(86_400)[:1_000]
    fraud = rng.random(1_000) < 0.3 * (seconds / 86_400) ** 3
    rows = pd.DataFrame({"price": spelled(seconds), "amount": 50.0, "fraud": fraud})
    policy = csloss.train(rows, "fraud", **QUICK)
    ends = rows.iloc[[seconds.argmin(), seconds.argmax()]]
    assert policy.decide(ends)["action"].tolist() == ["pass", "flag"]
    assert [policy.decide_one(row)["action"] for row in ends.to_dict("records")] == ["pass", "flag"]


def in_los_angeles(rows, as_text=False):
    at = rows["time"].dt.tz_localize("America/Los_Angeles")
    return rows.assign(time=at.map(pd.Timestamp.isoformat) if as_text else at)


@pytest.fixture(scope="module")
def zoned_policy(cards):
    return csloss.train(
        in_los_angeles(cards), "fraud", **QUICK, time="time", capacity={"flag": "20/day"}
    )


@pytest.mark.parametrize("as_text", [False, True])
def test_times_of_the_other_sort_are_refused(saved_policy, zoned_policy, new_cards, as_text):
    plain, zoned = new_cards[:50], in_los_angeles(new_cards[:50], as_text)
    plain = plain.astype({"time": str}) if as_text else plain
    for policy, own, other, fault in (
        (csloss.load(saved_policy), plain, zoned, "has a zone"),
        (csloss.load(zoned_policy.save()), zoned, plain, "has no zone"),
    ):
        for call in policy.decide, partial(csloss.monitor, policy):
            with pytest.raises(InputError, match=f"`time`, row 0: the time {fault}"):
                call(other)
        with pytest.raises(InputError, match=f"`time`: the time {fault}"):
            policy.decide_one(other.iloc[0].to_dict())
        own = own.assign(time=own["time"].mask(own.index == 3))
        one_by_one = [policy.decide_one(row)["proba"] for row in own.to_dict("records")]
        np.testing.assert_allclose(one_by_one, policy.decide(own)["proba"], rtol=1e-5)


def test_a_history_with_times_of_the_other_sort_is_refused(cards):
    log = cards.assign(card=cards.index % 200)
    past, new = log[:5_000], log[5_000:]
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        policy = csloss.train(past, "fraud", **QUICK, time="time", entity=["card"], id="ref")
        assert policy.decide(new, history=past)["ref"].equals(new["ref"])
    for call in policy.live, lambda history: policy.decide(new, history=history):
        with pytest.raises(
            InputError, match=r"in the history: column `time`, row 0: .* has a zone"
        ):
            call(in_los_angeles(past))


def test_a_format_1_policy_still_reads_a_zone_as_utc():
    policy, rows = csloss.load(FORMAT_1 / "blend"), read_table(FORMAT_1 / "rows.csv")
    in_tokyo = rows.assign(time=rows["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    pd.testing.assert_frame_equal(policy.decide(in_tokyo), policy.decide(rows))


@pytest.mark.parametrize("as_text", [False, True])
def test_a_capacity_counts_days_as_written(zoned_policy, as_text):
    rows = csloss.simulate_cards(20_000, seed=3, days=10, fraud_odds=5)
    decided = zoned_policy.decide(in_los_angeles(rows, as_text), capacity={"flag": "20/day"})
    assert (decided["action"] == "flag").groupby(rows["time"].dt.day).sum().tolist() == [20] * 10


def test_training_counts_a_capacitys_days_as_written(cards):
    """These hours lie in one local day, and in two days of UTC."""
    rows = cards[cards["time"].dt.hour.between(12, 19) & (cards["time"].dt.day % 2 == 0)]
    plain, zoned = (
        csloss.train(table, "fraud", **QUICK, time="time", capacity={"flag": "3/day"}).decide(table)
        for table in (rows, in_los_angeles(rows))
    )
    flags = [(decided["action"] == "flag").sum() for decided in (plain, zoned)]
    assert 30 < flags[0] < 60 and 30 < flags[1] < 60  # 15 days of 3.


def test_true_and_false_stand_for_1_and_0(cards, new_cards):
    def with_online(rows):
        return rows.assign(online=(rows["channel"] == "online").astype(int)).drop(columns="channel")

    policy, rows = csloss.train(with_online(cards), "fraud", **QUICK), with_online(new_cards[:99])
    truths, expected = rows.astype({"online": bool}), policy.decide(rows)["proba"].tolist()
    truths.to_csv("new.csv", index=False)
    assert policy.decide(truths)["proba"].tolist() == expected
    assert policy.decide("new.csv")["proba"].tolist() == expected
    one_by_one = [policy.decide_one(row)["proba"] for row in truths.to_dict("records")]
    np.testing.assert_allclose(one_by_one, expected, rtol=1e-5)


def test_the_network_estimator_takes_no_row_for_a_total():
    X = np.random.default_rng(0).normal(size=(300, 2))
    network = csloss.CostSensitiveMLPClassifier(cost_fn=5, cost_fp=1, hidden=(4,), random_state=0)
    network.fit(X, X[:, 0] + np.sin(np.arange(300)) > 0)
    assert network.predict(np.array([[1, 1], [2, 2], [3, 3], [6, 6]])).tolist() == [True] * 4


def test_the_network_estimator_remembers_zones(new_cards):
    X, y = new_cards[["time", "device_score"]][:600], new_cards["fraud"][:600]
    network = csloss.CostSensitiveMLPClassifier(cost_fn=5, cost_fp=1, hidden=(4,)).fit(X, y)
    with pytest.raises(InputError, match="the time has a zone"):
        network.predict(in_los_angeles(X))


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


def test_a_polars_frame_trains_as_its_pandas_twin(new_cards):
    def results(rows):
        X, y = rows[["time", "amount", "merchant"]], rows["fraud"].to_numpy()
        network = csloss.CostSensitiveMLPClassifier(loss="bce", hidden=(4,), random_state=0)
        data = csloss.CostDataModule.from_arrays(X, y, cost_fn="amount", cost_fp=3)
        return (
            csloss.train(rows, "fraud", **QUICK).decide(rows)["proba"].tolist(),
            network.set_params(cost_fn="amount", cost_fp=3).fit(X, y).predict_proba(X).tolist(),
            data.in_features,
            data.encode(X).tolist(),
        )

    assert results(pl.from_pandas(new_cards[:1_000])) == results(new_cards[:1_000])


@on_posix
def test_saves_and_loads_side_by_side_always_meet_one_whole_policy(monkeypatch):
    policies = [csloss.load(FORMAT_1 / name) for name in ("blend", "cost")]
    monkeypatch.setattr("csloss.report.page.page", lambda evidence, _: str(evidence))
    together = threading.Barrier(3, timeout=60)

    def save(policy):
        together.wait()
        policy.save("model", overwrite=True)

    def load(saves):
        together.wait()
        while not all(save.done() for save in saves):
            csloss.load("model")

    pages = {p.scorer.model.graph: (p.save() / "report.html").read_text() for p in policies}
    policies[0].save("model")
    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            saves = [pool.submit(save, policy) for policy in policies]
            load(saves)
            assert [save.result() for save in saves] == [None, None]
            assert (
                Path("model/report.html").read_text()
                == pages[csloss.load("model").scorer.model.graph]
            )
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


@on_posix
@pytest.mark.parametrize(
    ("command", "factor", "buffered", "code"),
    [("monitor", 1, False, 0), ("monitor", 1_000, True, 3), ("decide", 1, True, 0)],
)
def test_a_reader_that_leaves_early_changes_no_exit_code(command, factor, buffered, code):
    rows = pd.read_csv(FORMAT_1 / "rows.csv")
    rows.assign(amount=rows.amount * factor).to_csv("rows.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONUNBUFFERED": "" if buffered else "1"}
    ran = csloss_process(command, FORMAT_1 / "blend", "rows.csv", stdout=writer, env=env)
    os.close(writer)
    assert ran.returncode == code and "Error" not in ran.stderr
