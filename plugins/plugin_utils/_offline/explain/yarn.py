"""Every setting of a YARN cluster, with its history."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from ....module_utils._findings import Place
from ....module_utils._secrets import HIDDEN
from ....module_utils._yarn.hadoop.names import LABELS, PREFIX, QUEUE_SETTINGS, SCHEDULER_SETTINGS
from ..._inventory.options import by_cluster
from ..._inventory.run import Run
from ..._layers.merge import merge
from ..._layers.value import Value, from_plain
from ..._yarn.cluster import read_inventory
from ..._yarn.hidden import follows_from, secret_names
from ..._yarn.model import Model, verdict_on
from ..._yarn.variables import BY_LABEL, CHILDREN, HOST_OPTIONS, PLAIN, QUEUES, RULES, SIZE
from . import plain
from .history import DELETED, Entry, Keys, Revision, chain, settings, steps

_BY_HADOOP = Place("(inherited, or Hadoop's default)")
# Offline there is no yarn-site.xml, so the values that the validator assumes for these may not be the site's.
_FROM_YARN_SITE = ("maximum-allocation", "disable_preemption", "intra-queue-preemption.disable_preemption")


def entries(run: Run, models: Sequence[Model]) -> list[list[Entry]]:
    """For each of the inventory's clusters."""
    if not models:
        return []
    inventory = read_inventory(run)
    members = by_cluster(inventory, "yarn_cluster", inventory.hosts)
    of_cluster = {name: option for name, option in PLAIN.items() if name not in HOST_OPTIONS}
    found = []
    for model in models:
        hosts = members[model.name]
        size = merge(SIZE, (layer.value for layer in inventory.cluster_layers(SIZE, hosts)), RULES, [])
        layered = _of_layers({**model.merged, SIZE: size})
        found.append(
            [*layered, *plain.of_cluster(inventory, hosts, of_cluster), *plain.of_hosts(inventory, hosts, HOST_OPTIONS)]
        )
    return found


def _of_layers(merged: Mapping[str, Value]) -> list[Entry]:
    return [
        Entry(".".join((variable, *_as_hadoop(variable, path))), steps(path[-1], values))
        for variable, value in merged.items()
        for path, values in settings(chain(value))
    ]


def search(model: Model, written: list[Entry], query: str) -> list[Entry]:
    """Among the cluster's entries. Where the query names a setting, also its value in the queues that do not set it."""
    names = _spellings(query)
    found = [entry for entry in written if any(map(entry.matches, names))]
    if not any(map(_queue_setting, names)):
        return found
    in_force = {entry.name for entry in written if entry.steps[0].value != DELETED}
    unset = (entry for entry in _effective(model, names) if entry.name not in in_force)
    return [*found, *(entry for entry in unset if any(map(entry.matches, names)))]


def is_option(model: Model, query: str) -> bool:
    """A setting of Hadoop's, alone or after a declared queue."""
    name = query.removeprefix(PREFIX).lower()
    if name in QUEUE_SETTINGS or name in SCHEDULER_SETTINGS or name in (*PLAIN, SIZE):
        return True
    setting = _queue_setting(name)
    return bool(setting and search(model, _of_layers(model.merged), name.removesuffix(f".{setting}")))


def _spellings(query: str) -> set[str]:
    """Hadoop's names for a label's settings and for a queue's children differ from the inventory's."""
    name = query.removeprefix(PREFIX)
    return {name, name.replace(f"{LABELS}.", f"{BY_LABEL}."), name.removesuffix(f".{CHILDREN}")}


def _queue_setting(name: str) -> str:
    """The one that the name ends with, or nothing. The list of a queue's children is not shown as a setting."""
    endings = (setting for setting in QUEUE_SETTINGS if f".{name.lower()}".endswith(f".{setting}"))
    return max((setting for setting in endings if setting != CHILDREN), key=len, default="")


def _effective(model: Model, names: set[str]) -> Iterator[Entry]:
    """Nothing for queues that Hadoop would refuse, whose values cannot be relied on."""
    verdict = verdict_on(model) if model.properties else None
    hidden = secret_names(model.secrets, model.properties)
    asked = sorted(filter(None, set(map(_queue_setting, names))))
    if verdict and verdict.valid:
        for path, queue in verdict.queues.items():
            for setting in asked:
                if queue.get(setting) is not None:
                    text = "(depends on yarn-site.xml)" if setting in _FROM_YARN_SITE else _text(queue[setting])
                    is_secret = setting in hidden or follows_from(hidden, path, re.escape(setting))
                    yield Entry(f"{QUEUES}.{path}.{setting}", (Revision(HIDDEN if is_secret else text, _BY_HADOOP),))


def _text(value: object) -> str:
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return steps("", [from_plain(whole, _BY_HADOOP)])[0].value


def _as_hadoop(variable: str, path: Keys) -> Keys:
    """root.queues.prod.capacity is root.prod.capacity. A queue may itself be named `queues`, so the depth counts."""
    if variable != QUEUES:
        return path
    return tuple(key for depth, key in enumerate(path) if key != CHILDREN or depth % 2 == 0 or depth == len(path) - 1)
