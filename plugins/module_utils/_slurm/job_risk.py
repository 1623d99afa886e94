"""Which jobs a change would lose. The plan asks this once, and the controller again just before the change."""

from __future__ import annotations

from .hostlist import expand
from .messages import Job, JobScope

# Changing one of these loses every job, or cuts it off from the controller. The values are Slurm's own defaults.
JOB_LOSS_SETTINGS = {
    "AuthType": "auth/munge",
    "ClusterName": "",
    "CredType": "cred/munge",
    "SelectType": "",
    "SlurmctldPort": "6817",
    "SlurmdPort": "6818",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "SlurmUser": "root",
    "StateSaveLocation": "/var/spool",
    "SwitchType": "switch/none",
}
_MOST_NAMED = 10


def jobs_in_scope(jobs: list[Job], scope: JobScope) -> list[Job]:
    if scope.get("everything"):
        return jobs
    removed = set(expand(scope.get("removed", "")))
    nodes = removed | set(expand(scope.get("reshaped", "")))
    partitions = set(scope.get("partitions", ()))
    return [
        job
        for job in jobs
        if not partitions.isdisjoint(job["partitions"].split(","))
        or not nodes.isdisjoint(expand(job["nodes"]))
        or not removed.isdisjoint(expand(job["required_nodes"]))
    ]


def describe_jobs(jobs: list[Job]) -> str:
    names = ", ".join(f"{job['id']} ({job['user']}, {job['state'].lower()})" for job in jobs[:_MOST_NAMED])
    more = f" and {len(jobs) - _MOST_NAMED} more" if len(jobs) > _MOST_NAMED else ""
    return f"job{'s' if len(jobs) > 1 else ''} {names}{more}"
