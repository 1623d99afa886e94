"""The nodes that a partition or a switch names, by inventory `groups` and by a hostlist in `Nodes`."""

from __future__ import annotations

import contextlib
import re
from typing import NamedTuple

from ....module_utils._findings import Place, did_you_mean, error, warning
from ....module_utils._slurm.conf.config import Line, Setting
from ....module_utils._slurm.hostlist import HostlistError, expand, fold, fold_in_order
from ..._layers.value import Value
from ..inventory.cluster import Cluster
from ..inventory.groups import short_name
from ..inventory.spelling import names_in, text_of
from ..inventory.variables import RULES
from .nodes import Node

EVERY_NODE = "ALL"


class Members(NamedTuple):
    hostlist: str
    # Those in the hostlist, and the dynamic nodes that cannot be.
    nodes: list[Node]
    place: Place


class NodeNames:
    """Lets a host's name in the inventory, or its full name, stand for its node. A node's own name comes first."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        self._nodes = nodes
        self._of_host = {node.host: name for name, node in nodes.items() if node.host}

    def of(self, name: str) -> str:
        if name in self._nodes:
            return name
        # The inventory may have the host without its domain.
        return self._of_host.get(name) or self._of_host.get(short_name(name), name)

    def in_hostlist(self, text: str) -> str:
        """It stays as it was written, unless it has such a name."""
        try:
            written = expand(text)
        except HostlistError:
            return text
        names = list(map(self.of, written))
        return text if names == written else fold_in_order(list(dict.fromkeys(names)))


def with_node_names(lines: list[Line], nodes: dict[str, Node]) -> list[Line]:
    """The global lines of slurm.conf, with nodes in place of their hosts."""
    names = NodeNames(nodes)

    def renamed(setting: Setting) -> Setting:
        if setting.key not in ("DownNodes", "Nodes", "SuspendExcNodes"):
            return setting
        # SuspendExcNodes may have a count after each of its hostlists.
        pieces = re.split("(:[^,]*,?)", setting.value)
        pieces[::2] = map(names.in_hostlist, pieces[::2])
        return setting._replace(value="".join(pieces))

    return [list(map(renamed, line)) for line in lines]


class Membership:
    def __init__(self, cluster: Cluster, nodes: dict[str, Node]) -> None:
        self._cluster = cluster
        self._nodes = nodes
        self._of_host = {node.host: node for node in nodes.values() if node.host}
        self._names = NodeNames(nodes)
        self._compute = set(cluster.compute)

    def take(self, owner: str, settings: dict[str, Value]) -> Members | None:
        """Removes both keys from the settings. None where neither is there."""
        groups = next((settings.pop(key) for key in list(settings) if key.lower() == "groups"), None)
        listed = settings.pop("Nodes", None)
        source = listed or groups
        if source is None:
            return None
        text = self._names.in_hostlist(text_of("Nodes", listed, self._cluster.findings) or "") if listed else ""
        grouped = self._of_groups(owner, groups) if groups else []
        if text.upper() == EVERY_NODE:
            return Members(text, list(self._nodes.values()), source.place)
        # A malformed hostlist stays as it is, for the checks to report.
        with contextlib.suppress(HostlistError):
            text = fold([*expand(text), *(node.name for node in grouped if not node.is_dynamic)]) if groups else text
        named = [self._nodes[name] for name in names_in(text, source.place, []) if name in self._nodes]
        return Members(text, [*named, *(node for node in grouped if node.is_dynamic)], source.place)

    def _of_groups(self, owner: str, groups: Value) -> list[Node]:
        known = self._cluster.inventory.groups
        hosts: dict[str, None] = {}
        for item in RULES["slurm_partitions"].items((owner,), "groups", groups) or ([groups] if groups.is_map else []):
            group = item.typed or str(item.plain())
            if group not in known:
                message = f"The {owner} names the group {group}, which does not exist.{did_you_mean(group, known)}"
                self._cluster.findings.append(error("group-unknown", message, item.place))
            elif self._compute.isdisjoint(known[group]):
                message = (
                    f"The group {group} has no compute host in this cluster, so it adds nothing to the {owner}. "
                    "Make it a child of slurm_compute."
                )
                self._cluster.findings.append(warning("group-without-nodes", message, item.place))
            hosts.update(dict.fromkeys(known.get(group, ())))
        return [self._of_host[host] for host in hosts if host in self._of_host]
