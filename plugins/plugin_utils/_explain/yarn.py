"""Every setting of a YARN cluster, with its history."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._yarn.config import PREFIX
from .._layers.value import Value
from .history import Entry, Path, chain, settings, steps
from .search import matches


def entries(merged: Mapping[str, Value]) -> list[Entry]:
    return [
        Entry(".".join((variable, *_as_hadoop(variable, path))), steps(path[-1], values))
        for variable, value in merged.items()
        for path, values in settings(chain(value))
    ]


def search(merged: Mapping[str, Value], query: str) -> list[Entry]:
    return [entry for entry in entries(merged) if matches(entry, query.removeprefix(PREFIX))]


def _as_hadoop(variable: str, path: Path) -> Path:
    """root.queues.prod.capacity is root.prod.capacity. Only every second key can be ours: a queue may be `queues`."""
    if variable != "yarn_queues":
        return path
    return tuple(key for depth, key in enumerate(path) if key != "queues" or depth % 2 == 0 or depth == len(path) - 1)
