"""The part of a Lightning checkpoint that is csloss's own."""

from typing import Any

from csloss.errors import InputError

# Lightning would import the function that a checkpoint names as its `_instantiator`.
NO_CODE: dict[str, Any] = {"weights_only": True, "_instantiator": None}
CHECKPOINT_FORMAT = 2
_IN_THE_WEIGHTS = ("loss", "recipe", "hidden", "members")


def write(
    checkpoint: dict[str, Any], settings: dict[str, Any], trained_costs: dict[str, Any] | None
) -> None:
    """Lightning edits its copy of the settings to match a caller's, so it cannot show a change."""
    checkpoint["csloss"] = {
        "format": CHECKPOINT_FORMAT,
        "settings": settings,
        "trained_costs": trained_costs,
    }


def own_part(checkpoint: Any) -> dict[str, Any]:
    saved = checkpoint.get("csloss", {}) if isinstance(checkpoint, dict) else {}
    if saved.get("format") not in range(1, CHECKPOINT_FORMAT + 1):
        raise InputError("this checkpoint is not from csloss, or is from a newer release of it")
    return saved


def read(
    checkpoint: dict[str, Any], settings: dict[str, Any], resuming: bool
) -> tuple[tuple[int | None, list[int] | None], dict[str, Any] | None]:
    """The sizes of x and the trained costs. Refuses `settings` that loading would override."""
    saved = own_part(checkpoint)
    trained = saved["settings"] | {"in_features": saved["settings"]["width"]}
    if (network := trained.get("network")) and not settings["network"]:
        raise InputError(
            f"the checkpoint holds a `{network}`, and loading imports no class; name it with "
            "CostSensitiveModule's network (--model.network, or the fit's --config)"
        )
    if settings["network"] and not network:
        raise InputError("the checkpoint holds a CostSensitiveMLP; load it with no network")
    fixed = [*_IN_THE_WEIGHTS]
    fixed += ["in_features"] if settings.get("in_features") is not None else []
    fixed += ["learning_rate", "weight_decay"] if resuming else []  # The optimizer holds these.
    for name in fixed:
        if name in trained and trained[name] != settings[name]:
            raise InputError(
                f"the checkpoint has {name}={trained[name]}, not {settings[name]}; "
                "use that, or fit anew"
            )
    return (trained["width"], trained.get("category_counts")), saved["trained_costs"]
