"""Builds the cluster's partitions, whose members come from inventory groups and hostlists."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from ...module_utils._findings import did_you_mean, error, warning
from ...module_utils._slurm.config import Line, Setting
from ...module_utils._slurm.hostlist import HostlistError, expand, fold
from .._inventory.options import DEFAULTS
from .._layers.merge import is_map_or_null
from .._layers.value import Value, from_plain
from .cluster import Cluster
from .defaults import DEFAULT_PARTITION
from .nodes import Node
from .spelling import spell, text_of
from .variables import RULES, settings_of

EVERY_NODE = "ALL"
_INHERITED = "DEFAULT"


class Partition(NamedTuple):
    line: Line
    nodes: list[Node]

    def get(self, name: str) -> str:
        return next((setting.value for setting in self.line if setting.key == name), "")


def with_default_partition(merged: Value) -> Value:
    """Only a site that declares no partition gets ours."""
    if any(name.upper() != _INHERITED for name in merged.entries()):
        return merged
    ours = from_plain({"Nodes": EVERY_NODE, "Default": True}, DEFAULTS)
    return Value({**merged.data, DEFAULT_PARTITION: ours}, merged.place)


def build_partitions(cluster: Cluster, merged: Value, nodes: dict[str, Node]) -> list[Partition]:
    by_host = {node.host: node.name for node in nodes.values() if node.host}
    entries = {
        name: settings_of("partition", entry)
        for name, entry in merged.entries().items()
        if is_map_or_null(f"slurm_partitions.{name}", entry, cluster.findings)
    }
    inherited = next((entries.pop(name) for name in list(entries) if name.upper() == _INHERITED), {})
    partitions = []
    for name, own in entries.items():
        entry = merged.data[name]
        settings = {**inherited, **own}
        groups = next((settings.pop(key) for key in list(settings) if key.lower() == "groups"), None)
        listed = settings.pop("Nodes", None)
        if groups is None and listed is None:
            message = f"The partition {name} names no members, so it gets every node. Give it `groups` or `Nodes`."
            cluster.findings.append(warning("partition-without-members", message, entry.place))
            listed = Value(EVERY_NODE, entry.place)
        text = (text_of("Nodes", listed, cluster.findings) or "") if listed else ""
        if groups and text.upper() != EVERY_NODE:
            hosts = _hosts_of(cluster, name, groups)
            text = _joined(text, {by_host[host] for host in hosts if host in by_host})
        lead = text_of("A partition's name", Value(name, entry.place), cluster.findings)
        line = [
            Setting("PartitionName", lead or "", entry.place),
            Setting("Nodes", text, (listed or groups or entry).place),
            *spell("partition", settings, cluster.findings),
        ]
        members = nodes if text.upper() == EVERY_NODE else _names(text)
        partitions += [Partition(line, [nodes[name] for name in members if name in nodes])] if lead else []
    return partitions


def _hosts_of(cluster: Cluster, partition: str, groups: Value) -> set[str]:
    known = cluster.inventory.groups
    compute = set(cluster.compute)
    hosts: set[str] = set()
    for item in RULES["slurm_partitions"].items((partition,), "groups", groups) or ([groups] if groups.is_map else []):
        group = item.typed or str(item.plain())
        if group not in known:
            message = (
                f"The partition {partition} names the group {group}, which does not exist.{did_you_mean(group, known)}"
            )
            cluster.findings.append(error("group-unknown", message, item.place))
        elif compute.isdisjoint(known[group]):
            message = (
                f"The group {group} has no compute host in this cluster, so it adds nothing to the partition "
                f"{partition}. Make it a child of slurm_compute."
            )
            cluster.findings.append(warning("group-without-nodes", message, item.place))
        hosts.update(known.get(group, ()))
    return hosts


def _joined(hostlist: str, names: set[str]) -> str:
    """A malformed hostlist is kept as it is, for the checks to report."""
    with contextlib.suppress(HostlistError):
        return fold([*expand(hostlist), *names])
    return hostlist


def _names(hostlist: str) -> list[str]:
    with contextlib.suppress(HostlistError):
        return expand(hostlist)
    return []
