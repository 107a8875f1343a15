import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

from csloss.cli import main

CONFIGS = Path(__file__).parents[2] / "configs"
COSTS = "--data.target fraud --data.cost_fn amount --data.cost_fp 3 --data.cost_tp 3"


@pytest.fixture
def command(capsys):
    def run(line, *more):
        main(["lightning", *line.split(), *map(str, more)])
        return capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def fitted(cards_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    for loss in ("cost", "bce"):
        line = f"lightning fit {COSTS} --model.loss {loss} --data.id tx --trainer.max_epochs 2"
        paths = ["--data.path", str(cards_file), "--trainer.default_root_dir", str(folder / loss)]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PL_GLOBAL_SEED", "0")
            patch.setenv("PL_SEED_WORKERS", "0")
            main([*line.split(), *paths])
        shutil.copy(next((folder / loss).rglob("last.ckpt")), folder / f"{loss}.ckpt")
    return folder


@pytest.fixture
def workspace(fitted, cards):
    for checkpoint in fitted.glob("*.ckpt"):
        shutil.copy(checkpoint, ".")
    cards[:300].drop(columns="fraud").to_csv("new.csv", index=False)


def measure(name, printed):
    return float(re.search(rf"{name}\W+?(-?\d[\d.]*)", printed.out)[1])


def test_the_simulated_config_fits_and_tests(command):
    printed = command("fit --trainer.max_epochs 4 --config", CONFIGS / "simulated.yaml")
    assert re.findall("note: .*", printed.err) == [
        "note: no path is given, so these are simulated card transactions"
    ]
    assert measure("test_savings", command("test --ckpt_path", printed.out.strip())) > 0.4


def test_the_article_config_stops_by_itself_and_stays_stopped(command, cards_file):
    line = "fit --trainer.max_epochs 9 --data.path"
    saved = command(line, cards_file, "--config", CONFIGS / "article.yaml").out.strip()
    assert torch.load(saved, weights_only=True)["epoch"] == 1
    assert command("fit --ckpt_path", saved).out.strip() == saved
    with pytest.raises(SystemExit):
        command("test --data.cost_fn 2*amount --ckpt_path", saved)


@pytest.mark.usefixtures("workspace")
class TestWithACheckpoint:
    @pytest.mark.parametrize(("loss", "column"), [("cost", "score"), ("bce", "proba")])
    def test_predict_writes_decisions(self, loss, column, command, cards):
        printed = command(f"predict --ckpt_path {loss}.ckpt --data.predict_path new.csv")
        decided = pd.read_csv(printed.out.strip())
        assert list(decided) == ["tx", "action", column, "amount"]
        assert decided.tx.equals(cards.tx[:300])
        worth_it = decided.score > 0 if loss == "cost" else decided.proba * cards.amount[:300] > 3
        assert worth_it.any() and worth_it.equals(decided.action == "flag")

    def test_validate_reports_what_the_fit_logged(self, command, fitted):
        logged = pd.read_csv(next((fitted / "bce").rglob("metrics.csv"))).dropna(subset="val_loss")
        best = logged.val_cost[logged.val_loss.idxmin()]
        assert measure("val_cost", command("validate --ckpt_path bce.ckpt")) == pytest.approx(best)

    def test_a_probability_model_takes_new_costs(self, command):
        line = "predict --ckpt_path bce.ckpt --data.predict_path new.csv --out o.parquet"
        command(f"{line} --data.cost_fp 1e12")
        assert set(pd.read_parquet("o.parquet").action) == {"pass"}

    def test_a_fit_resumes_with_a_changed_setting(self, command):
        line = "fit --ckpt_path bce.ckpt --trainer.max_epochs 3 --model.patience 7"
        resumed = torch.load(command(line).out.strip(), weights_only=True)
        settings = resumed["hyper_parameters"]
        assert (resumed["global_step"], settings["loss"], settings["patience"]) == (75, "bce", 7)

    @pytest.mark.parametrize(
        ("line", "message"),
        [
            ("test --ckpt_path cost.ckpt --model.loss bce", "has loss=cost, not bce"),
            ("test --ckpt_path cost.ckpt --data.cost_fp 5", "cannot follow a change"),
            ("test --ckpt_path bce.ckpt --model.cost_fp 5", "give each cost in one place"),
            ("test --ckpt_path bce.ckpt --data.seed 1", "fitted with seed=0, not 1"),
            ("test --ckpt_path bce.ckpt --data.path new.csv", "not the table"),
            ("fit --ckpt_path bce.ckpt --model.learning_rate 0.5", "has learning_rate=0.01"),
            ("fit --ckpt_path bce.ckpt --data.path new.csv", "not the table"),
            ("test", "needs --ckpt_path"),
            ("test --ckpt_path absent.ckpt", "there is no absent.ckpt"),
            ("test --ckpt_path new.csv", "no checkpoint"),
            ("predict --ckpt_path bce.ckpt", "--data.predict_path"),
            ("predict --ckpt_path bce.ckpt --data.predict_path new.csv --out new.csv", "the input"),
            ("fit --data.path new.csv --data.target channel", "--data.cost_fn and --data.cost_fp"),
            ("fit --model.members 0", "members must be at least 1"),
            ("fit --trainer.default_root_dir new.csv", "new.csv"),
            ("train", "must be one of fit"),
        ],
    )
    def test_refusals_end_in_one_line(self, line, message, command, capsys):
        before = Path("new.csv").read_bytes()
        with pytest.raises(SystemExit, match="2"):
            command(line)
        last = capsys.readouterr().err.splitlines()[-1]
        assert last.startswith("error: ") and message in last
        assert Path("new.csv").read_bytes() == before

    def test_a_bad_row_leaves_no_output(self, command, cards, capsys):
        cards.assign(amount=cards.amount.mask(cards.index == 7)).to_csv("gap.csv", index=False)
        with pytest.raises(SystemExit):
            command("predict --ckpt_path bce.ckpt --data.predict_path gap.csv")
        assert "`amount` is missing in row 9" in capsys.readouterr().err
        assert not Path("decisions.csv").exists()

    def test_a_checkpoint_that_holds_objects_is_not_loaded(self, command, capsys):
        torch.save(torch.load("bce.ckpt", weights_only=True) | {"more": Path()}, "objects.ckpt")
        with pytest.raises(SystemExit):
            command("test --ckpt_path objects.ckpt")
        assert "would run code" in capsys.readouterr().err


def test_help_loads_no_torch():
    code = (
        "import sys; from csloss.cli import main; main(['lightning', '--help']); "
        "sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
