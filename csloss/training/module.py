"""Any network as a cost-sensitive Lightning module."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal, Self, cast

import torch
from lightning.pytorch import Callback, LightningModule
from lightning.pytorch.strategies import Strategy
from torch import Tensor, nn

from csloss.costs.cells import COST_NAMES
from csloss.costs.decision import COUNTED_TWICE, settled
from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.mlp import cost_inputs
from csloss.nn.rows import TensorCost
from csloss.training import checkpoints
from csloss.training.averaging import KeepBestAverage
from csloss.training.measures import PassSums
from csloss.training.objectives import objective_named
from csloss.training.padding import without_padding
from csloss.training.pricing import Pricing
from csloss.training.recipes import OWN_NETWORK, check_settings
from csloss.training.tensor_batch import TensorBatch
from csloss.training.trainer_check import check_trainer

_LOG_LOSS_STEPS = 50


class CostSensitiveModule(LightningModule):
    """Trains `network`, which gives a logit for each label, on batches of `(x, y, *costs)`.

    A tuple or a dict `x` is spread over the arguments of the network's `forward`. With a cost loss,
    an argument named `costs` gets each label's four costs as inputs that have no unit.

    Args:
        network: An `nn.Module`, or a class or function that makes one. Its arguments `in_features`
            and `category_counts`, if it has them, come from the `CostDataModule`.

    The other arguments are those of `CostSensitiveMLP`.
    """

    def __init__(
        self,
        network: nn.Module | Callable[..., nn.Module],
        loss: Literal["cost", "expected", "bce"] = "cost",
        cost_fn: float | None = None,
        cost_fp: float | None = None,
        cost_tp: float | None = None,
        cost_tn: float | None = None,
        learning_rate: float | None = None,
        patience: int | None = 2,
        weight_decay: float | None = None,
    ) -> None:
        super().__init__()
        stated = [cost_fn, cost_fp, cost_tp, cost_tn]
        self.recipe, self.objective = OWN_NETWORK, objective_named(loss)
        self.cost_trained = self.objective.cost_trained
        self.pricing = Pricing(stated, self.objective)
        # Plain Python values only: a NumPy one would break a weights-only load.
        self.save_hyperparameters(
            {
                "loss": self.objective.name,
                **{name: optional(float, c) for name, c in zip(COST_NAMES, stated, strict=True)},
                "learning_rate": optional(float, learning_rate),
                "patience": optional(int, patience),
                "weight_decay": optional(float, weight_decay),
            }
        )
        check_settings(self.hparams)
        self.mean_of_logits = False  # As the members of a format 1 checkpoint were pooled.
        self.val_loss, self._stage = float("nan"), ""
        self.in_features: int | None = None
        self.category_counts: list[int] | None = None
        self._maker = None if isinstance(network, nn.Module) else network
        if isinstance(network, nn.Module):
            self.network = network
        elif not callable(network):
            raise InputError(f"network must be an nn.Module or make one; got {network!r}")

    @cached_property
    def takes_costs(self) -> bool:
        """Whether the network has the costs among its inputs."""
        return self.cost_trained and "costs" in _arguments(self.network.forward)

    def forward(
        self,
        x: Any,
        cost_fn: TensorCost | None = None,
        cost_fp: TensorCost | None = None,
        cost_tp: TensorCost | None = None,
        cost_tn: TensorCost | None = None,
    ) -> Tensor:
        """Logits: of the probability with `loss="bce"`, else a score that flags above 0."""
        return self._scores(TensorBatch(x, None, (cost_fn, cost_fp, cost_tp, cost_tn)))

    def predict_proba(self, x: Any) -> Tensor:
        """Probabilities of the positive class; only with `loss="bce"`."""
        if self.cost_trained:
            raise InputError(COUNTED_TWICE)
        return self(x).sigmoid()

    def decide(self, x: Any, *costs: TensorCost | None, **named_costs: TensorCost) -> Tensor:
        """True for the rows to flag. Costs are as for `forward`."""
        padded = zip(COST_NAMES, (*costs, None, None, None, None), strict=False)
        given = tuple(named_costs.pop(name, cost) for name, cost in padded)
        logits = self(x, *given, **named_costs)
        return self._flagged(logits, self.pricing.matrices(given, logits))

    def build(self, in_features: int | None, category_counts: list[int] | None = None) -> None:
        """Make a new, untrained network for rows of this width."""
        self.in_features, self.category_counts = in_features, category_counts
        sizes = {"in_features": in_features, "category_counts": category_counts}
        network = self._new_network(**{n: size for n, size in sizes.items() if size is not None})
        self.network = network.to(self.device, cast(torch.dtype, self.dtype))

    def setup(self, stage: str) -> None:
        check_trainer(self.trainer)
        self._stage = stage
        if stage == "fit" and not hasattr(self, "network"):
            data = getattr(self.trainer, "datamodule", None)
            sizes = [getattr(data, name, None) for name in ("in_features", "category_counts")]
            if sizes[0] is None and "in_features" in _arguments(self._maker):
                raise InputError("give in_features, or fit with a CostDataModule")
            self.build(*sizes)

    def configure_callbacks(self) -> list[Callback]:
        return [KeepBestAverage(self.hparams["patience"])] if self.recipe.in_rounds else []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Under mixed precision a fused one cannot clip.
        return self.new_optimizer(fused=not self.trainer.gradient_clip_val)

    def new_optimizer(self, fused: bool = True) -> torch.optim.Optimizer:
        rate, decay = self._setting("learning_rate"), self._setting("weight_decay")
        return torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, fused=fused)

    def training_step(self, parts: Any, batch_index: int) -> Tensor:
        return self.training_loss(parts, self.global_step, self.trainer.strategy)

    def training_loss(self, parts: Any, step: int, strategy: Strategy) -> Tensor:
        batch, matrices = TensorBatch.collated(parts).unmasked(), None
        to_pass, to_flag = self.pricing.stakes(batch)
        if self.pricing.fixed is None:
            self._start_at(self.pricing.start(batch, to_pass, to_flag, strategy))
        if self.cost_trained:
            matrices = rows.row_matrices(batch.costs, self.pricing.constants, None, batch.y)
            if not isinstance(parts, TensorBatch):
                self.pricing.watch(matrices)
        logits = self._logits(batch, matrices) + batch.logit_shift
        # The expected cost is flat far from 0, so a network that starts on it can stick there.
        kind = "log" if step < _LOG_LOSS_STEPS else self.objective.kind
        return batch.mean(
            self.pricing.losses(logits.reshape(len(logits), -1), to_pass, to_flag, kind)
        )

    def held_out_loss(self, batch: TensorBatch, strategy: Strategy) -> float:
        measures = PassSums(self.device, with_money=False)
        self._measure(batch, measures)
        return float(measures.totals(strategy)["loss"])

    def on_train_start(self) -> None:
        self.trainer.should_stop |= self.recipe.is_over(self.current_epoch)

    def on_train_epoch_end(self) -> None:
        self.pricing.end_watch(self.trainer.strategy)
        self.trainer.should_stop |= self.recipe.is_over(self.current_epoch + 1)

    def on_validation_epoch_start(self) -> None:
        self._measures = PassSums(self.device, not self.trainer.sanity_checking)

    def validation_step(self, batch: Any, batch_index: int) -> None:
        batch = without_padding(batch, batch_index, self.trainer.val_dataloaders)
        self._measure(batch.unmasked(), self._measures)

    def on_validation_epoch_end(self) -> None:
        self.val_loss = self._report("val")

    on_test_epoch_start = on_validation_epoch_start

    def test_step(self, batch: Any, batch_index: int) -> None:
        batch = without_padding(batch, batch_index, self.trainer.test_dataloaders)
        self._measure(batch.unmasked(), self._measures)

    def on_test_epoch_end(self) -> None:
        self._report("test")

    def predict_step(self, parts: Any, batch_index: int) -> dict[str, Tensor]:
        """`flagged`, and `score` or (with `loss="bce"`) `proba`."""
        batch = TensorBatch.collated(parts).unmasked()
        logits = self._scores(batch)
        flagged = self._flagged(logits, self.pricing.matrices(batch.costs, logits))
        return {"flagged": flagged, **self.objective.shown(logits)}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Here and not in the callback, which a weights-only checkpoint leaves out.
        for callback in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(callback, KeepBestAverage):
                checkpoint["state_dict"].update(callback.kept_weights(self))
        checkpoints.write(checkpoint, self._settings(), self.pricing.state())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        sizes, costs = checkpoints.read(checkpoint, self._settings(), self._stage == "fit")
        if self._maker and not (hasattr(self, "network") and sizes[0] == self.in_features):
            self.build(*sizes)
        self.pricing.load(costs)
        self.mean_of_logits = checkpoints.own_part(checkpoint)["settings"].get(
            "mean_of_logits", True
        )

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().load_state_dict(*args, **kwargs)
        except RuntimeError as error:
            found = " ".join(str(error).split())
            raise InputError(f"the saved weights do not fit this network. {found}") from None

    @classmethod
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """As Lightning's, but a checkpoint imports nothing and runs no code, even from a URL."""
        return super().load_from_checkpoint(*args, **checkpoints.NO_CODE | kwargs).eval()

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning notes the running hook some fifty times a step, and nn.Module's checks add up.
        if (value is None or type(value) is str) and name in self.__dict__:
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def _new_network(self, **sizes: Any) -> nn.Module:
        wanted = _arguments(self._maker)
        if "category_counts" in wanted and "category_counts" not in sizes:
            raise InputError("the network takes category_counts; set category_codes on the data")
        return cast(Any, self._maker)(**{name: sizes[name] for name in sizes if name in wanted})

    def _members(self, x: Any, matrices: Tensor | None) -> Tensor:
        """`(members, ...)` logits. `matrices` is `(..., 2, 2)` for a network that takes costs."""
        named = dict(x) if isinstance(x, Mapping) else {}
        if matrices is not None:
            inputs = cost_inputs(matrices.reshape(-1, 2, 2)).to(cast(torch.dtype, self.dtype))
            named["costs"] = inputs.unflatten(0, matrices.shape[:-2])
        placed = () if isinstance(x, Mapping) else x if isinstance(x, list | tuple) else (x,)
        return rows.without_column(rows.tensor("the output", self.network(*placed, **named)))[None]

    def _start_at(self, logit: float) -> None:
        """Only a network that has an offset can start at the base rate."""

    def _setting(self, name: str) -> Any:
        return getattr(self.recipe, name) if self.hparams[name] is None else self.hparams[name]

    def _settings(self) -> dict[str, Any]:
        by_recipe = {name: self._setting(name) for name in ("learning_rate", "weight_decay")}
        sizes = {"width": self.in_features, "category_counts": self.category_counts}
        name = type(getattr(self, "network", self)).__qualname__
        return {
            **self.hparams,
            **by_recipe,
            **sizes,
            "network": name,
            "mean_of_logits": self.mean_of_logits,
        }

    def _logits(self, batch: TensorBatch, matrices: Tensor | None) -> Tensor:
        if not hasattr(self, "network"):
            raise InputError("this model has no weights yet; fit it, or load a checkpoint")
        inputs = None
        if matrices is not None and self.takes_costs:
            inputs = matrices.unflatten(0, batch.like.shape)
        logits = self._members(batch.x, inputs)
        if batch.y is not None or inputs is not None:
            rows.require_shape("labels and costs", batch.like.shape, logits.shape[1:])
        return logits

    def _scores(self, batch: TensorBatch, matrices: Tensor | None = None) -> Tensor:
        batch = batch.to(self.device)
        if matrices is None and self.cost_trained:
            matrices = self.pricing.matrices(batch.costs, batch.like)
        members = self._logits(batch, matrices)
        logits = members.mean(0) if self.mean_of_logits else self.objective.pooled(members)
        return settled(logits.flatten(), matrices).view_as(logits) if self.takes_costs else logits

    def _flagged(self, logits: Tensor, matrices: Tensor) -> Tensor:
        return self.objective.flagged(logits.flatten(), matrices).view_as(logits)

    def _measure(self, batch: TensorBatch, measures: PassSums) -> None:
        (to_pass, to_flag), money, matrices = self.pricing.stakes(batch), measures.money, None
        if money is not None:
            matrices = self.pricing.matrices(batch.costs, batch.y)
        logits = self._scores(batch, matrices).flatten()
        weight = None if batch.weight is None else batch.weight.flatten()
        losses = self.pricing.losses(logits, to_pass, to_flag, self.objective.kind)
        measures.add_losses(losses, weight)
        if money is not None and matrices is not None:
            flagged = self._flagged(logits, matrices)
            money.update(flagged, batch.y.flatten(), cost_matrix=matrices, weight=weight)

    def _report(self, stage: str) -> float:
        """Logs the totals, and gives the loss."""
        totals = vars(self).pop("_measures").totals(self.trainer.strategy)
        # All processes hold the same totals, and a maximum, unlike a mean, rounds nothing.
        named = {f"{stage}_{name}": value for name, value in totals.items()}
        self.log_dict(named, prog_bar=True, reduce_fx="max", sync_dist=True, batch_size=1)
        return float(totals["loss"])


def optional(kind: Any, value: Any) -> Any:
    return None if value is None else kind(value)


def _arguments(function: Any) -> Mapping[str, Any]:
    return inspect.signature(function).parameters
