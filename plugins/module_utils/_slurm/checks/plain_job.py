"""Settings that Slurm accepts, and under which a job that asks for nothing special cannot run."""

from __future__ import annotations

from collections.abc import Iterator

from ..._findings import Finding
from ..codes import finding, shown
from ..config import Setting
from ..layout import layout_of
from ..site import Record, Settings
from ..tables import behaviour
from ..tables.plugins import NONE_IS_A_WORD
from ..values import to_int, to_ranges, to_seconds
from .context import Context, pair

_DEFAULT_MEMORY = ("DefMemPerNode", "DefMemPerCPU")
_MEMORY_LIMITS = ("MaxMemPerNode", "MaxMemPerCPU")
# In bytes.
_SHORTEST_JOB = 32


def check(site: Context) -> Iterator[Finding]:
    yield from _cluster(site)
    for record in site.records["partition"]:
        yield from _zero_limits(record.settings)
        if site.is_complete and "Nodes" in record.settings and next(_members(site, record), None):
            yield from _too_few_nodes(site, record)
            yield from _memory(site, record)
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
            message = f"{word}={size} is a number of bytes, which the {what} of hardly any job fits. Raise it."
            yield finding("plain-job-fails", message, site.settings["SchedulerParameters"].place)
    mpi = site.text("MpiDefault")
    if mpi.startswith("mpi/") and not (mpi == "mpi/none" and site.holds(NONE_IS_A_WORD)):
        yield _fails(site.settings["MpiDefault"], "makes srun fail. Write the name without mpi/.")
    if site.text("MpiParams") and "ports=" not in site.text("MpiParams") and site.holds(behaviour.MPI_NEEDS_PORTS):
        yield _fails(
            site.settings["MpiParams"], "has no ports, so srun fails. Write a range such as ports=12000-12999."
        )


def _zero_limits(settings: Settings) -> Iterator[Finding]:
    for key in ("MaxNodes", "MaxCPUsPerNode", "MaxCPUsPerSocket", "MaxTime", "DefaultTime"):
        if key in settings and (to_seconds if "Time" in key else _number)(settings[key].value) == 0:
            yield _fails(settings[key], "leaves a job nothing, so none runs in the partition. For no limit, remove it.")


def _members(site: Context, partition: Record) -> Iterator[Record]:
    """The line of each of its nodes. Most questions are settled by the first."""
    for _, names in site.members(partition.settings["Nodes"]):
        yield from (site.nodes[name] for name in names if name in site.nodes)


def _too_few_nodes(site: Context, partition: Record) -> Iterator[Finding]:
    setting = partition.settings.get("MinNodes")
    # Nodes that join later are on no line.
    if setting and "MaxNodeCount" not in site.settings:
        count = sum(1 for _ in _members(site, partition))
        if (_number(setting.value) or 0) > count:
            yield _fails(setting, f"is more than the partition's {count:,} nodes, so no job runs there. Lower it.")


def _memory(site: Context, partition: Record) -> Iterator[Finding]:
    default, limit = (_first(keys, partition.settings, site.settings) for keys in (_DEFAULT_MEMORY, _MEMORY_LIMITS))
    name = shown(partition.lead.value)
    wanted, most = (_number(setting.value) if setting else None for setting in (default, limit))
    if default and wanted and all(_job_memory(node.settings) < wanted for node in _members(site, partition)):
        rest = f"is more memory than any node of {name} has, so a job that asks for none is refused there."
        yield _fails(default, f"{rest} Lower it, or set the nodes' RealMemory.")
    elif limit and most:
        # Under a limit for each CPU, Slurm gives a job more CPUs until its memory is allowed.
        per_cpu = limit.key.lower() == "maxmempercpu"
        nodes = (node.settings for node in _members(site, partition))
        if all((wanted or _job_memory(node)) > most * (layout_of(node).cpus if per_cpu else 1) for node in nodes):
            asked = pair(default) if default and wanted else "the whole node"
            rest = f"allows less than a job without --mem asks for, which is {asked}, so such a job waits in {name}."
            yield _fails(limit, f"{rest} Set a lower DefMemPerCPU.")
        elif default and per_cpu and default.key.lower() == "defmempercpu" and (wanted or 0) > most:
            message = f"{pair(default)} is above {pair(limit)}, so a job gets more CPUs than it asks for. Lower it."
            yield finding("value-surprising", message, default.place)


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
