"""Generic resources: GresTypes, each node's Gres, and each line of gres.conf taken alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from ...._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..layout import layout_of
from ..site import Record, Settings
from ..values import split, to_count, to_int, to_ranges
from .context import Context, pair, some_names

# These divide a GPU among jobs, so their Count is not a number of files.
SHARED = ("mps", "shard")
RESTRICTED = "RestrictedCoresPerGPU"
_SOCKETS = re.compile(r"\([^()]*\)")


def check(site: Context) -> Iterator[Finding]:
    types = set(split(site.text("GresTypes")))
    yield from _types(site, types)
    for record in site.records["node"]:
        if "Gres" in record.settings:
            yield from _declared(site, record.settings["Gres"], types)
        if restricted_cores(record.settings):
            yield from _too_many_restricted(record.settings)
    for record in site.gres:
        yield from _line(site, record, types)


def _types(site: Context, types: set[str]) -> Iterator[Finding]:
    for name in sorted(types.intersection(SHARED)):
        place = site.settings["GresTypes"].place
        if "gpu" not in types:
            yield finding("setting-missing", f"{name} divides GPUs among jobs. Add gpu to GresTypes.", place)
        if site.select_type != "select/cons_tres" and site.is_complete:
            yield finding("settings-conflict", f"{name} needs select/cons_tres. Set SelectType to it.", place)


@lru_cache(maxsize=1024)
def entries_of(gres: str) -> tuple[tuple[str, str | None, int | None], ...]:
    """The name, type and count of each entry such as gpu:a100:4. A bad count is None."""
    entries = []
    for entry in split(_SOCKETS.sub("", gres)):
        name, *rest = entry.split(":")
        count = to_count(rest.pop()) if rest and rest[-1][:1].isdigit() else 1
        entries.append((name, next((word for word in rest if word != "no_consume"), None), count))
    return tuple(entries)


def _declared(site: Context, setting: Setting, types: set[str]) -> Iterator[Finding]:
    for name, __, count in entries_of(setting.value):
        if name not in types and site.is_complete:
            yield _undeclared(site, name, setting, types)
        if count is None:
            message = f"{pair(setting)} has a bad count, so Slurm ignores it. Write name:count or name:type:count."
            yield finding("value-ignored", message, setting.place)


def restricted_cores(node: Settings) -> int:
    """How many cores for each GPU the node keeps for jobs that use GPUs."""
    return to_int(node[RESTRICTED].value, 16) or 0 if RESTRICTED in node else 0


def _too_many_restricted(node: Settings) -> Iterator[Finding]:
    """slurmctld refuses a node's registration unless it can set these cores aside."""
    setting, cores = node[RESTRICTED], layout_of(node).cores
    entries = entries_of(node["Gres"].value) if "Gres" in node else ()
    gpus = sum(count or 0 for name, __, count in entries if name == "gpu")
    if not gpus:
        message = f"{pair(setting)} is set on a node whose Gres has no gpu, so the node takes no jobs. Remove it there."
        yield finding("gres-unusable", message, setting.place)
    elif restricted_cores(node) * gpus > cores:
        message = f"{pair(setting)} needs more than the node's {cores} cores, so the node takes no jobs. Lower it."
        yield finding("gres-unusable", message, setting.place)


def _undeclared(site: Context, name: str, setting: Setting, types: set[str]) -> Finding:
    advice = site.advice(name, types, "Add it there.")
    return finding("gres-undeclared", f"{shown(name)} is not in GresTypes, so Slurm drops it. {advice}", setting.place)


def _line(site: Context, record: Record, types: set[str]) -> Iterator[Finding]:
    settings = record.settings
    nodes = site.optional_hostlist(settings["NodeName"]) if "NodeName" in settings else []
    if nodes:
        yield from site.undefined_nodes(settings["NodeName"])
    if "Name" not in settings:
        if "NodeName" in settings and "AutoDetect" not in settings:
            yield finding(
                "value-ignored", "This line names no resource, so Slurm ignores it. Add Name.", record.lead.place
            )
        return
    name = settings["Name"]
    if site.is_complete and not any(name.value.lower() == known.lower() for known in types):
        yield _undeclared(site, name.value, name, types)
    yield from _files(site, record)
    if "AutoDetect" in settings and "NodeName" not in settings:
        message = "After Name, Slurm ignores AutoDetect. Put it on a line of its own, or start the line with NodeName."
        yield finding("value-ignored", message, settings["AutoDetect"].place)
    flags = split(settings["Flags"].value.lower()) if "Flags" in settings else []
    if "no_gpu_env" in flags and any(flag.endswith("_env") and flag != "no_gpu_env" for flag in flags):
        message = "no_gpu_env excludes the other flags that end in _env. Remove either no_gpu_env or the others."
        yield finding("gres-invalid", message, settings["Flags"].place)
    if "Cores" in settings:
        yield from _cores(site, settings["Cores"], nodes if "NodeName" in settings else _users(site, name.value))


def _users(site: Context, resource: str) -> list[str]:
    """The nodes whose Gres has the resource."""
    records = (record for record in site.records["node"] if "Gres" in record.settings)
    return [
        node
        for lead, settings in records
        if any(name == resource for name, _type, _count in entries_of(settings["Gres"].value))
        for node in site.hostlist(lead)
    ]


def _files(site: Context, record: Record) -> Iterator[Finding]:
    settings = record.settings
    if "MultipleFiles" in settings:
        multiple = settings["MultipleFiles"]
        if "File" in settings:
            yield finding("gres-invalid", "File and MultipleFiles exclude each other. Keep one.", multiple.place)
        elif len(site.hostlist(multiple)) == 1:
            yield finding("gres-invalid", "MultipleFiles names one file. Use File.", multiple.place)
    files = devices(site, record)
    if "Count" in settings:
        setting = settings["Count"]
        count = to_count(setting.value)
        if count is None:
            yield finding("gres-invalid", f"{pair(setting)} is not a count. Write one such as 4 or 10G.", setting.place)
        elif files and count != files and settings["Name"].value not in SHARED:
            message = (
                f"{pair(setting)} differs from the number of devices on this line, which is {files}. Remove Count."
            )
            yield finding("gres-invalid", message, setting.place)


def devices(site: Context, record: Record) -> int:
    """How many devices the line's files stand for."""
    if "File" in record.settings:
        return len(site.hostlist(record.settings["File"]))
    return int("MultipleFiles" in record.settings)


def _cores(site: Context, setting: Setting, nodes: list[str]) -> Iterator[Finding]:
    ranges = to_ranges(setting.value)
    if ranges is None:
        yield finding("value-ignored", f"{pair(setting)} is not a list of cores. Write one such as 0-7.", setting.place)
        return
    needed = max((cores.stop for cores in ranges), default=0)
    small = [name for name in nodes if name in site.nodes and layout_of(site.nodes[name].settings).cores < needed]
    if small:
        message = (
            f"{pair(setting)} is beyond the cores that slurm.conf gives {some_names(small)}, "
            "which can keep a node from taking jobs. Count cores and not threads, from 0."
        )
        yield finding("value-surprising", message, setting.place)
