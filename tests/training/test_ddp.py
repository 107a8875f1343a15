"""Two CPU processes on loopback: as one node by Lightning's flags, and as two nodes."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from csloss import CostDataModule, CostSensitiveMLP
from csloss.cli import main

HERE = Path(__file__).parent
PATIENCE_S = 600  # Only a hang takes this long.


def run_together(*jobs):
    """Each job is Python's arguments, a folder and more environment. Gives what each printed."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    env = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
    }
    started = []
    try:
        for arguments, folder, more in jobs:
            with (folder / "out.txt").open("w") as out, (folder / "err.txt").open("w") as err:
                place = {"cwd": folder, "env": env | more, "start_new_session": True}
                command = [sys.executable, *map(str, arguments)]
                started.append(subprocess.Popen(command, stdout=out, stderr=err, **place))
        for process, (_, folder, _) in zip(started, jobs, strict=True):
            assert process.wait(PATIENCE_S) == 0, (folder / "err.txt").read_text()
    finally:
        for process in started:
            if process.returncode != 0:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    return [(folder / "out.txt").read_text() for _, folder, _ in jobs]


def write_parts(table, folder):
    folder.mkdir()
    for n, (start, stop) in enumerate([(0, 100), (100, 2_300), (2_300, None)]):
        table[start:stop].to_parquet(folder / f"{n}.parquet", index=False)


def test_one_node_by_lightnings_flags(cards, tmp_path, new_trainer):
    write_parts(cards, tmp_path / "parts")
    line = "-m csloss lightning fit --data.path parts --trainer.accelerator cpu --config"
    arguments = [*line.split(), HERE.parents[1] / "configs" / "ddp.yaml"]
    [printed] = run_together((arguments, tmp_path, {}))
    [saved] = tmp_path.rglob("*.ckpt")
    assert [Path(line) for line in printed.splitlines() if line.endswith(".ckpt")] == [saved]
    model, data = (kind.load_from_checkpoint(saved) for kind in (CostSensitiveMLP, CostDataModule))
    logged = pd.read_csv(next(tmp_path.rglob("metrics.csv"))).dropna(subset="val_loss")
    [alone] = new_trainer().validate(model, data, verbose=False)
    assert alone["val_cost"] == pytest.approx(logged.val_cost[logged.val_loss.idxmin()])
    assert alone["val_savings"] > 0.2


@pytest.fixture(scope="module")
def nodes(cards, tmp_path_factory):
    root = tmp_path_factory.mktemp("nodes")
    # With the positives last, the first process reads one class only.
    write_parts(cards.sort_values("fraud"), root / "parts")
    write_parts(cards.assign(amount=cards.amount.mask(cards.index == 2_900)), root / "gap")
    cards.to_parquet(root / "one_group.parquet")
    cards.to_csv(root / "cards.csv", index=False)
    folders = [root / "node0", root / "node1"]
    for folder in folders:
        folder.mkdir()
    script = [HERE / "on_each_node.py"]
    run_together(*((script, folder, {"NODE_RANK": str(n)}) for n, folder in enumerate(folders)))
    return folders


@pytest.fixture
def found(nodes):
    first, second = (json.loads((node / "found.json").read_text()) for node in nodes)
    assert first == second
    return first


def test_money_counts_each_row_once(found):
    assert found["metric"] == 111
    assert found["padded"] == [111, 1_004, 16_777_217]


@pytest.mark.parametrize("name", ["uneven", "empty share"])
def test_two_nodes_prepare_and_measure_as_one_process(name, found, nodes, new_trainer, monkeypatch):
    monkeypatch.chdir(nodes[0])
    saved, together = f"../{name}.ckpt", found[name]
    model, data = (kind.load_from_checkpoint(saved) for kind in (CostSensitiveMLP, CostDataModule))
    assert new_trainer().test(model, data, verbose=False)[0] == pytest.approx(together["test"])
    alone = CostDataModule(**together["data"]["settings"])
    new_trainer(max_steps=1).fit(CostSensitiveMLP(recipe=model.hparams.recipe), alone)
    assert alone.in_features == model.in_features
    assert alone.state_dict() == together["data"]


def test_even_passes_are_split_between_the_processes(found):
    assert found["empty share"]["steps"] == pytest.approx(2 * 3_000 * 0.65 / 2 / 50, abs=3)


@pytest.mark.parametrize("table", ["parts", "one_group.parquet", "cards.csv"])
def test_one_process_writes_all_decisions_in_order(table, nodes):
    root = nodes[0].parent
    paths = ["--ckpt_path", str(root / "uneven.ckpt"), "--data.predict_path", str(root / table)]
    main(["lightning", "predict", *paths])
    alone, together = pd.read_csv("decisions.csv"), pd.read_csv(nodes[0] / f"{table}.csv")
    pd.testing.assert_frame_equal(together, alone, atol=1e-4)
    assert len(together) == 3_000 and not list(nodes[1].glob("*.csv"))


def test_a_bad_row_in_one_share_stops_every_process(found):
    assert "`amount` is missing in row 2901" in found["error"]
