"""topology.conf or topology.yaml, whose switches, blocks and rings take their nodes from inventory groups."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import yaml

from .....module_utils._findings import did_you_mean
from .....module_utils._slurm.conf.config import Config, File, Line, Node, Setting
from .....module_utils._slurm.conf.tables import behaviour
from .....module_utils._slurm.conf.tables.yaml_files import TOPOLOGY_UNITS
from .....module_utils._slurm.software.versions import version_text
from ...._layers.value import Value
from ...inventory.spelling import spell
from ...inventory.topologies import DeclaredTopology, declared_topologies
from ...inventory.variables import BLOCK_SIZES, settings_of
from ...model.files import yaml_file
from ...model.members import Membership
from ...model.model import Model
from .part import Part

# By a topology's type, the key that starts a unit's line in topology.conf. Any other type has switches.
_LEADS = {"block": "BlockName", "ring": "RingName"}
_YAML_KEYS = {"Nodes": "nodes", "Switches": "children"}


class Topology(Part):
    label = "topology"

    @cached_property
    def _merged(self) -> Value:
        return self._merge("slurm_topology")

    @cached_property
    def _declared(self) -> list[DeclaredTopology]:
        return declared_topologies(self._merged, self.cluster.findings)

    @property
    def _is_yaml(self) -> bool:
        """Only topology.yaml has names. Every release reads topology.conf."""
        return behaviour.TOPOLOGY_YAML.covers(self.facts.version) and any(each.name for each in self._declared)

    def is_on(self) -> bool:
        return bool(self._merged.entries() and self._declared)

    def defaults(self) -> dict[str, Any]:
        first = self._declared[0]
        kind = first.type or ("block" if first.block_sizes else "tree")
        return {} if self._is_yaml or kind == "flat" else {"TopologyPlugin": f"topology/{kind}"}

    def complete(self, model: Model) -> Config:
        model.merged["slurm_topology"] = self._merged
        membership, place = Membership(self.cluster, model.nodes), self.cluster.inventory.place
        if self._is_yaml:
            root = Node([self._entry(topology, membership) for topology in self._in_live_order()], place)
            return model.config._replace(topology_yaml=yaml_file(root))
        first, *others = self._declared
        if others:
            message = (
                f"Several topologies need Slurm {version_text(behaviour.TOPOLOGY_YAML.since)} or newer, and this is "
                f"{version_text(self.facts.version)}. Keep one, or upgrade first."
            )
            self._error("part-unavailable", message, others[0].place)
        if first.type == "flat":
            return model.config
        kind = first.type or model.setting("TopologyPlugin").rpartition("/")[2]
        lines = [*self._units(first, kind, membership), *([sizes] for sizes in self._sizes(first))]
        return model.config._replace(topology=File(place, lines))

    def _in_live_order(self) -> list[DeclaredTopology]:
        """Without a cluster_default Slurm takes the first, which a new or renamed file must not change."""
        verified = yaml.safe_load(self.facts.verified.topology_yaml) if self.facts.verified else None
        first = verified[0]["topology"] if verified else None
        return sorted(self._declared, key=lambda topology: topology.name != first)

    def _units(self, topology: DeclaredTopology, kind: str, membership: Membership) -> list[Line]:
        lead = _LEADS.get(kind, "SwitchName")
        lines: list[Line] = []
        for name, entry in topology.units.items():
            settings = settings_of("topology", entry)
            members = membership.take(f"{lead.removesuffix('Name').lower()} {name}", settings)
            nodes = [Setting("Nodes", members.hostlist, members.place)] if members else []
            own = spell("topology", settings, self.cluster.findings)
            lines.append([Setting(lead, name, entry.place), *nodes, *own])
        return lines

    def _sizes(self, topology: DeclaredTopology) -> list[Setting]:
        given = {BLOCK_SIZES: topology.block_sizes} if topology.block_sizes else {}
        return spell("topology", given, self.cluster.findings)

    def _entry(self, topology: DeclaredTopology, membership: Membership) -> Node:
        """The topology as an item of topology.yaml."""
        place = topology.place
        body = Node("true", place)
        if topology.type != "flat":
            units = [self._yaml_unit(line, topology.type) for line in self._units(topology, topology.type, membership)]
            body = Node({TOPOLOGY_UNITS[topology.type][0]: Node(units, place)}, place)
            for __, text, at in self._sizes(topology):
                body.entries["block_sizes"] = Node([Node(size.strip(), at) for size in text.split(",")], at)
        is_default = Node(str(topology.is_default).lower(), place)
        return Node({"topology": Node(topology.name, place), "cluster_default": is_default, topology.type: body}, place)

    def _yaml_unit(self, line: Line, kind: str) -> Node:
        lead, *settings = line
        name_key = TOPOLOGY_UNITS[kind][1]
        known = ["Nodes", "Switches"] if kind == "tree" else ["Nodes"]
        entries = {name_key: Node(lead.value, lead.place)}
        for key, text, place in settings:
            if key == "LinkSpeed":
                self._warning("value-ignored", "topology.yaml has no LinkSpeed, so it is left out. Remove it.", place)
            elif key not in known:
                message = f"A {name_key} takes groups and {' or '.join(known)}, and not {key}."
                self._error("option-unknown", message + did_you_mean(key, ["groups", *known]), place)
            elif text:
                entries[_YAML_KEYS[key]] = Node(text, place)
        return Node(entries, lead.place)
