"""The shipped requirements are enough to serve: every other installed package is hidden."""

import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import csloss

ROOT = Path(__file__).parents[2]
LINES = (Path(csloss.__file__).parent / "requirements-serving.txt").read_text().splitlines()
LISTED = [Requirement(text) for line in LINES if (text := line.partition("#")[0].strip())]

SERVING = """
import sys
sys.modules.update(dict.fromkeys(set(sys.argv[1:]) - set(sys.modules)))
import csloss
from csloss.cli import main

def run(line):
    try:
        main(line.split())
    except SystemExit as ended:
        assert ended.code in (0, 3, 4), line

for form in ("csv", "parquet", "xlsx"):
    run(f"decide model new.{form} --history past.csv --out out.{form} --bad-rows bad.{form}")
run("decide model new.csv --history past.csv --set cost_fp=4 --letter --out out.csv")
run("monitor model new.csv --history past.csv")
run("challenge model model new.csv --history past.csv")
run("decide --help")
row = csloss.read_table("new.csv").iloc[0].to_dict()
assert "reason" in csloss.load("model").live("past.csv").decide_one(row, reason=True)
"""

STARTING = """
import csv, sys
from csloss import load
with open("rows.csv") as file:
    print(load("blend").decide_one(next(csv.DictReader(file)))["action"], *sys.modules)
"""


def installed_with(requirements):
    for one in requirements:
        if not one.marker or one.marker.evaluate({"extra": ""}):
            yield canonicalize_name(one.name)
            yield from installed_with(map(Requirement, metadata.requires(one.name) or ()))


def test_serving_imports_nothing_that_the_file_leaves_out(article_costs, tmp_path):
    log = csloss.simulate_log(9_000, days=60)
    past, new = log[:8_500], log[8_500:]
    options = {"entity": ["card"], "model": "linear", "folds": 2}
    csloss.train(past, "fraud", **article_costs, **options).save(tmp_path / "model")
    past.to_csv(tmp_path / "past.csv", index=False)
    new.assign(town="Zürich").to_csv(tmp_path / "new.csv", index=False, encoding="cp1252")
    new.to_parquet(tmp_path / "new.parquet")
    new.to_excel(tmp_path / "new.xlsx", index=False)
    allowed = {"csloss", *installed_with(LISTED)}
    hidden = {
        module
        for module, packages in metadata.packages_distributions().items()
        if not allowed & set(map(canonicalize_name, packages))
    }
    assert hidden >= {"torch", "sklearn", "scipy", "onnx", "matplotlib"}
    command = [sys.executable, "-c", SERVING, *hidden]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_a_service_starts_without_fitting_reports_history_or_file_readers():
    command, folder = [sys.executable, "-c", STARTING], ROOT / "tests/fixtures/policy_v2"
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    action, *modules = ran.stdout.split()
    assert action in ("pass", "flag") and "csloss.preparation.encoding" in modules
    unneeded = {"report", "policy.batches", "tables.delimited", "tables.writing"}
    unneeded |= {f"preparation.{name}" for name in ("examples", "problem", "history.columns")}
    assert not {f"csloss.{name}" for name in unneeded} & set(modules)


def test_it_allows_no_version_that_the_package_refuses():
    own = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    allowed = {one.name: one.specifier for one in map(Requirement, own)}
    assert all(floor.version in allowed[one.name] for one in LISTED for floor in one.specifier)
