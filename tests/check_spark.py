"""The manual's Spark recipe, in local mode. It needs pyspark and Java, so run it by name."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import csloss

EXAMPLES = runpy.run_path(str(Path(__file__).with_name("test_examples.py")))
LOCAL = "--master local[2] --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=2"


@pytest.mark.filterwarnings("ignore")
def test_partitions_decide_as_one_run_does(tmp_path, monkeypatch, capsys):
    EXAMPLES["test_page"](EXAMPLES["ROOT"] / "docs/production.md", tmp_path, monkeypatch, capsys)
    settings = {
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": f"{LOCAL} pyspark-shell",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    subprocess.run([sys.executable, "spark_job.py"], env=os.environ | settings, check=True)
    policy, flagged = csloss.load("new"), []
    for folder, capacity in (("decided", None), ("limited", {"flag": "2/day"})):
        found = pd.read_parquet(folder).sort_values("id", ignore_index=True)
        whole = policy.decide("month.csv", history="past.csv", capacity=capacity)
        whole = whole.astype({"id": int}).sort_values("id", ignore_index=True)
        pd.testing.assert_frame_equal(found, whole[list(found)], rtol=1e-4)
        flagged.append((found["action"] == "flag").sum())
    assert flagged[0] > flagged[1] > 0
