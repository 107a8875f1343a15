"""The model families. Each file here is one, and holds a `FAMILY`; `--model` takes its name."""

from importlib import import_module
from pkgutil import iter_modules

from csloss.models.contract import Family

NAMES = tuple(module.name for module in iter_modules(__path__))
BLENDED = ("mlp", "trees", "linear")


def family_named(name: str) -> Family:
    """Only now are its libraries imported."""
    return import_module(f"{__name__}.{name}").FAMILY
