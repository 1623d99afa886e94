"""The plain variables of a cluster, which hold either for all of it or for each host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from ....module_utils._slurm.hostlist import natural_key
from ....module_utils._wording import grouped
from ..._inventory.declared import Option
from ..._inventory.inventory import Inventory
from ..._inventory.options import DEFAULTS
from ..._layers.value import Value, from_plain
from .history import Entry, steps

# Where the default only stands for "not given", what holds in its place.
_WITHOUT_VALUE = {"slurm_user_id": "(the first free one)", "slurm_backup_keep": "(all)"}


def of_cluster(inventory: Inventory, hosts: Sequence[str], table: Mapping[str, Option]) -> Iterator[Entry]:
    for name, option in table.items():
        yield from _entry(name, option, [layer.value for layer in inventory.cluster_layers(name, hosts)])


def of_hosts(inventory: Inventory, hosts: Sequence[str], table: Mapping[str, Option]) -> Iterator[Entry]:
    """A variable that no host sets has one entry, with its default."""
    for name, option in table.items():
        alike = by_layers(hosts, partial(inventory.host_layers, name))
        sharing = grouped((entry, own) for layers, own in alike for entry in _entry(name, option, layers))
        for entry, groups in sharing.items():
            yield entry._replace(nodes=tuple(host for own in groups for host in own))
        if not sharing:
            yield from _entry(name, option, [])


def by_layers(hosts: Sequence[str], layers_of: Callable[[str], list[Value]]) -> list[tuple[list[Value], list[str]]]:
    """Each stack of layers that some hosts have, with those hosts."""
    sharing: dict[tuple[int, ...], tuple[list[Value], list[str]]] = {}
    found = {host: layers for host in hosts if (layers := layers_of(host))}
    for host in sorted(found, key=natural_key):
        sharing.setdefault(tuple(map(id, found[host])), (found[host], []))[1].append(host)
    return list(sharing.values())


def _entry(name: str, option: Option, layers: list[Value]) -> Iterator[Entry]:
    default = _WITHOUT_VALUE.get(name, option.default)
    if values := [*reversed(layers), *([] if default in ("", []) else [from_plain(default, DEFAULTS)])]:
        yield Entry(name, steps(name, values))
