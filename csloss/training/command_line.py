"""The LightningCLI behind `csloss lightning`."""

import inspect
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint, ModelCheckpoint
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI, SaveConfigCallback

from csloss.errors import InputError
from csloss.training import checkpoints
from csloss.training.batches import STEPS_PER_ROUND
from csloss.training.data_settings import DataSettings
from csloss.training.datamodule import CostDataModule
from csloss.training.decisions import DecisionWriter
from csloss.training.fitting import MAX_ROUNDS, accelerator, one_torch_thread
from csloss.training.mlp import CostSensitiveMLP
from csloss.training.named_network import (
    add_network_argument,
    around_network,
    current_folder_importable,
)
from csloss.training.processes import leaving_together

# Shared messages spell these as the other commands do.
_DATA_FLAG = re.compile(
    rf"--({'|'.join(field.name.replace('_', '-') for field in fields(DataSettings))})\b"
)
# Lightning's warnings that a user of this command can do nothing about.
_NOISE = (
    "LightningCLI's args parameter",
    "Starting from v1.9.0, `tensorboardX`",
    "The number of training batches",
    "Total length of `list` across ranks is zero",
    "The dirpath has changed",
    "Be aware that when using `ckpt_path`",
    r"GPU available but not used",
    r".*LeafSpec",
)


def run_command(args: list[str]) -> None:
    """`args` starts with fit, validate, test or predict."""
    threads = nullcontext() if "OMP_NUM_THREADS" in os.environ else one_torch_thread()
    try:
        with _without_noise(), threads, leaving_together(), current_folder_importable():
            CostCLI(args)
    except (InputError, MisconfigurationException, OSError) as error:
        message = _DATA_FLAG.sub(lambda flag: f"--data.{flag[1].replace('-', '_')}", str(error))
        raise InputError(message) from None


class CostCLI(LightningCLI):
    """A checkpoint gives the defaults here, where in Lightning it overrides what was typed."""

    def __init__(self, args: list[str]) -> None:
        self.args, self.fitting = args, args[0] == "fit"
        self.data_state: dict[str, Any] | None = None
        super().__init__(
            CostSensitiveMLP,
            CostDataModule,
            save_config_callback=SaveConfigCallback if self.fitting else None,
            save_config_kwargs={"overwrite": True},
            trainer_defaults={
                "devices": 1,
                "max_epochs": MAX_ROUNDS,
                "logger": self.fitting,
                "log_every_n_steps": STEPS_PER_ROUND,
                "num_sanity_val_steps": 0,
                "enable_model_summary": False,
                "enable_progress_bar": sys.stderr.isatty(),
            },
            seed_everything_default=0,
            parser_kwargs={"prog": "csloss lightning"},
            args=args,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def subcommands(self) -> dict[str, set[str]]:  # type: ignore[override]
        """Only the one in use, as each takes long to build. Predictions are written, not kept."""
        return {self.args[0]: LightningCLI.subcommands()[self.args[0]] | {"return_predictions"}}

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        self.command_parser = parser
        add_network_argument(parser)
        if self.args[0] == "predict":
            about = "Where the decisions go: .csv, .tsv, .parquet or .xlsx."
            parser.add_argument("--out", type=str, default="decisions.csv", help=about)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        super().parse_arguments(parser, args)
        command = self.args[0]
        self.ckpt_path = self.config[command].get("ckpt_path")
        if self.ckpt_path is not None:
            self._take_defaults(self.ckpt_path)
            super().parse_arguments(parser, args)
        elif not self.fitting:
            raise InputError(f"{command} needs --ckpt_path, the checkpoint that fit printed")
        # Hidden from Lightning's next step, which would put its settings over the typed ones.
        self.config[command].ckpt_path = None

    def before_instantiate_classes(self) -> None:
        self.config[self.args[0]].ckpt_path = self.ckpt_path

    def _take_defaults(self, path: str) -> None:
        checkpoint = _load(Path(path))
        self.data_state = checkpoint.get(CostDataModule.__qualname__)
        if self.data_state is None:
            raise InputError(f"{path} was fitted without a CostDataModule, so it reads no table")
        saved = checkpoint["hyper_parameters"]
        # A checkpoint never names the network: to name a class is to import it.
        names = saved.keys() & inspect.signature(CostSensitiveMLP).parameters
        self.command_parser.set_defaults({f"model.{name}": saved[name] for name in names})

    def instantiate_classes(self) -> None:
        config = self.config[self.args[0]]
        network = config.model.pop("network", None)
        super().instantiate_classes()
        config.model["network"] = network  # For the config that a fit saves.
        if network is not None:
            self.model = around_network(network, self.model.hparams)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        config = self.config_init[self.args[0]]
        given = config.trainer.callbacks or []
        callbacks = given if isinstance(given, list) else [given]
        saves = self.fitting and config.trainer.enable_checkpointing is not False
        if saves and not any(isinstance(callback, Checkpoint) for callback in callbacks):
            callbacks.append(ModelCheckpoint(filename="last"))
        if "out" in config:
            callbacks.append(DecisionWriter(config.out))
        if config.trainer.accelerator == "auto":  # Lightning's would pick MPS, with no float64.
            kwargs["accelerator"] = accelerator()
        return super().instantiate_trainer(callbacks=callbacks, **kwargs)

    def after_instantiate_classes(self) -> None:
        # Lightning would load it only after a fit's set-up has read the table.
        if self.data_state is not None:
            self.datamodule.load_state_dict(self.data_state)

    def fit(self, **kwargs: Any) -> None:
        with redirect_stdout(sys.stderr):
            self.trainer.fit(**kwargs)
        saver = self.trainer.checkpoint_callback
        saved = getattr(saver, "best_model_path", None) or getattr(saver, "last_model_path", None)
        if saved and self.trainer.is_global_zero:
            print(saved)

    def predict(self, **kwargs: Any) -> None:
        with redirect_stdout(sys.stderr):
            self.trainer.predict(**kwargs, return_predictions=False)
        if self.trainer.is_global_zero:
            print(self.config["predict"].out)


def _load(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"--ckpt_path must be a file on this machine; there is no {path}")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # A damaged file fails in many ways.
        raise InputError(f"{path} is damaged, no checkpoint, or would run code") from error
    checkpoints.own_part(checkpoint)
    return checkpoint


@contextmanager
def _without_noise() -> Iterator[None]:
    logger = logging.getLogger("lightning.pytorch.utilities.rank_zero")

    def is_no_advert(record: logging.LogRecord) -> bool:
        return "Tip:" not in record.getMessage()

    with warnings.catch_warnings():
        for message in _NOISE:
            warnings.filterwarnings("ignore", message)
        warnings.simplefilter("ignore", DeprecationWarning)  # Of jsonargparse, by Lightning.
        logger.addFilter(is_no_advert)
        try:
            yield
        finally:
            logger.removeFilter(is_no_advert)
