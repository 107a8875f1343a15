"""What `--loss` and `--model` ask for."""

from dataclasses import dataclass
from typing import Self

from csloss.errors import InputError, require_choice
from csloss.models.families import BLENDED
from csloss.training.recipes import LOSSES

_MODELS = {
    "blend": "blend",
    "mlp": "calibrated network",
    "trees": "boosted trees",
    "linear": "linear model",
}


@dataclass(frozen=True)
class Method:
    families: tuple[str, ...]
    title: str
    at_half_title: str = "cross-entropy at 0.5"
    calibrated: bool = False
    cost_trained: bool = False

    @classmethod
    def named(cls, loss: str | None, model: str | None) -> Self:
        require_choice("--loss", loss, (None, *LOSSES))
        require_choice("--model", model, (None, *_MODELS))
        if loss is not None and model in (None, "mlp"):
            if loss == "bce":
                return cls(("mlp",), "cross-entropy + decision layer")
            title = "cost loss" if loss == "cost" else "expected-cost loss"
            return cls((loss,), title, cost_trained=True)
        if loss not in (None, "bce"):
            raise InputError(f"--loss {loss} trains the network; leave out --loss or --model")
        name = model or "blend"
        families = BLENDED if name == "blend" else (name,)
        words = _MODELS[name]
        return cls(families, f"{words} + decision layer", f"{words} at 0.5", calibrated=True)

    @property
    def with_rivals(self) -> tuple[str, ...]:
        """A cost-trained network is shown beside one trained on plain cross-entropy."""
        return (*self.families, "mlp") if self.cost_trained else self.families
