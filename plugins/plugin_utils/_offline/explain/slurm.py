"""Every setting of a Slurm cluster, and those that a question is about."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._findings import Place
from ....module_utils._secrets import HIDDEN
from ....module_utils._slurm.conf import options
from ....module_utils._slurm.conf.config import Line
from ....module_utils._slurm.conf.site import Site
from ....module_utils._slurm.hostlist import HostlistError, expand, fold, fold_in_order, natural_key
from ....module_utils._slurm.software.versions import version_text
from ..._inventory.options import DEFAULTS
from ..._layers.value import Value
from ..._slurm.inventory.declared import declared_nodes
from ..._slurm.inventory.spelling import names_in
from ..._slurm.inventory.variables import CLUSTER_OPTIONS, LAYERED, canonical_name, settings_of
from ..._slurm.model.hardware import LAYOUT
from ..._slurm.model.members import EVERY_NODE
from ..._slurm.model.model import Model
from ..._slurm.model.nodes import NodeType
from .history import Chain, Entry, Keys, Revision, chain, settings, steps

PARTITIONS = "slurm_partitions"
_GRES = "slurm_gres_config"
PER_HOST = (_GRES, "slurm_packages")

_MEASURED = Revision("(measured)", Place("(on the host, by site.yml)"))
_FROM_LAYOUT = Place("(from the declared sockets, cores and threads)")
_SHOWN_WHERE_USED = ("slurm_nodes", "slurm_node_config", "slurm_os_map")


def entry_for(variable: str, path: Keys, values: Chain) -> Entry:
    section = LAYERED[variable].section if variable in LAYERED else ""
    option = options.find(section, path[-1]) if section else None
    words = option.booleans if option and option.booleans else ("", "")
    key = canonical_name(section, path[-1]) if section else path[-1]
    is_secret = bool(option and option.secret) or (variable, key) == ("slurm_files", "content")
    history = steps(key, values, is_secret, lambda truth: words[not truth])
    return Entry(".".join((variable, *path[:-1], key)), history)


def of_variable(variable: str, merged: Value) -> list[Entry]:
    return [entry_for(variable, path, values) for path, values in settings(chain(merged))]


def of_plain_variables(model: Model) -> Iterator[Entry]:
    cluster = model.cluster
    for name, option in CLUSTER_OPTIONS.items():
        values = [layer.value for layer in reversed(cluster.inventory.cluster_layers(name, cluster.hosts))]
        values += [Value(option.default, DEFAULTS)] if option.default not in ("", []) else []
        if values:
            yield Entry(name, steps(name, values))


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


def of_partitions(model: Model) -> Iterator[Entry]:
    """A partition also has what it inherits from DEFAULT, and what the model works out for it."""
    written: dict[str, dict[str, Chain]] = defaultdict(dict)
    for (name, *path), values in settings(chain(model.merged[PARTITIONS])):
        if path:
            written[name][canonical_name("partition", path[0])] = values
    inherited = next((written[name] for name in written if name.upper() == "DEFAULT"), {})
    for line in partition_lines(model):
        own = written[line[0].value]
        for key, values in inherited.items():
            if values[0].data is not None:
                mine = own.get(key, ())
                own[key] = [*mine, *values] if mine and mine[0].data is not None else values
        is_secret = any(leaf.secret for key in ("groups", "Nodes") for v in own.get(key, ()) for leaf in v.leaves())
        for setting in line[1:]:
            if setting.key not in own:
                place = setting.place if setting.key == "Nodes" else DEFAULTS
                own[setting.key] = [Value(setting.value, place, secret=is_secret)]
    for name, own in written.items():
        yield from (entry_for(PARTITIONS, (name, key), values) for key, values in own.items())


def membership(model: Model, nodes: set[str]) -> Iterator[Entry]:
    places = {line[0].value: line[1].place for line in partition_lines(model)}
    for partition, names in members(model).items():
        if inside := nodes.intersection(names):
            yield Entry(f"{PARTITIONS}.{partition}", (Revision(f"has {fold(inside)}", places[partition]),))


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
    sharing: dict[tuple[str, Revision], list[str]] = defaultdict(list)
    for (kind, is_measured), names in by_kind.items():
        for key, step in _undeclared_hardware(kind, is_measured).items():
            sharing[key, step] += names
    return [Entry(f"slurm_node_config.{key}", (step,), tuple(names)) for (key, step), names in sharing.items()]


def _undeclared_hardware(kind: NodeType, is_measured: bool) -> dict[str, Revision]:
    found = {}
    if not kind.values.keys().isdisjoint(LAYOUT):
        found["CPUs"] = Revision(str(kind.cpus), _FROM_LAYOUT)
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
        yield Entry(f"slurm_node_config.{key}", (Revision(text, place),), tuple(node.name for node in nodes))


def entries(model: Model) -> list[Entry]:
    found = list(of_plain_variables(model))
    for variable, merged in model.merged.items():
        found += of_partitions(model) if variable == PARTITIONS else of_variable(variable, merged)
    cluster = model.cluster
    for variable in LAYERED:
        if variable not in (*model.merged, *PER_HOST, *_SHOWN_WHERE_USED):
            found += of_variable(variable, cluster.merged(variable, cluster.layers(variable, model.facts.system)))
    return [*found, *of_nodes(model), *of_hosts(model, cluster.hosts)]


def search(model: Model, query: str) -> list[Entry]:
    """By a setting's name or alias; or by nodes, alone or as `c001.CPUs`."""
    subject, __, key = query.rpartition(".")
    names = {query, *(f"{subject}.{canonical_name(section, key)}".lstrip(".") for section in options.SECTIONS)}
    found = [entry for entry in (*entries(model), *of_undeclared_hardware(model)) if any(map(entry.matches, names))]
    if nodes := nodes_named(model, query):
        hosts = [model.nodes[name].host for name in sorted(nodes) if model.nodes[name].host]
        own = [*membership(model, nodes), *_node_settings(model, nodes), *of_hosts(model, hosts, nodes)]
        return [*(entry for entry in found if not entry.nodes), *own]
    of_subject = _node_settings(model, nodes_named(model, subject))
    return found or [entry for entry in of_subject if entry.matches(canonical_name("node", key))]


def target(model: Model) -> str:
    return f"Slurm {version_text(model.facts.version)} on {model.facts.system}"


def is_option(model: Model, query: str) -> bool:
    """Alone, or after the name of a node or a partition that can have it."""
    subject, __, key = query.rpartition(".")
    if not subject:
        return any(options.find(section, key) for section in options.SECTIONS)
    if options.find("node", key) and nodes_named(model, subject):
        return True
    partitions = {line[0].value.lower() for line in partition_lines(model)}
    return bool(options.find("partition", key)) and subject.lower() in partitions


def option_names() -> list[str]:
    return [name for section in options.SECTIONS for name in options.names(section)]


def _node_settings(model: Model, nodes: set[str]) -> list[Entry]:
    return [*of_nodes(model, nodes), *of_undeclared_hardware(model, nodes)]
