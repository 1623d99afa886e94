"""Reads slurm_nodes: hostlists of nodes that are declared ahead of their machines."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ....module_utils._findings import Finding, Place, error
from ..._layers.merge import is_key_of_map, is_map_or_null, merge
from ..._layers.rules import ADD, REMOVE, REPLACE, split_key
from ..._layers.value import Layer, Value
from .spelling import names_in, text_of
from .variables import DEFAULT_ENTRY, RULES, canonical_name

# Slurm pairs these lists with NodeName by position.
PAIRED = ("NodeHostname", "NodeAddr", "BcastAddr")
# No two nodes share these.
OWN_KEYS = ("NodeName", *PAIRED)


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
            label = f"slurm_nodes.{key}"
            if is_key_of_map("slurm_nodes", key, entry, findings) and is_map_or_null(label, entry, findings):
                listed = names_in(hostlist, entry.place, findings)
                names = [DEFAULT_ENTRY if name.upper() == DEFAULT_ENTRY else name for name in listed]
                if entry.data is None or operator == REPLACE:
                    for name in names:
                        nodes.pop(name, None)
                if entry.data is not None and names:
                    _declare(nodes, label, names, entry, findings)
    return nodes


def declared_names(layers: list[Layer]) -> dict[str, Place]:
    """The names that declared_nodes would give, for a small part of its work. It reports nothing."""
    places: dict[str, Place] = {}
    for layer in layers:
        if layer.value.data is None and not layer.value.is_blank:
            places.clear()
        if layer.value.is_map:
            for key, entry in layer.value.data.items():
                names = names_in(split_key(key)[0], entry.place, [])
                if entry.is_map:
                    places.update(dict.fromkeys(names, entry.place))
                if entry.data is None:
                    for name in names:
                        places.pop(name, None)
    return {name: place for name, place in places.items() if name.upper() != DEFAULT_ENTRY}


def _declare(nodes: dict[str, Declared], label: str, names: list[str], entry: Value, findings: list[Finding]) -> None:
    own = {key: value for key, value in entry.data.items() if _setting_name(key) in OWN_KEYS}
    shared = replace(entry, data={key: value for key, value in entry.data.items() if key not in own})
    for name in dict.fromkeys(names):
        nodes.setdefault(name, Declared(entry.place)).layers.append(shared)
    if not own:
        return
    usable = {key: value for key, value in own.items() if _may_pair(label, key, value, names, findings)}
    # Merging one layer reports its blank and repeated keys.
    for key, value in merge(label, [replace(entry, data=usable)], RULES["slurm_node_config"], findings).data.items():
        _pair([nodes[name] for name in names], _setting_name(key), value, findings)


def _setting_name(key: str) -> str:
    return canonical_name("node", split_key(key)[0])


def _may_pair(label: str, key: str, value: Value, names: list[str], findings: list[Finding]) -> bool:
    name, code = _setting_name(key), "setting-misplaced"
    if name == "NodeName":
        cause = "cannot rename nodes. Write their names as the entry's key, or set it in a host's slurm_node_config."
    elif DEFAULT_ENTRY in names and value.data is not None:
        cause = "cannot be the same for every node. Set it under a hostlist, with one value for each node."
    elif split_key(key)[1] in (ADD, REMOVE):
        code, cause = "layer-not-a-list", f"changes a list, but a node has one {name}. Write `{name}:` to replace it."
    else:
        return True
    findings.append(error(code, f"{label}.{key} {cause}", value.place))
    return False


def _pair(nodes: list[Declared], key: str, value: Value, findings: list[Finding]) -> None:
    if value.data is None:
        for node in nodes:
            node.paired.pop(key, None)
    elif (text := text_of(key, value, findings)) is not None:
        items = names_in(text, value.place, findings)
        if len(items) not in (1, len(nodes)):
            message = f"{key} has {len(items)} entries for {len(nodes)} nodes. Give one for each node, in their order."
            findings.append(error("node-count-mismatch", message, value.place))
            return
        for node, item in zip(nodes, items * len(nodes) if len(items) == 1 else items):
            node.paired[key] = replace(value, data=item)
