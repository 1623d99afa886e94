"""Finds the YAML text behind a loaded value, which has lost its line and the way it was typed."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from ...module_utils._findings import Place
from .._ansible import ansible_internals, ansible_releases

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MERGE_TAG = "tag:yaml.org,2002:merge"
_STRING_TAG = "tag:yaml.org,2002:str"
_WRITTEN_NULL = r"[^:]*:\s*(null|~)"


class Source(NamedTuple):
    """Where a value was written: its file, and its line and YAML node where these are known."""

    file: str
    line: int | None = None
    node: yaml.Node | None = None
    secret: bool = False

    @property
    def place(self) -> Place:
        return Place(self.file, self.line)

    def pairs(self) -> list[tuple[yaml.Node, yaml.Node]]:
        """A map's own keys and values, as written."""
        return self.node.value if isinstance(self.node, yaml.MappingNode) else []

    def entries(self) -> dict[Any, tuple[str, Source]]:
        """By each loaded key of a map: the key as typed, and its value's source. Follows `<<` merges."""
        entries: dict[Any, tuple[str, Source]] = {}
        inherited: dict[Any, tuple[str, Source]] = {}
        for key, value in self.pairs():
            if key.tag == _MERGE_TAG:
                for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    inherited = {**self._replace(node=parent).entries(), **inherited}
            elif isinstance(key, yaml.ScalarNode):
                is_text = key.tag == _STRING_TAG or key.tag.startswith("!")
                loaded = key.value if is_text else yaml.safe_load(key.value)
                entries[loaded] = (key.value, self._replace(line=key.start_mark.line + 1, node=value))
        return {**inherited, **entries}

    def entry(self, key: Any) -> Source:
        return self.entries().get(key, (key, self.without_text()))[1]

    def items(self, count: int) -> list[Source]:
        if isinstance(self.node, yaml.SequenceNode) and len(self.node.value) == count:
            return [self._replace(line=node.start_mark.line + 1, node=node) for node in self.node.value]
        return [self.without_text()] * count

    def without_text(self) -> Source:
        return self._replace(node=None)


class _Positions(NamedTuple):
    """Every map value of a document, by the line and column at which it starts, and at which its key does."""

    of_values: dict[tuple[int | None, int | None], Source]
    of_keys: dict[tuple[int | None, int | None], Source]


class Documents:
    """The YAML files of one run, each parsed once."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self._files: dict[str, Source] = {}
        self._positions: dict[str, _Positions] = {}
        self._texts: dict[str, str] = {}
        self._lines: dict[str, list[str]] = {}

    def file(self, path: str) -> Source:
        if path not in self._files:
            secret = ansible_internals.is_vaulted(path)
            self._files[path] = from_text(path, self._text(path))._replace(secret=secret)
        return self._files[path]

    def has_written_null(self, key: Any) -> bool:
        """Whether `null` follows a loaded key on its line. This spares parsing the file, and says no in doubt."""
        origin = _origin_in_file(key)
        if not (origin and origin.line and origin.column):
            return False
        if origin.path not in self._lines:
            self._lines[origin.path] = self._text(origin.path).split("\n")
        line = "".join(self._lines[origin.path][origin.line - 1 : origin.line])
        return bool(re.match(_WRITTEN_NULL, line[origin.column - 1 :]))

    def _text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = ansible_releases.text_of_file(self._loader, path)
        return self._texts[path]

    def locate(self, value: Any, otherwise: str, key: Any = None) -> Source:
        """The source of a value whose file is not known. Some values have no origin, where their `key` has one."""
        if origin := _origin_in_file(value):
            if not origin.line:
                return self.file(origin.path).entry(key)
            unknown = self.file(origin.path)._replace(line=origin.line, node=None)
            return self._positions_in(origin.path).of_values.get((origin.line, origin.column), unknown)
        # Where Ansible has combined two definitions, the key is that of the one that lost.
        if value is not None and (source := self.under(key)) and holds(source.node, value):
            return source
        return Source(otherwise)

    def under(self, key: Any) -> Source | None:
        """What was written after a loaded key, if its file is known."""
        origin = _origin_in_file(key)
        return origin and self._positions_in(origin.path).of_keys.get((origin.line, origin.column))

    def _positions_in(self, path: str) -> _Positions:
        if path not in self._positions:
            self._positions[path] = _index(self.file(path))
        return self._positions[path]


@lru_cache(maxsize=1)
def documents_of(loader: Any) -> Documents:
    """One template may call a lookup or a filter many times."""
    return Documents(loader)


def from_text(name: str, text: str) -> Source:
    try:
        return Source(name, node=yaml.compose(str(text), Loader=_Loader))
    except yaml.YAMLError:
        # Ansible has read it, so it is INI or JSON, and those alter no value.
        return Source(name)


def _origin_in_file(value: Any) -> ansible_releases.Origin | None:
    origin = ansible_releases.origin_of(value)
    return origin if origin and os.path.isfile(origin.path) else None


def holds(node: yaml.Node | None, value: Any) -> bool:
    """Whether the node is one whose value has no origin of its own, and loads as this value."""
    if not isinstance(node, yaml.ScalarNode):
        return node is not None and node.tag == "!unsafe" and isinstance(value, (Mapping, list))
    loaded = node.value if node.tag.startswith("!") else yaml.constructor.SafeConstructor().construct_object(node)
    return bool(loaded == value) and isinstance(loaded, bool) == isinstance(value, bool)


def _index(root: Source) -> _Positions:
    positions = _Positions({}, {})
    seen: set[int] = set()
    queue = [root]
    for source in queue:
        if id(source.node) in seen:
            continue
        seen.add(id(source.node))
        if isinstance(source.node, yaml.SequenceNode):
            queue += source.items(len(source.node.value))
        for key, value in source.pairs():
            child = source._replace(line=key.start_mark.line + 1, node=value)
            positions.of_values.setdefault((value.start_mark.line + 1, value.start_mark.column + 1), child)
            positions.of_keys[key.start_mark.line + 1, key.start_mark.column + 1] = child
            queue.append(child)
    return positions
