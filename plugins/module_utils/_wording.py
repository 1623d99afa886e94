"""The one way to shorten a long list, to indent lines, and to give hosts with the same cause one line."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Item = TypeVar("_Item")


def some(items: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    """As in "a, b and 3 more"."""
    listed = list(items)
    return separator.join(listed[:most]) + (f" {more(len(listed) - most)}" if len(listed) > most else "")


def some_lines(lines: Iterable[str], most: int) -> list[str]:
    """The same, where each item is a line."""
    listed = list(lines)
    return [*listed[:most], more(len(listed) - most)] if len(listed) > most else listed


def more(count: int) -> str:
    return f"and {count:,} more"


def indented(texts: Iterable[str]) -> list[str]:
    return [f"  {line}" for text in texts for line in text.splitlines()]


def grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    """By each first of the pairs, such as a cause, the seconds that have it, such as hosts. The order stays."""
    groups: dict[_Key, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups
