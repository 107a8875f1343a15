"""What each of test_ddp.py's two nodes runs, in a folder of its own."""

import json
import os
from pathlib import Path

import torch
from lightning.pytorch import Trainer
from torch.utils.data import DataLoader

from csloss import CostDataModule, CostDataset, CostSensitiveMLP, InputError, TotalCost
from csloss.cli import main

RANK = int(os.environ["NODE_RANK"])
COSTS = {"target": "fraud", "cost_fn": "amount", "cost_fp": 3, "cost_tp": 3, "id": "tx"}
found = {}


def new_trainer():
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return Trainer(accelerator="cpu", devices=1, num_nodes=2, max_epochs=2, **quiet)


def missed(amounts):
    model = CostSensitiveMLP(1, "bce", cost_fp=1e30)
    rows = CostDataset(torch.zeros(len(amounts), 1), [1] * len(amounts), amounts)
    return new_trainer().test(model, DataLoader(rows, 2), verbose=False)[0]["test_cost"]


found["padded"] = [missed(a) for a in ([100, 10, 1], [1, 1_000, 1, 1, 1], [16_777_217])]
metric, own = TotalCost(), torch.tensor([100.0, 10, 1])[RANK::2]
metric.update(torch.zeros(len(own)), torch.ones(len(own)), own)
found["metric"] = float(metric.compute())

for name, path, settings in [
    ("uneven", "../parts", {"loss": "cost"}),
    ("empty share", "../one_group.parquet", {"recipe": "article"}),
]:
    torch.manual_seed(RANK)
    model, data, trainer = (
        CostSensitiveMLP(**settings),
        CostDataModule(path, **COSTS),
        new_trainer(),
    )
    trainer.fit(model, data)
    trainer.save_checkpoint(f"../{name}.ckpt", weights_only=False)
    found[name] = {
        "weights": [float(weight.sum()) for weight in model.state_dict().values()],
        "data": data.state_dict(),
        "steps": trainer.global_step,
        "test": trainer.test(model, data, verbose=False)[0],
    }

for table in ("parts", "one_group.parquet", "cards.csv"):
    line = f"lightning predict --ckpt_path ../uneven.ckpt --data.predict_path ../{table}"
    flags = f"--out {table}.csv --trainer.num_nodes 2 --trainer.accelerator cpu"
    main([*line.split(), *flags.split()])

try:
    new_trainer().fit(CostSensitiveMLP(), CostDataModule("../gap", **COSTS))
except InputError as error:
    found["error"] = str(error)

Path("found.json").write_text(json.dumps(found))
torch.distributed.barrier()
torch.distributed.destroy_process_group()
