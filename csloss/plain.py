"""Typed values to what JSON holds, and back."""

import math
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")
_hints: Any = cache(get_type_hints)


def to_plain(value: Any) -> Any:
    """Python's own types, with None for NaN and infinity. Unset optional fields are omitted."""
    if is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        value = {f.name: item for f, item in pairs if item is not None or f.default is not None}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def from_plain(kind: type[T], value: Any) -> T:
    """The dataclass or named tuple that `to_plain` made `value` from."""
    hints = _hints(kind)
    return kind(**{name: _typed(hints[name], value[name]) for name in hints.keys() & value})


def _typed(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if value is None:
        return math.nan if kind is float else None
    if origin is UnionType:
        return _typed(next(part for part in parts if part is not NoneType), value)
    if origin is list:
        return [_typed(parts[0], item) for item in value]
    if origin is dict:
        return {key: _typed(parts[1], item) for key, item in value.items()}
    return from_plain(kind, value) if is_dataclass(kind) or hasattr(kind, "_fields") else value
