"""Nodes that fetch their configuration from the controller, and nodes that announce themselves to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

from .....module_utils._findings import Place
from .....module_utils._host.files import ABSENT
from .....module_utils._slurm.conf.config import Config
from .....module_utils._slurm.software.versions import V22_05, V23_11
from ...model.model import Model
from ...model.nodes import Node
from ..resources import SLURM_JWKS, SLURM_KEY, DesiredHost, ManagedPath, port_number
from .part import Host, Part

# Changing MaxNodeCount restarts the daemons, so it moves in steps.
_COUNT_STEP = 1024


class Configless(Part):
    label = "configless"

    def is_on(self) -> bool:
        return bool(self.cluster.options["slurm_configless"])

    def additions(self) -> dict[str, list[str]]:
        return {"SlurmctldParameters": ["enable_configless"]}

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        # Other daemons and the commands on a login host still read files.
        if host.roles == ("compute",):
            address = next(iter(model.controller_addresses().values()))
            desired.slurmd_options += [
                "--conf-server",
                f"{address}:{port_number(model.setting('SlurmctldPort'), 6817)}",
            ]
            node = model.node_of.get(host.name)
            if node and not node.is_dynamic and "%n" in model.setting("SlurmdSpoolDir"):
                # slurmd chooses the folder for its files before it has looked up its name, and no reconfigure finds it.
                desired.slurmd_options += ["-N", node.name]
            desired.has_shared_files = False
            if self.facts.version >= V23_11 and not reads_slurm_key(model.setting):
                keys = (key.inside(host.survey["config_dir"]) for key in (SLURM_KEY, SLURM_JWKS))
                desired.paths += [ManagedPath(key.path, ABSENT) for key in keys]


def reads_slurm_key(setting: Callable[[str], str]) -> bool:
    """Elsewhere a host must not have that key: a slurmd that finds one asks for its files with auth/slurm."""
    return "slurm" in re.split("[,/]", f"{setting('AuthType')},{setting('AuthAltTypes')}")


class DynamicNodes(Part):
    """They are not in slurm.conf, so one joins without a change to any other host."""

    label = "dynamic nodes"

    @cached_property
    def _places(self) -> dict[str, Place]:
        return self.cluster.nodes_with("slurm_dynamic_node")

    def is_on(self) -> bool:
        return bool(self._places)

    def shape_nodes(self, nodes: dict[str, Node]) -> None:
        self._node_count = len(nodes)
        for node in nodes.values():
            node.is_dynamic = node.host in self._places

    def defaults(self) -> dict[str, Any]:
        # Before 23.11 a slurmd cannot pass a message on to a node that its own file lacks.
        flat = {"TreeWidth": 65533} if self.facts.version < V23_11 else {}
        return {"MaxNodeCount": (self._node_count // _COUNT_STEP + 1) * _COUNT_STEP, **flat}

    def complete(self, model: Model) -> Config:
        if self.facts.version < V22_05 or "cons_tres" not in model.setting("SelectType", "cons_tres"):
            message = "Dynamic nodes need Slurm 22.05 or later and select/cons_tres. Remove slurm_dynamic_node."
            self._error("part-unavailable", message, next(iter(self._places.values())))
        return model.config

    def variant(self, host: Host) -> Hashable:
        return host.name in self._places and host.name

    def configure_host(self, model: Model, host: Host, desired: DesiredHost) -> None:
        node = model.node_of.get(host.name)
        if node and node.is_dynamic:
            settings = {key: setting.value for key, setting in node.node_type.settings.items()}
            features = [*filter(None, [settings.pop("Features", "")]), *node.partition_features]
            # slurmd 22.05 knows only the singular.
            pairs = [*settings.items(), *([("Feature", ",".join(features))] if features else [])]
            desired.slurmd_options += [
                "-Z",
                "-N",
                node.name,
                "--conf",
                " ".join(f"{key}={text}" for key, text in pairs),
            ]
