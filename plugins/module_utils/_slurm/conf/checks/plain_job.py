"""Settings that Slurm accepts, and under which a job that asks for nothing special cannot run."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ...._findings import Finding
from ..codes import finding
from ..config import Setting
from ..layout import layout_of
from ..site import Record, Settings
from ..tables import behaviour
from ..tables.plugins import means_no_plugin
from ..values import to_int, to_ranges, to_seconds
from .context import Context, pair, some_names

_DEFAULT_MEMORY = ("DefMemPerNode", "DefMemPerCPU")
_MEMORY_LIMITS = ("MaxMemPerNode", "MaxMemPerCPU")
# In bytes.
_SHORTEST_JOB = 32


class _Size(NamedTuple):
    memory: int
    cpus: int


class _Fault(NamedTuple):
    code: str
    setting: Setting
    text: str
    fix: str


def check(site: Context) -> Iterator[Finding]:
    yield from _cluster(site)
    for record in site.records["partition"]:
        yield from _zero_limits(record.settings)
    if site.is_complete:
        yield from _partitions(site)
    for record in site.records["node"]:
        yield from _reserved_cpus(record.settings)


def _fails(setting: Setting, rest: str) -> Finding:
    return finding("plain-job-fails", f"{pair(setting)} {rest}", setting.place)


def _cluster(site: Context) -> Iterator[Finding]:
    if site.number("MaxTasksPerNode") == 0:
        yield _fails(site.settings["MaxTasksPerNode"], "allows no task, so srun fails. Raise it, or remove it.")
    for key in ("MaxJobCount", "MaxJobId"):
        if site.number(key) == 1:
            yield _fails(site.settings[key], "leaves room for no job. Raise it, or remove it.")
    for word, what in (("max_submit_line_size", "command line"), ("max_script_size", "script")):
        size = site.parameter("SchedulerParameters", word)
        if size is not None and 0 <= size < _SHORTEST_JOB:
            message = f"{word}={size} is a number of bytes, so almost every job's {what} is too long. Raise it."
            yield finding("plain-job-fails", message, site.settings["SchedulerParameters"].place)
    mpi = site.text("MpiDefault")
    if mpi.startswith("mpi/") and not means_no_plugin("mpi", mpi, site.version):
        yield _fails(site.settings["MpiDefault"], "makes srun fail. Write the name without mpi/.")
    if site.text("MpiParams") and "ports=" not in site.text("MpiParams") and site.holds(behaviour.MPI_NEEDS_PORTS):
        yield _fails(
            site.settings["MpiParams"], "has no ports, so srun fails. Write a range such as ports=12000-12999."
        )


def _zero_limits(settings: Settings) -> Iterator[Finding]:
    for key in ("MaxNodes", "MaxCPUsPerNode", "MaxCPUsPerSocket", "MaxTime", "DefaultTime"):
        if key in settings and (to_seconds if "Time" in key else _number)(settings[key].value) == 0:
            yield _fails(settings[key], "is a limit of zero, so the partition runs no job. For no limit, remove it.")


def _partitions(site: Context) -> Iterator[Finding]:
    """A setting that many partitions inherit gets one finding."""
    members = _Members(site)
    names: dict[_Fault, list[str]] = defaultdict(list)
    for record in (record for record in site.records["partition"] if "Nodes" in record.settings):
        for fault in (*_too_few_nodes(site, members, record), *_memory(site, members, record)):
            names[fault].append(record.lead.value)
    for (code, setting, text, fix), each in names.items():
        yield finding(code, f"{pair(setting)} {text} in {some_names(each)}. {fix}", setting.place)


class _Members:
    """The sizes of a partition's nodes. Large sites have many partitions over the same nodes, and few sizes."""

    def __init__(self, site: Context) -> None:
        self._site = site
        self._by_list: dict[str, Counter[_Size]] = {}

    @cached_property
    def _sizes(self) -> dict[str, _Size]:
        sizes: dict[str, _Size] = {}
        # The first line that defines a node counts.
        for lead, settings in reversed(self._site.records["node"]):
            size = _Size(_job_memory(settings), layout_of(settings).cpus)
            sizes.update(dict.fromkeys(self._site.hostlist(lead), size))
        return sizes

    def of(self, partition: Record) -> Counter[_Size]:
        nodes = partition.settings["Nodes"]
        if nodes.value not in self._by_list:
            names = set().union(*(names for __, names in self._site.members(nodes)))
            self._by_list[nodes.value] = Counter(filter(None, map(self._sizes.get, names)))
        return self._by_list[nodes.value]


def _too_few_nodes(site: Context, members: _Members, partition: Record) -> Iterator[_Fault]:
    # Nodes that join later are on no line.
    setting = None if "MaxNodeCount" in site.settings else partition.settings.get("MinNodes")
    least = _number(setting.value) or 0 if setting else 0
    if setting and least > 1 and 0 < (count := sum(members.of(partition).values())) < least:
        fault = f"is more than the partition's {count:,} nodes, so no job runs"
        yield _Fault("plain-job-fails", setting, fault, "Lower it.")


def _memory(site: Context, members: _Members, partition: Record) -> Iterator[_Fault]:
    default, limit = (_first(keys, partition.settings, site.settings) for keys in (_DEFAULT_MEMORY, _MEMORY_LIMITS))
    wanted, most = (_number(setting.value) if setting else None for setting in (default, limit))
    if not (wanted or most) or not (sizes := members.of(partition)):
        return
    if default and wanted and all(size.memory < wanted for size in sizes):
        fault = "is more memory than any of the partition's nodes has, so a job without --mem is refused"
        yield _Fault("plain-job-fails", default, fault, "Lower it, or set the nodes' RealMemory.")
    elif limit and most:
        # Under a limit for each CPU, Slurm gives a job more CPUs until its memory is allowed.
        per_cpu = limit.key.lower() == "maxmempercpu"
        if all((wanted or size.memory) > most * (size.cpus if per_cpu else 1) for size in sizes):
            asked = pair(default) if default and wanted else "the whole node"
            fault = f"allows less than a job without --mem asks for, which is {asked}, so such a job waits"
            yield _Fault("plain-job-fails", limit, fault, "Set a lower DefMemPerCPU.")
        elif default and per_cpu and default.key.lower() == "defmempercpu" and (wanted or 0) > most:
            fault = f"is above {pair(limit)}, so a job gets more CPUs than it asks for"
            yield _Fault("value-surprising", default, fault, "Lower it.")


def _first(keys: tuple[str, ...], *scopes: Settings) -> Setting | None:
    return next((scope[key] for scope in scopes for key in keys if key in scope), None)


def _job_memory(node: Settings) -> int:
    real, reserved = (_number(node[key].value) if key in node else None for key in ("RealMemory", "MemSpecLimit"))
    real = 1 if real is None else real
    return real - reserved if reserved and reserved < real else real


def _reserved_cpus(node: Settings) -> Iterator[Finding]:
    if "CpuSpecList" in node:
        ranges, count = to_ranges(node["CpuSpecList"].value) or [], layout_of(node).cpus
        if all(cpus.stop <= count for cpus in ranges) and len({cpu for cpus in ranges for cpu in cpus}) == count:
            yield _fails(node["CpuSpecList"], "reserves every CPU, so no job runs on the node. Leave some for jobs.")


def _number(text: str) -> int | None:
    return to_int(text, 64)
