import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import csloss
from csloss import InputError
from csloss.files import atomic_path

FIXTURE = Path(__file__).parents[1] / "fixtures" / "policy_v1"

IN_A_NEW_PROCESS = """
import json, sys, pandas as pd, csloss
policy, rows = csloss.load(sys.argv[1]), pd.read_parquet(sys.argv[2])
one_by_one = [policy.decide_one(row)["action"] for row in rows.to_dict("records")]
heavy = {"torch", "lightning", "sklearn"} & set(sys.modules)
print(json.dumps([policy.decide(rows)["action"].tolist(), one_by_one, list(heavy)]))
"""

# The process dies, with no clean-up, in place of its nth rename.
KILLED_WHILE_SAVING = """
import itertools, os, sys, csloss, csloss.report.page
csloss.report.page.page = lambda *_: "new"
policy, calls, rename = csloss.load(sys.argv[1]), itertools.count(), os.replace
os.replace = lambda *paths: os._exit(9) if next(calls) == int(sys.argv[3]) else rename(*paths)
policy.save(sys.argv[2], overwrite=True)
"""


def python(code, *args):
    return subprocess.run([sys.executable, "-c", code, *map(str, args)], capture_output=True)


@pytest.mark.parametrize("name", ["policy", "cost_policy"])
def test_a_new_process_decides_alike_with_no_training_library(name, new_cards, tmp_path, request):
    policy = request.getfixturevalue(name)
    new_cards.to_parquet(tmp_path / "new.parquet")
    ran = python(IN_A_NEW_PROCESS, policy.save(tmp_path / "model"), tmp_path / "new.parquet")
    actions = policy.decide(new_cards)["action"].tolist()
    assert json.loads(ran.stdout) == [actions, actions, []]


@pytest.mark.parametrize(
    ("version", "name"), [(1, "blend"), (1, "cost"), (2, "blend"), (2, "cost"), (2, "history")]
)
def test_a_released_policy_opens_whole(version, name, tmp_path):
    folder = FIXTURE.with_name(f"policy_v{version}")
    policy, rows = csloss.load(folder / name), folder / "rows.csv"
    past = {"history": folder / "past.csv"} if name == "history" else {}
    stored = pd.read_csv(folder / f"{name}.csv").drop(columns="reason", errors="ignore")
    decided = policy.decide(rows, reasons=True, **past).reset_index(drop=True)
    pd.testing.assert_frame_equal(
        decided[list(stored)].astype(stored.dtypes), stored, rtol=1e-4, atol=1e-5
    )
    assert (decided.reason.fillna("") != "").equals(decided.action != "pass")
    assert csloss.monitor(policy, rows, **past)["labelled_rows"] == len(stored)
    again = csloss.load(policy.save(tmp_path / "again"))
    assert again.evidence == policy.evidence
    assert again.decide(rows, reasons=True, **past).reset_index(drop=True).equals(decided)


@pytest.mark.parametrize("name", ["blend", "cost"])
def test_a_format_1_policy_explains_and_monitors_as_it_did(name, tmp_path):
    """`said.json` is what 0.1.0 gave."""
    said, rows = json.loads((FIXTURE / "said.json").read_text())[name], FIXTURE / "rows.csv"
    opened = csloss.load(FIXTURE / name)
    for policy in (opened, csloss.load(opened.save(tmp_path / "again"))):
        decided, watched = policy.decide(rows, reasons=True), csloss.monitor(policy, rows)
        assert decided.reason[decided.action != "pass"].tolist() == said["reasons"]
        for check, figures in said["monitor"].items():
            assert watched[check] == pytest.approx(figures, abs=1e-4)


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_while_saving_leaves_the_old_policy(saved_policy, tmp_path, renames):
    old = shutil.copytree(saved_policy, tmp_path / "old")
    assert python(KILLED_WHILE_SAVING, FIXTURE / "blend", old, renames).returncode == 9
    assert csloss.load(old).evidence == csloss.load(saved_policy).evidence
    assert (old / "report.html").read_bytes() == (saved_policy / "report.html").read_bytes()


def test_saving_replaces_nothing_unasked(saved_policy, cost_policy, tmp_path):
    folder = shutil.copytree(saved_policy, tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        cost_policy.save(folder)
    with pytest.raises(InputError, match="is a file"):
        cost_policy.save(folder / "notes.txt", overwrite=True)
    cost_policy.save(folder, overwrite=True)
    assert sorted(file.suffix for file in folder.iterdir()) == [".html", ".json", ".onnx", ".txt"]
    assert csloss.load(folder).evidence == cost_policy.evidence


@pytest.mark.parametrize(
    ("pattern", "harm", "message"),
    [
        ("*.json", lambda data: data[:500], "damaged"),
        ("*.json", lambda data: b"[]", "damaged"),
        ("*.json", lambda data: data.replace(b'"3.0"', b'"8.0"'), "changed after saving"),
        ("*.json", lambda data: data.replace(b'"format": 2', b'"format": 3'), "newer csloss"),
        ("*.json", None, "not a saved policy"),
        ("*.onnx", lambda data: data[:-9] + b"123456789", "changed after saving"),
        ("*.onnx", None, "damaged"),
    ],
)
def test_a_damaged_or_newer_policy_is_refused(saved_policy, tmp_path, pattern, harm, message):
    [file] = shutil.copytree(saved_policy, tmp_path / "model").glob(pattern)
    file.write_bytes(harm(file.read_bytes())) if harm else file.unlink()
    with pytest.raises(InputError, match=message):
        csloss.load(file.parent)


@pytest.mark.parametrize("exists", [True, False])
def test_the_next_save_clears_what_a_killed_one_left(saved_policy, tmp_path, exists):
    folder = shutil.copytree(saved_policy, tmp_path / "model") if exists else tmp_path / "model"
    assert python(KILLED_WHILE_SAVING, FIXTURE / "blend", folder, 0).returncode == 9
    assert list(tmp_path.rglob(".*"))
    csloss.load(saved_policy).save(folder, overwrite=exists)
    assert not list(tmp_path.rglob(".*"))


def test_a_draft_is_cleared_only_once_its_writer_is_gone(tmp_path):
    abandoned = tmp_path / ".0123456789ab.partial.csv"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    with atomic_path(tmp_path / "out.csv") as slow:
        slow.write_text("slow")
        with atomic_path(tmp_path / "out.csv") as quick:
            quick.write_text("quick")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["slow"]


@pytest.mark.parametrize("name", ["policy", "cost_policy"])
def test_a_runtime_that_scores_otherwise_is_named(name, tmp_path, monkeypatch, request):
    folder = request.getfixturevalue(name).save(tmp_path / "model")
    run = onnxruntime.InferenceSession.run
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", lambda *args: [run(*args)[0] + 0.03])
    with pytest.raises(InputError, match=r"ONNX Runtime .* does not give the scores"):
        csloss.load(folder)


def test_format_1_trees_are_renumbered_for_an_older_runtime(monkeypatch):
    before = csloss.load(FIXTURE / "blend")
    monkeypatch.setattr(onnxruntime, "__version__", "1.23.2")
    after, rows = csloss.load(FIXTURE / "blend"), FIXTURE / "rows.csv"
    assert no_root_has_twins(after) and after.decide(rows).equals(before.decide(rows))


def test_a_runtime_that_is_too_old_is_named(saved_policy, monkeypatch):
    monkeypatch.setattr(onnxruntime, "__version__", "1.20.1")
    with pytest.raises(InputError, match=r"^ONNX Runtime 1\.20\.1 is too old"):
        csloss.load(saved_policy)


def test_no_root_has_two_children_of_one_number():
    """Older runtimes take such a tree for a leaf."""
    rng = np.random.default_rng(0)
    a = rng.integers(0, 3, 2_000)  # Each root parts a leaf of 0 from a branch of 1 and 2.
    rows = pd.DataFrame({"a": a, "y": rng.random(2_000) < np.array([0.2, 0.6, 0.7])[a]})
    policy = csloss.train(rows, "y", cost_fn=5, cost_fp=1, model="trees", folds=2)
    assert no_root_has_twins(policy)


def no_root_has_twins(policy):
    nodes = onnx.load_from_string(policy.scorer.model.graph).graph.node
    [trees] = (node for node in nodes if node.op_type == "TreeEnsemble")
    ids = {field.name: np.array(field.ints) for field in trees.attribute}
    return (ids["nodes_truenodeids"] != ids["nodes_falsenodeids"])[ids["tree_roots"]].all()
