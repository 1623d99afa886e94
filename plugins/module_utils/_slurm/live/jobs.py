"""Which jobs a change would lose. The plan asks this once, and the controller again just before the change."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..._wording import more
from ..conf.values import leading_int, split, to_seconds
from ..hostlist import expand
from ..protocol.changes import JobScope, ReservationCut
from ..protocol.surveys import CountedJob, Job, Reservation

# Changing one of these loses every job, or cuts it off from the controller. The values are Slurm's own defaults.
JOB_LOSS_SETTINGS = {
    "AuthType": "auth/munge",
    "ClusterName": "",
    "CredType": "cred/munge",
    "HashPlugin": "hash/k12",
    "SelectType": "",
    "SlurmctldPort": "6817",
    "SlurmdPort": "6818",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "SlurmUser": "root",
    "StateSaveLocation": "/var/spool",
    "SwitchType": "switch/none",
    "TLSType": "tls/none",
}
# In bytes. job_state's header takes about 50, and one job many hundreds.
EMPTY_JOB_STATE = 200
WAIT_OR_ALLOW = "Set slurm_drain_timeout to wait that many seconds for them, or slurm_allow_job_loss to go ahead."
_MOST_NAMED = 10
ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "TIMEOUT",
}


class Loss(NamedTuple):
    jobs: Sequence[CountedJob]
    reservations: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.jobs or self.reservations)

    def __str__(self) -> str:
        parts = [describe_jobs(self.jobs)] if self.jobs else []
        if self.reservations:
            parts.append(f"the reservation{'s' if len(self.reservations) > 1 else ''} {', '.join(self.reservations)}")
        return " and ".join(parts)


def jobs_in_scope(jobs: list[Job], scope: JobScope) -> list[Job]:
    if scope.get("everything"):
        return jobs
    removed = set(expand(scope.get("removed", "")))
    nodes = removed | set(expand(scope.get("reshaped", "")))
    partitions = set(scope.get("partitions", ()))
    cut_off = {
        job["number"] for name, cut in scope.get("reservations", {}).items() for job in _cut_off(jobs, name, cut)
    }
    return [
        job
        for job in jobs
        if not partitions.isdisjoint(job["partitions"].split(","))
        or not nodes.isdisjoint(expand(job["nodes"]))
        or not removed.isdisjoint(expand(job["required_nodes"]))
        or job["number"] in cut_off
    ]


def _cut_off(jobs: list[Job], reservation: str, cut: ReservationCut) -> Iterator[Job]:
    """The jobs that need what is taken from their reservation."""
    own = [job for job in jobs if reservation in split(job["reservations"])]
    dropped = set(expand(cut.get("dropped_nodes", "")))
    # For a smaller NodeCnt, Slurm gives up the idle nodes first.
    busy = {node for job in own for node in expand(job["nodes"])} - dropped
    for job in own:
        if has_started(job):
            amounts = {"end": job["end"], "node_count": len(busy)}
        else:
            amounts = {"seconds": to_seconds(job["time_limit"]) or 0, "node_count": leading_int(job["node_count"])}
        left = cut.get("left", {})
        if (
            cut.get("whole")
            or any(amount > left.get(name, amount) for name, amount in amounts.items())
            or job["user"] not in cut.get("users", [job["user"]])
            or job["account"] in cut.get("dropped_accounts", ())
            or not set(re.split("[,|:*]", job["licenses"])).isdisjoint(cut.get("dropped_licenses", ()))
            or not dropped.isdisjoint(expand(job["nodes"] or job["required_nodes"]))
        ):
            yield job


def reservations_in_scope(reservations: Mapping[str, Reservation], scope: JobScope) -> list[str]:
    """Slurm purges a reservation with its partition, or with its last node."""
    removed = set(expand(scope.get("removed", "")))
    return [
        name
        for name, each in reservations.items()
        if name not in scope.get("reservations", ())
        if each["partition"] in scope.get("partitions", ()) or (each["nodes"] and removed >= set(expand(each["nodes"])))
    ]


def is_active(job: CountedJob) -> bool:
    """Whether the job still has work to do. One that is COMPLETING has only to leave its nodes."""
    return job["state"] not in ENDED and job["state"] != "COMPLETING"


def has_ended(job: CountedJob) -> bool:
    return job["state"] in ENDED


def has_started(job: CountedJob) -> bool:
    return job["state"] in ("RUNNING", "SUSPENDED", "STOPPED", "CONFIGURING", "RESIZING", "SIGNALING")


def task_count(job: CountedJob) -> int:
    """1, except for the pending tasks of an array."""
    return sum(map(len, pending_tasks(job))) or 1


def pending_tasks(job: CountedJob) -> list[range]:
    """The indexes in an id such as 7_[1,4-100%2]. Any other job has none."""
    ranges = re.findall(r"[\[,](\d+)(?:-(\d+))?(?::(\d+))?", job["id"])
    return [range(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in ranges]


def describe_jobs(jobs: Sequence[CountedJob]) -> str:
    names = ", ".join(f"{job['id']} ({job['user']}, {job['state'].lower()})" for job in jobs[:_MOST_NAMED])
    # The pending tasks of an array each count.
    rest = f" {more(sum(map(task_count, jobs[_MOST_NAMED:])))}" if len(jobs) > _MOST_NAMED else ""
    return f"job{'s' if len(jobs) > 1 else ''} {names}{rest}"
