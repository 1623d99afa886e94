"""A topology in one form, whether topology.conf or topology.yaml gave it."""

from __future__ import annotations

from typing import NamedTuple

from ..._findings import Place
from ..software.versions import Version
from .config import Node, Setting
from .site import Record, Site
from .tables.yaml_files import TOPOLOGY_TYPES, TOPOLOGY_UNITS

# The name by which nodes and partitions refer to the one topology of topology.conf.
UNNAMED = "default"


class Topology(NamedTuple):
    name: str
    # Such as tree or block. Only one is valid.
    types: list[str]
    # Its switches, blocks, rings or toruses, with topology.conf's names for their settings.
    units: list[Record]
    block_sizes: Setting | None
    place: Place
    # Its entry in topology.yaml.
    source: Node | None = None

    @property
    def type(self) -> str:
        return self.types[0] if self.types else ""

    @property
    def is_marked_default(self) -> bool:
        flag = self.source.entries.get("cluster_default") if self.source else None
        return bool(flag and flag.is_true)


def from_conf(site: Site) -> Topology:
    file = site.config.topology
    units = [record for record in site.topology if record.lead.key.lower() in ("switchname", "blockname", "ringname")]
    sizes = next((lead for lead, __ in reversed(site.topology) if lead.key.lower() == "blocksizes"), None)
    kind = site.text("TopologyPlugin").removeprefix("topology/")
    return Topology(UNNAMED, [kind], units, sizes, (file or site.config.slurm).place)


def from_yaml(root: Node, version: Version) -> list[Topology]:
    """What has the wrong shape is left out. The default topology comes first, as in Slurm."""
    found = [_topology(entry, version) for entry in root.items if isinstance(entry.value, dict)]
    return sorted(found, key=lambda topology: not topology.is_marked_default)


def _topology(entry: Node, version: Version) -> Topology:
    types = [
        name
        for name, node in entry.entries.items()
        if name in TOPOLOGY_TYPES and TOPOLOGY_TYPES[name] <= version and _is_given(name, node)
    ]
    topology = Topology(entry.text_of("topology"), types, [], None, entry.place, entry)
    if topology.type not in TOPOLOGY_UNITS:
        return topology
    body, (list_key, name_key) = entry.entries[topology.type], TOPOLOGY_UNITS[topology.type]
    for unit in body.items_of(list_key):
        given = {key: node.setting(key) for key, node in unit.entries.items() if isinstance(node.value, str)}
        if name_key in given:
            settings = {
                ours: given[key] for key, ours in (("nodes", "Nodes"), ("children", "Switches")) if key in given
            }
            topology.units.append(Record(given[name_key], settings))
    if sizes := body.items_of("block_sizes"):
        text = ",".join(size.text for size in sizes)
        return topology._replace(block_sizes=Setting("block_sizes", text, body.entries["block_sizes"].place))
    return topology


def _is_given(name: str, node: Node) -> bool:
    if name == "flat":
        return isinstance(node.value, dict) or node.is_true
    return node.value != {}
