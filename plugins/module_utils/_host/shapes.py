"""Checks decoded JSON against a TypedDict, because Python does not check types at run time."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


def mismatch(value: object, shape: Any, label: str = "it") -> str:
    """Says where the value first differs from the type, or returns an empty string. Unknown fields are allowed."""
    origin, arguments = get_origin(shape), get_args(shape)
    if shape is object:
        return ""
    if origin is Union:
        faults = [mismatch(value, each, label) for each in _alternatives(value, arguments)]
        return faults[0] if all(faults) else ""
    if origin is Literal:
        return "" if value in arguments else f"{label} has an unknown value"
    is_record = hasattr(shape, "__required_keys__")
    if not isinstance(value, dict if is_record else (int, float) if shape is float else origin or shape):
        return f"{label} has the wrong type"
    parts: list[tuple[object, Any, str]] = []
    if isinstance(value, list):
        parts = [(item, arguments[0], label) for item in value]
    elif isinstance(value, dict) and not is_record:
        parts = [(item, arguments[1], f"`{name}`") for name, item in value.items()]
    elif isinstance(value, dict):
        if missing := shape.__required_keys__ - value.keys():
            return f"{label} has no `{min(missing)}`"
        parts = [(value[name], field, f"`{name}`") for name, field in _fields(shape).items() if name in value]
    return next(filter(None, (mismatch(*part) for part in parts)), "")


def _alternatives(value: object, shapes: tuple[Any, ...]) -> list[Any]:
    """Of a union of steps, only the one that the value's `do` names."""
    do = value.get("do") if isinstance(value, dict) else None
    named = [each for each in shapes if hasattr(each, "__required_keys__") and do in get_args(_fields(each).get("do"))]
    return named or list(shapes)


@cache
def _fields(shape: type) -> dict[str, Any]:
    return get_type_hints(shape)
