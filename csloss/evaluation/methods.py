"""The methods that can be cross-validated: model families, and the rule that decides by them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from csloss.errors import InputError, require_choice
from csloss.models import families
from csloss.models.contract import Family
from csloss.names import find_name
from csloss.policy.rules import AboveZero, LeastExpectedCost, Rule
from csloss.training.recipes import LOSSES


@dataclass(frozen=True)
class Method:
    """A `calibrated` one blends its families on rows that they did not learn from."""

    title: str
    families: tuple[Family, ...]
    rule: Rule
    calibrated: bool = False


_BY_SIGN, _BY_COST = AboveZero(), LeastExpectedCost()
# Each one's title, family and rule. The first five are the fraud article's.
_METHODS: dict[str, tuple[str, str, Rule]] = {
    "logistic": ("logistic", "linear", _BY_SIGN),
    "network": ("network", "mlp", _BY_SIGN),
    "cost": ("network, cost loss", "cost", _BY_SIGN),
    "logistic-rule": ("logistic + rule", "linear", _BY_COST),
    "network-rule": ("network + rule", "mlp", _BY_COST),
    "trees": ("boosted trees + rule", "trees", _BY_COST),
    "expected": ("network, expected cost", "expected", _BY_SIGN),
    "c45": ("C4.5", "c45", _BY_SIGN),
    "csc": ("CSC (C4.5 + rule)", "c45", _BY_COST),
    "weighted": ("cost-weighted C4.5", "weighted", _BY_SIGN),
    "metacost": ("MetaCost on C4.5", "metacost", _BY_SIGN),
}
_IN_THE_ARTICLE = 5


def to_compare(added: Sequence[str], without: Sequence[str]) -> list[Method]:
    """The fraud article's five and those `added`, less those `without`."""
    keys = ({*list(_METHODS)[:_IN_THE_ARTICLE]} | _keys(added)) - _keys(without)
    if not keys:
        raise InputError("--without leaves no method to compare")
    return [_method(key) for key in _METHODS if key in keys]


def to_train(loss: str | None, model: str | None, monotone: bool = False) -> list[Method]:
    """What `--loss` and `--model` ask for, then the methods that are shown beside it."""
    require_choice("--loss", loss, (None, *LOSSES))
    require_choice("--model", model, (None, "blend", *families.NAMES))
    if loss is not None and model in (None, "mlp"):
        at_half = replace(_method("network"), title="cross-entropy at 0.5")
        by_cost = replace(_method("network-rule"), title="cross-entropy + decision layer")
        if loss == "bce":
            return [by_cost, at_half]
        return [replace(_method(loss), title=_family(loss).title), at_half, by_cost]
    if loss not in (None, "bce"):
        raise InputError(f"--loss {loss} trains the network; leave out --loss or --model")
    names = families.BLENDED if model in (None, "blend") else (model,)
    blended = tuple(map(_family, names))
    if monotone and len(blended) > 1:
        blended = tuple(family for family in blended if family.monotone)
    words = blended[0].title if len(blended) == 1 else "blend"
    return [
        Method(f"{words} + decision layer", blended, _BY_COST, calibrated=True),
        Method(f"{words} at 0.5", blended, _BY_SIGN, calibrated=True),
    ]


def around_a_score() -> list[Method]:
    from csloss.models.own_score import FAMILY

    return [
        Method("your score + decision layer", (FAMILY,), _BY_COST),
        Method("your score, calibrated, at 0.5", (FAMILY,), _BY_SIGN),
    ]


def _keys(given: Sequence[str]) -> set[str]:
    entries = [given] if isinstance(given, str) else given
    names = (name.replace(".", "") for entry in entries for name in entry.split(","))
    keys = {find_name(name, [*_METHODS, "all"], "method") for name in names}
    return set(_METHODS) if "all" in keys else keys


def _method(key: str) -> Method:
    title, family, rule = _METHODS[key]
    return Method(title, (_family(family),), rule)


def _family(name: str) -> Family:
    if name in families.NAMES:
        return families.family_named(name)
    if name in LOSSES:
        from csloss.models.families.mlp import COST_TRAINED

        return COST_TRAINED[name]
    from csloss.evaluation.c45 import ON_C45

    return ON_C45[name]
