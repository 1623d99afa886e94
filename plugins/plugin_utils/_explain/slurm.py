"""Every setting of a Slurm cluster, with its history."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils._secrets import HIDDEN
from ...module_utils._slurm import options
from ...module_utils._slurm.config import Line
from ...module_utils._slurm.hostlist import HostlistError, expand, fold, fold_in_order, natural_key
from ...module_utils._slurm.site import Site
from ...module_utils._slurm.versions import version_text
from .._inventory.options import DEFAULTS
from .._layers.value import Value
from .._slurm.members import EVERY_NODE
from .._slurm.model import Model
from .._slurm.spelling import names_in
from .._slurm.variables import CLUSTER_OPTIONS, LAYERED, canonical_name, settings_of
from .history import Chain, Entry, Path, Step, chain, settings, steps
from .search import matches

_PARTITIONS = "slurm_partitions"
_GRES = "slurm_gres_config"
_PER_HOST = (_GRES, "slurm_packages")
_SHOWN_WHERE_USED = ("slurm_nodes", "slurm_node_config", "slurm_os_map")


def entries(model: Model) -> list[Entry]:
    found = list(_of_plain_variables(model))
    for variable, merged in model.merged.items():
        found += _of_partitions(model) if variable == _PARTITIONS else _of_variable(variable, merged)
    cluster = model.cluster
    for variable in LAYERED:
        if variable not in (*model.merged, *_PER_HOST, *_SHOWN_WHERE_USED):
            found += _of_variable(variable, cluster.merged(variable, cluster.layers(variable, model.facts.system)))
    return [*found, *_of_nodes(model), *_of_hosts(model, cluster.hosts)]


def search(model: Model, query: str) -> list[Entry]:
    """By a setting's name or alias; or by nodes, alone or as `c001.CPUs`."""
    everything = entries(model)
    subject, _, key = query.rpartition(".")
    aliases = {f"{subject}.{canonical_name(section, key)}".lstrip(".") for section in options.SECTIONS}
    found = [entry for entry in everything if any(matches(entry, name) for name in {query, *aliases})]
    if nodes := _nodes_named(model, query):
        hosts = [model.nodes[name].host for name in sorted(nodes) if model.nodes[name].host]
        of_nodes = [*_membership(model, nodes), *_of_nodes(model, nodes), *_of_hosts(model, hosts, nodes)]
        return [*(entry for entry in found if not entry.nodes), *of_nodes]
    nodes = _nodes_named(model, subject)
    return found or [entry for entry in _of_nodes(model, nodes) if matches(entry, canonical_name("node", key))]


def target(model: Model) -> str:
    return f"Slurm {version_text(model.facts.version)} on {model.facts.system}"


def is_option(model: Model, query: str) -> bool:
    """Alone, or after the name of a node or a partition that can have it."""
    subject, _, key = query.rpartition(".")
    if not subject:
        return any(options.find(section, key) for section in options.SECTIONS)
    if options.find("node", key) and _nodes_named(model, subject):
        return True
    partitions = {line[0].value.lower() for line in partition_lines(model)}
    return bool(options.find("partition", key)) and subject.lower() in partitions


def option_names() -> list[str]:
    return [name for section in options.SECTIONS for name in options.names(section)]


def partition_lines(model: Model) -> list[Line]:
    return [line for line in model.config.slurm.lines if line[0].key == "PartitionName"]


def members(model: Model) -> dict[str, list[str]]:
    """Each partition's nodes, as Slurm will see them once the dynamic ones have joined."""
    site = Site(model.config, model.facts.version)
    joining = defaultdict(list)
    for node in model.nodes.values():
        for way in (EVERY_NODE, *node.partition_features) if node.is_dynamic else ():
            joining[way].append(node.name)
    found = {}
    for lead, own in site.records["partition"]:
        listed = [name for _, names in site.members(own["Nodes"]) for name in names if name in model.nodes]
        dynamic = [name for way in own["Nodes"].value.split(",") for name in joining.get(way, ())]
        found[lead.value] = list(dict.fromkeys([*listed, *dynamic]))
    return found


def _entry(variable: str, path: Path, values: Chain) -> Entry:
    section = LAYERED[variable].section if variable in LAYERED else ""
    option = options.find(section, path[-1]) if section else None
    words = option.booleans if option and option.booleans else ("", "")
    key = canonical_name(section, path[-1]) if section else path[-1]
    is_secret = bool(option and option.secret) or (variable, key) == ("slurm_files", "content")
    history = steps(key, values, is_secret, lambda truth: words[not truth])
    return Entry(".".join((variable, *path[:-1], key)), history)


def _of_variable(variable: str, merged: Value) -> list[Entry]:
    return [_entry(variable, path, values) for path, values in settings(chain(merged))]


def _of_plain_variables(model: Model) -> Iterator[Entry]:
    cluster = model.cluster
    for name, option in CLUSTER_OPTIONS.items():
        values = [layer.value for layer in reversed(cluster.inventory.cluster_layers(name, cluster.hosts))]
        values += [Value(option.default, DEFAULTS)] if option.default not in ("", []) else []
        if values:
            yield Entry(name, steps(name, values))


def _of_partitions(model: Model) -> Iterator[Entry]:
    """A partition also has what it inherits from DEFAULT, and what the model works out for it."""
    written: dict[str, dict[str, Chain]] = defaultdict(dict)
    for (name, *path), values in settings(chain(model.merged[_PARTITIONS])):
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
        yield from (_entry(_PARTITIONS, (name, key), values) for key, values in own.items())


def _of_nodes(model: Model, only: set[str] | None = None) -> list[Entry]:
    """Nodes share an entry wherever they share a setting's whole history."""
    by_kind = defaultdict(list)
    for name in sorted(model.nodes if only is None else only, key=natural_key):
        by_kind[model.nodes[name].kind].append(name)
    sharing: dict[Entry, list[str]] = defaultdict(list)
    for kind, names in by_kind.items():
        for entry in _of_variable("slurm_node_config", kind.merged):
            sharing[entry] += names
    found = [entry._replace(nodes=tuple(names)) for entry, names in sharing.items()]
    return [*found, *_of_addresses(model, [name for names in by_kind.values() for name in names])]


def _of_hosts(model: Model, hosts: list[str], only: set[str] | None = None) -> Iterator[Entry]:
    for variable in _PER_HOST:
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
                found = _of_variable(variable, model.cluster.merged_values(variable, layers))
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
            if key not in node.kind.values:
                paired[key, setting.place].append(node)
    for (key, place), nodes in paired.items():
        text = HIDDEN if place in secret else fold_in_order([node.paired[key].value for node in nodes])
        yield Entry(f"slurm_node_config.{key}", (Step(text, place),), tuple(node.name for node in nodes))


def _membership(model: Model, nodes: set[str]) -> Iterator[Entry]:
    places = {line[0].value: line[1].place for line in partition_lines(model)}
    for partition, names in members(model).items():
        if inside := nodes.intersection(names):
            yield Entry(f"{_PARTITIONS}.{partition}", (Step(f"has {fold(inside)}", places[partition]),))


def _nodes_named(model: Model, query: str) -> set[str]:
    """By a hostlist of node names or of inventory names."""
    try:
        names = set(expand(query))
    except HostlistError:
        return set()
    return {node.name for node in model.nodes.values() if node.name in names or node.host in names}
