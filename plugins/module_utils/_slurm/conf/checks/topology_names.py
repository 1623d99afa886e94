"""The Topology setting of nodes and partitions, which names a topology and a node's place in it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..tables import behaviour
from ..topologies import Topology
from .context import Context, pair


def check(site: Context) -> Iterator[Finding]:
    if site.topologies is None or not site.holds(behaviour.TOPOLOGY_YAML):
        return
    by_name = {topology.name: topology for topology in reversed(site.topologies)}
    for record in site.records["partition"]:
        if (setting := record.settings.get("Topology")) and setting.value not in by_name:
            yield _no_topology(site, setting, setting.value, by_name)
    places = {name: _Places(site, topology) for name, topology in by_name.items()}
    for setting in filter(None, (record.settings.get("Topology") for record in site.records["node"])):
        for item in filter(None, setting.value.split(",")):
            name, __, unit = item.lstrip(":").partition(":")
            if name not in by_name:
                yield _no_topology(site, setting, name, by_name)
            elif fault := places[name].fault(unit):
                yield finding("topology-unknown", f"{pair(setting)} {fault}", setting.place)


def _no_topology(site: Context, setting: Setting, name: str, known: dict[str, Topology]) -> Finding:
    otherwise = "Define it in topology.yaml, or remove the setting."
    advice = site.advice(name, known, otherwise) if "topology.yaml" in site.yaml_files else otherwise
    return finding("topology-unknown", f"{pair(setting)} names no topology. {advice}", setting.place)


class _Places:
    """Where a node may join one topology. A node may add switches and rings, which later ones may then name."""

    def __init__(self, site: Context, topology: Topology) -> None:
        self._site = site
        # Without its file there is nothing to compare with.
        self._type = topology.type if topology.units else ""
        self._units = {lead.value for lead, __ in topology.units}
        self._parents = {lead.value for lead, own in topology.units if "Switches" in own and "Nodes" not in own}

    def fault(self, unit: str) -> str:
        """The rest of a sentence, or nothing where the place is valid."""
        if self._type == "tree":
            return self._in_tree(list(filter(None, unit.split(":"))))
        if self._type == "ring":
            return self._in_ring(unit)
        if self._type == "block" and unit not in self._units and self._site.holds(behaviour.UNKNOWN_BLOCK_REFUSED):
            return f"names no block. {self._site.advice(unit, self._units, 'Write TOPOLOGY:BLOCK.')}"
        return ""

    def _in_tree(self, path: list[str]) -> str:
        if path and path[0] not in self._units:
            advice = self._site.advice(path[0], self._units, "Put the path to it in front, as TOPOLOGY:TOP:LEAF.")
            return f"starts at {shown(path[0])}, which is not a switch. {advice}"
        self._parents.update(parent for parent, child in zip(path, path[1:]) if child not in self._units)
        self._units.update(path)
        if path and path[-1] in self._parents:
            return f"ends at {shown(path[-1])}, which has switches under it. Name a leaf switch."
        return ""

    def _in_ring(self, unit: str) -> str:
        place = re.fullmatch(r"([^:]*):([0-9]{1,9})", unit)
        if not place or int(place[2]) >= behaviour.MAX_RING_NODES:
            return f"has no place in a ring. Write TOPOLOGY:RING:POSITION, from 0 to {behaviour.MAX_RING_NODES - 1}."
        if place[1] not in self._units and int(place[2]):
            return "starts a new ring at another position than 0. Correct the ring's name, or the position."
        self._units.add(place[1])
        return ""
