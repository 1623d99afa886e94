"""How keys are read: their operator, which of them are the same key, and which hold lists."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from .value import Value

KeyPath = tuple[Any, ...]

SET, ADD, REMOVE, REPLACE = "", "+", "-", "!"
_DOUBLED_SIGN = re.compile(r"(?:[^+]\+\+|[^-]--)\Z")


def split_key(key: Any) -> tuple[Any, str]:
    """A key's name and its operator. A doubled sign, as in g++, is part of the name."""
    if isinstance(key, str) and len(key) > 1 and key[-1] in (ADD, REMOVE, REPLACE) and not _DOUBLED_SIGN.search(key):
        return key[:-1], key[-1]
    return key, SET


def dotted(variable: str, path: KeyPath) -> str:
    return ".".join(str(part) for part in (variable, *path) if part != "")


class Rules:
    """Exact keys, and lists only where YAML has them. A scheduler's own rules refine this."""

    def identity(self, path: KeyPath, name: Any) -> Any:
        """Keys of the map at `path` that have the same identity are one key."""
        return name

    def is_list(self, path: KeyPath, name: Any) -> bool:
        """Whether `a,b` means the same as `[a, b]` for this key."""
        return False

    def split(self, text: str) -> list[str]:
        return [item.strip() for item in text.split(",") if item.strip()]

    def items(self, path: KeyPath, name: Any, value: Value) -> list[Value] | None:
        """The value as a list, or None where it is not one."""
        if value.is_map or value.data is None:
            return None
        if not self.is_list(path, name):
            return value.data if value.is_list else None
        items = []
        for item in value.data if value.is_list else [value]:
            parts = self.split(item.data) if isinstance(item.data, str) else [item.data]
            items += [replace(item, data=part, overrode=None) for part in parts]
        return items

    def prepared(self, layer: Value) -> Value:
        """The layer in the shape in which it is merged."""
        return layer

    def edited(
        self, path: KeyPath, name: Any, old: list[Value], operator: str, items: list[Value]
    ) -> list[Value] | None:
        """The list after + or -, or None where those have their usual meaning."""
        return None

    def item_identity(self, path: KeyPath, name: Any, item: Value) -> Any:
        """List items with the same identity are one item."""
        return str(item.data) if self.is_list(path, name) else (isinstance(item.data, bool), item.plain(in_list=True))
