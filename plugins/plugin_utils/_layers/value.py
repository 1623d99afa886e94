"""Settings as a tree in which every value knows where it was written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...module_utils._findings import Place

# A YARN tree of the greatest allowed depth takes two levels a queue.
MAX_DEPTH = 220
MAX_VALUES = 1_000_000
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, or contains itself"
TOO_MANY = f"holds more than {MAX_VALUES:,} values"
# As a null's typed text, this marks one that is a value and deletes nothing.
KEPT = "(kept)"


class TooLarge(ValueError):
    """A layer is past the limits of size or nesting."""


class Unknown(NamedTuple):
    """Stands for a value whose Jinja has failed. That is an error only if the result needs the value."""

    message: str
    # It was evaluated offline and lacks a variable, which facts or tasks may yet define. That is only a warning.
    needs_play: bool = False


# Nothing changes a Value. It is not frozen only because it would take three times as long to make.
@dataclass(slots=True, unsafe_hash=True)
class Value:
    """A scalar, a list of Values or a map of Values. None marks a deleted key, which stays for its history."""

    data: Any
    place: Place
    # The unquoted text that YAML turned into a number, a boolean or null.
    typed: str | None = None
    secret: bool = False
    overrode: Value | None = None
    # The data is a plain map or list in which no rule has work to do. It is opened only where another layer meets it.
    is_settled: bool = False

    @property
    def is_map(self) -> bool:
        return isinstance(self.data, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.data, list)

    @property
    def is_blank(self) -> bool:
        return self.typed == ""

    @property
    def is_altered(self) -> bool:
        """True for a number that no longer reads as it was typed: 24:00:00, 010, 2.10."""
        return self.typed is not None and type(self.data) in (int, float) and str(self.data) != self.typed

    def opened(self) -> Value:
        """With Values as its children."""
        if not self.is_settled:
            return self
        return Value(wrapped(self.data, self.place), self.place, None, self.secret, self.overrode)

    def over(self, old: Value | None) -> Value:
        return Value(self.data, self.place, self.typed, self.secret, old, self.is_settled)

    def entries(self) -> dict[str, Value]:
        """A map's keys that are not deleted."""
        return {key: value for key, value in self.data.items() if value.data is not None}

    def leaves(self) -> Iterator[Value]:
        if self.is_map or self.is_list:
            for child in self.data.values() if self.is_map else self.data:
                yield from child.leaves()
        else:
            yield self

    def plain(self, in_list: bool = False) -> Any:
        """The data without its origins. Maps inside lists are never merged, so their nulls delete nothing."""
        if self.is_settled:
            return self.data
        if self.is_map:
            return {key: value.plain(in_list) for key, value in (self.data if in_list else self.entries()).items()}
        if self.is_list:
            return [item.plain(in_list=True) for item in self.data]
        return self.data


class Layer(NamedTuple):
    """One definition of a variable, and the hosts that it applies to. None stands for all of them."""

    value: Value
    hosts: frozenset[str] | None = None


class Budget:
    """Counts a layer's values as they are read, because YAML aliases can make a small file enormous."""

    def __init__(self) -> None:
        self._left = MAX_VALUES

    def spend(self, depth: int, values: int = 1) -> None:
        self._left -= values
        if depth > MAX_DEPTH:
            raise TooLarge(TOO_DEEP)
        if self._left < 0:
            raise TooLarge(TOO_MANY)


def as_value(data: Any, place: Place) -> Value:
    """Data that is not a Value yet is settled."""
    kind = type(data)
    if kind is Value:
        return data  # type: ignore[no-any-return]
    return Value(data, place, KEPT if data is None else None, False, None, kind is dict or kind is list)


def wrapped(children: dict[Any, Any] | list[Any], place: Place) -> dict[Any, Value] | list[Value]:
    if isinstance(children, dict):
        return {key: as_value(child, place) for key, child in children.items()}
    return [as_value(child, place) for child in children]


def from_plain(data: Any, place: Place) -> Value:
    """A copy of plain data in which every value has the same origin."""
    budget = Budget()

    def wrap(item: Any, depth: int) -> Value:
        budget.spend(depth)
        if isinstance(item, Mapping):
            return Value({key: wrap(child, depth + 1) for key, child in item.items()}, place)
        if isinstance(item, (list, tuple)):
            return Value([wrap(child, depth + 1) for child in item], place)
        return Value(item, place)

    return wrap(data, 0)
