import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import csloss

COSTS = ("--target", "fraud", "--cost-fn", "amount", "--cost-fp", 3, "--cost-tp", 3)
QUICK = ("train", "--data", "cards.csv", *COSTS, "--model", "linear")


@pytest.fixture(autouse=True)
def files(cards, new_cards, tmp_path):
    cards.to_csv(tmp_path / "cards.csv", index=False)
    new_cards.to_csv(tmp_path / "new.csv", index=False)


def test_help_loads_no_heavy_library():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "csloss", "train", "--help"],
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"torch", "sklearn", "pandas", "lightning"}
    assert "cost-fn" in ran.stdout


def test_the_script_trains_on_simulated_cards_and_ends_with_its_table(tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "train.py"
    args = [sys.executable, script, "--loss", "cost", "--folds", "2"]
    ran = subprocess.run(args, capture_output=True, encoding="utf-8", cwd=tmp_path, check=True)
    rows = [line.split("  ")[0] for line in ran.stdout.splitlines()[-3:]]
    assert rows == ["cost loss", "cross-entropy at 0.5", "cross-entropy + decision layer"]
    assert "Simulated" in ran.stderr and "Training" in ran.stderr
    assert "score" in csloss.load(tmp_path / "runs" / "1").decide(csloss.simulate_cards(5))


def test_a_file_as_excel_saves_it_in_germany_trains_alike(command, cards):
    totals = pd.DataFrame([{"time": "Total", "amount": round(cards["amount"].sum(), 2)}])
    saved = pd.concat([cards.astype({"fraud": str, "recent_purchases": str}), totals])
    saved.to_csv("de.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    clean = json.loads(command(*QUICK, "--json")[1])
    german = json.loads(command(*QUICK, "--json", "--data", "de.csv")[1])
    assert (clean["folder"], german["folder"]) == (str(Path("runs/1")), str(Path("runs/2")))
    assert (german["rows"], german["saved"]) == (clean["rows"], clean["saved"])


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_decide_writes_what_python_gives(command, saved_policy, policy, new_cards, suffix):
    assert command("decide", saved_policy, "new.csv", "--out", f"out.{suffix}")[0] == 0
    written = csloss.read_table(f"out.{suffix}").reset_index(drop=True)
    expected = policy.decide(new_cards, reasons=True)
    pd.testing.assert_frame_equal(written, expected, check_dtype=False)


def test_decide_prints_row_numbers_where_there_is_no_id(command, saved_policy, new_cards):
    new_cards.drop(columns="ref").to_csv("new.csv", index=False)
    _, out, _ = command("decide", saved_policy, "new.csv", "--capacity", "flag=7", "--no-reasons")
    decided = pd.read_csv(io.StringIO(out))
    assert decided["row"].tolist() == list(range(2, 3_002))
    assert (decided["action"] == "flag").sum() == 7 and "reason" not in decided


def test_set_decides_again_and_gives_a_verdict(command, saved_policy):
    args = ("--set", "cost_fp=100", "--out", "out.csv", "--json")
    _, out, notices = command("decide", saved_policy, "new.csv", *args)
    assert json.loads(out)["what_if"]["verdict"] == "better" and "95%" in notices


def test_monitor_exits_with_3_on_an_alarm(command, saved_policy, new_cards):
    code, out, _ = command("monitor", saved_policy, "new.csv")
    assert code == 0 and out.startswith("No alarm")
    new_cards.assign(amount=new_cards["amount"] * 100).to_csv("cents.csv", index=False)
    code, out, _ = command("monitor", saved_policy, "cents.csv", "--json")
    assert code == 3 and json.loads(out)["columns"]["amount"]["alarm"]


def test_compare_prints_its_tables_and_draws_the_plot(command):
    code, out, _ = command("compare", "--data", "cards.csv", *COSTS, "--folds", 2)
    assert code == 0 and out.count("network + rule") == 2
    assert Path("runs/1/compare.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--cost-fn", "amout"), "no column `amout`; did you mean `amount`?"),
        (("--cost-fn", "__import__('os')"), "more than arithmetic"),
        (("--exclude", "channel,merchnt"), "did you mean `merchant`?"),
        (("--data", "absent.csv"), "cannot read absent.csv"),
        (("--data", "empty.csv"), "is empty"),
        (("--out", "cards.csv"), "would change the input"),
        (("--out", "empty.csv/model"), "not a writable folder"),
        (("--out", "."), "--overwrite"),
        (("--capacity", "100"), "NAME=VALUE"),
    ],
)
def test_a_users_error_is_one_line_and_leaves_nothing(command, args, message, tmp_path):
    Path("empty.csv").touch()
    before = set(tmp_path.iterdir())
    code, out, notices = command(*QUICK, *args)
    assert (code, out) == (2, "") and message in notices and notices.count("\n") == 1
    assert set(tmp_path.iterdir()) == before


def test_a_failed_decide_keeps_the_old_output_and_the_input(command, saved_policy, new_cards):
    bad = new_cards.astype({"amount": object})
    bad.loc[2_900, "amount"] = "12x"
    bad.to_csv("bad.csv", index=False)
    Path("out.csv").write_text("old")
    code, _, notices = command("decide", saved_policy, "bad.csv", "--out", "out.csv")
    assert code == 2 and "`amount`, row 2902" in notices
    assert Path("out.csv").read_text() == "old" and not list(Path().glob(".*"))
    assert (
        "would change the input"
        in command("decide", saved_policy, "new.csv", "--out", "new.csv")[2]
    )
