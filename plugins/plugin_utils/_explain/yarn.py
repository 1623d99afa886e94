"""Every setting of a YARN cluster, with its history."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._findings import Place
from ...module_utils._yarn.hadoop.names import LABELS, PREFIX, QUEUE_SETTINGS, SCHEDULER_SETTINGS
from .._layers.value import Value
from .._yarn.variables import BY_LABEL, CHILDREN
from .history import Entry, Path, Step, chain, settings, steps
from .search import matches

_NOT_SET = Step("(not set)", Place("(inherited, or Hadoop's default)"))


def entries(merged: Mapping[str, Value]) -> list[Entry]:
    return [
        Entry(".".join((variable, *_as_hadoop(variable, path))), steps(path[-1], values))
        for variable, value in merged.items()
        for path, values in settings(chain(value))
    ]


def search(merged: Mapping[str, Value], query: str) -> list[Entry]:
    """Hadoop's names for a label's settings and for a queue's children differ from ours."""
    name = query.removeprefix(PREFIX)
    names = {name, name.replace(f"{LABELS}.", f"{BY_LABEL}."), name.removesuffix(f".{CHILDREN}")}
    return [entry for entry in entries(merged) if any(matches(entry, each) for each in names)]


def unset(merged: Mapping[str, Value], query: str) -> list[Entry]:
    """For a query that found nothing: a row, if it names a setting of Hadoop's, alone or after a declared queue."""
    name = query.removeprefix(PREFIX)
    word = name.lower()
    queues = [word.removesuffix(f".{setting}") for setting in QUEUE_SETTINGS if word.endswith(f".{setting}")]
    is_known = word in QUEUE_SETTINGS or word in SCHEDULER_SETTINGS or any(search(merged, queue) for queue in queues)
    return [Entry(name, (_NOT_SET,))] if is_known else []


def _as_hadoop(variable: str, path: Path) -> Path:
    """root.queues.prod.capacity is root.prod.capacity. Only every second key can be ours: a queue may be `queues`."""
    if variable != "yarn_queues":
        return path
    return tuple(key for depth, key in enumerate(path) if key != "queues" or depth % 2 == 0 or depth == len(path) - 1)
