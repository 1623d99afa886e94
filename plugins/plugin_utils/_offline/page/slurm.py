"""A Slurm cluster's picture: its partitions against its groups of identical nodes, with their totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypedDict

from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.conf.checks.gres import entries_of
from ....module_utils._slurm.conf.values import split, to_bool, to_seconds
from ....module_utils._slurm.hostlist import fold, natural_key
from ....module_utils._wording import grouped
from ..._slurm.access.partitions import Cluster
from ..._slurm.model.hardware import LAYOUT
from ..._slurm.model.model import Model
from ..._slurm.model.nodes import Node, NodeType
from ..explain.nodes import has_secret_members, members, partition_lines, with_unknown_gpus
from ..explain.slurm import target

# Further groups share one column, so the grid grows with the partitions alone.
_COLUMNS = 8
_LONGEST_TITLE = 22
# Beside its state, what keeps ordinary jobs out of a partition, or the partition out of sight.
_MARKS = {"RootOnly": "root only", "ReqResv": "needs a reservation", "Hidden": "hidden"}
_UNITS = (("day", 24 * 60), ("h", 60), ("min", 1))


class _Hardware(NamedTuple):
    cpus: int
    # In MiB.
    memory: int
    gres: str
    features: str
    knows_gpus: bool

    @property
    def gpus(self) -> int:
        return sum(1 if count is None else count for name, __, count in entries_of(self.gres) if name == "gpu")


class _Totals(TypedDict):
    """The texts are as the page shows them."""

    nodes: str
    cpus: str
    memory: str
    gpus: str
    # How many of the nodes are declared out of service.
    closed: int


class _Group(TypedDict):
    """Nodes with the same hardware."""

    title: str
    nodes: list[str]
    hostlist: str
    # One node's hardware, in words.
    each: str
    features: Sequence[str]
    totals: _Totals


class _PartitionSettings(TypedDict):
    # Empty for a partition that is up.
    state: str
    marks: list[str]
    time: str


class _Partition(_PartitionSettings):
    name: str
    nodes: Collection[str]
    # For each column, how many of its nodes are in the partition, and which percentage that is.
    cells: list[tuple[int, int]]
    totals: _Totals


class Picture(TypedDict):
    """What page.html.j2 reads of a Slurm cluster."""

    name: str
    target: str
    totals: _Totals
    # How many nodes have hardware that is not fully known.
    unknown: int
    groups: list[_Group]
    # Each with its title and its number of nodes.
    columns: list[tuple[str, int]]
    partitions: list[_Partition]


def picture(model: Model, cluster: Cluster) -> Picture:
    """`cluster` is slurm.conf as the scheduler sees it."""
    detecting = with_unknown_gpus(model)
    # Ansible lists the hosts of nested groups in an order that differs from run to run.
    hardware = {name: _hardware(model.nodes[name], name in detecting) for name in sorted(model.nodes, key=natural_key)}
    closed = {name for name, kind in cluster.nodes.items() if not kind.is_in_service and name in hardware}
    closed = {name for name in closed if "State" not in _secret_settings(model.nodes[name].node_type)}

    def totals(names: Collection[str]) -> _Totals:
        return _totals(map(hardware.__getitem__, names), len(closed.intersection(names)))

    alike = grouped((kind, name) for name, kind in hardware.items())
    largest_first = dict(sorted(alike.items(), key=lambda item: -len(item[1])))
    titles = _inventory_groups(model)
    groups: list[_Group] = [
        {
            "title": titles.get(frozenset(names)) or _shortened(fold(names)),
            "nodes": names,
            "hostlist": fold(names),
            "each": _in_words(kind),
            "features": split(kind.features),
            "totals": totals(names),
        }
        for kind, names in largest_first.items()
    ]
    column_of = {name: min(i, _COLUMNS) for i, names in enumerate(largest_first.values()) for name in names}
    sizes = Counter(column_of.values())
    columns = [group["title"] for group in groups[: _COLUMNS + 1]]
    if len(groups) > len(columns):
        columns[-1] = f"{len(groups) - _COLUMNS:,} other groups"
    nodes_of = members(model)
    partitions: list[_Partition] = []
    for line in partition_lines(model):
        name = line[0].value
        counts = Counter(map(column_of.__getitem__, nodes_of[name]))
        partitions.append(
            {
                **_of_settings(model, name, {setting.key: setting.value for setting in line}),
                "name": name,
                "nodes": () if has_secret_members(model, name) else nodes_of[name],
                "cells": [
                    (counts[column], round(100 * counts[column] / sizes[column])) for column in range(len(columns))
                ],
                "totals": totals(nodes_of[name]),
            }
        )
    return {
        "name": HIDDEN if model.secrets.has("ClusterName") else model.name,
        "target": target(model),
        "totals": totals(hardware),
        "unknown": sum(not (kind.memory and kind.cpus and kind.knows_gpus) for kind in hardware.values()),
        "groups": groups,
        "columns": [(title, sizes[column]) for column, title in enumerate(columns)],
        "partitions": partitions,
    }


def _of_settings(model: Model, partition: str, settings: dict[str, str]) -> _PartitionSettings:
    def shown(key: str, default: str = "") -> str:
        return model.secrets.hide(f"PartitionName={partition} {key}={settings.get(key, default)}").rpartition("=")[2]

    state = shown("State").upper()
    return {
        "state": "" if state in ("", "UP", HIDDEN.upper()) else state,
        "marks": [mark for key, mark in {"Default": "default", **_MARKS}.items() if to_bool(shown(key))],
        "time": _duration(shown("MaxTime", "INFINITE")),
    }


def _duration(text: str) -> str:
    """Slurm reads 60 as minutes and 30:00 as minutes and seconds, and rounds up to a minute."""
    if (seconds := to_seconds(text)) is None or seconds < 0:
        return text if seconds is None else "unlimited"
    left, parts = -(-seconds // 60), []
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        parts += [f"{count} {unit}{'s' * (unit == 'day' and count > 1)}"] if count else []
    return " ".join(parts) or "0 min"


def _hardware(node: Node, detects_gpus: bool) -> _Hardware:
    """Zero stands for what only the live host can tell, and for a secret, which the totals would give away."""
    kind = node.node_type
    is_known = not node.host or not kind.values.keys().isdisjoint(LAYOUT)
    hidden = _secret_settings(kind)
    return _Hardware(
        cpus=kind.cpus if is_known and hidden.isdisjoint(LAYOUT) else 0,
        memory=0 if "RealMemory" in hidden else kind.memory,
        gres=HIDDEN if "Gres" in hidden else kind.get("Gres"),
        features=HIDDEN if "Features" in hidden else kind.get("Features"),
        knows_gpus=not detects_gpus and "Gres" not in hidden,
    )


@lru_cache
def _secret_settings(kind: NodeType) -> set[str]:
    return {key for key, value in kind.values.items() if any(leaf.secret for leaf in value.leaves())}


def _in_words(kind: _Hardware) -> str:
    known = [
        f"{kind.cpus:,} CPU{'s' * (kind.cpus > 1)}" if kind.cpus else "",
        _size(kind.memory) if kind.memory else "",
    ]
    amounts = {"CPUs": kind.cpus, "memory": kind.memory, "GPUs": kind.knows_gpus}
    unknown = ", ".join(name for name, amount in amounts.items() if not amount)
    return "; ".join(filter(None, [", ".join(filter(None, [*known, kind.gres])), unknown and f"unknown: {unknown}"]))


def _totals(kinds: Iterable[_Hardware], closed: int) -> _Totals:
    counts = Counter(kinds)
    cpus = sum(kind.cpus * count for kind, count in counts.items())
    memory = sum(kind.memory * count for kind, count in counts.items())
    gpus = sum(kind.gpus * count for kind, count in counts.items())
    return {
        "nodes": f"{sum(counts.values()):,}",
        "cpus": _at_least(cpus, f"{cpus:,}", all(kind.cpus for kind in counts)),
        "memory": _at_least(memory, _size(memory), all(kind.memory for kind in counts)),
        "gpus": _at_least(gpus, f"{gpus:,}", all(kind.knows_gpus for kind in counts)),
        "closed": closed,
    }


def _at_least(amount: int, text: str, is_whole: bool) -> str:
    return text if is_whole else f"\N{GREATER-THAN OR EQUAL TO} {text}" if amount else "unknown"


def _size(mebibytes: int) -> str:
    power = min(3, max(0, mebibytes.bit_length() - 1) // 10)
    return f"{mebibytes / 1024**power:,.1f}".removesuffix(".0") + " " + ("MiB", "GiB", "TiB", "PiB")[power]


def _inventory_groups(model: Model) -> dict[frozenset[str], str]:
    """The site's own groups, by their nodes."""
    node_of = {node.host: node.name for node in model.nodes.values()}
    return {
        frozenset(node_of[host] for host in hosts if host in node_of): name
        for name, hosts in sorted(model.cluster.inventory.groups.items(), reverse=True)
        if name not in ("all", "ungrouped") and not name.startswith("slurm")
    }


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TITLE else text[: _LONGEST_TITLE - 1] + "\N{HORIZONTAL ELLIPSIS}"
