"""Builds the cluster's nodes from the inventory, slurm_nodes and measured hardware, and groups identical ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from ....module_utils._findings import Author, Finding, Place, error, warning
from ....module_utils._slurm.conf.config import Line, Setting
from ....module_utils._slurm.conf.layout import layout_of
from ....module_utils._slurm.conf.tables.behaviour import MAX_NODES, NODE_LIMIT
from ....module_utils._slurm.conf.values import to_int
from ....module_utils._slurm.hostlist import HostlistError, expand, fold, fold_in_order, natural_key
from ....module_utils._slurm.software.versions import version_text
from ..._inventory.hostlist_budget import MAX_LISTED_NAMES
from ..._layers.value import Value, from_plain
from ..inventory.cluster import Cluster
from ..inventory.declared import OWN_KEYS, PAIRED, Declared, declared_names, declared_nodes
from ..inventory.groups import short_name
from ..inventory.spelling import spell, text_of
from ..inventory.variables import DEFAULT_ENTRY, canonical_name, settings_of
from . import hardware
from .facts import Facts
from .matching import match

MEASURED = Place("(measured)", author=Author.DEFAULT)


class NodeType:
    """The settings that identical nodes share. They are merged and formatted once, however many nodes there are."""

    def __init__(self, merged: Value, findings: list[Finding]) -> None:
        self.merged = merged
        self.values = settings_of("node", merged)
        shared = {name: value for name, value in self.values.items() if name not in OWN_KEYS}
        self.settings = {setting.key: setting for setting in spell("node", shared, findings)}
        self.text = tuple(sorted((key, setting.value) for key, setting in self.settings.items()))

    def get(self, name: str) -> str:
        return self.settings[name].value if name in self.settings else ""

    @cached_property
    def cpus(self) -> int:
        return int(layout_of(self.settings)[0])

    @cached_property
    def memory(self) -> int:
        """In MiB; 0 where it is not known."""
        return to_int(self.get("RealMemory"), 64) or 0

    @cached_property
    def job_memory(self) -> int:
        return job_memory(self.get("RealMemory"), self.get("MemSpecLimit"))

    @cached_property
    def deleted(self) -> set[str]:
        return {canonical_name("node", key) for key, value in self.merged.data.items() if value.data is None}


@dataclass
class Node:
    name: str
    # Its name in the inventory; empty for a node that is only declared.
    host: str
    node_type: NodeType
    paired: dict[str, Setting]
    place: Place
    is_measured: bool = False
    has_detected_gpus: bool = False
    is_dynamic: bool = False
    # What a dynamic node announces in order to join its partitions.
    partition_features: list[str] = field(default_factory=list)

    @property
    def hostname(self) -> str:
        return self.paired["NodeHostname"].value if "NodeHostname" in self.paired else self.name

    @property
    def address(self) -> str:
        return self.paired["NodeAddr"].value if "NodeAddr" in self.paired else self.hostname

    @property
    def is_expected(self) -> bool:
        """Slurm neither resolves nor waits for a node that is planned or powered up on demand."""
        return self.node_type.get("State").upper() not in ("CLOUD", "FUTURE")


def job_memory(real_memory: str, spec_limit: str) -> int:
    """What is left for jobs. Slurm ignores a MemSpecLimit that would leave nothing."""
    memory, reserved = (to_int(text, 64) or 0 for text in (real_memory, spec_limit))
    return memory - reserved if reserved < memory else memory


def build_nodes(cluster: Cluster, facts: Facts, slurmd_parameters: str) -> dict[str, Node]:
    return _Builder(cluster, facts, hardware.drops_efficiency_cores(facts.version, slurmd_parameters)).nodes()


def node_lines(nodes: dict[str, Node]) -> list[Line]:
    groups = defaultdict(list)
    for name in sorted(nodes, key=natural_key):
        groups[nodes[name].node_type.text, tuple(key for key in PAIRED if key in nodes[name].paired)].append(
            nodes[name]
        )
    lines: list[Line] = []
    for (__, keys), members in groups.items():
        first = members[0]
        names = [node.name for node in members]
        lead = Setting("NodeName", fold_in_order(names) if keys else fold(names), first.place)
        paired = [first.paired[k]._replace(value=fold_in_order([n.paired[k].value for n in members])) for k in keys]
        lines.append([lead, *paired, *first.node_type.settings.values()])
    return lines


class _Builder:
    def __init__(self, cluster: Cluster, facts: Facts, drops_efficiency: bool) -> None:
        self._cluster = cluster
        self._facts = facts
        self._findings = cluster.findings
        layers = self._layers = cluster.layers("slurm_nodes", facts.system)
        # The names are counted first, because building a node takes far longer than naming it.
        self._declared = declared_nodes(layers if self._fit(declared_names(layers).values()) else [], self._findings)
        self._base = self._declared.pop(DEFAULT_ENTRY, Declared(MEASURED)).layers
        self._node_types: dict[tuple[int, ...], NodeType] = {}
        self._measurements: dict[tuple[tuple[str, int], ...], Value] = {}
        machines = facts.machines
        self._figures = hardware.promised(
            {h: hardware.usable(machines[h].hardware, drops_efficiency) for h in cluster.compute if h in machines}
        )

    def nodes(self) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        unknown = []
        own = {
            host: self._cluster.host_layers("slurm_node_config", host, self._facts.system_of(host))
            for host in self._cluster.compute
        }
        names = {host: self._name_of(host, layers) for host, layers in own.items()}
        matches = match(self._cluster, self._facts, self._layers, self._declared, names)
        for host in (host for host in own if host not in matches.left_out):
            node = self._of_host(host, matches.names.get(host, names[host]), own[host])
            if node.name in nodes:
                message = (
                    f"{nodes[node.name].host} and {host} would both be the node {node.name}. "
                    "Give one its own NodeName in slurm_node_config."
                )
                self._findings.append(error("node-name-taken", message, node.place))
            elif host in self._facts.machines or self._facts.is_offline or self._is_declared(node):
                nodes[node.name] = node
            else:
                unknown.append(host)
        for name, declared in self._declared.items():
            if name not in nodes:
                node_type = self._node_type([*self._base, *declared.layers])
                nodes[name] = Node(name, "", node_type, self._paired(name, declared.paired), declared.place)
        if unknown:
            message = (
                f"The hardware of {fold(unknown)} was never measured, so they are left out of slurm.conf until a run "
                "reaches them."
            )
            self._findings.append(warning("node-left-out", message, self._cluster.inventory.place))
        if not self._fit([node.place for node in nodes.values()]):
            return {name: node for name, node in nodes.items() if node.host}
        return {name: node for name, node in nodes.items() if self._is_node_name(name, node.place)}

    def _fit(self, places: Collection[Place]) -> bool:
        """Takes the place of each node, and reports too many at that of the first one past the limit."""
        version = self._facts.version
        is_slurms = NODE_LIMIT.covers(version)
        limit = MAX_NODES if is_slurms else MAX_LISTED_NAMES
        if len(places) > limit:
            message = (
                f"The cluster {self._cluster.name} has {len(places):,} nodes, and "
                f"{f'Slurm {version_text(version)}' if is_slurms else 'this collection'} allows {limit:,}. "
                "Check the ranges in slurm_nodes."
            )
            self._findings.append(error("limit-exceeded", message, next(islice(places, limit, None))))
        return len(places) <= limit

    def _is_declared(self, node: Node) -> bool:
        return node.name in self._declared or bool(
            node.node_type.memory and node.node_type.values.keys() & hardware.LAYOUT
        )

    def _name_of(self, host: str, own: list[Value]) -> str:
        renamed = self._node_type(own).values.get("NodeName")
        name = renamed and text_of("NodeName", renamed, self._findings)
        return name or (host if host in self._declared else short_name(host))

    def _of_host(self, host: str, name: str, own: list[Value]) -> Node:
        renamed = self._node_type(own).values.get("NodeName")
        declared = self._declared.get(name)
        layers = [*self._base, *(declared.layers if declared else ()), *own]
        measured = [] if declared else self._measured(host, self._node_type(layers))
        node_type = self._node_type([*measured, *layers])
        values = {
            **self._names_found(host, name),
            **{
                key: value
                for key, value in (declared.paired if declared else {}).items()
                if key not in node_type.deleted
            },
            **{key: node_type.values[key] for key in PAIRED if key in node_type.values},
        }
        place = renamed.place if renamed else self._cluster.inventory.place
        return Node(name, host, node_type, self._paired(name, values), place, is_measured=bool(measured))

    def _measured(self, host: str, declared: NodeType) -> list[Value]:
        """Half a declared layout mixed with half a measured one would describe no machine."""
        has_layout = not declared.values.keys().isdisjoint(hardware.LAYOUT)
        figures = self._figures.get(host, {})
        desired = tuple((key, figures[key]) for key in figures if not (has_layout and key in hardware.LAYOUT))
        if desired and desired not in self._measurements:
            self._measurements[desired] = from_plain(dict(desired), MEASURED)
        return [self._measurements[desired]] if desired else []

    def _names_found(self, host: str, name: str) -> dict[str, Value]:
        machine = self._facts.machines.get(host)
        if machine is None or machine.hostname == name:
            return {}
        address = {"NodeAddr": Value(machine.address, MEASURED)} if machine.address else {}
        return {"NodeHostname": Value(machine.hostname, MEASURED), **address}

    def _paired(self, name: str, values: dict[str, Value]) -> dict[str, Setting]:
        settings = spell("node", values, self._findings) if values else []
        paired = {s.key: s for s in settings if self._is_one_name(s.key, s.value, s.place)}
        if "NodeHostname" in paired and paired["NodeHostname"].value == name:
            del paired["NodeHostname"]
        return paired

    def _is_node_name(self, name: str, place: Place) -> bool:
        if name.upper() not in (DEFAULT_ENTRY, "ALL"):
            return self._is_one_name("NodeName", name, place)
        message = (
            f"Slurm reserves the name {name}, so no node can have it. "
            "Choose another; a host takes it from NodeName in its slurm_node_config."
        )
        self._findings.append(error("node-name-taken", message, place))
        return False

    def _is_one_name(self, key: str, text: str, place: Place) -> bool:
        if text.replace("-", "").replace(".", "").isalnum():
            return True
        try:
            if expand(text) == [text]:
                return True
        except HostlistError:
            pass
        self._findings.append(error("hostlist-invalid", f"{key} must be one name for one node, not {text!r}.", place))
        return False

    def _node_type(self, layers: list[Value]) -> NodeType:
        key = tuple(map(id, layers))
        if key not in self._node_types:
            self._node_types[key] = NodeType(self._cluster.merged_values("slurm_node_config", layers), self._findings)
        return self._node_types[key]
