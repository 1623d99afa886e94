"""Reads the layers that Jinja hands to the filter merge_layers, and gives the merged result back as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeGuard

import yaml
from jinja2.runtime import Context

from ...module_utils._findings import Place
from .._ansible.ansible_releases import OMITTED, filter_input, has_lost_origin, loader_of_filter, originals_for_filter
from .._layers.rules import KeyPath
from .._layers.value import Budget, Value
from .documents import Documents

# As a null's typed text, this marks one of the lowest layer, which is a value and deletes nothing.
_KEPT = "null"


def is_list(value: object) -> TypeGuard[Iterable[Any]]:
    """Jinja also has tuples, ranges, generators and a map's keys or values."""
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))


class LayerReader:
    def __init__(self, context: Context | None) -> None:
        """Without Jinja's context, the layers are plain data that no file holds."""
        self._context = context
        self._omit = context.get("omit", OMITTED) if context else OMITTED

    def read(self, layers: Iterable[Any]) -> list[Value]:
        """Raises TooLarge."""
        values: list[Value] = []
        for number, layer in enumerate(map(filter_input, layers), 1):
            if layer is not None and not self._is_omit(layer):
                values.append(self._layer(layer, Place(f"layer {number}"), is_lowest=not values))
        return values

    def _layer(self, layer: Any, place: Place, is_lowest: bool) -> Value:
        budget = Budget()

        def wrap(item: Any, path: KeyPath, in_list: bool) -> Value:
            budget.spend(len(path))
            if isinstance(item, Mapping):
                return Value(
                    {key: wrap(child, (*path, key), in_list) for key, child in self._kept(item.items())}, place
                )
            if is_list(item):
                return Value([wrap(child, (*path, n), True) for n, child in self._kept(enumerate(item))], place)
            value = Value(item, place)
            if item is not None or in_list:
                return value
            if is_lowest:
                return replace(value, typed=_KEPT)
            blank = self._blank_at(layer, path)
            return Value(None, blank, typed="") if blank else value

        return wrap(layer, (), False)

    def _kept(self, pairs: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        opened = ((key, filter_input(child)) for key, child in pairs)
        return ((key, child) for key, child in opened if not self._is_omit(child))

    def _is_omit(self, item: object) -> bool:
        return item is self._omit or (isinstance(item, str) and item == self._omit)

    def _blank_at(self, layer: Mapping[Any, Any], path: KeyPath) -> Place | None:
        """Where the key was left blank. YAML loads that as it does a written null, so only the file can tell."""
        if self._context is None:
            return None
        if not all(map(has_lost_origin, path)):
            return self._blank_in_file(path)
        # The layer may be a copy of any variable that has the same content, so all of those must agree.
        originals = (each for each in originals_for_filter(self._context) if isinstance(each, dict))
        places = [self._blank_in_file(tuple(_own_keys(each, path))) for each in originals if _is_copy(layer, each)]
        return places[0] if places and all(places) else None

    def _blank_in_file(self, path: KeyPath) -> Place | None:
        source = self._documents.under(path[-1])
        # Before ansible-core 2.19, a key that is a number does not know its line.
        if not source and len(path) > 1 and has_lost_origin(path[-1]) and (parent := self._documents.under(path[-2])):
            source = parent.entries().get(path[-1], (None, None))[1]
        if source and isinstance(source.node, yaml.ScalarNode) and not (source.node.value or source.node.style):
            return source.place
        return None

    @cached_property
    def _documents(self) -> Documents:
        return Documents(loader_of_filter(self._context))


def _is_copy(value: Any, original: Any) -> bool:
    """Whether Jinja may have made the value from the original, whose texts may be templates."""
    if isinstance(value, Mapping) and isinstance(original, dict):
        return list(value) == list(original) and all(_is_copy(value[key], original[key]) for key in original)
    if isinstance(original, str) and "{" in original:
        return True
    return (is_list(value) and is_list(original)) or bool(value == original)


def _own_keys(original: Any, path: KeyPath) -> Iterator[Any]:
    """The original's own objects for the keys of a path. Those know their lines."""
    for name in path:
        if not isinstance(original, Mapping):
            return
        yield next(key for key in original if key == name)
        original = original[name]


def result_of(merged: Value) -> Any:
    if not merged.is_map:
        return merged.plain()
    kept = {key: value for key, value in merged.data.items() if value.data is not None or value.typed == _KEPT}
    return {key: result_of(value) for key, value in kept.items()}
