"""topology.conf, whose switches take their nodes from inventory groups."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from .....module_utils._slurm.config import Config, File, Line, Setting
from ...._layers.merge import is_map_or_null
from ...._layers.value import Value
from ...inventory.spelling import spell, text_of
from ...inventory.variables import settings_of
from ...model.members import Membership
from ...model.model import Model
from .part import Part


class Topology(Part):
    label = "topology"

    @cached_property
    def _merged(self) -> Value:
        return self._merge("slurm_topology")

    def is_on(self) -> bool:
        return bool(self._merged.entries())

    def defaults(self) -> dict[str, Any]:
        return {"TopologyPlugin": "topology/tree"}

    def complete(self, model: Model) -> Config:
        findings = self.cluster.findings
        membership = Membership(self.cluster, model.nodes)
        lead = "BlockName" if "block" in model.setting("TopologyPlugin") else "SwitchName"
        lines: list[Line] = []
        for name, entry in self._merged.entries().items():
            is_named = text_of("A switch's name", Value(name, entry.place), findings)
            if is_map_or_null(f"slurm_topology.{name}", entry, findings) and is_named:
                settings = settings_of("topology", entry)
                members = membership.take(f"switch {name}", settings)
                nodes = [Setting("Nodes", members.hostlist, members.place)] if members else []
                lines.append([Setting(lead, name, entry.place), *nodes, *spell("topology", settings, findings)])
        model.merged["slurm_topology"] = self._merged
        return model.config._replace(topology=File(self.cluster.inventory.place, lines))
