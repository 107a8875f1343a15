"""Other tools doing the same jobs, each as its users would write it."""

import json
import logging
import subprocess
import tempfile
import warnings
from pathlib import Path

import lightning
import numpy as np
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def encoded(train, test):
    """Median-imputed with indicators, standardised, and one-hot to 30 levels."""
    x, new = train.x, test.x
    if x.select_dtypes("number").shape == x.shape and not x.isna().any(axis=None):
        encoder = StandardScaler()
    else:
        numbers = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        )
        levels = OneHotEncoder(max_categories=30, handle_unknown="infrequent_if_exist")
        encoder = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            remainder=levels,
            sparse_threshold=0,
        )
    return encoder.fit_transform(x), encoder.transform(new)


def by_rule(proba, table):
    fn, fp, tp, tn = table.row_costs.values()
    return proba * tp + (1 - proba) * fp < proba * fn + (1 - proba) * tn


def with_rule(make_model):
    def run(train, test):
        x, new = encoded(train, test)
        return by_rule(make_model().fit(x, train.y).predict_proba(new)[:, 1], test)

    return run


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        n_estimators=300,
        learning_rate=0.03,
        num_leaves=16,
        reg_lambda=10,
        subsample=0.8,
        subsample_freq=1,
        colsample_bytree=0.6,
        n_jobs=-1,
        verbose=-1,
    )


def xgboost():
    from xgboost import XGBClassifier

    return XGBClassifier()


def fitted_empulse(name, x, train):
    import empulse.models

    costs = {f"{cell[5:]}_cost": cost for cell, cost in train.row_costs.items()}
    return getattr(empulse.models, f"{name}Classifier")().fit(x, train.y, **costs)


def empulse(name):
    def run(train, test):
        x, new = encoded(train, test)
        return fitted_empulse(name, x, train).predict_proba(new)[:, 1] > 0.5

    return run


def autogluon(python, train, test):
    """Its decisions by the rule, the seconds of its fit alone, and the models that it fitted."""
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).with_name("gluon_fit.py")
        train.x.assign(label=train.y).to_parquet(folder / "train.parquet", index=False)
        test.x.to_parquet(folder / "test.parquet", index=False)
        subprocess.run([python, "-I", script, folder], check=True)
        result = json.loads((folder / "result.json").read_text())
    return by_rule(np.array(result["proba"]), test), result["seconds"], result["models"]


def literal_loss(logits, y, cost_fn, cost_fp=3.0, cost_tp=3.0, cost_tn=0.0):
    """The fraud article's formula, term by term."""
    p = torch.sigmoid(logits)
    return -(
        y * torch.log(p) * cost_fn
        + y * torch.log(1 - p) * cost_tp
        + (1 - y) * torch.log(1 - p) * cost_fp
        + (1 - y) * torch.log(p) * cost_tn
    ).mean()


class ArticleNetwork(lightning.LightningModule):
    def __init__(self, width, cost_trained):
        super().__init__()
        self.cost_trained = cost_trained
        self.layers = nn.Sequential(
            *(nn.Linear(width, 50), nn.ReLU(), nn.Dropout(0.2)),
            *(nn.Linear(50, 25), nn.ReLU(), nn.Dropout(0.2)),
            *(nn.Linear(25, 15), nn.ReLU(), nn.Linear(15, 1), nn.Flatten(0)),
        )
        for layer in self.layers:
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def training_step(self, batch):
        x, y, cost_fn = batch
        if self.cost_trained:  # Clamped, as the literal formula gives NaN on confident rows.
            return literal_loss(self.layers(x).clamp(-15, 15), y, cost_fn)
        return nn.functional.binary_cross_entropy_with_logits(self.layers(x), y)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def everyday_lightning(cost_trained):
    """The article's recipe with a `TensorDataset` and a `DataLoader`."""

    def run(train, test):
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        x, new = encoded(train, test)
        columns = (x, train.y, train.row_costs["cost_fn"])
        rows = TensorDataset(*(torch.tensor(np.float32(part)) for part in columns))
        model = ArticleNetwork(x.shape[1], cost_trained)
        quiet = dict.fromkeys(
            ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
        )
        with warnings.catch_warnings(action="ignore"):
            trainer = lightning.Trainer(accelerator="cpu", max_epochs=2, **quiet)
            trainer.fit(model, DataLoader(rows, 50, shuffle=True))
        with torch.no_grad():
            proba = model.eval().layers(torch.tensor(np.float32(new))).sigmoid().numpy()
        return proba > 0.5 if cost_trained else by_rule(proba, test)

    return run
