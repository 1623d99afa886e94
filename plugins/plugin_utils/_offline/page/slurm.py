"""A Slurm cluster's picture: its partitions against its groups of identical nodes, with their totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.conf.checks.gres import entries_of
from ....module_utils._slurm.conf.values import to_bool
from ....module_utils._slurm.hostlist import fold
from ....module_utils._wording import grouped
from ..._slurm.model.hardware import LAYOUT
from ..._slurm.model.model import Model
from ..._slurm.model.nodes import Node, NodeType
from ..explain.slurm import members, partition_lines, target

# Further groups share one column, so the grid grows with the partitions alone.
_COLUMNS = 8
_LONGEST_TITLE = 22


class _Hardware(NamedTuple):
    cpus: int
    # In MiB.
    memory: int
    gres: str
    features: str

    @property
    def gpus(self) -> int:
        return sum(1 if count is None else count for name, __, count in entries_of(self.gres) if name == "gpu")


def picture(model: Model) -> dict[str, Any]:
    hardware = {name: _hardware(node) for name, node in model.nodes.items()}
    alike = grouped((kind, name) for name, kind in hardware.items())
    largest_first = dict(sorted(alike.items(), key=lambda item: -len(item[1])))
    titles = _inventory_groups(model)
    groups = [
        {
            "title": titles.get(frozenset(names)) or _shortened(fold(names)),
            "hostlist": fold(names),
            "each": _totals([kind]),
            "gres": kind.gres,
            "features": kind.features,
            "totals": _totals([kind] * len(names)),
        }
        for kind, names in largest_first.items()
    ]
    column_of = {kind: min(i, _COLUMNS) for i, kind in enumerate(largest_first)}
    sizes = Counter(map(column_of.__getitem__, hardware.values()))
    columns = [group["title"] for group in groups[: _COLUMNS + 1]]
    if len(groups) > len(columns):
        columns[-1] = f"{len(groups) - _COLUMNS:,} other groups"
    nodes_of = members(model)
    partitions = []
    for line in partition_lines(model):
        settings = {setting.key: setting.value for setting in line}
        kinds = [hardware[name] for name in nodes_of[line[0].value]]
        counts = Counter(map(column_of.__getitem__, kinds))
        partitions.append(
            {
                "name": line[0].value,
                "is_default": bool(to_bool(settings.get("Default", ""))),
                "time": _shown(model, line[0].value, "MaxTime", settings.get("MaxTime", "INFINITE")),
                "cells": [
                    (counts[column], round(100 * counts[column] / sizes[column])) for column in range(len(columns))
                ],
                "totals": _totals(kinds),
            }
        )
    return {
        "name": HIDDEN if model.secrets.has("ClusterName") else model.name,
        "target": target(model),
        "totals": _totals(hardware.values()),
        "unknown": sum(not kind.memory or not kind.cpus for kind in hardware.values()),
        "groups": groups,
        "columns": [(title, sizes[column]) for column, title in enumerate(columns)],
        "partitions": partitions,
    }


def _hardware(node: Node) -> _Hardware:
    """Zero stands for what only the live host can tell, and for a secret, which the totals would give away."""
    kind = node.node_type
    is_known = not node.host or not kind.values.keys().isdisjoint(LAYOUT)
    hidden = _secret_settings(kind)
    return _Hardware(
        kind.cpus if is_known and hidden.isdisjoint(LAYOUT) else 0,
        0 if "RealMemory" in hidden else kind.memory,
        *(HIDDEN if key in hidden else kind.get(key) for key in ("Gres", "Features")),
    )


@lru_cache
def _secret_settings(kind: NodeType) -> set[str]:
    return {key for key, value in kind.values.items() if any(leaf.secret for leaf in value.leaves())}


def _shown(model: Model, partition: str, key: str, text: str) -> str:
    return model.secrets.hide(f"PartitionName={partition} {key}={text}").rpartition("=")[2]


def _totals(kinds: Iterable[_Hardware]) -> dict[str, str]:
    counts = Counter(kinds)
    cpus = sum(kind.cpus * count for kind, count in counts.items())
    memory = sum(kind.memory * count for kind, count in counts.items())
    return {
        "nodes": f"{sum(counts.values()):,}",
        "cpus": _at_least(cpus, f"{cpus:,}", all(kind.cpus for kind in counts)),
        "memory": _at_least(memory, _size(memory), all(kind.memory for kind in counts)),
        "gpus": f"{sum(kind.gpus * count for kind, count in counts.items()):,}",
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
