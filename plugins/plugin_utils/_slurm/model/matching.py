"""Matches compute hosts to a list in slurm_nodes, which under galaxyproject.slurm names every node in any way."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ....module_utils._findings import warning
from ....module_utils._slurm.hostlist import fold
from ..._layers.rules import split_key
from ..._layers.value import Layer, Value
from ..inventory.cluster import Cluster
from ..inventory.declared import Declared
from ..inventory.galaxyproject import Listed
from ..inventory.groups import IMAGES, short_name
from ..inventory.spelling import names_in
from .facts import Facts

_LOCALHOST = "localhost"
_NAMING_NODES = ("slurm_partitions", "slurm_topology", "slurm_config")


class Matches(NamedTuple):
    # By host, the declared node that it is.
    names: dict[str, str]
    # The compute hosts that are no nodes.
    left_out: set[str]


def match(
    cluster: Cluster, facts: Facts, layers: list[Layer], declared: Mapping[str, Declared], own_names: Mapping[str, str]
) -> Matches:
    """`own_names` has the name that each compute host would have as a node. One that is in use stays."""
    is_listed = declared and all(isinstance(layer.value, Listed) for layer in layers)
    undeclared = [host for host, name in own_names.items() if name not in declared] if is_listed else []
    if not undeclared:
        return Matches({}, set())
    taken = set(own_names.values())
    free = {name: node for name, node in declared.items() if name not in taken}
    named, grouped = _members_named(cluster)
    open_hosts = [host for host in undeclared if own_names[host] not in named and own_names[host] == short_name(host)]
    names = _by_other_names(facts, free, open_hosts)
    if _LOCALHOST in free and _LOCALHOST not in names.values():
        if len(own_names) == 1 and open_hosts and not names:
            return Matches({open_hosts[0]: _LOCALHOST}, set())
        message = (
            f"The node localhost cannot be matched to one host, so it is a node beside {fold(own_names.values())}. "
            "Declare each node under the name of its host."
        )
        cluster.findings.append(warning("node-undeclared", message, free[_LOCALHOST].place))
        return Matches(names, set())
    ours = cluster.inventory.written_members("slurm_compute") | cluster.inventory.written_members(IMAGES)
    theirs = [host for host in undeclared if host not in names and host not in ours]
    unused = set(open_hosts) - grouped - cluster.nodes_with("slurm_dynamic_node").keys() if theirs else set()
    left_out = {
        host for host in theirs if host in unused and not cluster.inventory.host_layers("slurm_node_config", host)
    }
    if left_out:
        message = (
            f"slurm_nodes does not declare {fold(left_out)}. As under galaxyproject.slurm, such a host is not a node: "
            "it gets Slurm's commands and no slurmd. Declare it under its inventory name, or put it in slurm_compute."
        )
        cluster.findings.append(warning("node-undeclared", message, layers[-1].value.place))
    return Matches(names, left_out)


def _by_other_names(facts: Facts, free: Mapping[str, Declared], hosts: list[str]) -> dict[str, str]:
    """Only a host and a node that fit each other, and nothing else, are matched."""
    nodes: dict[str, set[str]] = defaultdict(set)
    for name, node in free.items():
        for alias in (
            name,
            *(str(node.paired[key].data) for key in ("NodeHostname", "NodeAddr") if key in node.paired),
        ):
            nodes[alias].add(name)
            nodes[short_name(alias)].add(name)
    fitting = {}
    for host in hosts:
        machine = facts.machines.get(host)
        found = nodes.get(host) or (nodes.get(machine.hostname) if machine else None) or ()
        if len(found) == 1:
            (fitting[host],) = found
    claims = Counter(fitting.values())
    return {host: name for host, name in fitting.items() if claims[name] == 1}


def _members_named(cluster: Cluster) -> tuple[set[str], set[str]]:
    """The node names that any setting lists, and the hosts of the groups that any lists."""
    names: set[str] = set()
    hosts: set[str] = set()
    for variable in _NAMING_NODES:
        for layer in cluster.inventory.cluster_layers(variable, cluster.hosts):
            for key, text in _texts("", layer.value):
                if key.endswith("nodes"):
                    names.update(names_in(text, layer.value.place, []))
                elif key == "groups":
                    hosts.update(*(cluster.inventory.groups.get(group.strip(), ()) for group in text.split(",")))
    return names, hosts


def _texts(key: str, value: Value) -> Iterator[tuple[str, str]]:
    if value.is_map:
        for name, child in value.data.items():
            yield from _texts(split_key(name)[0].lower(), child)
    else:
        yield from ((key, leaf.typed or str(leaf.data)) for leaf in value.leaves())
