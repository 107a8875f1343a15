"""The cost-sensitive network as a Lightning module."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal, Self

import torch
from lightning.pytorch import Callback, LightningModule
from torch import Tensor

from csloss.costs.cells import COST_NAMES
from csloss.costs.decision import COUNTED_TWICE, cheapest_action
from csloss.errors import InputError, require_choice
from csloss.nn import rows
from csloss.nn.loss import Kind, priced_losses, without_benefits
from csloss.nn.mlp import COST_INPUTS, StackedMLP, cost_inputs
from csloss.nn.rows import Cost
from csloss.training.averaging import KeepBestAverage
from csloss.training.batches import Batch
from csloss.training.metrics import Savings
from csloss.training.padding import without_padding
from csloss.training.recipes import LOSSES, recipe_named
from csloss.training.trained_costs import TrainedCosts

CHECKPOINT_FORMAT = 1


class CostSensitiveMLP(LightningModule):
    """A stack of small networks that learns from batches of `(x, y, *costs)`.

    Args:
        in_features: The width of x. Leave it out with a `CostDataModule`.
        loss: "cost" or "expected" learn the decision itself, and take the costs as inputs.
            "bce" learns a probability, and decides by the least expected cost.
        cost_fn: The cost of a missed positive, unless a batch brings its own.
        cost_fp: The cost of a false alarm, likewise.
        cost_tp: The cost of a caught positive, likewise.
        cost_tn: The cost of a passed negative, likewise.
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
        cost_fn: float = 1.0,
        cost_fp: float = 1.0,
        cost_tp: float = 0.0,
        cost_tn: float = 0.0,
        recipe: Literal["fast", "article"] = "fast",
        hidden: Sequence[int] = (50, 25, 15),
        members: int | None = None,
        dropout: float | None = None,
        learning_rate: float | None = None,
        patience: int | None = 3,
    ) -> None:
        super().__init__()
        require_choice("loss", loss, LOSSES)
        self.recipe = recipe_named(recipe)
        self.costs = rows.constant_costs(cost_fn, cost_fp, cost_tp, cost_tn)
        self.cost_trained = loss != "bce"
        self.takes_costs = self.cost_trained and not self.recipe.plain
        self.kind: Kind = "expected" if loss == "expected" else "log"
        # Plain Python values only: a NumPy one would break a weights-only load.
        self.save_hyperparameters(
            {
                "in_features": _optional(int, in_features),
                "loss": LOSSES[LOSSES.index(loss)],
                **dict(zip(COST_NAMES, self.costs, strict=True)),
                "recipe": "article" if self.recipe.plain else "fast",
                "hidden": [int(width) for width in hidden],
                "members": _optional(int, members),
                "dropout": _optional(float, dropout),
                "learning_rate": _optional(float, learning_rate),
                "patience": _optional(int, patience),
            }
        )
        self.trained_costs: TrainedCosts | None = None
        self.money = Savings()
        self.in_features: int | None = None
        if in_features is not None:
            self.build(int(in_features))

    def forward(
        self,
        x: Tensor,
        cost_fn: Cost | None = None,
        cost_fp: Cost | None = None,
        cost_tp: Cost | None = None,
        cost_tn: Cost | None = None,
    ) -> Tensor:
        """`(N,)` logits: of the probability with `loss="bce"`, else a score that flags above 0."""
        given = (cost_fn, cost_fp, cost_tp, cost_tn)
        costs = self._matrices(x, given) if self.cost_trained else None
        return self.network(self._inputs(x, costs)).mean(0)

    def predict_proba(self, x: Tensor) -> Tensor:
        """`(N,)` probabilities of the positive class; only with `loss="bce"`."""
        if self.cost_trained:
            raise InputError(COUNTED_TWICE)
        return self(x).sigmoid()

    def decide(self, x: Tensor, *costs: Cost | None, **named_costs: Cost) -> Tensor:
        """`(N,)` bool: the rows to flag. Costs are as for `forward`."""
        padded = zip(COST_NAMES, (*costs, None, None, None, None), strict=False)
        given = tuple(named_costs.pop(name, cost) for name, cost in padded)
        return self._flagged(self(x, *given, **named_costs), self._matrices(x, given))

    def setup(self, stage: str) -> None:
        if str(self.trainer.precision) in ("16-true", "bf16-true"):
            raise InputError(
                f"precision {self.trainer.precision} would round each batch's costs; "
                "use 16-mixed or bf16-mixed"
            )
        if self.in_features is None and stage == "fit":
            width = getattr(getattr(self.trainer, "datamodule", None), "in_features", None)
            if width is None:
                raise InputError("give in_features, or fit with a CostDataModule")
            self.build(width)

    def configure_callbacks(self) -> list[Callback]:
        return [] if self.recipe.plain else [KeepBestAverage(self.hparams["patience"])]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate, decay = self._setting("learning_rate"), self.recipe.weight_decay
        return torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, fused=True)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, _: int) -> Batch:
        if not isinstance(batch, Batch):
            if isinstance(batch, Tensor) or len(batch) not in (2, 3, 6):
                raise InputError("a batch is (x, y), (x, y, cost_fn) or (x, y, fn, fp, tp, tn)")
            x, y, *costs = batch
            batch = Batch(x, y, (*costs, None, None, None, None)[:4])
        return batch.to(device)

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        x, costs = batch.x, None
        if self.cost_trained:
            costs = rows.row_matrices(batch.costs, self.costs, None, x)
        to_pass, to_flag = self._stakes(batch, costs)
        if self.trained_costs is None:
            self.trained_costs = self._start(batch, to_pass, to_flag)
        if self.recipe.input_noise:
            x = x.add(torch.randn_like(x), alpha=self.recipe.input_noise)
        logits = self.network(self._inputs(x, costs)) + batch.logit_shift
        return self._losses(logits, to_pass, to_flag).mean()

    def on_train_epoch_end(self) -> None:
        if self.recipe.epochs is not None and self.current_epoch + 1 >= self.recipe.epochs:
            self.trainer.should_stop = True

    def on_validation_epoch_start(self) -> None:
        self.money.reset()
        self._loss_and_weight = torch.zeros(2, device=self.device)

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        self._measure(without_padding(batch, batch_index, self.trainer.val_dataloaders))

    def on_validation_epoch_end(self) -> None:
        self._log_measures("val")

    on_test_epoch_start = on_validation_epoch_start

    def test_step(self, batch: Batch, batch_index: int) -> None:
        self._measure(without_padding(batch, batch_index, self.trainer.test_dataloaders))

    def on_test_epoch_end(self) -> None:
        self._log_measures("test")

    def predict_step(self, batch: Batch, batch_index: int) -> dict[str, Tensor]:
        """`flagged`, and `score` or (with `loss="bce"`) `proba`."""
        logits = self(batch.x, *batch.costs)
        flagged = self._flagged(logits, self._matrices(batch.x, batch.costs))
        if self.cost_trained:
            return {"flagged": flagged, "score": logits}
        return {"flagged": flagged, "proba": logits.float().sigmoid()}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["csloss"] = {
            "format": CHECKPOINT_FORMAT,
            "in_features": self.in_features,
            "trained_costs": self.trained_costs and asdict(self.trained_costs),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint.get("csloss", {})
        if saved.get("format") != CHECKPOINT_FORMAT:
            raise InputError("this checkpoint is not from csloss, or is from a newer release of it")
        for name in ("loss", "recipe"):
            if (trained := checkpoint["hyper_parameters"][name]) != self.hparams[name]:
                raise InputError(f"the checkpoint has {name}={trained}, not {self.hparams[name]}")
        if self.in_features != saved["in_features"]:
            self.build(saved["in_features"])
        self.trained_costs = saved["trained_costs"] and TrainedCosts(**saved["trained_costs"])

    @classmethod
    def load_from_checkpoint(cls, *args: Any, weights_only: bool = True, **kwargs: Any) -> Self:  # type: ignore[override]
        """As Lightning's, but a checkpoint runs no code by default, even one from a URL."""
        return super().load_from_checkpoint(*args, weights_only=weights_only, **kwargs).eval()

    def build(self, in_features: int) -> None:
        """Make a new, untrained network for rows of this width."""
        self.in_features = in_features
        self.network = StackedMLP(
            in_features + COST_INPUTS * self.takes_costs,
            self.hparams["hidden"],
            self._setting("members"),
            self._setting("dropout"),
            glorot=self.recipe.plain,
        ).to(self.device, self.dtype)

    def _setting(self, name: str) -> Any:
        return getattr(self.recipe, name) if self.hparams[name] is None else self.hparams[name]

    def _matrices(self, x: Tensor, given: tuple[Cost | None, ...]) -> Tensor:
        if self.trained_costs is not None:
            costs = rows.row_costs(given, self.costs, len(x))
            self.trained_costs.check(given, costs, self.cost_trained)
        return rows.row_matrices(given, self.costs, None, x)

    def _inputs(self, x: Tensor, costs: Tensor | None) -> Tensor:
        if x.ndim != 2 or x.shape[1] != self.in_features:
            raise InputError(f"x must have shape (N, {self.in_features}); got {tuple(x.shape)}")
        x = x.to(self.network.offset.dtype)
        if costs is None or not self.takes_costs:
            return x
        return torch.cat([x, cost_inputs(costs).to(x.dtype)], dim=1)

    def _flagged(self, logits: Tensor, costs: Tensor) -> Tensor:
        if self.cost_trained:
            return logits > 0
        return cheapest_action(logits.to(costs.dtype).sigmoid(), costs).bool()

    def _stakes(self, batch: Batch, costs: Tensor | None) -> tuple[Tensor, Tensor]:
        """What the loss charges each row for being passed and for being flagged."""
        y = rows.as_rows("y", batch.y, len(batch.x))
        if costs is not None and self.cost_trained:
            by_action = torch.where(y.bool()[:, None], costs[:, 1], costs[:, 0])
            to_pass, to_flag = without_benefits(*by_action.unbind(1))
        else:
            to_pass = y.float()
            to_flag = 1 - to_pass
        if batch.weight is None:
            return to_pass, to_flag
        return to_pass * batch.weight, to_flag * batch.weight

    def _losses(self, logits: Tensor, to_pass: Tensor, to_flag: Tensor) -> Tensor:
        logits = logits if logits.dtype == torch.float64 else logits.float()
        if self.cost_trained and self.trained_costs is not None:
            to_pass, to_flag = to_pass / self.trained_costs.unit, to_flag / self.trained_costs.unit
        return priced_losses(logits, to_pass.to(logits), to_flag.to(logits), self.kind)

    def _start(self, batch: Batch, to_pass: Tensor, to_flag: Tensor) -> TrainedCosts:
        """From the first batch: the unit that frees the loss of currency, and the base rate."""
        stake = (to_pass + to_flag).mean()
        if not self.recipe.plain and stake > 0:
            odds = (to_pass.sum() + stake) / (to_flag.sum() + stake)
            self.network.offset = (odds.log() - batch.logit_shift).to(self.network.offset)
        costs = rows.row_costs(batch.costs, self.costs, len(batch.x))
        return self.trainer.strategy.broadcast(TrainedCosts.of(costs, float(stake) or 1.0))

    def _measure(self, batch: Batch) -> None:
        logits, costs = self(batch.x, *batch.costs), self._matrices(batch.x, batch.costs)
        weight = torch.ones_like(logits).float() if batch.weight is None else batch.weight
        losses = self._losses(logits, *self._stakes(batch, costs))
        self._loss_and_weight += torch.stack([losses.sum(), weight.sum().to(losses)])
        self.money.update(self._flagged(logits, costs), batch.y, cost_matrix=costs, weight=weight)

    def _log_measures(self, stage: str) -> None:
        loss, weight = self.trainer.strategy.reduce(self._loss_and_weight, reduce_op="sum")
        with self.money.sync_context():
            cost, baseline = self.money.cost, self.money.cost_of_one_action.min()
        measures = {"loss": loss / weight, "cost": cost, "saved": baseline - cost}
        measures["savings"] = torch.where(
            baseline != 0, (baseline - cost) / baseline.abs(), torch.nan
        )
        named = {f"{stage}_{name}": value for name, value in measures.items()}
        self.log_dict(named, prog_bar=True, batch_size=1, sync_dist=self.trainer.world_size > 1)


def _optional(kind: Any, value: Any) -> Any:
    return None if value is None else kind(value)
