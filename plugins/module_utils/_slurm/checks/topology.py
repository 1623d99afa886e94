"""topology.conf, as the tree, block and ring plugins read it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._findings import Finding
from ..codes import finding
from ..config import Setting
from ..site import Record
from ..tables import behaviour
from ..values import leading_int, split
from .context import Context, pair, some

# The keys that start a line, for each plugin that reads the file. The first defines a unit.
_KEYS = {
    "topology/block": ("BlockName", "BlockSizes", "BlockLevels"),
    "topology/hypercube": ("SwitchName",),
    "topology/ring": ("RingName",),
    "topology/tree": ("SwitchName",),
}
_ALL_KEYS = {key.lower() for keys in _KEYS.values() for key in keys}


def is_used(site: Context) -> bool:
    return site.text("TopologyPlugin") in _KEYS or not site.is_complete


def check(site: Context) -> Iterator[Finding]:
    file, plugin = site.config.topology, site.text("TopologyPlugin")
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

    units: dict[str, Record] = {}
    for record in site.topology:
        lead, key = record.lead, record.lead.key.lower()
        if plugin in _KEYS and key in _ALL_KEYS and key not in map(str.lower, _KEYS[plugin]):
            message = f"{plugin} does not read {lead.key}. Change TopologyPlugin, or remove the line."
            yield finding("option-misplaced", message, lead.place)
        elif key == "blocksizes":
            yield from _block_sizes(lead)
        elif key in ("switchname", "blockname", "ringname"):
            if lead.value in units:
                yield _invalid(lead, f"{pair(lead)} is already defined at {units[lead.value].lead.place}. Rename one.")
            units.setdefault(lead.value, record)
            yield from _children(site, record)
    if not file.complete:
        return
    if not units and plugin in _KEYS:
        code = "topology-invalid" if site.holds(behaviour.EMPTY_TOPOLOGY_REFUSED) else "setting-ineffective"
        yield finding(code, f"{plugin} has nothing to work with. Add {_KEYS[plugin][0]} lines.", file.place)
    if plugin != "topology/hypercube":
        yield from _tree(site, units)
    if plugin == "topology/block" and site.holds(behaviour.SMALL_BLOCKS_REFUSED):
        yield from _small_blocks(site, units)
    yield from _coverage(site, units)


def _invalid(setting: Setting, message: str) -> Finding:
    return finding("topology-invalid", message, setting.place)


def _block_sizes(setting: Setting) -> Iterator[Finding]:
    sizes = [leading_int(size) for size in split(setting.value)]
    if not sizes or any(size <= 0 or size % sizes[0] or bin(size // sizes[0]).count("1") != 1 for size in sizes):
        yield _invalid(setting, f"{pair(setting)} is not valid. Make each size the first times a power of two.")


def _small_blocks(site: Context, blocks: dict[str, Record]) -> Iterator[Finding]:
    """The first of BlockSizes, or else the first block, sets the size."""
    size = next((leading_int(lead.value) for lead, _ in site.topology if lead.key.lower() == "blocksizes"), 0)
    for lead, settings in blocks.values():
        if "Nodes" in settings and site.knows_every_node and "{" not in settings["Nodes"].value:
            count = len(site.nodes.keys() & site.hostlist(settings["Nodes"]))
            size = size or count
            if count < size:
                yield _invalid(
                    lead, f"{pair(lead)} has {count} nodes, and a block needs {size}. Fill it, or remove it."
                )


def _children(site: Context, record: Record) -> Iterator[Finding]:
    lead, settings = record
    is_switch = lead.key.lower() == "switchname"
    if (
        is_switch
        and "Nodes" in settings
        and "Switches" in settings
        and site.text("TopologyPlugin") != "topology/hypercube"
    ):
        yield _invalid(lead, f"{pair(lead)} has both Nodes and Switches. Give its nodes a switch of their own.")
    elif (
        "Nodes" not in settings
        and "Switches" not in settings
        and (is_switch or site.holds(behaviour.TOPOLOGY_NEEDS_NODES))
    ):
        yield _invalid(lead, f"{pair(lead)} has nothing under it. Add Nodes{' or Switches' if is_switch else ''}.")
    if "Nodes" in settings:
        unknown = [name for name in site.hostlist(settings["Nodes"]) if name not in site.nodes and "{" not in name]
        if unknown and site.knows_every_node and "MaxNodeCount" not in site.settings:
            message = f"{pair(lead)} has nodes that are not defined: {some(unknown)}. {site.advice_on_node(unknown[0])}"
            yield finding("node-unknown", message, settings["Nodes"].place)


def _tree(site: Context, switches: dict[str, Record]) -> Iterator[Finding]:
    parents: dict[str, list[str]] = {name: [] for name in switches}
    waiting = dict.fromkeys(switches, 0)
    for name, record in switches.items():
        setting = record.settings.get("Switches")
        children = site.hostlist(setting) if setting else []
        unknown = [child for child in children if child not in switches]
        if setting and unknown:
            yield _invalid(
                setting, f"{pair(record.lead)} has switches that are not defined: {some(unknown)}. Add them."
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
            switches[looped[0]].lead, f"There is a loop among the switches {some(looped)}. Make them a tree."
        )


def _coverage(site: Context, units: dict[str, Record]) -> Iterator[Finding]:
    lists = [site.hostlist(record.settings["Nodes"]) for record in units.values() if "Nodes" in record.settings]
    placed = {name for names in lists for name in names}
    left_out = [name for name in site.nodes if name not in placed]
    if units and left_out and all(lists) and not any("{" in name for name in placed):
        message = f"The topology leaves out {some(left_out)}, so jobs cannot combine them with others. Add them."
        yield finding("value-surprising", message, next(iter(units.values())).lead.place)
