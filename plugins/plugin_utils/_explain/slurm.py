"""Every setting of a Slurm cluster, and those that a question is about."""

from __future__ import annotations

from ...module_utils._slurm import options
from ...module_utils._slurm.versions import version_text
from .._slurm.inventory.variables import LAYERED, canonical_name
from .._slurm.model.model import Model
from .history import Entry
from .slurm_nodes import PER_HOST, nodes_named, of_hosts, of_nodes, of_undeclared_hardware
from .slurm_partitions import PARTITIONS, membership, of_partitions, partition_lines
from .slurm_variables import of_plain_variables, of_variable

_SHOWN_WHERE_USED = ("slurm_nodes", "slurm_node_config", "slurm_os_map")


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
