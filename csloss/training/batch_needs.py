"""What the model and trainer that a data module serves ask of its batches."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.trainer.states import TrainerFn

from csloss.costs.cells import COST_NAMES
from csloss.costs.table import Cost
from csloss.errors import InputError
from csloss.preparation.encoder_fitting import out_of_fold
from csloss.preparation.examples import Examples
from csloss.preparation.sampling import FOR_FITTING, FOR_HOLDING, SampleSize
from csloss.training.batches import DrawnBatches
from csloss.training.data_settings import DataSettings
from csloss.training.fitting import check_costs_visible
from csloss.training.inputs import Inputs
from csloss.training.module import CostSensitiveModule
from csloss.training.processes import rank_and_world
from csloss.training.recipes import RECIPES


class BatchNeeds:
    """Another LightningModule than ours would not undo uneven draws, so it gets even ones."""

    def __init__(self, trainer: Trainer | None) -> None:
        module = trainer.lightning_module if trainer else None
        self.model = module if isinstance(module, CostSensitiveModule) else None
        self.share = rank_and_world(trainer)
        self.device = trainer.strategy.root_device if trainer else torch.device("cpu")
        self.is_fitting = trainer is None or trainer.state.fn == TrainerFn.FITTING
        self.draws_evenly = self.model is None or not self.model.recipe.in_rounds
        self.recipe_name: str | None = self.model.recipe.name if self.model else None

    def sample_size(self, train_share: float) -> SampleSize:
        """How much of the table to hold, when this share of it is to learn from."""
        if self.draws_evenly:
            return FOR_HOLDING
        least, ratio, most = FOR_FITTING
        return SampleSize(round(least / train_share), ratio, round(most / train_share))

    def own(self, examples: Examples) -> Examples:
        """This process's part of rows that all processes hold."""
        rank, world = self.share
        return examples if world == 1 else examples.take(np.arange(rank, len(examples), world))

    def draws(
        self, train: Examples, inputs: Inputs, batch_size: int | None, seed: int
    ) -> DrawnBatches:
        """From typed rows. Every process gets as many batches."""
        loss, recipe = None, RECIPES["fast"]
        encoded = replace(train, x=out_of_fold(inputs.encoder, train))
        if self.model is not None:
            check_costs_visible(self.model, encoded)
            loss, recipe = self.model.hparams["loss"], self.model.recipe
        recipe = replace(recipe, batch_size=batch_size or recipe.batch_size)
        rank, world = self.share
        n_draws = math.ceil(len(train) / world)
        if self.draws_evenly:
            train, encoded = self.own(train), self.own(encoded)
        rows = replace(train, x=inputs(train.x, encoded.x))
        return DrawnBatches(rows, loss, recipe, seed + rank, self.device, n_draws)

    def costs(self, settings: DataSettings, before: Mapping[str, Cost]) -> dict[str, Cost]:
        """What the data or the model states, else what the model trained with, else `before`."""
        model = self.model
        stated = settings.costs_beside(model.hparams if model else {})
        if model is None or model.pricing.fixed is None:
            return {**before, **stated}
        pairs = zip(COST_NAMES, model.pricing.fixed.four, strict=True)
        trained = {name: cost for name, cost in pairs if cost is not None}
        if model.cost_trained and not model.takes_costs:
            for name in stated.keys() - trained.keys():
                if stated[name] != before.get(name):
                    raise InputError(
                        f"the network was trained with {name}={before.get(name)}, and "
                        f"has no cost inputs to follow a change to {stated[name]}; fit again"
                    )
        return {**before, **trained, **stated}
