"""All that can be said about single nodes and hosts of a Slurm cluster. explain and the report both pick from it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ....module_utils._findings import Place
from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.conf.checks.gres import entries_of
from ....module_utils._slurm.conf.config import Line
from ....module_utils._slurm.conf.site import Site
from ....module_utils._slurm.hostlist import fold_in_order, natural_key
from ....module_utils._wording import grouped
from ..._layers.value import Value
from ..._slurm.inventory.declared import declared_nodes
from ..._slurm.inventory.spelling import names_in
from ..._slurm.inventory.variables import CLUSTER_OPTIONS, OWN_NAMES, PLAIN, canonical_name, settings_of
from ..._slurm.model.hardware import LAYOUT
from ..._slurm.model.members import EVERY_NODE
from ..._slurm.model.model import Model
from ..._slurm.model.nodes import NodeType
from . import plain
from .history import Entry, Revision, chain, settings, steps
from .slurm_variable import of_variable

PARTITIONS = "slurm_partitions"
_GRES, _PACKAGES = PER_HOST = ("slurm_gres_config", "slurm_packages")
_PLAIN = {name: option for name, option in PLAIN.items() if name not in (*CLUSTER_OPTIONS, OWN_NAMES, "render_dir")}

_MEASURED = Revision("(measured)", Place("(on the host, by site.yml)"))
_FROM_LAYOUT = Place("(from the declared sockets, cores and threads)")


def names_of(model: Model) -> dict[str, str]:
    """By each name that a node or another host goes by, the one that the entries have. That is a node's NodeName."""
    of_hosts = {host: model.node_of[host].name if host in model.node_of else host for host in model.cluster.hosts}
    return {**of_hosts, **{name: name for name in model.nodes}}


def entries(model: Model) -> list[Entry]:
    """Nodes share an entry wherever they share a setting's whole history."""
    in_order, names = sorted(model.nodes, key=natural_key), names_of(model)
    by_kind = grouped((model.nodes[name].node_type, name) for name in in_order)
    cluster = model.cluster
    of_hosts = [*_of_packages(model), *plain.of_hosts(cluster.inventory, cluster.hosts, _PLAIN)]
    return [
        *_of_membership(model),
        *_shared(
            (each, own) for kind, own in by_kind.items() for each in of_variable("slurm_node_config", kind.merged)
        ),
        *_of_addresses(model, in_order),
        *_shared(_of_undeclared_hardware(model, in_order)),
        *_shared(_of_gres(model, names)),
        *(entry._replace(nodes=tuple(map(names.__getitem__, entry.nodes))) for entry in of_hosts),
    ]


def partition_lines(model: Model) -> list[Line]:
    return [line for line in model.config.slurm.lines if line[0].key == "PartitionName"]


def members(model: Model) -> dict[str, list[str]]:
    """Each partition's nodes, as Slurm will see them once the dynamic ones have joined."""
    site = Site(model.config, model.facts.version)
    joining = defaultdict(list)
    for node in model.nodes.values():
        if node.is_dynamic:
            for way in (EVERY_NODE, *node.partition_features):
                joining[way].append(node.name)
    found = {}
    for lead, own in site.records["partition"]:
        listed = [name for __, names in site.members(own["Nodes"]) for name in names if name in model.nodes]
        dynamic = [name for way in own["Nodes"].value.split(",") for name in joining.get(way, ())]
        found[lead.value] = list(dict.fromkeys([*listed, *dynamic]))
    return found


def has_secret_members(model: Model, partition: str) -> bool:
    return any(model.secrets.has(key, partition) for key in ("Nodes", "groups"))


def with_unknown_gpus(model: Model) -> set[str]:
    """The nodes whose Gres site.yml fills in from the GPUs that it finds on them."""

    def is_settled(kind: NodeType) -> bool:
        written = (value for key, value in kind.merged.data.items() if key.lower() == "gres")
        is_written = any(not Revision("", value.place).is_built_in for value in written)
        return is_written or any(name == "gpu" for name, *__ in entries_of(kind.get("Gres")))

    nodes = (model.node_of.get(host) for host in model.cluster.nodes_with("slurm_detect_gpus"))
    return {node.name for node in nodes if node and not is_settled(node.node_type)}


def _shared(pairs: Iterable[tuple[Entry, list[str]]]) -> Iterator[Entry]:
    for entry, groups in grouped(pairs).items():
        yield entry._replace(nodes=tuple(dict.fromkeys(name for names in groups for name in names)))


def _of_membership(model: Model) -> Iterator[Entry]:
    places = {line[0].value: line[1].place for line in partition_lines(model)}
    for partition, names in members(model).items():
        text, nodes = (HIDDEN, model.nodes) if has_secret_members(model, partition) else ("", names)
        yield Entry(f"{PARTITIONS}.{partition}", (Revision(text, places[partition]),), tuple(nodes), is_membership=True)


def _of_addresses(model: Model, names: list[str]) -> Iterator[Entry]:
    """The lists in slurm_nodes that pair with its hostlists."""
    layers = model.cluster.inventory.cluster_layers("slurm_nodes", model.cluster.hosts)
    secret = {leaf.place for layer in layers for leaf in layer.value.leaves() if leaf.secret}
    paired = grouped(
        ((key, setting.place), node)
        for node in map(model.nodes.__getitem__, names)
        for key, setting in node.paired.items()
        if key not in node.node_type.values
    )
    for (key, place), nodes in paired.items():
        values = () if place in secret else tuple(node.paired[key].value for node in nodes)
        step = Revision(fold_in_order(values) if values else HIDDEN, place)
        yield Entry(f"slurm_node_config.{key}", (step,), tuple(node.name for node in nodes), values)


def _of_undeclared_hardware(model: Model, names: list[str]) -> Iterator[tuple[Entry, list[str]]]:
    """What no layer sets, and yet is not left to Slurm's default."""
    never_measured = declared_nodes(model.cluster.layers("slurm_nodes", model.facts.system), [])
    by_kind = grouped(((model.nodes[name].node_type, name not in never_measured), name) for name in names)
    for (kind, is_measured), own in by_kind.items():
        for key, step in _undeclared_hardware(kind, is_measured).items():
            yield Entry(f"slurm_node_config.{key}", (step,)), own
    if detecting := with_unknown_gpus(model):
        yield Entry("slurm_node_config.Gres", (_MEASURED,)), sorted(detecting)


def _undeclared_hardware(kind: NodeType, is_measured: bool) -> dict[str, Revision]:
    found = {}
    if not kind.values.keys().isdisjoint(LAYOUT):
        found["CPUs"] = Revision(str(kind.cpus), _FROM_LAYOUT)
    elif is_measured:
        found = dict.fromkeys(("CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore"), _MEASURED)
    if is_measured:
        found["RealMemory"] = _MEASURED
    if found.keys() <= kind.values.keys():
        return {}
    # A null deletes a measurement too, and has a row of its own.
    written = {canonical_name("node", keys[0]) for keys, __ in settings(chain(kind.merged))}
    return {key: step for key, step in found.items() if key not in written}


def _stacks(model: Model, variable: str) -> list[tuple[list[Value], list[str]]]:
    cluster = model.cluster
    return plain.by_layers(cluster.hosts, lambda host: cluster.host_layers(variable, host, model.facts.system))


def _of_packages(model: Model) -> Iterator[Entry]:
    for layers, hosts in _stacks(model, _PACKAGES):
        for entry in of_variable(_PACKAGES, model.cluster.merged_values(_PACKAGES, layers)):
            yield entry._replace(nodes=tuple(hosts))


def _of_gres(model: Model, names: dict[str, str]) -> Iterator[tuple[Entry, list[str]]]:
    """A line is for the hosts that have its layer, unless its NodeName names its nodes."""
    stacks = _stacks(model, _GRES)
    lines = {id(layer): _GresLines(layer, names) for layers, __ in stacks for layer in layers}
    in_force = {names[host]: id(layers[-1]) for layers, hosts in stacks for host in hosts}
    for layers, hosts in stacks:
        own = [lines[id(layer)] for layer in reversed(layers)]
        for chosen, alike in grouped((tuple(each.of(names[h]) for each in own), names[h]) for h in hosts).items():
            if any(chosen) or not any(each.count for each in own):
                yield Entry(_GRES, steps(_GRES, [each.only(kept) for each, kept in zip(own, chosen)])), alike
    for key in dict.fromkeys(in_force.values()):
        others = ((tuple(kept), name) for name, kept in lines[key].named.items() if in_force.get(name) != key)
        for kept, alike in grouped(others).items():
            yield Entry(_GRES, steps(_GRES, [lines[key].only(kept)])), alike


class _GresLines:
    """The lines of one layer, by their positions."""

    def __init__(self, layer: Value, names: dict[str, str]) -> None:
        self._layer, self.count = layer, len(layer.data) if layer.is_list else 0
        self._common: list[int] = []
        self.named: dict[str, list[int]] = defaultdict(list)
        for position, line in enumerate(layer.data if layer.is_list else ()):
            given = settings_of("gres", line).get("NodeName") if line.is_map else None
            hostlist = ",".join(str(leaf.data) for leaf in given.leaves()) if given else ""
            if not given or hostlist == EVERY_NODE or any(leaf.secret for leaf in given.leaves()):
                self._common.append(position)
            else:
                for name in names_in(hostlist, given.place, []):
                    self.named[names.get(name, name)].append(position)

    def of(self, node: str) -> tuple[int, ...]:
        return tuple(sorted((*self._common, *self.named.get(node, ()))))

    def only(self, positions: tuple[int, ...]) -> Value:
        layer = self._layer
        return replace(layer, data=[layer.data[position] for position in positions]) if layer.is_list else layer
