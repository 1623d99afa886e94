"""Reads slurm_nodes: hostlists of nodes that are declared ahead of their machines."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...module_utils._findings import Finding, Place, error
from .._layers.merge import is_map_or_null
from .._layers.rules import REPLACE, split_key
from .._layers.value import Layer, Value
from .spelling import names_in, text_of
from .variables import canonical_name

# Slurm pairs these lists with NodeName by position.
PAIRED = ("NodeHostname", "NodeAddr", "BcastAddr")
ALL_NODES = "DEFAULT"


@dataclass
class Declared:
    place: Place
    # Lowest first. Nodes of one hostlist share the same object.
    layers: list[Value] = field(default_factory=list)
    paired: dict[str, Value] = field(default_factory=dict)


def declared_nodes(layers: list[Layer], findings: list[Finding]) -> dict[str, Declared]:
    """Each hostlist is a layer for its own nodes, so a later one wins where they overlap and leaves the rest."""
    nodes: dict[str, Declared] = {}
    for layer in layers:
        if not is_map_or_null("slurm_nodes", layer.value, findings):
            continue
        if layer.value.data is None:
            nodes.clear()
            continue
        for key, entry in layer.value.data.items():
            hostlist, operator = split_key(key)
            if is_map_or_null(f"slurm_nodes.{key}", entry, findings):
                names = names_in(hostlist, entry.place, findings)
                for name in names if entry.data is None or operator == REPLACE else ():
                    nodes.pop(name, None)
                if entry.data is not None:
                    _declare(nodes, names, entry, findings)
    return nodes


def _declare(nodes: dict[str, Declared], names: list[str], entry: Value, findings: list[Finding]) -> None:
    paired = {key: value for key, value in entry.entries().items() if canonical_name("node", key) in PAIRED}
    shared = replace(entry, data={key: value for key, value in entry.data.items() if key not in paired})
    for name in dict.fromkeys(names):
        nodes.setdefault(name, Declared(entry.place)).layers.append(shared)
    for key, value in paired.items():
        items = names_in(text_of(key, value, findings) or "", value.place, findings)
        if len(items) not in (1, len(names)):
            message = f"{key} has {len(items)} entries for {len(names)} nodes. Give one for each node, in their order."
            findings.append(error("node-count-mismatch", message, value.place))
            continue
        for name, item in zip(names, items * len(names) if len(items) == 1 else items):
            nodes[name].paired[canonical_name("node", key)] = replace(value, data=item)
