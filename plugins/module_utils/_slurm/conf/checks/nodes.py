"""NodeName, NodeSet and DownNodes lines."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...._findings import Finding
from ..codes import finding
from ..config import Setting
from ..layout import KEYS as LAYOUT_KEYS
from ..layout import Layout, layout_of
from ..site import PAIRED_KEYS, Record, Settings
from ..tables import behaviour
from ..values import leading_int, to_bool, to_int, to_ranges
from .context import Context, pair, some_names


def check(site: Context) -> Iterator[Finding]:
    yield from _names(site)
    yield from _defaults(site)
    for record in site.records["node"]:
        yield from _paired_lists(site, record)
        yield from _hardware(site, record)
    yield from _nodesets(site)
    for record in site.records["downnodes"]:
        yield from _down_nodes(site, record.lead)
    if "SuspendExcNodes" in site.settings:
        yield from _never_suspended(site, site.settings["SuspendExcNodes"])
    for record in site.records["frontend"]:
        message = "FrontendName needs a Slurm built for front-end systems. Remove it on any other."
        yield finding("value-surprising", message, record.lead.place)


def _names(site: Context) -> Iterator[Finding]:
    defined: dict[str, Setting] = {}
    for lead, __ in site.records["node"]:
        names = site.hostlist(lead)
        if not names and lead not in site.hostlist_problems:
            yield finding("hostlist-invalid", "NodeName is empty. Name at least one node.", lead.place)
        if lead.value.upper() == "ALL" and site.holds(behaviour.ALL_IS_RESERVED):
            yield finding("node-name-reserved", "ALL stands for every node, so none may have that name.", lead.place)
        repeats = []
        for name in names:
            if name in defined:
                repeats.append(name)
            else:
                defined[name] = lead
        if repeats:
            message = f"Already defined at {defined[repeats[0]].place}: {some_names(repeats)}. Define each node once."
            yield finding("node-duplicate", f"{message} A node may still be in many partitions.", lead.place)
    place = site.config.slurm.place
    if len(defined) > behaviour.MAX_NODES and site.holds(behaviour.NODE_LIMIT):
        message = (
            f"There are {len(defined):,} nodes, and {site.release} allows {behaviour.MAX_NODES:,}. Check the ranges."
        )
        # slurmctld compares a node's index with the limit, and so starts with one node more.
        yield finding(
            "limit-exceeded" if len(defined) > behaviour.MAX_NODES + 1 else "value-surprising", message, place
        )
    most = site.max_node_count
    if most is not None and most < len(defined):
        message = f"MaxNodeCount is below the {len(defined):,} nodes that are defined. Raise it."
        yield finding("settings-conflict", message, site.settings["MaxNodeCount"].place)
    if not site.records["node"] and not most and site.is_complete and site.holds(behaviour.NEEDS_A_NODE):
        yield finding("setting-missing", f"{site.release} needs at least one node. Add a NodeName line.", place)


def _defaults(site: Context) -> Iterator[Finding]:
    for section, records in site.default_lines.items():
        for record in records:
            for name, setting in record.settings.items():
                if not site.inherits(section, name):
                    code = "option-misplaced" if name in PAIRED_KEYS else "default-not-inherited"
                    message = f"{name} cannot be given by a DEFAULT line. Put it on each {section}'s own line."
                    yield finding(code, message, setting.place)


def _paired_lists(site: Context, record: Record) -> Iterator[Finding]:
    settings = record.settings
    wanted = len(site.hostlist(record.lead))
    for key in PAIRED_KEYS:
        if key not in settings or not wanted:
            continue
        setting = settings[key]
        entries = site.paired_list(setting)
        if not entries and (setting.value.strip(", ") or key in ("BcastAddr", "Port")):
            continue
        if len(entries) not in (wanted, 1):
            # NodeAddr defaults to NodeHostname, and is always counted.
            is_fatal = (
                key != "NodeHostname" or "NodeAddr" not in settings or site.holds(behaviour.HOSTNAME_COUNT_CHECKED)
            )
            message = (
                f"{key} has {len(entries)} entries for the {wanted} nodes of {pair(record.lead)}. "
                "Give one for each node."
            )
            yield finding("address-count" if is_fatal else "address-shared", message, setting.place)
        elif len(entries) < wanted and key != "Port" and "Port" not in settings:
            message = f"The {wanted} nodes of {pair(record.lead)} share one {key} and one port. Give each its own."
            yield finding("address-shared", message, setting.place)
        if key == "Port" and not all(0 < leading_int(port) <= 65535 for port in entries):
            yield finding("value-invalid", f"{pair(setting)} is not a port. Use 1 to 65535.", setting.place)


def _hardware(site: Context, record: Record) -> Iterator[Finding]:
    settings = record.settings
    layout = layout_of(settings)
    if "CPUs" in settings and _number(settings, "CPUs") not in (layout.cpus, None):
        message = (
            f"{pair(settings['CPUs'])} does not fit {_describe(layout)}, so Slurm uses {layout.cpus}. "
            "Copy the numbers that slurmd -C prints on the node."
        )
        yield finding("node-cpus-mismatch", message, settings["CPUs"].place)
    # The select plugin counts cores in 16 bits.
    cores = layout.cores & 0xFFFF
    is_by_core = site.select_type.startswith("select/cons_")
    if (
        layout.cpus not in (cores, cores * layout.threads_per_core)
        and is_by_core
        and site.holds(behaviour.CPUS_AS_SOCKETS_REFUSED)
    ):
        message = f"CPUs={layout.cpus} counts neither the cores nor the threads of {_describe(layout)}. Correct CPUs."
        yield finding("node-cpus-invalid", message, settings.get("CPUs", record.lead).place)
    elif layout.threads > 0xFFFF:
        message = f"{_describe(layout)} is more than the 65,535 CPUs that Slurm can count. Correct the numbers."
        yield finding("node-cpus-mismatch", message, record.lead.place)
    if "Sockets" in settings and "SocketsPerBoard" in settings:
        message = "Sockets is ignored, because SocketsPerBoard is set too. Keep one."
        yield finding("setting-ineffective", message, settings["Sockets"].place)
    if (_number(settings, "Boards") or 0) > layout.sockets:
        message = f"{pair(settings['Boards'])} is above the node's {layout.sockets} sockets, so Slurm uses 1 board."
        yield finding("node-cpus-mismatch", f"{message} Sockets counts those of all boards.", settings["Boards"].place)
    for key in LAYOUT_KEYS[1:]:
        if key in settings and settings[key].value == "0":
            yield finding("node-cpus-mismatch", f"Slurm reads {key}=0 as 1. Set the real number.", settings[key].place)
    if "CoreSpecCount" in settings or "CpuSpecList" in settings:
        yield from _reserved_cores(site, settings, layout, is_by_core)
    if (reserved := _number(settings, "MemSpecLimit")) and reserved >= (_number(settings, "RealMemory") or 1):
        message = "MemSpecLimit leaves no memory for jobs, so Slurm ignores it. Set it below RealMemory."
        yield finding("value-ignored", message, settings["MemSpecLimit"].place)


def _reserved_cores(site: Context, settings: Settings, layout: Layout, is_by_core: bool) -> Iterator[Finding]:
    count, setting = _number(settings, "CoreSpecCount") or 0, settings.get("CoreSpecCount")
    if setting and count >= layout.cores:
        message = f"{pair(setting)} leaves none of the {layout.cores} cores for jobs, so Slurm uses 1. Lower it."
        yield finding("value-ignored", message, setting.place)
        count = 1
    takes_every_socket = count > (layout.sockets - 1) * layout.cores_per_socket
    if "CpuSpecList" in settings:
        listed = settings["CpuSpecList"]
        ranges = to_ranges(listed.value)
        if ranges is None or any(cpus.stop > layout.cpus for cpus in ranges):
            message = (
                f"{pair(listed)} is not a list of CPUs from 0 to {layout.cpus - 1}, so Slurm ignores it. Correct it."
            )
            yield finding("value-ignored", message, listed.place)
        else:
            if setting and count:
                message = "CoreSpecCount is ignored, because CpuSpecList is set too. Keep one."
                yield finding("setting-ineffective", message, setting.place)
            size = layout.cores_per_socket * layout.threads_per_core
            sockets = {socket for cpus in ranges for socket in range(cpus[0] // size, cpus[-1] // size + 1)}
            setting, takes_every_socket = listed, len(sockets) == layout.sockets
    by_socket = is_by_core and site.words("SelectTypeParameters") & {"cr_socket", "cr_socket_memory"}
    if setting and takes_every_socket and by_socket and not to_bool(site.text("AllowSpecResourcesUsage")):
        message = f"{pair(setting)} reserves cores on every socket, but CR_Socket allocates only whole sockets."
        yield finding("node-cpus-invalid", f"{message} Leave a socket free.", setting.place)


def _number(settings: Settings, key: str) -> int | None:
    return to_int(settings[key].value, 64) if key in settings else None


def _describe(layout: Layout) -> str:
    return f"{layout.sockets} sockets x {layout.cores_per_socket} cores x {layout.threads_per_core} threads"


def _nodesets(site: Context) -> Iterator[Finding]:
    for lead, __ in site.records["nodeset"]:
        if lead.value in site.nodes:
            code = "node-name-reserved" if site.holds(behaviour.NODESET_NAME_CLASH_REFUSED) else "value-surprising"
            message = f"{pair(lead)} has the name of the node at {site.nodes[lead.value].lead.place}. Rename one."
            yield finding(code, message, lead.place)


def _down_nodes(site: Context, lead: Setting) -> Iterator[Finding]:
    unknown = [name for name in site.optional_hostlist(lead) if name not in site.nodes]
    if unknown and site.knows_every_node:
        advice = site.advice_on_node(unknown[0])
        yield finding("node-unknown", f"DownNodes names undefined nodes: {some_names(unknown)}. {advice}", lead.place)


def _never_suspended(site: Context, setting: Setting) -> Iterator[Finding]:
    # A hostlist may end in the number of its nodes to keep up, as in n[1-8]:2.
    names = site.optional_hostlist(setting._replace(value=re.sub(":[^,]*", "", setting.value)))
    if site.holds(behaviour.NODESETS_EXCLUDED_FROM_SUSPEND):
        nodesets = {record.lead.value for record in site.records["nodeset"]}
        names = [name for name in names if name not in nodesets and name.upper() != "ALL" and "{" not in name]
    unknown = [name for name in names if name not in site.nodes]
    # Dynamic nodes are on no line.
    if unknown and site.knows_every_node and "MaxNodeCount" not in site.settings:
        message = f"SuspendExcNodes names undefined nodes, so slurmctld logs an error: {some_names(unknown)}."
        yield finding("node-unknown", f"{message} {site.advice_on_node(unknown[0])}", setting.place)
