"""Builds the cluster's partitions."""

from __future__ import annotations

from typing import NamedTuple

from ....module_utils._findings import error, warning
from ....module_utils._slurm.conf.checks.names import name_fault
from ....module_utils._slurm.conf.config import Line, Setting
from ..._inventory.options import DEFAULTS
from ..._layers.merge import is_map_or_null
from ..._layers.value import Value, from_plain
from ..inventory.cluster import Cluster
from ..inventory.defaults import DEFAULT_PARTITION
from ..inventory.spelling import spell, text_of
from ..inventory.variables import DEFAULT_ENTRY, settings_of
from .members import EVERY_NODE, Members, Membership
from .nodes import Node


class PartitionEntry(NamedTuple):
    line: Line
    nodes: list[Node]
    # The NodeSet through which its dynamic nodes join, where it has any.
    node_sets: list[Line]

    def get(self, name: str) -> str:
        return next((setting.value for setting in self.line if setting.key == name), "")


def with_default_partition(merged: Value) -> Value:
    """Only a site that declares no partition gets the default one."""
    if any(name.upper() != DEFAULT_ENTRY for name in merged.entries()) or DEFAULT_PARTITION in merged.data:
        return merged
    inherits = any(entry.is_map and _names_members(entry.entries()) for entry in merged.entries().values())
    ours = from_plain({**({} if inherits else {"Nodes": EVERY_NODE}), "Default": True}, DEFAULTS)
    return Value({**merged.data, DEFAULT_PARTITION: ours}, merged.place)


def declared_partitions(merged: Value) -> list[str]:
    """The site's own, without the default one."""
    return [name for name, own in merged.entries().items() if name.upper() != DEFAULT_ENTRY and own.place != DEFAULTS]


def build_partitions(cluster: Cluster, merged: Value, nodes: dict[str, Node]) -> list[PartitionEntry]:
    membership = Membership(cluster, nodes)
    entries = {
        name: settings_of("partition", entry)
        for name, entry in merged.entries().items()
        if is_map_or_null(f"slurm_partitions.{name}", entry, cluster.findings)
    }
    inherited = next((entries.pop(name) for name in list(entries) if name.upper() == DEFAULT_ENTRY), {})
    partitions = []
    for name, own in entries.items():
        place = merged.data[name].place
        # Members are inherited whole or not at all.
        settings = {
            **{k: v for k, v in inherited.items() if not (_names_members({k: v}) and _names_members(own))},
            **own,
        }
        members = membership.take(f"partition {name}", settings)
        if members is None:
            message = f"The partition {name} names no members, so it gets every node. Give it `groups` or `Nodes`."
            cluster.findings.append(warning("partition-without-members", message, place))
            members = Members(EVERY_NODE, list(nodes.values()), place)
        rest = spell("partition", settings, cluster.findings)
        if fault := name_fault("PartitionName", name):
            # slurmctld would start, but no job could ask for this partition.
            cluster.findings.append(error("value-invalid", fault, place))
        elif text_of("A partition's name", Value(name, place), cluster.findings):
            node_sets = _node_sets(name, members)
            hostlist = ",".join(filter(None, [members.hostlist, *(line[0].value for line in node_sets)]))
            line = [Setting("PartitionName", name, place), Setting("Nodes", hostlist, members.place), *rest]
            partitions.append(PartitionEntry(line, members.nodes, node_sets))
    return partitions


def _names_members(settings: dict[str, Value]) -> bool:
    return any(key.lower() in ("groups", "nodes") for key in settings)


def _node_sets(partition: str, members: Members) -> list[Line]:
    """slurm.conf cannot name a dynamic node, but it can name a feature that the node announces."""
    dynamic = [node for node in members.nodes if node.is_dynamic and members.hostlist.upper() != EVERY_NODE]
    feature = f"partition-{partition}"
    for node in dynamic:
        node.partition_features.append(feature)
    return [[Setting("NodeSet", feature, members.place), Setting("Feature", feature, members.place)]] if dynamic else []
