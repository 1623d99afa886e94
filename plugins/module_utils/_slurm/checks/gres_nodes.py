"""What each node's slurmd makes of its share of gres.conf, together with its Gres in slurm.conf."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..site import Record
from ..values import split, to_count
from .context import Context, pair, some
from .gres import SHARED, devices, entries_of

# Stands for the nodes that nothing names: those that join later, and all where gres.conf is checked alone.
_ANY_NODE = ""


class _Alike(NamedTuple):
    """Nodes with the same lines and the same Gres."""

    names: list[str]
    lines: list[Record]
    gres: Setting | None
    # Whether a slurmd is known to run on them. If none does, nothing dies of a mistake.
    are_running: bool

    @property
    def label(self) -> str:
        return some([name for name in self.names if name]) or "every node"

    @property
    def detection(self) -> Setting | None:
        """A node's own AutoDetect overrides the one for all."""
        lines = sorted(self.lines, key=lambda line: "NodeName" in line.settings)
        chosen = [line.settings["AutoDetect"] for line in lines if "AutoDetect" in line.settings]
        return chosen[-1] if chosen and chosen[-1].value.lower() != "off" else None

    def lines_of(self, name: str) -> list[Record]:
        return [line for line in self.lines if "Name" in line.settings and line.settings["Name"].value.lower() == name]

    def promises(self, name: str) -> bool:
        return bool(self.gres and any(known == name and count for known, _, count in entries_of(self.gres.value)))


def check(site: Context) -> Iterator[Finding]:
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
            yield from _two_detections(nodes)
            if nodes.detection is None:
                yield from _gpus(nodes, types)
        yield from _counts(site, groups, types)
        yield from _idle_detection(site, groups, types)


def _alike(site: Context) -> list[_Alike]:
    common = [index for index, line in enumerate(site.gres) if "NodeName" not in line.settings]
    own: dict[str, list[int]] = {name: [] for name in site.nodes or [_ANY_NODE]}
    for index, line in enumerate(site.gres):
        if "NodeName" in line.settings:
            for name in dict.fromkeys(site.optional_hostlist(line.settings["NodeName"])):
                own.setdefault(name, []).append(index)
    names: dict[tuple[tuple[int, ...], Setting | None, bool], list[str]] = defaultdict(list)
    for name, indexes in own.items():
        settings = site.nodes[name].settings if name in site.nodes else {}
        is_planned = "State" in settings and settings["State"].value.upper() in ("CLOUD", "FUTURE")
        is_running = (name in site.nodes and not is_planned) or not site.config.slurm.lines
        names[tuple(indexes), settings.get("Gres"), is_running].append(name)
    return [
        _Alike(each, [site.gres[index] for index in (*common, *indexes)], gres, are_running)
        for (indexes, gres, are_running), each in names.items()
    ]


def _fatal(nodes: _Alike, message: str, setting: Setting) -> Finding:
    return finding("gres-invalid" if nodes.are_running else "gres-unusable", message, setting.place)


def _has_file(line: Record) -> bool:
    return "File" in line.settings or "MultipleFiles" in line.settings


def _no_file(site: Context, types: set[str]) -> Iterator[Finding]:
    for setting in (record.settings["Gres"] for record in site.records["node"] if "Gres" in record.settings):
        if any(name in types and name in ("gpu", *SHARED) and count for name, _, count in entries_of(setting.value)):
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


def _repeated_files(site: Context, nodes: _Alike, name: str) -> Iterator[Finding]:
    """Only a warning, because slurmd first drops the devices that Gres does not promise."""
    seen: set[str] = set()
    for setting in (line.settings["File"] for line in nodes.lines_of(name.lower()) if "File" in line.settings):
        for file in site.hostlist(setting):
            if file in seen:
                message = f"{shown(file)} is given to {shown(name)} twice, on which slurmd may not start. Name it once."
                yield finding("gres-unusable", message, setting.place)
                return
            seen.add(file)


def _two_detections(nodes: _Alike) -> Iterator[Finding]:
    own = [line.settings["AutoDetect"] for line in nodes.lines if {"AutoDetect", "NodeName"} <= line.settings.keys()]
    if other := next((setting for setting in own if setting.value.lower() != own[0].value.lower()), None):
        message = f"The same node has another AutoDetect at {own[0].place}, on which slurmd may not start. Keep one."
        yield finding("gres-unusable", message, other.place)


def _gpus(nodes: _Alike, types: set[str]) -> Iterator[Finding]:
    """Where nothing detects them, only a line with a device file makes a GPU."""
    gpus = nodes.lines_of("gpu") if "gpu" in types else []
    has_devices = any(map(_has_file, gpus))
    if gpus and not has_devices:
        message = (
            "slurmd ignores a GPU without File, and a node that then has fewer than its Gres takes no jobs. "
            "Add File, such as /dev/nvidia[0-1], or use AutoDetect."
        )
        yield finding("gres-unusable", message, gpus[0].lead.place)
    for name in SHARED:
        if nodes.gres and name in types and nodes.promises(name) and not (has_devices and nodes.promises("gpu")):
            message = (
                f"{name} shares out GPUs, but there is none on {nodes.label}, so slurmd does not start. "
                "Add gpu to the node's Gres, and give it a line with File in gres.conf."
            )
            lines = [line for line in nodes.lines_of(name) if "Flags" not in line.settings]
            if lines and not has_devices:
                yield _fatal(nodes, message, lines[0].lead)
            else:
                yield finding("gres-unusable", message, nodes.gres.place)


def _counts(site: Context, groups: list[_Alike], types: set[str]) -> Iterator[Finding]:
    """Compares what slurm.conf promises with what gres.conf gives, where no detection can make up the difference."""
    short: dict[tuple[Setting, str, int, int], list[str]] = defaultdict(list)
    for nodes in groups:
        if nodes.gres is None or nodes.detection:
            continue
        given = _given(site, nodes.lines)
        for name, kind, promised in entries_of(nodes.gres.value):
            # Without lines, a resource other than a GPU is just a number, which slurm.conf supplies.
            if name in types and promised and (name == "gpu" or given[name, None]):
                found = given[name, kind.lower() if kind else None]
                if found < promised:
                    short[nodes.gres, f"{name}:{kind}" if kind else name, promised, found] += nodes.names
    for (setting, label, promised, found), names in short.items():
        message = f"Gres promises {promised} of {shown(label)}, but gres.conf gives {found} to {some(names)}."
        yield finding("gres-count-mismatch", f"{message} Make them agree, or the nodes are drained.", setting.place)


def _given(site: Context, lines: list[Record]) -> Counter[tuple[str, str | None]]:
    """The count for each name, and for each name and type."""
    counts: Counter[tuple[str, str | None]] = Counter()
    for line in (line for line in lines if "Name" in line.settings):
        settings = line.settings
        count = to_count(settings["Count"].value) if "Count" in settings else devices(site, line) or 1
        counts[settings["Name"].value, None] += count or 0
        if "Type" in settings:
            counts[settings["Name"].value, settings["Type"].value.lower()] += count or 0
    return counts


def _idle_detection(site: Context, groups: list[_Alike], types: set[str]) -> Iterator[Finding]:
    """One line often covers nodes with and without GPUs, so it is idle only if none of them declares any."""
    # A dynamic node brings its own Gres.
    if not site.knows_every_node or ("gpu" in types and "MaxNodeCount" in site.settings):
        return
    used = {nodes.detection for nodes in groups if "gpu" in types and nodes.promises("gpu")}
    for setting in dict.fromkeys(nodes.detection for nodes in groups):
        if setting and setting not in used:
            message = (
                f"{pair(setting)} finds GPUs, but Slurm uses only as many as slurm.conf promises, which is none. "
                "Have gpu in GresTypes, and give those nodes a Gres such as gpu:4."
            )
            yield finding("gres-uncounted", message, setting.place)
