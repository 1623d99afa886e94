"""topology.conf and topology.yaml, as the tree, block, ring and torus plugins read them."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...._findings import Finding
from ..codes import finding, shown
from ..config import File, Node, Setting
from ..site import Record
from ..tables import behaviour
from ..tables.yaml_files import TOPOLOGY_TYPES, TOPOLOGY_UNITS
from ..topologies import Topology, from_conf
from ..values import leading_int, split
from .context import Context, pair, some_names

# The keys that start a line, for each plugin that reads topology.conf. The first defines a unit.
_KEYS = {
    "topology/block": ("BlockName", "BlockSizes", "BlockLevels"),
    "topology/hypercube": ("SwitchName",),
    "topology/ring": ("RingName",),
    "topology/tree": ("SwitchName",),
}
_ALL_KEYS = {key.lower() for keys in _KEYS.values() for key in keys}


def is_used(site: Context) -> bool:
    """Whether Slurm reads topology.conf."""
    return "topology.yaml" not in site.yaml_files and (site.text("TopologyPlugin") in _KEYS or not site.is_complete)


def check(site: Context) -> Iterator[Finding]:
    file = site.yaml_files.get("topology.yaml")
    return _yaml(site, file) if file else _conf(site)


def _conf(site: Context) -> Iterator[Finding]:
    file, plugin = site.config.topology, site.text("TopologyPlugin")
    if plugin == "topology/torus3d":
        message = f"{plugin} is configured only in topology.yaml, and none was checked. slurmctld needs one."
        yield finding("file-not-checked", message, site.settings["TopologyPlugin"].place)
    if file is None:
        if plugin in _KEYS:
            either = " or topology.yaml" if site.holds(behaviour.TOPOLOGY_YAML) else ""
            message = (
                f"{plugin} needs a topology.conf{either}, and none was checked. slurmctld does not start without it."
            )
            yield finding("file-not-checked", message, site.settings["TopologyPlugin"].place)
        return
    if not is_used(site):
        if file.lines:
            message = (
                "Slurm does not read this file without a TopologyPlugin such as topology/tree. Set one, or remove it."
            )
            yield finding("file-not-checked", message, file.place)
        return

    misplaced = _ALL_KEYS - {key.lower() for key in _KEYS[plugin]} if plugin in _KEYS else set()
    for lead, __ in site.topology:
        if lead.key.lower() in misplaced:
            message = f"{plugin} does not read {lead.key}. Change TopologyPlugin, or remove the line."
            yield finding("option-misplaced", message, lead.place)
    topology = from_conf(site)
    topology = topology._replace(units=[unit for unit in topology.units if unit.lead.key.lower() not in misplaced])
    if file.complete and not topology.units and plugin in _KEYS:
        yield _empty(site, topology, f"{plugin} needs a topology, and the file has none. Add {_KEYS[plugin][0]} lines.")
    yield from _one(site, topology, file.complete)


def _yaml(site: Context, file: File) -> Iterator[Finding]:
    if site.config.topology and site.config.topology.lines:
        message = f"{site.release} reads topology.yaml, and ignores this topology. Keep it in one of the two places."
        yield finding("topology-overridden", message, site.config.topology.lines[0][0].place)
    if file.root and not file.root.items:
        yield finding("topology-invalid", "The file has no topology. Add one, or remove the file.", file.place)
    earlier: dict[str, Topology] = {}
    for position, topology in enumerate(site.topologies or ()):
        label = f"The topology {shown(topology.name)}"
        if first := earlier.get(topology.name):
            message = f"{label} is also defined at {first.place}, so nothing can refer to this one. Rename one."
            yield finding("value-surprising", message, topology.place)
        earlier.setdefault(topology.name, topology)
        if position and topology.is_marked_default:
            message = f"{label} is not the default, because an earlier one has cluster_default too. Keep it on one."
            yield finding("value-ignored", message, topology.place)
        if len(topology.types) == 1:
            yield from _from_yaml(site, topology, label)
        elif topology.types or not site.is_beyond_tables:
            types = ", ".join(name for name, since in TOPOLOGY_TYPES.items() if since <= site.version)
            has = " and ".join(topology.types) or "no type"
            yield finding("topology-invalid", f"{label} has {has}. Give it exactly one of {types}.", topology.place)


def _from_yaml(site: Context, topology: Topology, label: str) -> Iterator[Finding]:
    if topology.source and topology.type in TOPOLOGY_UNITS:
        key = TOPOLOGY_UNITS[topology.type][0]
        units = topology.source.entries[topology.type].entries.get(key)
        if units and not units.items:
            yield _empty(site, topology, f"{label} has no {key}. Add some.")
        if units and topology.type == "torus3d":
            for torus in units.items:
                yield from _torus(site, torus)
        yield from _one(site, topology, is_complete=True)


def _one(site: Context, topology: Topology, is_complete: bool) -> Iterator[Finding]:
    units: dict[str, Record] = {}
    for record in topology.units:
        lead = record.lead
        if lead.value in units:
            yield _invalid(lead, f"{pair(lead)} is already defined at {units[lead.value].lead.place}. Rename one.")
        units.setdefault(lead.value, record)
        yield from _children(site, topology, record)
    if topology.block_sizes:
        yield from _block_sizes(topology.block_sizes)
    if not is_complete or not units:
        return
    if topology.type != "hypercube":
        yield from _tree(site, units)
    if topology.type == "block":
        yield from (_small_blocks if site.holds(behaviour.SMALL_BLOCKS_REFUSED) else _unsized_blocks)(site, topology)
    if topology.type != "torus3d":
        yield from _coverage(site, topology)


def _invalid(setting: Setting, message: str) -> Finding:
    return finding("topology-invalid", message, setting.place)


def _empty(site: Context, topology: Topology, message: str) -> Finding:
    code = "topology-invalid" if site.holds(behaviour.EMPTY_TOPOLOGY_REFUSED) else "setting-ineffective"
    return finding(code, message, topology.place)


def _block_sizes(setting: Setting) -> Iterator[Finding]:
    sizes = [leading_int(size) for size in split(setting.value)]
    allowed = {sizes[0] << level for level in range(behaviour.MAX_BLOCK_LEVELS)} if sizes and sizes[0] > 0 else set()
    if not sizes or not allowed.issuperset(sizes):
        yield _invalid(setting, f"{pair(setting)} is not valid. Make each size the first times a power of two.")


def _small_blocks(site: Context, topology: Topology) -> Iterator[Finding]:
    """The first of BlockSizes, or else the first block, sets the size."""
    size = leading_int(topology.block_sizes.value) if topology.block_sizes else 0
    for lead, settings in topology.units:
        if "Nodes" in settings and site.knows_every_node and "{" not in settings["Nodes"].value:
            count = len(site.nodes.keys() & site.hostlist(settings["Nodes"]))
            size = size or count
            if count < size:
                yield _invalid(
                    lead, f"{pair(lead)} has {count} nodes, and a block needs {size}. Fill it, or remove it."
                )


def _unsized_blocks(site: Context, topology: Topology) -> Iterator[Finding]:
    names = (name for __, own in topology.units if "Nodes" in own for name in site.hostlist(own["Nodes"]))
    if not topology.block_sizes and site.knows_every_node and not any(n in site.nodes or "{" in n for n in names):
        message = "No block has a node, so Slurm cannot tell their size. Give the block sizes, or add nodes."
        yield _invalid(topology.units[0].lead, message)


def _torus(site: Context, torus: Node) -> Iterator[Finding]:
    if "dims" not in torus.entries:
        return
    dims, nodes = torus.entries["dims"], torus.entries.get("nodes")
    size = math.prod(leading_int(dims.text_of(axis)) for axis in "xyz")
    count = len(site.hostlist(nodes.setting("nodes"))) if nodes else 0
    if size <= 0:
        yield finding("topology-invalid", "A torus needs x, y and z, each above 0. Correct its dims.", dims.place)
    elif nodes and torus.items_of("regions"):
        yield finding("topology-invalid", "The torus has both nodes and regions. Keep one.", nodes.place)
    elif count not in (0, size):
        message = f"The torus has {count} nodes, and its dims make room for {size}. Make the two agree."
        yield finding("topology-invalid", message, dims.place)


def _children(site: Context, topology: Topology, record: Record) -> Iterator[Finding]:
    lead, settings = record
    is_switch = lead.key.lower().startswith("switch")
    if is_switch and "Nodes" in settings and "Switches" in settings and topology.type != "hypercube":
        both = f"{pair(lead)} has both {settings['Nodes'].key} and {settings['Switches'].key}"
        if topology.source:
            message = f"{both}, so Slurm ignores the children. Give its nodes a switch of their own."
            yield finding("value-ignored", message, lead.place)
        else:
            yield _invalid(lead, f"{both}. Give its nodes a switch of their own.")
    elif topology.source and "Switches" in settings and not settings["Switches"].value:
        yield _invalid(settings["Switches"], "slurmctld crashes on empty children. Name some, or remove the key.")
    elif "Nodes" not in settings and "Switches" not in settings and site.holds(behaviour.TOPOLOGY_NEEDS_NODES):
        yield _invalid(lead, f"{pair(lead)} has nothing under it. Add Nodes{' or Switches' if is_switch else ''}.")
    if "Nodes" in settings:
        names = (site.optional_hostlist if topology.type == "ring" else site.hostlist)(settings["Nodes"])
        unknown = [name for name in names if name not in site.nodes and "{" not in name]
        if unknown and site.knows_every_node and "MaxNodeCount" not in site.settings:
            message = (
                f"{pair(lead)} has nodes that are not defined: {some_names(unknown)}. {site.advice_on_node(unknown[0])}"
            )
            yield finding("node-unknown", message, settings["Nodes"].place)
        if topology.type == "ring" and sum(name in site.nodes for name in names[:-1]) >= behaviour.MAX_RING_NODES:
            yield _invalid(lead, f"{pair(lead)} has over {behaviour.MAX_RING_NODES} nodes. Split the ring.")


def _tree(site: Context, switches: dict[str, Record]) -> Iterator[Finding]:
    parents: dict[str, list[str]] = {name: [] for name in switches}
    waiting = dict.fromkeys(switches, 0)
    for name, record in switches.items():
        setting = None if "Nodes" in record.settings else record.settings.get("Switches")
        children = site.hostlist(setting) if setting else []
        unknown = [child for child in children if child not in switches]
        if setting and unknown:
            yield _invalid(
                setting, f"{pair(record.lead)} has switches that are not defined: {some_names(unknown)}. Add them."
            )
        for child in children:
            if child in switches:
                parents[child].append(name)
                waiting[name] += 1
    # Peel switches off from the leaves upwards. What is left is in a loop, or above one.
    ready = [name for name, count in waiting.items() if not count]
    for name in ready:
        for parent in parents[name]:
            waiting[parent] -= 1
            if not waiting[parent]:
                ready.append(parent)
    looped = [name for name, count in waiting.items() if count]
    if looped:
        yield _invalid(
            switches[looped[0]].lead, f"There is a loop among the switches {some_names(looped)}. Make them a tree."
        )


def _coverage(site: Context, topology: Topology) -> Iterator[Finding]:
    lists = [site.hostlist(record.settings["Nodes"]) for record in topology.units if "Nodes" in record.settings]
    placed = {name for names in lists for name in names}
    wanted = _users(site, topology)
    # A node with a Topology of its own says itself where it belongs.
    left_out = [name for name in wanted if name not in placed and "Topology" not in site.nodes[name].settings]
    if left_out and all(lists) and not any("{" in name for name in placed):
        label = f"The topology {shown(topology.name)}" if topology.source else "The topology"
        message = f"{label} leaves out {some_names(left_out)}, so jobs cannot combine them with others. Add them."
        yield finding("value-surprising", message, topology.units[0].lead.place)


def _users(site: Context, topology: Topology) -> list[str]:
    """The nodes that it must cover. Of several topologies, each is only for the partitions that use it."""
    if not site.topologies or len(site.topologies) == 1:
        return list(site.nodes)
    members: set[str] = set()
    for __, own in site.records["partition"]:
        chosen = own["Topology"].value if "Topology" in own else site.topologies[0].name
        if chosen == topology.name and "Nodes" in own:
            members.update(name for __, names in site.members(own["Nodes"]) for name in names)
    return [name for name in site.nodes if name in members]
