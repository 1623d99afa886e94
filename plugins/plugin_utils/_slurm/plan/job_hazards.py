"""The changes that end jobs later, or without regard to their nodes. No drain helps, and no rehearsal sees them all."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ....module_utils._findings import Finding, Place, warning
from ....module_utils._slurm.conf.meaning import Meaning, enforced
from ....module_utils._slurm.conf.values import to_int
from ....module_utils._slurm.live.jobs import describe_jobs, has_started, task_count
from ....module_utils._slurm.protocol.surveys import Job, LiveCluster
from ..access import preemption
from ..access.limits import is_within
from ..access.queue import ended_jobs
from ..access.verdict import Origin
from ..model.access import source_of
from .access_change import may_change_access
from .cluster_plan import ClusterPlan
from .job_risks import confinements, enforces_memory, job_loss_finding

_DEFAULT_MAX_JOB_COUNT = "10000"
# For each time-out, the least number of seconds that a healthy cluster survives, and what a shorter one does.
_SHORTEST_TIMEOUTS = {
    "SlurmdTimeout": (10, "one late answer takes a healthy node down"),
}
_ENDING_LIMITS = ("GrpTRESMins", "GrpWall", "MaxTRESMins")
_SETTINGS = ("MaxJobCount", "OverTimeLimit", "ResvOverRun", "InactiveLimit", "JobAcctGatherParams", *_SHORTEST_TIMEOUTS)


class _Hazard(NamedTuple):
    cause: str
    fix: str
    place: Place


def needs_jobs(plan: ClusterPlan) -> bool:
    """Whether any rule, here or on pending jobs, has to see the queue."""
    old, new = plan.observed.verified, plan.meaning
    return old is not None and bool(hazardous_settings(old, new) or may_change_access(old, new))


def hazardous_settings(old: Meaning, new: Meaning) -> list[str]:
    """The changed settings that the rules here judge by the queue."""
    return [name for name in _SETTINGS if old.settings.get(name) != new.settings.get(name)]


def hazard_findings(plan: ClusterPlan) -> Iterator[Finding]:
    old, live = plan.observed.verified, plan.observed.live
    if old is None:
        return
    changed = hazardous_settings(old, plan.meaning)
    running = list(filter(has_started, live["jobs"])) if live else []
    hazards = [
        *(_of_job_count(plan, live) if live and "MaxJobCount" in changed else ()),
        *(hazard for name in _SHORTEST_TIMEOUTS if name in changed for hazard in _of_timeout(plan, name, running)),
        *_of_overtime(plan, old, running),
        *(_of_overrun(plan, old, running, live) if live else ()),
        *_of_memory(plan, old, running),
        *(_of_limits(plan, live) if live else ()),
        *(_of_preemption(plan, live) if live else ()),
        *_of_unknown(plan, old, running),
    ]
    is_allowed = plan.model.cluster.options["slurm_allow_job_loss"]
    for cause, fix, place in hazards:
        yield job_loss_finding(cause, f"{fix}, or set slurm_allow_job_loss to go ahead.", place, is_allowed)
    if running and 0 < _number(plan.meaning, "InactiveLimit") < (_number(old, "InactiveLimit") or math.inf):
        message = "The new InactiveLimit also ends a running srun or salloc that slurmctld cannot reach."
        yield warning("jobs-exposed", message, plan.model.place_of("InactiveLimit"))
    if not hazards and (exposed := exposed_jobs(plan)):
        message = f"After this change, a job that is submitted later may preempt {describe_jobs(exposed)}."
        yield warning("jobs-exposed", message, plan.model.place_of("PreemptType"))


def exposed_jobs(plan: ClusterPlan) -> list[Job]:
    """The running jobs that only the change lets others preempt."""
    change, live = plan.access, plan.observed.live
    if not (live and change and change.before):
        return []
    return preemption.exposed_jobs(live["jobs"], change.before, change.for_queue, plan.observed.controller["time"])


def _of_preemption(plan: ClusterPlan, live: LiveCluster) -> Iterator[_Hazard]:
    if (change := plan.access) and change.before:
        for each in preemption.preemptions(
            live["jobs"], change.before, change.for_queue, plan.observed.controller["time"]
        ):
            cause = (
                f"After this change, {describe_jobs(each.preemptors)} may preempt at once, because of {each.origin}. "
                f"That would lose {describe_jobs(each.victims)}."
            )
            fix = "Wait for these jobs to end, hold the pending ones with `scontrol hold`"
            yield _Hazard(cause, fix, source_of(plan.model, each.origin).place)


def _of_job_count(plan: ClusterPlan, live: LiveCluster) -> Iterator[_Hazard]:
    """When it loads its state, slurmctld drops the jobs past the limit. Those that have lately ended count too."""
    most = _job_count(plan.meaning)
    jobs = sorted(live["jobs"], key=lambda job: (not has_started(job), int(job["number"])))
    totals = list(accumulate(map(task_count, jobs), initial=live["ended_jobs"]))
    if dropped := [job for job, total in zip(jobs, totals[1:]) if total >= most]:
        cause = f"Slurm holds {totals[-1]} jobs, so MaxJobCount={most} would lose {describe_jobs(dropped)}."
        yield _Hazard(cause, "Wait for the queue to shrink", plan.model.place_of("MaxJobCount"))


def _of_timeout(plan: ClusterPlan, name: str, running: list[Job]) -> Iterator[_Hazard]:
    least, effect = _SHORTEST_TIMEOUTS[name]
    if 0 < (seconds := _number(plan.meaning, name)) < least:
        jobs = f", which would lose {describe_jobs(running)}" if running else ""
        yield _Hazard(f"With {name}={seconds}, {effect}{jobs}.", f"Give it at least {least}", plan.model.place_of(name))


def _of_overtime(plan: ClusterPlan, old: Meaning, running: list[Job]) -> Iterator[_Hazard]:
    def is_overdue(job: Job, files: Meaning) -> bool:
        return 0 < job["end"] <= plan.observed.controller["time"] - 60 * _overtime(files, job["partitions"])

    if jobs := [job for job in running if is_overdue(job, plan.meaning) and not is_overdue(job, old)]:
        cause = f"The lower OverTimeLimit would lose {describe_jobs(jobs)}, already past the time limit."
        yield _Hazard(cause, "Wait for them to end", plan.model.place_of("OverTimeLimit"))


def _overtime(files: Meaning, partition: str) -> int:
    """In minutes."""
    own = files.partitions[partition].settings.get("OverTimeLimit") if partition in files.partitions else None
    return to_int(own or str(files.settings.get("OverTimeLimit", "0")), 16) or 0


def _of_overrun(plan: ClusterPlan, old: Meaning, running: list[Job], live: LiveCluster) -> Iterator[_Hazard]:
    """Slurm ends a job this many minutes after its reservation."""
    if (minutes := _number(plan.meaning, "ResvOverRun")) < _number(old, "ResvOverRun"):
        ends = {
            name: each["end"] + 60 * minutes for name, each in live["reservations"].items() if not each["is_flexible"]
        }
        if jobs := [job for job in running if ends.get(job["reservations"], math.inf) < (job["end"] or math.inf)]:
            cause = f"The lower ResvOverRun would lose {describe_jobs(jobs)}, with a time limit past the reservation's."
            yield _Hazard(cause, "Wait for them to end", plan.model.place_of("ResvOverRun"))


def _of_memory(plan: ClusterPlan, old: Meaning, running: list[Job]) -> Iterator[_Hazard]:
    if running and _starts_memory_kill(old, plan.meaning):
        cause = f"OverMemoryKill would lose any of {describe_jobs(running)} that uses more memory than it asked for."
        yield _Hazard(cause, "Make the change in a downtime", plan.model.place_of("JobAcctGatherParams"))


def _starts_memory_kill(old: Meaning, new: Meaning) -> bool:
    """Whether it meets jobs that nothing has held to their memory."""
    return "OverMemoryKill" in confinements(new) and not enforces_memory(old)


def _number(files: Meaning, name: str) -> int:
    return to_int(str(files.settings.get(name, "0")), 16) or 0


def _job_count(files: Meaning) -> int:
    return to_int(str(files.settings.get("MaxJobCount", _DEFAULT_MAX_JOB_COUNT)), 32) or 0


def _of_unknown(plan: ClusterPlan, old: Meaning, running: list[Job]) -> Iterator[_Hazard]:
    """The changes that the rules cannot judge, because slurmctld or slurmdbd is down."""
    observed, new = plan.observed, plan.meaning
    # A killed run has judged the files that it wrote.
    old = observed.on_disk if observed.was_interrupted and observed.on_disk else old
    is_queued = not observed.live and observed.controller["saved_jobs"]
    nodes = (observed.surveys.get(host) for host in observed.cluster.compute)
    may_run = running or (is_queued and any(survey is None or survey["slurm"]["jobs"] for survey in nodes))
    risks = {}
    if is_queued and _job_count(new) < _job_count(old):
        risks["A lower MaxJobCount"] = plan.model.place_of("MaxJobCount")
    if is_queued and may_run and any(_overtime(new, name) < _overtime(old, name) for name in old.partitions):
        risks["A lower OverTimeLimit"] = plan.model.place_of("OverTimeLimit")
    if is_queued and may_run and _number(new, "ResvOverRun") < _number(old, "ResvOverRun"):
        risks["A lower ResvOverRun"] = plan.model.place_of("ResvOverRun")
    if is_queued and may_run and _starts_memory_kill(old, new):
        risks["OverMemoryKill"] = plan.model.place_of("JobAcctGatherParams")
    if may_run and not (observed.live and observed.controller["access"]["accounts"]):
        risks.update(_new_limits(plan, old))
    if is_queued and may_run and _preempting(new) not in ({}, _preempting(old)):
        risks["A change to preemption"] = plan.model.place_of("PreemptType")
    daemon = "slurmdbd" if observed.live else "slurmctld"
    for what, place in risks.items():
        cause = f"{what} may lose jobs, and that cannot be checked while {daemon} is down."
        yield _Hazard(cause, f"Run without this change to bring {daemon} back and then make it", place)


def _preempting(files: Meaning) -> dict[str, object]:
    """The settings that decide on preemption, if that is on."""
    if str(files.settings.get("PreemptMode", "off")).lower() == "off":
        return {}
    own = {
        name: [each.settings.get(key) for key in ("PriorityTier", "PreemptMode")]
        for name, each in files.partitions.items()
    }
    return {**{name: files.settings.get(name) for name in preemption.SETTINGS}, "partitions": own}


def _new_limits(plan: ClusterPlan, old: Meaning) -> Iterator[tuple[str, Place]]:
    """What may put the running jobs under a limit that ends them, judged without the database."""
    model, new = plan.model, plan.meaning
    if not _ends_jobs(new) or "slurmdbd" not in str(old.settings.get("AccountingStorageType")):
        return
    place = model.place_of("AccountingStorageEnforce")
    if not _ends_jobs(old):
        yield "Enforcing limits without `safe`", place
    for name in sorted(old.partitions.keys() & new.partitions.keys()):
        if old.partitions[name].settings.get("QOS") != new.partitions[name].settings.get("QOS"):
            yield f"Another QOS for the partition {name}", place
    if (recorded := plan.observed.controller["recorded_accounts"]) is None:
        return
    for entity, holders in model.accounts.items():
        for holder, settings in holders.items():
            for name in _ENDING_LIMITS:
                limit = Origin(entity, holder, name, settings.get(name, ""))
                earlier = limit._replace(value=recorded.get(entity, {}).get(holder, {}).get(name, ""))
                if not is_within(limit, earlier):
                    yield str(limit), source_of(model, limit).place


def _ends_jobs(files: Meaning) -> bool:
    """With `safe`, Slurm ends no job at a limit."""
    return enforced(files.settings.get("AccountingStorageEnforce")) & {"limits", "safe"} == {"limits"}


def _of_limits(plan: ClusterPlan, live: LiveCluster) -> Iterator[_Hazard]:
    change, controller = plan.access, plan.observed.controller
    if change and change.before and controller["access"]["accounts"]:
        for limit, jobs in ended_jobs(live["jobs"], change.before, change.for_queue, controller["time"]).items():
            cause = f"{limit} would lose {describe_jobs(jobs)}, because Slurm ends running jobs at that limit."
            yield _Hazard(cause, "Add `safe` to AccountingStorageEnforce", source_of(plan.model, limit).place)
