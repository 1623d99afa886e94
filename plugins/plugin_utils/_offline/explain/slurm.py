"""Every setting of a Slurm cluster, and those that a question is about."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ....module_utils._slurm.conf import options
from ....module_utils._slurm.hostlist import HostlistError, expand
from ....module_utils._slurm.software.versions import version_text
from ..._inventory.options import DEFAULTS
from ..._layers.value import Value
from ..._slurm.inventory.variables import CLUSTER_OPTIONS, LAYERED, OWN_NAMES, PLAIN, canonical_name
from ..._slurm.model.model import Model
from . import nodes, plain
from .history import Chain, Entry, chain, settings
from .nodes import PARTITIONS, partition_lines
from .slurm_variable import entry_for, of_variable

_SHOWN_WHERE_USED = ("slurm_nodes", "slurm_node_config", "slurm_os_map", *nodes.PER_HOST)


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


def nodes_named(model: Model, query: str) -> set[str]:
    """By a hostlist of node names or of inventory names."""
    try:
        asked = expand(query)
    except HostlistError:
        return set()
    names = nodes.names_of(model)
    return {names[name] for name in asked if name in names}


def entries(model: Model) -> list[Entry]:
    cluster = model.cluster
    found = list(plain.of_cluster(cluster.inventory, cluster.hosts, {**CLUSTER_OPTIONS, OWN_NAMES: PLAIN[OWN_NAMES]}))
    for variable, merged in model.merged.items():
        found += of_partitions(model) if variable == PARTITIONS else of_variable(variable, merged)
    for variable in LAYERED:
        if variable not in (*model.merged, *_SHOWN_WHERE_USED):
            found += of_variable(variable, cluster.merged_once(variable, model.facts.system)[0])
    return [*found, *nodes.entries(model)]


def search(model: Model, every: list[Entry], query: str) -> list[Entry]:
    """Among the cluster's entries: by a setting's name or alias; or by nodes, alone or as `c001.CPUs`."""
    subject, __, key = query.rpartition(".")
    names = {query, *(f"{subject}.{canonical_name(section, key)}".lstrip(".") for section in options.SECTIONS)}
    found = [entry for entry in every if not entry.is_membership and any(map(entry.matches, names))]
    if asked := nodes_named(model, query):
        return [*(entry for entry in found if not entry.nodes), *_about(asked, every)]
    of_subject = _about(nodes_named(model, subject), every)
    return found or [entry for entry in of_subject if entry.matches(canonical_name("node", key))]


def _about(asked: set[str], every: list[Entry]) -> list[Entry]:
    return [entry.only(asked) for entry in every if not asked.isdisjoint(entry.nodes)]


def target(model: Model) -> str:
    return f"Slurm {version_text(model.facts.version)} on {model.facts.system}"


def is_option(model: Model, query: str) -> bool:
    """Alone, or after the name of a node or a partition that can have it."""
    subject, __, key = query.rpartition(".")
    if not subject:
        return key in PLAIN or key in model.cluster.hosts or bool(options.find_all(key))
    if options.find("node", key) and nodes_named(model, subject):
        return True
    partitions = {line[0].value.lower() for line in partition_lines(model)}
    return bool(options.find("partition", key)) and subject.lower() in partitions


def option_names() -> list[str]:
    return [name for section in options.SECTIONS for name in options.names(section)]
