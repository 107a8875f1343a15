import json
import pickle

import numpy as np
import pandas as pd
import pytest

from csloss import InputError
from csloss.tables import column_names

READ = {
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.DataFrame(columns=column_names(path)),
}
FAULTS = {
    3: ("amount", "abc", "`abc` is not a number"),
    4: ("amount", None, "`amount` is missing"),
    9: ("amount", "inf", "is infinite"),
    50: ("amount", "5%", "has a %"),
    51: ("time", "2026-02-30", "is not a date"),
    52: ("time", None, "`time` is missing"),
    70: ("time", "2026-01-01T10:00Z", "has a zone"),
    399: ("distance_km", "1 + 1", "is not a number"),
}


def write(frame, path):
    writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    writers[path.suffix](path, index=False)
    return path


@pytest.fixture(scope="module")
def dirty(new_cards):
    rows = new_cards[:400].astype({"amount": "str", "time": "str", "distance_km": "str"})
    for at, (name, cell, _) in FAULTS.items():
        rows.loc[at, name] = cell
    return rows


@pytest.mark.parametrize("form", [".csv", ".parquet", ".xlsx", None])
def test_the_rest_are_decided_as_if_the_bad_were_not_there(
    policy, new_cards, dirty, form, tmp_path
):
    data, aside = write(dirty, tmp_path / f"rows{form}") if form else dirty, []
    how = {"capacity": {"flag": "3/day"}, "time": "time", "reasons": True}
    with pytest.raises(InputError, match="row") as refused:
        policy.decide(data, **how)
    assert str(pickle.loads(pickle.dumps(refused.value))) == str(refused.value)
    decided = policy.decide(data, bad_rows=aside.append, **how)
    clean = policy.decide(new_cards[:400].drop(index=list(FAULTS)), **how)
    pd.testing.assert_frame_equal(decided.set_axis(clean.index), clean, rtol=1e-4)
    assert clean["action"].nunique() == 2
    bad = pd.concat(aside)
    assert list(bad) == ["row", "error", *dirty] and list(bad["ref"]) == list(
        dirty.ref[list(FAULTS)]
    )
    for (_, row), (name, cell, error) in zip(bad.iterrows(), FAULTS.values(), strict=True):
        assert error in row["error"] and (row[name] == cell if cell else pd.isna(row[name]))


def test_the_command_keeps_cells_and_ragged_lines_as_written(
    command, saved_policy, new_cards, tmp_path
):
    rows = new_cards[:200].astype({"amount": "str", "distance_km": "str"})
    rows.loc[5, ["amount", "distance_km"]] = ["1.50", "far"]
    rows.loc[6, ["amount", "distance_km"]] = ["much", "far"]
    lines = rows.to_csv(index=False).splitlines()
    lines[20] += ",more"
    lines[-1] = lines[-1][:25]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    args = ["decide", saved_policy, "rows.csv", "--out", "out.csv", "--json", "--set", "cost_fp=4"]
    assert command(*args)[0] == 2 and not (tmp_path / "out.csv").exists()
    assert command(*args, "--bad-rows", "out.csv")[0] == 2
    code, out, notices = command(*args, "--bad-rows", "bad.csv")
    assert (code, json.loads(out)["bad_rows"]) == (0, 4) and "Set 4 bad rows aside" in notices
    bad = pd.read_csv("bad.csv", dtype=str)
    assert list(bad["row"]) == ["7", "8", "21", "201"] and len(pd.read_csv("out.csv")) == 196
    assert bad["amount"][0] == "1.50" and list(bad.iloc[2:, 2]) == [lines[20], lines[-1]]
    assert "`much`" in bad["error"][1] and "`far`" in bad["error"][1]
    write(new_cards[:200], tmp_path / "rows.csv")
    assert command(*args, "--bad-rows", "bad.csv")[0] == 0 and pd.read_csv("bad.csv").empty


def test_faults_of_the_whole_table_still_stop_it(policy, new_cards, tmp_path):
    rows, aside = new_cards[:50], tmp_path / "bad.csv"
    for table in (rows.drop(columns="amount"), rows.assign(amount=[1] + [None] * 49)):
        with pytest.raises(InputError, match="amount"):
            policy.decide(table, bad_rows=aside)
    assert not aside.exists()
    assert policy.decide(rows[:1].assign(amount="x"), bad_rows=aside).empty
    assert len(pd.read_csv(aside)) == 1


def test_a_stray_cell_is_blamed_and_not_its_column(policy, new_cards):
    rows, aside = new_cards[:50].set_axis([7] * 50), []
    amounts = ["€1", *(f"${amount}" for amount in rows["amount"][1:])]
    flags = ["True", "maybe", *["True"] * 48]
    decided = policy.decide(rows.assign(amount=amounts, distance_km=flags), bad_rows=aside.append)
    assert list(decided["ref"]) == list(rows["ref"][2:]) and len(aside[0]) == 2


def test_a_cost_that_is_infinite_in_one_row_is_set_aside(policy, new_cards):
    rows, aside = new_cards[:20].assign(amount=np.arange(20.0)), []
    assert len(policy.with_costs(cost_fp="1 / amount").decide(rows, bad_rows=aside.append)) == 19
    assert "infinite in row 0" in aside[0]["error"].item()


@pytest.mark.parametrize("form", READ)
def test_a_header_alone_gives_an_empty_result(command, saved_policy, new_cards, form, tmp_path):
    for name, rows in (("none", new_cards[:0]), ("some", new_cards[:5])):
        file = write(rows, tmp_path / f"{name}.{form}")
        more = [
            "--letter",
            "--capacity",
            "flag=2%",
            "--set",
            "cost_fp=4",
            "--bad-rows",
            f"bad.{form}",
        ]
        for options in ([], more):
            assert (
                command("decide", saved_policy, file, "--out", f"{name}_out.{form}", *options)[0]
                == 0
            )
    none, some = (READ[form](f"{name}_out.{form}") for name in ("none", "some"))
    assert none.empty and list(none) == list(some) and "error" in READ[form](f"bad.{form}")
    assert form != "parquet" or none.dtypes.equals(some.dtypes)
    file = write(new_cards[:0].drop(columns="amount"), tmp_path / f"lacking.{form}")
    assert command("decide", saved_policy, file)[0] == 2


def test_an_empty_frame_gives_the_usual_columns_and_types(policy, cost_policy, new_cards):
    rows = new_cards.assign(ref=range(len(new_cards)))
    for one in (policy, cost_policy):
        expected = one.decide(rows[:5], reasons=True)[:0]
        pd.testing.assert_frame_equal(one.decide(rows[:0], reasons=True), expected)
