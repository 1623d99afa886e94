"""What each node's slurmd makes of its lines of gres.conf, together with its Gres in slurm.conf."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..site import Record
from ..tables import behaviour
from ..tables.words import VOCABULARIES
from ..values import split, to_count
from .context import Context, pair, some_names
from .gres import RESTRICTED, SHARED, devices, entries_of, restricted_cores

# Stands for the nodes that nothing names: those that join later, and all where gres.conf is checked alone.
_ANY_NODE = ""
_DETECTIONS = VOCABULARIES["gres", "AutoDetect"].words.keys() - {"off"}


class _Alike(NamedTuple):
    """Nodes with the same lines and the same Gres."""

    names: list[str]
    lines: list[Record]
    gres: Setting | None
    are_running: bool

    @property
    def label(self) -> str:
        return some_names([name for name in self.names if name]) or "every node"

    @property
    def detection(self) -> Setting | None:
        """A node's own AutoDetect overrides the one for all."""
        lines = sorted(self.lines, key=lambda line: "NodeName" in line.settings)
        chosen = [line.settings["AutoDetect"] for line in lines if "AutoDetect" in line.settings]
        return chosen[-1] if chosen and any(way in chosen[-1].value.lower() for way in _DETECTIONS) else None

    def lines_of(self, name: str) -> list[Record]:
        return [line for line in self.lines if "Name" in line.settings and line.settings["Name"].value.lower() == name]

    def promises(self, name: str) -> dict[str | None, int]:
        """How much of the resource Gres has, by type. Slurm adds up the entries of one type."""
        counts: dict[str | None, int] = {}
        if self.gres:
            for known, kind, count in entries_of(self.gres.value):
                if known == name and count:
                    counts[kind] = counts.get(kind, 0) + count
        return counts


def check(site: Context) -> Iterator[Finding]:
    """A line that stops slurmd on some nodes needs no warning for the others."""
    findings = list(_findings(site))
    fatal = {(found.file, found.line) for found in findings if found.code == "gres-invalid"}
    return (found for found in findings if found.code != "gres-unusable" or (found.file, found.line) not in fatal)


def _findings(site: Context) -> Iterator[Finding]:
    types = set(split(site.text("GresTypes")))
    if site.config.gres is None:
        yield from _no_file(site, types)
    elif site.config.gres.complete:
        groups = _alike(site)
        if not site.config.slurm.lines:
            types = {line.settings["Name"].value.lower() for line in site.gres if "Name" in line.settings}
        for nodes in groups:
            for name in sorted(types):
                yield from _mixed_lines(nodes, name)
                yield from _repeated_files(site, nodes, name)
            yield from _mixed_flags(site, nodes)
            yield from _two_detections(nodes)
            if nodes.detection is None:
                yield from _gpus(site, nodes, types)
                yield from _unknown_gpu_cores(site, nodes)
            for name in sorted(types.intersection(SHARED)):
                yield from _shares(site, nodes, name)
        yield from _counts(site, groups, types)
        yield from _idle_detection(site, groups, types)


def _alike(site: Context) -> list[_Alike]:
    common = [index for index, line in enumerate(site.gres) if "NodeName" not in line.settings]
    own = site.own_lines(site.gres, site.nodes or [_ANY_NODE])
    names: dict[tuple[tuple[int, ...], Setting | None, bool], list[str]] = defaultdict(list)
    for name, indexes in own.items():
        settings = site.nodes[name].settings if name in site.nodes else {}
        names[tuple(indexes), settings.get("Gres"), site.has_slurmd(name)].append(name)
    return [
        _Alike(each, [site.gres[index] for index in sorted((*common, *indexes))], gres, are_running)
        for (indexes, gres, are_running), each in names.items()
    ]


def _fatal(nodes: _Alike, message: str, setting: Setting, is_sure: bool = True) -> Finding:
    return finding("gres-invalid" if is_sure and nodes.are_running else "gres-unusable", message, setting.place)


def _has_file(line: Record) -> bool:
    return "File" in line.settings or "MultipleFiles" in line.settings


def _no_file(site: Context, types: set[str]) -> Iterator[Finding]:
    for setting in (record.settings["Gres"] for record in site.records["node"] if "Gres" in record.settings):
        if any(name in types and name in ("gpu", *SHARED) and count for name, __, count in entries_of(setting.value)):
            message = (
                f"{pair(setting)} needs a gres.conf, and there is none here. Without one slurmd finds no GPU, and the "
                "node takes no jobs. Give the GPUs a line with File or AutoDetect, unless the nodes have their own."
            )
            yield finding("gres-conf-missing", message, setting.place)
            return


def _mixed_lines(nodes: _Alike, name: str) -> Iterator[Finding]:
    """The lines of one resource must have the same form, and something to tell them apart."""
    lines = nodes.lines_of(name.lower())
    for line in lines[1:]:
        both = f"This line and the one at {lines[0].lead.place} both describe {shown(name)}"
        if _has_file(line) != _has_file(lines[0]):
            fault = "and only one has File, so slurmd does not start. Give File to all of them, or to none."
        elif ("Type" in line.settings) != ("Type" in lines[0].settings):
            fault = "and only one has Type, so slurmd does not start. Give Type to all of them, or to none."
        elif not _has_file(line) and "Type" not in line.settings:
            fault = "with neither File nor Type, so slurmd refuses them as duplicate records. Join them into one."
        else:
            continue
        yield _fatal(nodes, f"{both} on the same node, {fault}", line.lead)
        return


def _mixed_flags(site: Context, nodes: _Alike) -> Iterator[Finding]:
    """A line's Flags must be those of the resource's line before it. A GPU without any has flags of its own."""
    compares_all = site.holds(behaviour.ALL_GRES_FLAGS_COMPARED)
    before: tuple[str, set[str], Record] | None = None
    for line in (line for line in nodes.lines if "Name" in line.settings):
        name, setting = line.settings["Name"].value.lower(), line.settings.get("Flags")
        flags = {flag for flag in behaviour.GRES_FLAGS if setting and flag in setting.value.lower()}
        if name == "mps" and not (setting and "all_sharing" in setting.value.lower()):
            flags.add("one_sharing")
        for_gpus = {flag for flag in flags if flag.endswith("_env")}
        flags = flags if compares_all else for_gpus
        if setting and (for_gpus or site.holds(behaviour.EVERY_GRES_FLAGS_LINE_COMPARED)):
            if before and before[0] == name and before[1] != flags:
                message = f"{pair(setting)} differs from the flags of the line at {before[2].lead.place}"
                yield _fatal(nodes, f"{message}, so slurmd does not start. Give both the same Flags.", setting)
                return
            before = name, flags, line
        elif name == "gpu" and (setting or not (before and before[0] == name and before[1])):
            before = name, {"default"}, line


def _repeated_files(site: Context, nodes: _Alike, name: str) -> Iterator[Finding]:
    """slurmd first drops the devices that Gres does not promise, and ends only on a repeat among the rest."""
    lines = [line for line in nodes.lines_of(name.lower()) if "File" in line.settings]
    kept = [(line, count) for line, count in _claimed(site, nodes, name) if line and "File" in line.settings]
    is_sure = name in ("gpu", "nic") and nodes.detection is None
    for claims, is_fatal in ((kept, is_sure), ([(line, devices(site, line)) for line in lines], False)):
        seen: set[str] = set()
        for setting, count in ((line.settings["File"], count) for line, count in claims):
            for file in site.hostlist(setting)[:count]:
                if file in seen:
                    effect = "so slurmd does not start" if is_fatal else "so slurmd may not start"
                    message = f"{shown(file)} is given to {shown(name)} twice, {effect}. Name it once."
                    yield _fatal(nodes, message, setting, is_fatal)
                    return
                seen.add(file)


def _claimed(site: Context, nodes: _Alike, name: str) -> Iterator[tuple[Record | None, int]]:
    """The lines from which slurmd takes what Gres promises, and how much from each. None stands for what they lack."""
    free = nodes.lines_of(name)
    for kind, wanted in nodes.promises(name).items():
        for line in [line for line in free if not kind or _type_of(line) == kind.lower()]:
            if wanted:
                free.remove(line)
                taken = min(wanted, _count_of(site, line))
                wanted -= taken
                yield line, taken
        if wanted:
            yield None, wanted


def _type_of(line: Record) -> str | None:
    return line.settings["Type"].value.lower() if "Type" in line.settings else None


def _count_of(site: Context, line: Record) -> int:
    return (to_count(line.settings["Count"].value) or 0) if "Count" in line.settings else devices(site, line) or 1


def _two_detections(nodes: _Alike) -> Iterator[Finding]:
    own = [line.settings["AutoDetect"] for line in nodes.lines if {"AutoDetect", "NodeName"} <= line.settings.keys()]
    if other := next((setting for setting in own if setting.value.lower() != own[0].value.lower()), None):
        message = f"The same node has another AutoDetect at {own[0].place}, so slurmd may not start. Keep one."
        yield finding("gres-unusable", message, other.place)


def _gpus(site: Context, nodes: _Alike, types: set[str]) -> Iterator[Finding]:
    """Where nothing detects them, only a line with a device file makes a GPU."""
    gpus = nodes.lines_of("gpu") if "gpu" in types else []
    if gpus and not any(map(_has_file, gpus)):
        message = (
            "slurmd ignores a GPU without File, and a node that then has fewer than its Gres takes no jobs. "
            "Add File, such as /dev/nvidia[0-1], or use AutoDetect."
        )
        yield finding("gres-unusable", message, gpus[0].lead.place)
    count = sum(taken for line, taken in _claimed(site, nodes, "gpu") if line)
    for links in (line.settings["Links"] for line in gpus if "Links" in line.settings):
        if count and len(split(links.value)) > count:
            message = f"{pair(links)} has more entries than {nodes.label} has GPUs, so the node takes no jobs."
            yield finding("gres-unusable", f"{message} Give it one for each GPU.", links.place)


def _unknown_gpu_cores(site: Context, nodes: _Alike) -> Iterator[Finding]:
    """slurmctld keeps a record of the GPUs' cores only if one of their lines has Cores or Type."""
    gpus = nodes.lines_of("gpu") if nodes.promises("gpu") else []
    if not gpus or any(line.settings.keys() & {"Cores", "Type"} for line in gpus):
        return
    if names := [name for name in nodes.names if restricted_cores(site.nodes[name].settings)]:
        message = f"{RESTRICTED} needs to know each GPU's cores, so no job runs on {some_names(names)}. Add Cores here."
        yield finding("gres-unusable", message, gpus[0].lead.place)


def _shares(site: Context, nodes: _Alike, name: str) -> Iterator[Finding]:
    """mps and shard divide the GPUs that have a device file, either all alike or each by a line of its own."""
    claims = [line for line, __ in _claimed(site, nodes, name)]
    if not claims or nodes.gres is None:
        return
    lines = nodes.lines_of(name)
    # A CountOnly resource has no plugin, and a node that has no line here may have a file of its own.
    is_sure = bool(lines or nodes.lines_of("gpu")) and not any(
        "countonly" in line.settings["Flags"].value.lower() for line in lines if "Flags" in line.settings
    )
    if nodes.detection is None and not any(line and _has_file(line) for line, __ in _claimed(site, nodes, "gpu")):
        message = (
            f"{name} divides GPUs among jobs, but there is none on {nodes.label}, so slurmd does not start. "
            "Add gpu to the node's Gres, and give it a line with File in gres.conf."
        )
        has_devices = any(map(_has_file, nodes.lines_of("gpu")))
        yield _fatal(nodes, message, lines[0].lead if lines and not has_devices else nodes.gres, is_sure)
    elif len(claims) > 1 and not all(line and _has_file(line) for line in claims):
        message = (
            f"No single line gives {nodes.label} all the {name} of {pair(nodes.gres)}, and some of it has no File, so "
            "slurmd does not start. Write one line with the whole Count, or a line with File for each GPU."
        )
        yield _fatal(nodes, message, nodes.gres, is_sure)
    elif nodes.detection is None:
        yield from _shares_of_no_gpu(site, nodes, [line for line in claims if line])


def _shares_of_no_gpu(site: Context, nodes: _Alike, lines: list[Record]) -> Iterator[Finding]:
    gpus = {
        file
        for line, count in _claimed(site, nodes, "gpu")
        if line and "File" in line.settings
        for file in site.hostlist(line.settings["File"])[:count]
    }
    for setting in (line.settings["File"] for line in lines if "File" in line.settings):
        if others := [file for file in site.hostlist(setting) if file not in gpus]:
            message = f"{shown(others[0])} is not the File of a GPU on {nodes.label}, so the node takes no jobs."
            yield finding("gres-unusable", f"{message} Name the File of a gpu line.", setting.place)


def _counts(site: Context, groups: list[_Alike], types: set[str]) -> Iterator[Finding]:
    """Compares what slurm.conf promises with what gres.conf gives, where no detection can make up the difference."""
    short: dict[tuple[Setting, str, int, int, bool], list[str]] = defaultdict(list)
    for nodes in groups:
        if nodes.gres is None or nodes.detection:
            continue
        for name in sorted(types):
            for kind, promised in nodes.promises(name).items():
                every = nodes.lines_of(name.lower())
                lines = [line for line in every if not kind or _type_of(line) == kind.lower()]
                found = sum(_count_of(site, line) for line in lines if line.settings["Name"].value == name)
                if name in SHARED and kind and every and not lines:
                    message = f"No {name} line has Type={shown(kind)}, so slurmd takes the count from Gres alone."
                    yield finding("gres-unusable", f"{message} Add that Type to its line.", nodes.gres.place)
                # Without lines, a resource other than a GPU is just a number, which slurm.conf supplies.
                elif found < promised and (name == "gpu" or every):
                    label = f"{name}:{kind}" if kind else name
                    short[nodes.gres, label, promised, found, nodes.are_running] += nodes.names
                elif kind:
                    yield from _other_letter_case(nodes.gres, kind, lines)
    for (setting, label, promised, found, are_running), names in short.items():
        message = f"Gres declares {promised} of {shown(label)}, but gres.conf gives {found} to {some_names(names)}."
        if are_running:
            yield finding("gres-count-mismatch", f"{message} Make them agree, or the nodes are drained.", setting.place)
        else:
            fix = "Make them agree before such a node starts, unless it has a gres.conf of its own."
            yield finding("gres-unusable", f"{message} {fix}", setting.place)


def _other_letter_case(gres: Setting, kind: str, lines: list[Record]) -> Iterator[Finding]:
    """slurmd takes such a line for the type, and slurmctld does not. Only some releases drain the node for it."""
    for setting in (line.settings["Type"] for line in lines if line.settings["Type"].value != kind):
        message = f"{pair(setting)} is spelt {shown(kind)} in {pair(gres)}, so the node may take no jobs."
        yield finding("gres-unusable", f"{message} Use the same letter case in both.", setting.place)


def _idle_detection(site: Context, groups: list[_Alike], types: set[str]) -> Iterator[Finding]:
    """One line often covers nodes with and without GPUs, so it is idle only if none of them declares any."""
    # A dynamic node brings its own Gres.
    if not site.knows_every_node or ("gpu" in types and "MaxNodeCount" in site.settings):
        return
    used = {nodes.detection for nodes in groups if "gpu" in types and nodes.promises("gpu")}
    for setting in dict.fromkeys(nodes.detection for nodes in groups):
        if setting and setting not in used:
            message = (
                f"{pair(setting)} finds GPUs, but Slurm uses only as many as slurm.conf declares, which is none. "
                "Add gpu to GresTypes, and give those nodes a Gres such as gpu:4."
            )
            yield finding("gres-uncounted", message, setting.place)
