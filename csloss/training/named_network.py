"""A user's network, named by `class_path` on the command line or in a config."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from jsonargparse import ArgumentParser, Namespace
from torch import nn

from csloss.errors import InputError
from csloss.training.mlp import CostSensitiveMLP
from csloss.training.module import CostSensitiveModule

_FROM_THE_DATA = {"in_features", "category_counts"}


def add_network_argument(parser: ArgumentParser) -> None:
    parser.add_subclass_arguments(
        nn.Module,
        "model.network",
        as_group=False,
        skip={*_FROM_THE_DATA},
        instantiate=False,
        help="Your own nn.Module in place of the MLP, as class_path and init_args.",
    )


def around_network(network: Namespace, settings: Mapping[str, Any]) -> CostSensitiveModule:
    """`settings` are the MLP's, and those that only it has must be at their defaults."""
    shared, plain = inspect.signature(CostSensitiveModule).parameters, CostSensitiveMLP().hparams
    for name in settings.keys() - shared:
        if settings[name] != plain[name]:
            raise InputError(f"--model.{name} is for the MLP; your network takes init_args")
    kind, parser = resolve_name(network.class_path), ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind, skip={*_FROM_THE_DATA})
    # This makes the arguments that are classes in their turn.
    arguments = parser.instantiate_classes(network.get("init_args") or Namespace())
    maker = partial(kind, **vars(arguments), **network.get("dict_kwargs", {}))
    return CostSensitiveModule(maker, **{n: settings[n] for n in settings.keys() & shared})


@contextmanager
def current_folder_importable() -> Iterator[None]:
    """As under `python -m csloss`, but after the installed packages."""
    sys.path.append(folder := str(Path.cwd()))
    try:
        yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]
