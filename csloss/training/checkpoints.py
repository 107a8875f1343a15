"""The part of a Lightning checkpoint that is csloss's own."""

from dataclasses import asdict
from typing import Any

from csloss.errors import InputError
from csloss.training.trained_costs import TrainedCosts

CHECKPOINT_FORMAT = 1
_IN_THE_WEIGHTS = ("loss", "recipe", "hidden", "members")


def write(
    checkpoint: dict[str, Any], settings: dict[str, Any], trained_costs: TrainedCosts | None
) -> None:
    """Lightning edits its copy of the settings to match a caller's, so it cannot show a change."""
    checkpoint["csloss"] = {
        "format": CHECKPOINT_FORMAT,
        "settings": settings,
        "trained_costs": trained_costs and asdict(trained_costs),
    }


def own_part(checkpoint: Any) -> dict[str, Any]:
    saved = checkpoint.get("csloss", {}) if isinstance(checkpoint, dict) else {}
    if saved.get("format") != CHECKPOINT_FORMAT:
        raise InputError("this checkpoint is not from csloss, or is from a newer release of it")
    return saved


def read(
    checkpoint: dict[str, Any], settings: dict[str, Any], resuming: bool
) -> tuple[int, TrainedCosts | None]:
    """The width of x and the trained costs. Refuses `settings` that loading would override."""
    saved = own_part(checkpoint)
    trained = saved["settings"] | {"in_features": saved["settings"]["width"]}
    fixed = [*_IN_THE_WEIGHTS]
    fixed += ["in_features"] if settings["in_features"] is not None else []
    fixed += ["learning_rate"] if resuming else []  # The optimizer's state holds it.
    for name in fixed:
        if trained[name] != settings[name]:
            raise InputError(
                f"the checkpoint has {name}={trained[name]}, not {settings[name]}; "
                "use that, or fit anew"
            )
    return trained["width"], saved["trained_costs"] and TrainedCosts(**saved["trained_costs"])
