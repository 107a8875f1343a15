"""The Lightning module around csloss's own network."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import torch
from torch import Tensor, nn

from csloss.errors import InputError
from csloss.nn import rows
from csloss.nn.mlp import COST_INPUTS, StackedMLP, cost_inputs
from csloss.training.module import CostSensitiveModule, optional
from csloss.training.recipes import check_settings, recipe_named


class CostSensitiveMLP(CostSensitiveModule):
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
        weight_decay: AdamW's. By default the recipe's.
    """

    network: StackedMLP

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
        weight_decay: float | None = None,
    ) -> None:
        costs = (cost_fn, cost_fp, cost_tp, cost_tn)
        hidden = [int(width) for width in hidden]
        super().__init__(StackedMLP, loss, *costs, learning_rate, patience, weight_decay)
        self.recipe = recipe_named(recipe)
        self.save_hyperparameters(
            {
                "in_features": optional(int, in_features),
                "recipe": self.recipe.name,
                "hidden": hidden,
                "members": optional(int, members),
                "dropout": optional(float, dropout),
            }
        )
        check_settings(self.hparams)
        if in_features is not None:
            self.build(int(in_features))

    @cached_property
    def takes_costs(self) -> bool:
        return self.cost_trained and self.recipe.cost_inputs

    def _new_network(self, **sizes: Any) -> nn.Module:
        if "category_counts" in sizes:
            raise InputError("category_codes is for a network of your own, with embeddings")
        return StackedMLP(
            sizes["in_features"] + COST_INPUTS * self.takes_costs,
            self.hparams["hidden"],
            self._setting("members"),
            self._setting("dropout"),
            glorot=self.recipe.glorot,
        )

    def _members(self, x: Any, matrices: Tensor | None) -> Tensor:
        if not isinstance(x, Tensor) or x.shape[1:] != (self.in_features,):
            found = tuple(x.shape) if isinstance(x, Tensor) else type(x).__name__
            raise InputError(f"x must have shape (N, {self.in_features}); got {found}")
        x = x.to(self.network.offset.dtype)
        if matrices is not None:
            rows.require_shape("labels and costs", matrices.shape[:-2], x.shape[:1])
            x = torch.cat([x, cost_inputs(matrices).to(x.dtype)], dim=1)
        return self.network(x)

    def _start_at(self, logit: float) -> None:
        if self.recipe.starts_at_base_rate:
            self.network.offset.fill_(logit)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"members": self._setting("members"), "network": None}
