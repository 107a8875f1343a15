"""The cost-sensitive network as a Lightning module."""

from collections.abc import Sequence
from typing import Any, Literal, Self, cast

import torch
from lightning.pytorch import Callback, LightningModule
from torch import Tensor

from csloss.costs.cells import COST_NAMES
from csloss.costs.decision import COUNTED_TWICE, cheapest_action, settled
from csloss.errors import InputError, require_choice
from csloss.nn import rows
from csloss.nn.loss import LossKind, priced_losses
from csloss.nn.mlp import COST_INPUTS, StackedMLP, cost_inputs
from csloss.nn.rows import TensorCost
from csloss.training import checkpoints
from csloss.training.averaging import KeepBestAverage
from csloss.training.batches import TensorBatch
from csloss.training.measures import Measures
from csloss.training.padding import without_padding
from csloss.training.recipes import LOSSES, check_settings, recipe_named
from csloss.training.trained_costs import TrainedCosts, with_defaults
from csloss.training.trainer_check import check_trainer

_LOG_LOSS_STEPS = 50


class CostSensitiveMLP(LightningModule):
    """A stack of small networks that learns from batches of `(x, y, *costs)`.

    Args:
        in_features: The width of x. Leave it out with a `CostDataModule`.
        loss: "cost" or "expected" learn the decision itself, and take the costs as inputs.
            "bce" learns a probability, and decides by the least expected cost.
        cost_fn: The cost of a missed positive, unless a batch brings its own. By default 1.
        cost_fp: The cost of a false alarm, likewise. By default 1.
        cost_tp: The cost of a caught positive, likewise. By default 0.
        cost_tn: The cost of a passed negative, likewise. By default 0.
        recipe: "fast", or "article" for the fraud article's exact settings.
        hidden: The widths of the hidden layers.
        members: How many networks are trained and averaged. By default the recipe's.
        dropout: By default the recipe's.
        learning_rate: By default the recipe's.
        patience: Stop after this many validations without improvement; None never stops.
    """

    def __init__(
        self,
        in_features: int | None = None,
        loss: Literal["cost", "expected", "bce"] = "cost",
        cost_fn: float | None = None,
        cost_fp: float | None = None,
        cost_tp: float | None = None,
        cost_tn: float | None = None,
        recipe: Literal["fast", "article"] = "fast",
        hidden: Sequence[int] = (50, 25, 15),
        members: int | None = None,
        dropout: float | None = None,
        learning_rate: float | None = None,
        patience: int | None = 2,
    ) -> None:
        super().__init__()
        require_choice("loss", loss, LOSSES)
        self.recipe = recipe_named(recipe)
        stated = [cost_fn, cost_fp, cost_tp, cost_tn]
        self.costs = with_defaults(stated)
        self.cost_trained = loss != "bce"
        self.takes_costs = self.cost_trained and self.recipe.cost_inputs
        self.kind: LossKind = "expected" if loss == "expected" else "log"
        # Plain Python values only: a NumPy one would break a weights-only load.
        hidden = [int(width) for width in hidden]
        self.save_hyperparameters(
            {
                "in_features": _optional(int, in_features),
                "loss": LOSSES[LOSSES.index(loss)],
                **{name: _optional(float, c) for name, c in zip(COST_NAMES, stated, strict=True)},
                "recipe": self.recipe.name,
                "hidden": hidden,
                "members": _optional(int, members),
                "dropout": _optional(float, dropout),
                "learning_rate": _optional(float, learning_rate),
                "patience": _optional(int, patience),
            }
        )
        check_settings(self.hparams)
        self.trained_costs: TrainedCosts | None = None
        self.logs = True  # Logging takes longer than a small validation does.
        self.val_loss = float("nan")
        self.in_features: int | None = None
        if in_features is not None:
            self.build(int(in_features))

    def forward(
        self,
        x: Tensor,
        cost_fn: TensorCost | None = None,
        cost_fp: TensorCost | None = None,
        cost_tp: TensorCost | None = None,
        cost_tn: TensorCost | None = None,
    ) -> Tensor:
        """`(N,)` logits: of the probability with `loss="bce"`, else a score that flags above 0."""
        given = (cost_fn, cost_fp, cost_tp, cost_tn)
        costs = self._matrices(x, given) if self.cost_trained else None
        return self._scores(self._inputs(x, costs), costs)

    def predict_proba(self, x: Tensor) -> Tensor:
        """`(N,)` probabilities of the positive class; only with `loss="bce"`."""
        if self.cost_trained:
            raise InputError(COUNTED_TWICE)
        return self(x).sigmoid()

    def decide(self, x: Tensor, *costs: TensorCost | None, **named_costs: TensorCost) -> Tensor:
        """`(N,)` bool: the rows to flag. Costs are as for `forward`."""
        padded = zip(COST_NAMES, (*costs, None, None, None, None), strict=False)
        given = tuple(named_costs.pop(name, cost) for name, cost in padded)
        return self._flagged(self(x, *given, **named_costs), self._matrices(x, given))

    def setup(self, stage: str) -> None:
        check_trainer(self.trainer)
        if self.in_features is None and stage == "fit":
            width = getattr(getattr(self.trainer, "datamodule", None), "in_features", None)
            if width is None:
                raise InputError("give in_features, or fit with a CostDataModule")
            self.build(width)

    def configure_callbacks(self) -> list[Callback]:
        return [KeepBestAverage(self.hparams["patience"])] if self.recipe.in_rounds else []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate, decay = self._setting("learning_rate"), self.recipe.weight_decay
        return torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, fused=True)

    def training_step(self, batch: Any, batch_index: int) -> Tensor:
        batch = TensorBatch.collated(batch)
        x, costs = batch.x, None
        if self.cost_trained:
            costs = rows.row_matrices(batch.costs, self.costs, None, x)
        to_pass, to_flag = batch.stakes(costs)
        if self.trained_costs is None:
            self._start(batch, to_pass, to_flag)
        logits = self.network(self._inputs(x, costs)) + batch.logit_shift
        # The expected cost is flat far from 0, so a network that starts on it can stick there.
        kind = "log" if self.global_step < _LOG_LOSS_STEPS else self.kind
        return self._losses(logits, to_pass, to_flag, kind).mean()

    def on_train_start(self) -> None:
        self.trainer.should_stop |= self.recipe.is_over(self.current_epoch)

    def on_train_epoch_end(self) -> None:
        self.trainer.should_stop |= self.recipe.is_over(self.current_epoch + 1)

    def on_validation_epoch_start(self) -> None:
        self._measures = Measures(self.device, self.logs and not self.trainer.sanity_checking)

    def validation_step(self, batch: Any, batch_index: int) -> None:
        self._measure(without_padding(batch, batch_index, self.trainer.val_dataloaders))

    def on_validation_epoch_end(self) -> None:
        self.val_loss = self._report("val")

    on_test_epoch_start = on_validation_epoch_start

    def test_step(self, batch: Any, batch_index: int) -> None:
        self._measure(without_padding(batch, batch_index, self.trainer.test_dataloaders))

    def on_test_epoch_end(self) -> None:
        self._report("test")

    def predict_step(self, batch: Any, batch_index: int) -> dict[str, Tensor]:
        """`flagged`, and `score` or (with `loss="bce"`) `proba`."""
        batch = TensorBatch.collated(batch)
        logits = self(batch.x, *batch.costs)
        flagged = self._flagged(logits, self._matrices(batch.x, batch.costs))
        if self.cost_trained:
            return {"flagged": flagged, "score": logits}
        return {"flagged": flagged, "proba": logits.float().sigmoid()}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Here and not in the callback, which a weights-only checkpoint leaves out.
        for callback in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(callback, KeepBestAverage):
                checkpoint["state_dict"].update(callback.kept_weights(self))
        checkpoints.write(checkpoint, self._settings(), self.trained_costs)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        resuming = self._trainer is not None and self.trainer.state.fn == "fit"
        width, trained_costs = checkpoints.read(checkpoint, self._settings(), resuming)
        if self.in_features != width:
            self.build(width)
        self._remember(trained_costs)

    @classmethod
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """As Lightning's, but a checkpoint runs no code by default, even one from a URL."""
        kwargs.setdefault("weights_only", True)
        return super().load_from_checkpoint(*args, **kwargs).eval()

    def build(self, in_features: int) -> None:
        """Make a new, untrained network for rows of this width."""
        self.in_features = in_features
        self.network = StackedMLP(
            in_features + COST_INPUTS * self.takes_costs,
            self.hparams["hidden"],
            self._setting("members"),
            self._setting("dropout"),
            glorot=self.recipe.glorot,
        ).to(self.device, cast(torch.dtype, self.dtype))

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets this some fifty times a step, and nn.Module's checks on it add up.
        if name == "_current_fx_name":
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def _setting(self, name: str) -> Any:
        return getattr(self.recipe, name) if self.hparams[name] is None else self.hparams[name]

    def _settings(self) -> dict[str, Any]:
        by_recipe = {name: self._setting(name) for name in ("members", "learning_rate")}
        return {**self.hparams, **by_recipe, "width": self.in_features}

    def _remember(self, trained_costs: TrainedCosts | None) -> None:
        """A constant that came with the data then holds in calls that do not give it."""
        stated = [self.hparams[name] for name in COST_NAMES]
        self.trained_costs = trained_costs
        self.costs = with_defaults(trained_costs.fill(stated) if trained_costs else stated)

    def _matrices(self, x: Tensor, given: tuple[TensorCost | None, ...]) -> Tensor:
        if self.trained_costs is not None:
            costs = rows.row_costs(given, self.costs, len(x))
            self.trained_costs.check(given, costs, self.cost_trained)
        return rows.row_matrices(given, self.costs, None, x)

    def _inputs(self, x: Tensor, costs: Tensor | None) -> Tensor:
        if self.in_features is None:
            raise InputError("this model has no weights yet; fit it, or load a checkpoint")
        if x.ndim != 2 or x.shape[1] != self.in_features:
            raise InputError(f"x must have shape (N, {self.in_features}); got {tuple(x.shape)}")
        x = x.to(self.network.offset.dtype)
        if costs is None or not self.takes_costs:
            return x
        return torch.cat([x, cost_inputs(costs).to(x.dtype)], dim=1)

    def _scores(self, inputs: Tensor, costs: Tensor | None) -> Tensor:
        logits = self.network(inputs).mean(0)
        return settled(logits, costs) if self.takes_costs else logits

    def _flagged(self, logits: Tensor, costs: Tensor) -> Tensor:
        if self.cost_trained:
            return logits > 0
        return cheapest_action(logits.to(costs.dtype).sigmoid(), costs).bool()

    def _losses(self, logits: Tensor, to_pass: Tensor, to_flag: Tensor, kind: LossKind) -> Tensor:
        logits = logits if logits.dtype == torch.float64 else logits.float()
        if self.cost_trained and self.trained_costs is not None:
            to_pass, to_flag = to_pass / self.trained_costs.unit, to_flag / self.trained_costs.unit
        return priced_losses(logits, to_pass.to(logits), to_flag.to(logits), kind)

    def _start(self, batch: TensorBatch, to_pass: Tensor, to_flag: Tensor) -> None:
        """From the first batch: the unit that frees the loss of currency, and the base rate."""
        stake, offset = (to_pass + to_flag).mean(), 0.0
        if self.recipe.starts_at_base_rate and stake > 0:
            odds = (to_pass.sum() + stake) / (to_flag.sum() + stake)
            offset = float(odds.log() - batch.logit_shift)
        costs = rows.row_costs(batch.costs, self.costs, len(batch.x))
        seen = TrainedCosts.of(costs, float(stake) or 1.0)
        seen, offset = self.trainer.strategy.broadcast((seen, offset))
        self.network.offset.fill_(offset)
        self._remember(seen)

    def _measure(self, batch: TensorBatch) -> None:
        money, costs = self._measures.money, None
        if self.cost_trained or money is not None:
            costs = self._matrices(batch.x, batch.costs)
        logits = self._scores(self._inputs(batch.x, costs), costs)
        to_pass, to_flag = batch.stakes(costs if self.cost_trained else None)
        self._measures.add_losses(self._losses(logits, to_pass, to_flag, self.kind), batch.weight)
        if money is not None and costs is not None:
            flagged = self._flagged(logits, costs)
            money.update(flagged, batch.y, cost_matrix=costs, weight=batch.weight)

    def _report(self, stage: str) -> float:
        """Logs the totals, and gives the loss."""
        totals = vars(self).pop("_measures").totals(self.trainer.strategy)
        if self.logs:
            # All processes hold the same totals, and a maximum, unlike a mean, rounds nothing.
            named = {f"{stage}_{name}": value for name, value in totals.items()}
            self.log_dict(named, prog_bar=True, reduce_fx="max", sync_dist=True, batch_size=1)
        return float(totals["loss"])


def _optional(kind: Any, value: Any) -> Any:
    return None if value is None else kind(value)
