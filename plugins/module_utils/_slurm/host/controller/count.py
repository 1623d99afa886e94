"""Compares the queue before and after a change, and tells the jobs that were lost from those that simply ended."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ...controller_messages import Census
from ...hostlist import expand
from ...job_risk import Loss, has_started, is_active, pending_tasks
from ...messages import CountedJob, Job, Workload
from ...reasons import is_down

_ENDED_BY_SLURM = ("NODE_FAIL", "BOOT_FAIL")
# The reasons with which slurmctld itself fails or cancels a job.
_SLURMS_REASONS = ("SystemFailure", "InvalidAccount", "InvalidQOS", "NodeDown")


class Count(NamedTuple):
    loss: Loss
    # The jobs that were lost with a node that was broken before the change.
    on_broken_nodes: list[CountedJob]
    # The jobs that are gone so long that Slurm may have forgotten how they ended.
    forgotten: list[CountedJob]


def census(workload: Workload, min_job_age: int) -> Census:
    jobs: list[CountedJob] = [
        {
            "number": job["number"],
            "id": job["id"],
            "state": job["state"],
            "user": job["user"],
            "nodes": job["nodes"],
            "reason": job["reason"],
            "end": job["end"],
        }
        for job in workload["jobs"]
        if is_active(job)
    ]
    return {
        "time": int(time.time()),
        "min_job_age": min_job_age,
        "jobs": jobs,
        "reservations": workload["reservations"],
    }


def count(before: Census, after: Workload, min_job_age: int, broken_nodes: Collection[str]) -> Count:
    now = time.time()
    may_forget = any(0 < age <= now - before["time"] + 1 for age in (before["min_job_age"], min_job_age))
    later = {job["number"]: job for job in after["jobs"]}
    arrays = {job["id"].partition("_")[0]: job for job in after["jobs"] if pending_tasks(job)}
    lost: list[CountedJob] = []
    on_broken_nodes: list[CountedJob] = []
    forgotten = []
    for job in before["jobs"]:
        row = later.get(job["number"]) or _row_of_array(job, arrays)
        if row is None and may_forget:
            forgotten.append(job)
        elif row is None or _was_cut_short(job, row, after):
            is_excused = not set(expand(job["nodes"])).isdisjoint(broken_nodes)
            (on_broken_nodes if is_excused else lost).append(job)
    gone = [name for name, each in before["reservations"].items() if name not in after["reservations"]]
    return Count(Loss(lost, [n for n in gone if before["reservations"][n]["end"] > now]), on_broken_nodes, forgotten)


def _row_of_array(task: CountedJob, arrays: Mapping[str, Job]) -> Job | None:
    """squeue folds a task that was requeued into the row of its array's other pending tasks."""
    array, __, index = task["id"].partition("_")
    row = arrays.get(array)
    return row if row and index.isdecimal() and any(int(index) in each for each in pending_tasks(row)) else None


def _was_cut_short(was: CountedJob, now: Job, after: Workload) -> bool:
    # A job that its owner cancels keeps the reason for which it was waiting.
    has_slurms_reason = now["reason"] in _SLURMS_REASONS and now["reason"] != was["reason"]
    if now["state"] in _ENDED_BY_SLURM or (has_slurms_reason and not is_active(now)):
        return True
    if not has_started(was):
        return False
    if now["state"] == "TIMEOUT":
        return not was["end"] or now["end"] < was["end"]
    # Users and preemption requeue jobs too, and a killed job is COMPLETING first. Here the node shows the cause.
    left = set(expand(was["nodes"])) - set(expand(now["nodes"]) if has_started(now) else ())
    has_lost_node = any(name not in after["nodes"] or is_down(after["nodes"][name]) for name in left)
    return now["state"] != "COMPLETED" and (has_lost_node or now["reason"] == "NodeDown")
