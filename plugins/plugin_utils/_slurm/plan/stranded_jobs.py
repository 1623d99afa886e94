"""Warns of the pending jobs that would survive a change and then never start.

The same test is made of the old files and the new, so a job that it misjudges is not blamed on the change.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from ....module_utils._findings import Finding, warning
from ....module_utils._slurm.conf.meaning import Meaning, Values
from ....module_utils._slurm.conf.values import INFINITE, leading_int, split, to_count, to_int, to_seconds
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.live.jobs import describe_jobs, jobs_in_scope
from ....module_utils._slurm.protocol.surveys import Accounts, Job, LiveCluster
from .account_limits import AccountLimits
from .by_hand import declared_state, nodes_out_of_service
from .cluster_plan import ClusterPlan
from .job_risks import combined_scope

# Jobs that agree in these have the same fate.
_NEEDS = ("user", "account", "qos", "partitions", "required_nodes", "time_limit", "node_count", "resources")
_NODE_NEEDS = ("cpus", "memory", "gres", "features", "licenses")


def stranded_findings(plan: ClusterPlan) -> Iterator[Finding]:
    old, live = plan.observed.verified, plan.observed.live
    if old is None or live is None or not live["jobs"]:
        return
    lost = {job["number"] for job in jobs_in_scope(live["jobs"], combined_scope(plan.job_risks))}
    alike = defaultdict(list)
    for job in live["jobs"]:
        if job["state"] == "PENDING" and job["number"] not in lost:
            alike[tuple(map(job.get, (*_NEEDS, *_NODE_NEEDS)))].append(job)
    declared = plan.model.accounts if live["limits"]["accounts"] else {}
    before, after = _Scheduler(live, old, {}), _Scheduler(live, plan.meaning, declared)
    by_cause: dict[str, list[Job]] = defaultdict(list)
    for jobs in alike.values():
        if (cause := after.obstacle(jobs[0])) and not before.obstacle(jobs[0]):
            # For a job that was given no time limit, squeue shows its partition's.
            was = old.partitions.get(jobs[0]["partitions"].partition(",")[0])
            is_unsure = was and to_seconds(was.settings.get("MaxTime", "")) == to_seconds(jobs[0]["time_limit"])
            doubt = ", which does not hold up a job that was submitted without a time limit"
            by_cause[cause + (doubt if is_unsure and "MaxTime" in cause else "")] += jobs
    for cause, jobs in by_cause.items():
        message = (
            f"After this change, {describe_jobs(jobs)} would stay in the queue and never start: {cause}. "
            "Change them with `scontrol update job`, or tell their owners."
        )
        yield warning("jobs-stranded", message, plan.model.place_of_partition(jobs[0]["partitions"]))


class _Scheduler:
    """What an empty cluster with these files could run."""

    def __init__(self, live: LiveCluster, files: Meaning, declared: Accounts) -> None:
        self._files = files
        self._groups = live["groups"]
        self._limits = AccountLimits(live, files, declared)
        self._unusable = nodes_out_of_service(files)
        self._has_dynamic_nodes = any(node["dynamic"] for node in live["nodes"].values())
        self._kinds: dict[str, Counter[tuple[tuple[str, str], ...]]] = {}

    def obstacle(self, job: Job) -> str:
        """Why the job could never start, or an empty string."""
        causes = [self._in_partition(job, name) for name in split(job["partitions"]) if name in self._files.partitions]
        in_partitions = "; ".join(causes) if all(causes) else ""
        return in_partitions or self._of_licenses(job) or self._limits.obstacle(job)

    def _of_licenses(self, job: Job) -> str:
        offered = _counts(str(self._files.settings.get("Licenses", "")))
        lacking = (
            name for name, count in _counts(job["licenses"]).items() if "@" not in name and offered[name] < count
        )
        return next((f"Licenses has too few of {name}" for name in lacking), "")

    def _in_partition(self, job: Job, name: str) -> str:
        partition = self._files.partitions[name]
        settings, count = partition.settings, leading_int(job["node_count"])
        if declared_state(partition) in ("DOWN", "INACTIVE"):
            return f"partition {name} is {declared_state(partition)}"
        most_seconds = to_seconds(settings.get("MaxTime", "INFINITE")) or 0
        is_refused = {
            "MaxTime": most_seconds != INFINITE and (to_seconds(job["time_limit"]) or 0) > most_seconds,
            "MaxNodes": count > (to_int(settings.get("MaxNodes", "UNLIMITED"), 32) or 0),
            "MinNodes": count < (to_int(settings.get("MinNodes", "0"), 32) or 0),
            "MaxMemPerNode": 0 < (to_int(settings.get("MaxMemPerNode", "0"), 64) or 0) < _mebibytes(job["memory"]),
            "MaxCPUsPerNode": leading_int(job["cpus"]) > (to_int(settings.get("MaxCPUsPerNode", "UNLIMITED"), 32) or 0),
            "ReqResv": settings.get("ReqResv") == "YES",
            "AllowGroups": not _allows(settings, "AllowGroups", self._groups.get(job["user"], [])),
            "AllowAccounts": bool(job["account"]) and not _allows(settings, "AllowAccounts", [job["account"]]),
            "AllowQos": bool(job["qos"]) and not _allows(settings, "AllowQos", [job["qos"]]),
            "DenyAccounts": job["account"] in split(settings.get("DenyAccounts", "")),
            "DenyQos": job["qos"] in split(settings.get("DenyQos", "")),
        }
        for key in filter(is_refused.get, is_refused):
            return f"partition {name} has {key}={settings[key]}"
        required = set(expand(job["required_nodes"])) & self._files.nodes.keys()
        if missing := fold(node for node in required if node not in partition.nodes or node in self._unusable):
            return f"partition {name} does not have {missing} in service"
        if not self._has_dynamic_nodes and not self._has_room(job, name, required):
            return f"partition {name} has too few nodes in service with the CPUs, memory, GRES and features asked for"
        return ""

    def _has_room(self, job: Job, partition: str, required: set[str]) -> bool:
        nodes = self._files.nodes
        if partition not in self._kinds:
            usable = (name for name in self._files.partitions[partition].nodes if name not in self._unusable)
            self._kinds[partition] = Counter(_kind(nodes[name]) for name in usable if name in nodes)
        fitting = [(dict(kind), count) for kind, count in self._kinds[partition].items() if _fits(job, dict(kind))]
        total = re.search(r"\bcpu=(\d+)", job["resources"])
        return (
            all(_fits(job, nodes[name]) for name in required)
            and sum(count for __, count in fitting) >= leading_int(job["node_count"])
            and sum(int(node["CPUs"]) * count for node, count in fitting) >= int(total[1] if total else 1)
        )


def _kind(node: Values) -> tuple[tuple[str, str], ...]:
    return tuple((key, node[key]) for key in ("CPUs", "RealMemory", "MemSpecLimit", "Gres", "Features") if key in node)


def _fits(job: Job, node: Values) -> bool:
    gres = _counts(node.get("Gres", ""))
    return (
        leading_int(job["cpus"]) <= int(node["CPUs"])
        and _mebibytes(job["memory"])
        <= leading_int(node.get("RealMemory", "1")) - leading_int(node.get("MemSpecLimit", ""))
        and all(gres[name] >= count for name, count in _counts(re.sub(r"gres[:/]|N/A", "", job["gres"])).items())
        and _has_features(job["features"], set(split(node.get("Features", ""))))
    )


def _has_features(constraint: str, features: set[str]) -> bool:
    """Where a constraint has brackets or counts, any of its features will do."""
    alternatives = re.sub(r"[&,]" if re.search(r"[(\[*]", constraint) else r"\|", "|", constraint).split("|")
    return any(features.issuperset(re.findall(r"(?<![*\d])[\w.=-]+", each)) for each in alternatives)


def _counts(text: str) -> Counter[str]:
    """Reads a list such as gpu:a100:2,matlab. A typed GRES counts under its plain name too."""
    counts: Counter[str] = Counter()
    for item in split(re.sub(r"\([^)]*\)|:no_consume", "", text)):
        *names, last = re.split("[:=]", item)
        count = to_count(last) if names else None
        names += [last] if count is None else []
        counts.update({":".join(names[: end + 1]): 1 if count is None else count for end in range(len(names))})
    return counts


def _mebibytes(text: str) -> int:
    found = re.fullmatch(r"([0-9.]+)([MGTP]?)", text)
    return int(float(found[1]) * 1024 ** "MGTP".index(found[2] or "M")) if found else 0


def _allows(settings: Mapping[str, str], key: str, names: list[str]) -> bool:
    allowed = {name.lower() for name in split(settings.get(key, "")) or ["ALL"]}
    return "all" in allowed or not allowed.isdisjoint(map(str.lower, names))
