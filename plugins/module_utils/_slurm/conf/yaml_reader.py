"""Reads one of Slurm's YAML files as Slurm does: one document, no aliases, and every plain value as text.

The caller passes PyYAML in. The control machine always has it, and a managed host may not.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from types import ModuleType
from typing import Any

from ..._findings import Finding, Place
from ..._invisible import cause_of_broken_yaml
from .codes import finding, shown
from .config import File, Node
from .syntax import HAS_NUL

# Slurm's own limit.
MAX_DEPTH = 32
MAX_VALUES = 1_000_000


def parse_yaml(content: bytes, path: str, yaml: ModuleType) -> File:
    """Trouble becomes the File's problems, never an exception."""
    # libyaml is what Slurm uses. PyYAML's own parser is stricter about tabs.
    reader = _Reader(yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), path, yaml)
    try:
        return File(Place(path), (), reader.problems, root=reader.document(content))
    except _Refused as refusal:
        problem = refusal.problem
    except yaml.YAMLError as failure:
        problem = _syntax_error(failure, content, path)
    return File(Place(path), (), [problem], complete=False)


class _Refused(Exception):
    def __init__(self, code: str, message: str, place: Place) -> None:
        self.problem = finding(code, message, place)


class _Reader:
    def __init__(self, events: Iterator[Any], path: str, yaml: ModuleType) -> None:
        self._events = events
        self._path = path
        self._yaml = yaml
        self._values = 0
        self.problems: list[Finding] = []

    def document(self, content: bytes) -> Node:
        if b"\0" in content:
            raise _Refused("syntax", HAS_NUL, Place(self._path, 1))
        first = self._next_value()
        if first is None:
            raise _Refused("syntax", "The file holds no YAML. Fill it in, or remove it.", Place(self._path))
        root = self._node(first, self._place(first), 1)
        try:
            rest = self._next_value()
            ignored = self._place(rest) if rest and getattr(rest, "value", None) != "" else None
        except self._yaml.YAMLError as failure:
            ignored = Place(self._path, _syntax_error(failure, content, self._path).line)
        if ignored:
            message = "Slurm reads only the first YAML document, which ends above. Join the rest to it, or remove it."
            self.problems.append(finding("value-ignored", message, ignored))
        return root

    def _next_value(self) -> Any:
        return next((event for event in self._events if isinstance(event, self._yaml.NodeEvent)), None)

    def _place(self, event: Any) -> Place:
        return Place(self._path, event.start_mark.line + 1)

    def _node(self, event: Any, place: Place, depth: int) -> Node:
        yaml = self._yaml
        self._values += 1
        if isinstance(event, yaml.AliasEvent):
            message = f"Slurm does not read aliases such as *{shown(event.anchor)}. Write the value out."
            raise _Refused("syntax", message, self._place(event))
        if self._values > MAX_VALUES or (depth > MAX_DEPTH and not isinstance(event, yaml.ScalarEvent)):
            message = (
                f"The file has over {MAX_VALUES:,} values, or nests over {MAX_DEPTH} deep. Check that it is right."
            )
            raise _Refused("limit-exceeded", message, place)
        if isinstance(event, yaml.ScalarEvent):
            return Node(event.value, place)
        if isinstance(event, yaml.SequenceStartEvent):
            return Node([self._node(item, self._place(item), depth + 1) for item in self._members()], place)
        entries: dict[str, Node] = {}
        for key_event in self._members():
            key = self._node(key_event, self._place(key_event), depth + 1)
            if not isinstance(key.value, str):
                raise _Refused("syntax", "A key is a list or a map. If it is text, put it in quotes.", key.place)
            node = self._node(next(self._events), key.place, depth + 1)
            entries[key.value] = self._repeated(key, entries[key.value], node) if key.value in entries else node
        return Node(entries, place)

    def _members(self) -> Iterator[Any]:
        return takewhile(lambda event: not isinstance(event, self._yaml.CollectionEndEvent), self._events)

    def _repeated(self, key: Node, earlier: Node, later: Node) -> Node:
        cause = f"{shown(key.text)} is also set at {earlier.place}"
        # Slurm adds the second value to the list, as one item.
        if any(not isinstance(item.value, str) for item in earlier.items if item is not earlier):
            raise _Refused("syntax", f"{cause}. Make one list of the two.", key.place)
        message = f"{cause}. Remove one, or start a new item with a dash."
        self.problems.append(finding("option-repeated", message, key.place))
        return earlier._replace(value=[*earlier.items, *later.items]) if isinstance(earlier.value, list) else later


def _syntax_error(failure: Any, content: bytes, path: str) -> Finding:
    mark = getattr(failure, "problem_mark", None)
    if cause := cause_of_broken_yaml(content.decode(errors="replace"), mark and mark.line + 1):
        return finding("syntax", f"This is not valid YAML. {cause[1]}", Place(path, cause[0]))
    if mark is None:
        line = content.count(b"\n", 0, getattr(failure, "position", 0)) + 1
        message = "The line has a control character, or is not UTF-8. Retype it, and save the file as UTF-8."
        return finding("syntax", message, Place(path, line))
    lines = content.splitlines()
    start = failure.context_mark
    context = f" {failure.context} from line {start.line + 1}" if start and start.line != mark.line else ""
    fix = "Check the indentation, and put text with [ or : in quotes."
    message = f"This is not valid YAML: {failure.problem}{context}. {fix}"
    return finding("syntax", message, Place(path, min(mark.line + 1, len(lines))))
