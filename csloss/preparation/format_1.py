"""The encoding as release 0.1.0 saved it, in policies and checkpoints alike."""

from typing import Any


def migrated_encoder(saved: dict[str, Any]) -> dict[str, Any]:
    """Its models read four parts of every date, the absolute day among them."""
    parts = {name: ["day", "hour", "weekday", "season"] for name in saved["dates"]}
    rare = saved.get("rare", {})
    categories = {
        name: {"levels": levels, "rare": rare.get(name, [])}
        for name, levels in saved["levels"].items()
    }
    return saved | {"calendar": {"parts": parts}, "categories": categories}
