"""The memory that a job gets where it names none. Each partition's follows from its own nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ....module_utils._slurm.conf.config import Setting
from ....module_utils._slurm.conf.meaning import Meaning, Values, canonical
from ....module_utils._slurm.conf.values import to_int
from .nodes import Node, job_memory
from .partitions import PartitionEntry
from .settings import CONSUMABLE, ExplicitSettings

KEY = "DefMemPerCPU"


class DefaultMemory(NamedTuple):
    # 0 where the cluster has no figure.
    common: int
    partitions: list[PartitionEntry]
    # By partition, where its figure comes from.
    reasons: dict[str, str]


def default_memory(
    explicit: ExplicitSettings, nodes: list[Node], partitions: list[PartitionEntry], verified: Meaning | None
) -> DefaultMemory:
    """The cluster's figure is the default partition's, and a partition that it does not fit gets its own."""
    # Where memory is scheduled, a job without --mem would take all of a node's, and the node would not be shared.
    schedules_memory = explicit.text("SelectType") in CONSUMABLE and "_memory" in explicit.text("SelectTypeParameters")
    if not schedules_memory or explicit.mentions(KEY, "DefMemPerNode"):
        return DefaultMemory(0, partitions, {})
    least = _within_limit(_least(nodes), nodes, explicit.text)
    derivable = {least, *map(_share, nodes)} - {0}
    inherited = _inherited(verified, derivable) if verified else {}
    fitting, shares, reasons = {}, {}, {}
    for partition in partitions:
        if partition.get(KEY) or partition.get("DefMemPerNode"):
            continue
        name, own = partition.get("PartitionName"), _least(partition.nodes)
        # The members of a NodeSet are not known here, and may be any.
        members = partition.nodes or nodes
        wanted = min(own, inherited.get(name, own)) if partition.nodes else least
        fitting[name] = _within_limit(wanted, members, explicit.text)
        shares[name] = _within_limit(wanted, members, partition.get, explicit.text)
        if own and shares[name] == own:
            reasons[name] = f"its node {min(partition.nodes, key=_share).name} has no more"
        elif 0 < shares[name] < wanted:
            reasons[name] = "MaxMemPerCPU or MaxMemPerNode allows no more"
    defaults = (each.get("PartitionName") for each in partitions if _is_default(each))
    # A node whose memory is not known may have less than any figure.
    common = least and fitting.get(next(defaults, ""), max(fitting.values(), default=least))
    # A partition that was made by hand has only the cluster's figure, so that does not rise either.
    if verified and (kept := _in_effect(verified, "")) in derivable:
        common = min(common, kept)
    return DefaultMemory(common, [_with_share(each, shares, common) for each in partitions], reasons)


def memory_lines(reasons: dict[str, str], old: Meaning, new: Meaning) -> Iterator[str]:
    """For a plan: why a partition's default memory changes, or why a new one's is not the cluster's."""
    for name, reason in reasons.items():
        if name in new.partitions and (share := _in_effect(new, name)) != _in_effect(old, name):
            yield f"partition {name}: a job that names no memory gets {share} MB for each CPU, because {reason}"


def _with_share(partition: PartitionEntry, shares: dict[str, int], common: int) -> PartitionEntry:
    lead = partition.line[0]
    if shares.get(lead.value, common) == common:
        return partition
    return partition._replace(line=[*partition.line, Setting(KEY, str(shares[lead.value]), lead.place)])


def _inherited(verified: Meaning, derivable: set[int]) -> dict[str, int]:
    """Earlier releases gave every partition the share of the cluster's smallest node. It stays while that node does."""
    of_node = {name: _verified_share(node) for name, node in verified.nodes.items()}
    return {
        name: share
        for name, partition in verified.partitions.items()
        if (share := _in_effect(verified, name)) in derivable
        if all(share < of_node[node] for node in partition.nodes)
    }


def _in_effect(meant: Meaning, partition: str) -> int:
    own = meant.partitions[partition].settings if partition in meant.partitions else {}
    return to_int(str(own.get(KEY, meant.settings.get(KEY, ""))), 64) or 0


def _is_default(partition: PartitionEntry) -> bool:
    return canonical("partition", "Default", partition.get("Default")) == "YES"


def _share(node: Node) -> int:
    return node.node_type.job_memory // (node.node_type.cpus or 1)


def _verified_share(node: Values) -> int:
    return job_memory(node.get("RealMemory", ""), node.get("MemSpecLimit", "")) // (int(node["CPUs"]) or 1)


def _least(nodes: list[Node]) -> int:
    """The most that lets every CPU of every node run a job; 0 where some node's memory is not known."""
    return min(map(_share, nodes), default=0)


def _within_limit(share: int, nodes: list[Node], *scopes: Callable[[str], str]) -> int:
    """Lowers a DefMemPerCPU to the limit of the first scope that has one: a partition's replaces the cluster's.

    Above MaxMemPerCPU, Slurm gives a job more CPUs than it asked for. It holds a job whose share, times its CPUs on a
    node, is above MaxMemPerNode, and a job may take all those of the largest node.
    """
    for text in scopes:
        # Beside MaxMemPerNode, even one of 0, Slurm ignores MaxMemPerCPU.
        if text("MaxMemPerNode"):
            if per_node := to_int(text("MaxMemPerNode"), 64):
                return min(share, per_node // max((node.node_type.cpus or 1 for node in nodes), default=1) or 1)
        elif text("MaxMemPerCPU"):
            return min(share, to_int(text("MaxMemPerCPU"), 64) or share)
    return share
