"""The settings that differ from one node or host to another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._findings import Place
from ...module_utils._secrets import HIDDEN
from ...module_utils._slurm.hostlist import HostlistError, expand, fold_in_order, natural_key
from .._layers.value import Value
from .._slurm.inventory.declared import declared_nodes
from .._slurm.inventory.spelling import names_in
from .._slurm.inventory.variables import canonical_name, settings_of
from .._slurm.model.hardware import LAYOUT
from .._slurm.model.model import Model
from .._slurm.model.nodes import NodeType
from .history import Entry, Step, chain, settings, steps
from .slurm_variables import of_variable

_GRES = "slurm_gres_config"
PER_HOST = (_GRES, "slurm_packages")

_MEASURED = Step("(measured)", Place("(on the host, by site.yml)"))
_FROM_LAYOUT = Place("(from the declared sockets, cores and threads)")


def nodes_named(model: Model, query: str) -> set[str]:
    """By a hostlist of node names or of inventory names."""
    try:
        names = set(expand(query))
    except HostlistError:
        return set()
    return {node.name for node in model.nodes.values() if node.name in names or node.host in names}


def of_nodes(model: Model, only: set[str] | None = None) -> list[Entry]:
    """Nodes share an entry wherever they share a setting's whole history."""
    by_kind = defaultdict(list)
    for name in sorted(model.nodes if only is None else only, key=natural_key):
        by_kind[model.nodes[name].node_type].append(name)
    sharing: dict[Entry, list[str]] = defaultdict(list)
    for kind, names in by_kind.items():
        for entry in of_variable("slurm_node_config", kind.merged):
            sharing[entry] += names
    found = [entry._replace(nodes=tuple(names)) for entry, names in sharing.items()]
    return [*found, *_of_addresses(model, [name for names in by_kind.values() for name in names])]


def of_undeclared_hardware(model: Model, only: set[str] | None = None) -> list[Entry]:
    """What no layer sets, and yet is not left to Slurm's default."""
    never_measured = declared_nodes(model.cluster.layers("slurm_nodes", model.facts.system), [])
    by_kind = defaultdict(list)
    for name in sorted(model.nodes if only is None else only, key=natural_key):
        by_kind[model.nodes[name].node_type, name not in never_measured].append(name)
    sharing: dict[tuple[str, Step], list[str]] = defaultdict(list)
    for (kind, is_measured), names in by_kind.items():
        for key, step in _undeclared_hardware(kind, is_measured).items():
            sharing[key, step] += names
    return [Entry(f"slurm_node_config.{key}", (step,), tuple(names)) for (key, step), names in sharing.items()]


def _undeclared_hardware(kind: NodeType, is_measured: bool) -> dict[str, Step]:
    found = {}
    if not kind.values.keys().isdisjoint(LAYOUT):
        found["CPUs"] = Step(str(kind.cpus), _FROM_LAYOUT)
    elif is_measured:
        found = dict.fromkeys(("CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore"), _MEASURED)
    if is_measured:
        found["RealMemory"] = _MEASURED
    # A null deletes a measurement too, and has a row of its own.
    written = {canonical_name("node", keys[0]) for keys, __ in settings(chain(kind.merged))}
    return {key: step for key, step in found.items() if key not in written}


def of_hosts(model: Model, hosts: list[str], only: set[str] | None = None) -> Iterator[Entry]:
    for variable in PER_HOST:
        sharing: dict[tuple[int, ...], tuple[list[Value], list[str]]] = {}
        for host in hosts:
            if layers := model.cluster.host_layers(variable, host, model.facts.system):
                sharing.setdefault(tuple(map(id, layers)), (layers, []))[1].append(host)
        for layers, names in sharing.values():
            if variable == _GRES:
                own = layers if only is None else [_gres_for(only, layer) for layer in layers]
                is_for_others = any(layer.data for layer in layers) and not any(layer.data for layer in own)
                found = [] if is_for_others else [Entry(variable, steps(variable, own[::-1]))]
            else:
                found = of_variable(variable, model.cluster.merged_values(variable, layers))
            yield from (entry._replace(nodes=tuple(names)) for entry in found)


def _gres_for(nodes: set[str], layer: Value) -> Value:
    """Without the lines whose NodeName names only other nodes."""

    def applies(line: Value) -> bool:
        named = settings_of("gres", line).get("NodeName") if line.is_map else None
        if named is None:
            return True
        hostlist = ",".join(str(leaf.data) for leaf in named.leaves())
        return not nodes.isdisjoint(names_in(hostlist, named.place, []))

    return replace(layer, data=list(filter(applies, layer.data))) if layer.is_list else layer


def _of_addresses(model: Model, names: list[str]) -> Iterator[Entry]:
    """The lists in slurm_nodes that pair with its hostlists."""
    layers = model.cluster.inventory.cluster_layers("slurm_nodes", model.cluster.hosts)
    secret = {leaf.place for layer in layers for leaf in layer.value.leaves() if leaf.secret}
    paired = defaultdict(list)
    for node in map(model.nodes.__getitem__, names):
        for key, setting in node.paired.items():
            if key not in node.node_type.values:
                paired[key, setting.place].append(node)
    for (key, place), nodes in paired.items():
        text = HIDDEN if place in secret else fold_in_order([node.paired[key].value for node in nodes])
        yield Entry(f"slurm_node_config.{key}", (Step(text, place),), tuple(node.name for node in nodes))
