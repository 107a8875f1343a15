import pandas as pd
import pytest
from lightning.pytorch import Trainer, seed_everything

from csloss import CostDataModule, CostSensitiveMLP, simulate_cards
from csloss.training.fitting import one_torch_thread

LIGHTNING_NOISE = (
    "ignore:.*LeafSpec",
    "ignore:.*does not have many workers",
    "ignore:GPU available but not used",
    "ignore:You defined a `validation_step` but have no `val_dataloader`",
)


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.filterwarnings(*LIGHTNING_NOISE), append=False)


@pytest.fixture(autouse=True)
def _own_folder_and_one_thread(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):  # Seeding sets them for later processes.
        monkeypatch.setenv(name, "0")
    with one_torch_thread():
        yield


@pytest.fixture(scope="session")
def cards() -> pd.DataFrame:
    table = simulate_cards(3_000, fraud_odds=10)
    return table.assign(tx=[f"T{n:05d}" for n in range(len(table))])


@pytest.fixture(scope="session")
def cards_file(cards, tmp_path_factory):
    path = tmp_path_factory.mktemp("cards") / "cards.csv"
    cards.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def new_trainer():
    def make(**settings):
        quiet = {
            "accelerator": "cpu",
            "devices": 1,
            "max_epochs": 2,
            "logger": False,
            "enable_checkpointing": False,
            "enable_progress_bar": False,
            "enable_model_summary": False,
        }
        return Trainer(**quiet | settings)

    return make


@pytest.fixture
def card_data(cards_file):
    def make(**settings):
        usual = {"path": cards_file, "target": "fraud", "id": "tx"}
        return CostDataModule(
            **usual | {"cost_fn": "amount", "cost_fp": 3, "cost_tp": 3} | settings
        )

    return make


@pytest.fixture
def fit(new_trainer):
    """Fits from seed 0, saves `model.ckpt`, and gives the model and its trainer."""

    def run(data, trainer=None, **settings):
        seed_everything(0, verbose=False)
        model, trainer = CostSensitiveMLP(**settings), trainer or new_trainer()
        trainer.fit(model, data)
        trainer.save_checkpoint("model.ckpt", weights_only=False)
        return model, trainer

    return run
