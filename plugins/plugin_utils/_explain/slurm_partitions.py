"""A Slurm cluster's partitions: their settings and their nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._slurm.config import Line
from ...module_utils._slurm.hostlist import fold
from ...module_utils._slurm.site import Site
from .._inventory.options import DEFAULTS
from .._layers.value import Value
from .._slurm.inventory.variables import canonical_name
from .._slurm.model.members import EVERY_NODE
from .._slurm.model.model import Model
from .history import Chain, Entry, Step, chain, settings
from .slurm_variables import entry_for

PARTITIONS = "slurm_partitions"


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
            yield Entry(f"{PARTITIONS}.{partition}", (Step(f"has {fold(inside)}", places[partition]),))
