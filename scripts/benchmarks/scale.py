"""Time and peak memory of whole commands, as the table grows tenfold."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import csloss
from benchmarks.timing import duration, markdown

SIZES = (3_000_000, 30_000_000)
_PART_ROWS = 1_000_000
_COSTS = {"target": "fraud", "cost_fn": "amount", "cost_fp": 3, "cost_tp": 3}
_COMMANDS = {
    "train": ["train", "--data=table", "--out=model", "--overwrite"]
    + [f"--{name.replace('_', '-')}={value}" for name, value in _COSTS.items()],
    "decide": ["decide", "model", "table", "--out=out.parquet"],
    "decide --capacity": [
        "decide",
        "model",
        "table",
        "--out=out.parquet",
        "--capacity=flag=500/day",
        "--time=time",
    ],
    "lightning fit": ["lightning", "fit", "--data.path=table"]
    + [f"--data.{name}={value}" for name, value in _COSTS.items()],
}
# A child's peak starts at its parent's size, so a small process stands between.
_MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def growth():
    measured = []
    with tempfile.TemporaryDirectory() as name:
        folder, written = Path(name), 0
        (folder / "table").mkdir()
        for n_rows in SIZES:
            for part in range(written, written := n_rows // _PART_ROWS):
                cards = csloss.simulate_cards(_PART_ROWS, seed=part)
                cards.to_parquet(folder / "table" / f"{part:03d}.parquet")
            measured.append([measured_run(folder, args) for args in _COMMANDS.values()])
    return growth_table(_COMMANDS, measured)


def growth_table(commands, measured):
    rows = [
        [f"`{name}`", *_shown(*small), *_shown(*large), f"{large[0] / small[0]:.1f}x"]
        for name, small, large in zip(commands, *measured, strict=True)
    ]
    sizes = [label for size in SIZES for label in (f"{size // 10**6} million rows", "peak")]
    return markdown(["command", *sizes, "time grows"], rows)


def measured_run(folder, args):
    command = [sys.executable, "-c", _MEASURED, sys.executable, "-m", "csloss", *args]
    start = time.perf_counter()
    ran = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    unit = 1 if sys.platform == "darwin" else 1_024
    return time.perf_counter() - start, int(ran.stdout.split()[-1]) * unit


def _shown(seconds, peak):
    return duration(seconds), f"{peak / 1e9:.2f} GB"
