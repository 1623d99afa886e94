"""Measures what YAML aliases stand for without expanding them, so that too much is refused at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .._layers.value import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY

# A long text counts as several values, because an alias repeats it as cheaply as a short one.
_CHARACTERS_IN_A_VALUE = 256


class Size(NamedTuple):
    """Of a loaded value, with its aliases expanded."""

    values: int
    depth: int
    # The values that only aliases add.
    repeated: int

    @property
    def fault(self) -> str | None:
        return TOO_DEEP if self.depth > MAX_DEPTH else TOO_MANY if self.values > MAX_VALUES else None


def size_of(raw: object) -> Size:
    """Visits what an alias names only once."""
    known: dict[int, tuple[int, int]] = {}
    repeated = 0

    def measure(item: object, level: int) -> tuple[int, int]:
        nonlocal repeated
        if id(item) in known:
            repeated += known[id(item)][0] - 1
            return known[id(item)]
        if isinstance(item, str):
            if len(item) < _CHARACTERS_IN_A_VALUE:
                return 1, 0
            return known.setdefault(id(item), (1 + len(item) // _CHARACTERS_IN_A_VALUE, 0))
        if not isinstance(item, (Mapping, list, tuple)):
            return 1, 0
        # This stands while its children are measured, so only a value that contains itself meets it.
        known[id(item)] = (1, MAX_DEPTH + 1)
        if level <= MAX_DEPTH:
            children = [measure(child, level + 1) for child in (item.values() if isinstance(item, Mapping) else item)]
            known[id(item)] = (1 + sum(n for n, __ in children), max((depth + 1 for __, depth in children), default=0))
        return known[id(item)]

    values, depth = measure(raw, 0)
    return Size(values, depth, repeated)


def repeats_too_much(sizes: Iterable[Size]) -> bool:
    """Whether layers that are each within the limits add up to too much."""
    return sum(size.repeated for size in sizes if not size.fault) > MAX_VALUES
