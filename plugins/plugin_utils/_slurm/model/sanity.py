"""Checks that need the inventory or the hosts, which no check of slurm.conf alone could make."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._findings import Finding, Place, error, warning
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import grouped
from ..inventory.cluster import Cluster
from .facts import Facts
from .nodes import Node


def sanity_findings(cluster: Cluster, facts: Facts, nodes: dict[str, Node], may_join: bool) -> list[Finding]:
    """`may_join` says that nodes can announce themselves later, so that none need be declared."""
    # Nodes that were refused for their number are not missing as well.
    was_refused = any(finding.code in ("layer-too-large", "limit-exceeded") for finding in cluster.findings)
    if not nodes and not may_join and not was_refused:
        message = (
            f"The cluster {cluster.name} has no nodes, so it cannot run jobs. Put hosts in the group slurm_compute and "
            "include them in the run, declare some in slurm_nodes, or set MaxNodeCount for nodes that join later."
        )
        return [(error if cluster.compute else warning)("nodes-missing", message, cluster.inventory.place)]
    return [*_unknown_hardware(facts, nodes), *_shared_hostnames(nodes)]


def _unknown_hardware(facts: Facts, nodes: dict[str, Node]) -> Iterator[Finding]:
    unknown: dict[tuple[Place, bool], list[str]] = defaultdict(list)
    for node in nodes.values():
        if not node.node_type.memory:
            unknown[node.place, facts.is_offline and bool(node.host)].append(node.name)
    for (place, would_be_measured), names in unknown.items():
        if would_be_measured:
            message = (
                f"The hardware of {fold(names)} is not known offline, so they have only what was declared. "
                "site.yml measures hosts; or declare CPUs and RealMemory in slurm_node_config."
            )
        else:
            message = (
                f"The memory of {fold(names)} is unknown, because declared nodes are never measured. Slurm assumes "
                "1 MB, so their partitions run one job per node and refuse jobs that ask for memory. "
                "Declare RealMemory."
            )
        yield warning("hardware-unknown", message, place)


def _shared_hostnames(nodes: dict[str, Node]) -> Iterator[Finding]:
    by_hostname = grouped((node.hostname, node) for node in nodes.values() if node.host)
    for hostname, sharing in by_hostname.items():
        if len(sharing) > 1:
            message = (
                f"{fold(node.host for node in sharing)} all have the hostname {hostname}, by which slurmd finds its "
                "node. Give each host its own hostname."
            )
            yield error("hostname-shared", message, sharing[0].place)
