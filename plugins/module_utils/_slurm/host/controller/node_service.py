"""Takes nodes out of service for maintenance, and puts them back once a job has run on them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypedDict

from ...._host.commands import FailedAfterChange, HostError, wait_until
from ...._wording import grouped
from ...hostlist import HostlistError, expand, fold
from ...live.jobs import describe_jobs
from ...live.reasons import BY_MODULE, Marks, is_down, is_in_maintenance, maintenance_reason
from ...live.test_job import FOR_TEST
from ...protocol.changes import TestJobs, VerificationRequest
from ...protocol.surveys import Job, LiveNode, TestJob
from ..client import Client
from . import guard, submissions, test_jobs
from .probes import Probes
from .test_job_access import Reservation

_REBOOTED = "Node unexpectedly rebooted"
_REGISTRATION_SECONDS = 90


class Checked(NamedTuple):
    """What became of the nodes that were to be resumed."""

    resumed: list[str]
    # By node: why no job was tried on a resumed one, and why one stays drained.
    untested: dict[str, str]
    failed: dict[str, str]
    # Those that somebody else had taken out of service, with the reason.
    left: dict[str, str]
    warnings: list[str]


def drain(client: Client, names: Collection[str], reason: str, marks: Marks) -> None:
    by_reason = grouped((text, name) for name, text in to_drain(known_nodes(client, names), reason, marks).items())
    for text, due in by_reason.items():
        client.set_nodes(due, "DRAIN", text)


def to_drain(nodes: Mapping[str, LiveNode], reason: str, marks: Marks) -> dict[str, str]:
    """By node, the reason to drain it with. One that somebody else has taken out of service keeps its own.

    A node that is only DOWN is drained too, because Slurm may put it back into service when its slurmd starts.
    """
    others, ours = closed_by_others(nodes, marks), maintenance_reason(reason, marks)
    return {
        name: others.get(name, ours)
        for name, node in nodes.items()
        if (is_down(node) and "DRAIN" not in node["state"]) or (name not in others and node["reason"] != ours)
    }


def closed_by_others(nodes: Mapping[str, LiveNode], marks: Marks) -> dict[str, str]:
    """Each with its reason."""
    closed = (item for item in nodes.items() if item[1]["closed"] and not is_in_maintenance(item[1], marks))
    return {name: node["reason"] or node["state"] for name, node in closed}


def known_nodes(client: Client, names: Collection[str]) -> dict[str, LiveNode]:
    nodes = client.nodes()
    for name in set(names) - nodes.keys():
        if hidden := client.hidden_node(name):
            nodes[name] = hidden
    if unknown := fold(name for name in names if name not in nodes):
        raise HostError(f"Slurm has no node {unknown}. Give the names that sinfo shows.")
    return {name: nodes[name] for name in names}


def jobs_on(client: Client, names: Collection[str]) -> list[Job]:
    return [job for job in client.jobs() if not set(names).isdisjoint(expand(job["nodes"]))]


def check_and_resume(client: Client, probes: Probes, tests: TestJobs, names: Collection[str], marks: Marks) -> Checked:
    """A drained node runs no job, so a reservation keeps users' jobs off it until the test job has passed."""
    nodes = known_nodes(client, names)
    ours = [name for name, node in nodes.items() if is_in_maintenance(node, marks)]
    checked = Checked([], {}, {}, closed_by_others(nodes, marks), [])
    if not ours:
        return checked
    # Several calls may check other nodes at the same time.
    reservation = Reservation(client, f"{FOR_TEST}_{ours[0]}_{os.getpid()}")
    reservation.cover(ours)
    try:
        _check(client, probes, tests, reservation, ours, checked)
    finally:
        failed = (name for name in ours if name not in checked.resumed)
        client.set_nodes(failed, "DRAIN", maintenance_reason("failed its check", marks), may_be_refused=True)
        reservation.delete()
    return checked


def _check(
    client: Client, probes: Probes, tests: TestJobs, reservation: Reservation, names: list[str], checked: Checked
) -> None:
    checked.failed.update(probes.unregistered_nodes(names).causes)
    if not (registered := [name for name in names if name not in checked.failed]):
        return
    due = registered
    # A node may still count as registered from before its reboot. Slurm 22.05 then takes it down when it registers.
    for __ in range(2):
        client.set_nodes(due, "RESUME")
        guard.wait_for_ping(client, set(due), probes.seconds)
        nodes = client.nodes()
        if not (due := [name for name in due if nodes[name]["reason"] == _REBOOTED]):
            break
    up = [name for name in registered if nodes[name]["up"]]
    checked.failed.update(
        {name: nodes[name]["reason"] or nodes[name]["state"] for name in registered if name not in up}
    )
    reservation.cover(names)
    outcome = test_jobs.run(client, tests, [[name] for name in up], reservation, probes, is_held=True)
    checked.failed.update({name: f"the test job failed: {cause}" for name, cause in outcome.faults.items()})
    checked.resumed.extend(name for name in up if name not in checked.failed)
    why_not = "Slurm has placed it on another node"
    checked.untested.update({n: outcome.untested.get(n, why_not) for n in checked.resumed if n not in outcome.passed})
    checked.warnings.extend(outcome.warnings)


class Result(TypedDict):
    changed: bool
    nodes: str
    left: dict[str, str]
    untested: dict[str, str]


class NodeTask:
    def __init__(self, client: Client, nodes: object, seconds: int | None, check_mode: bool) -> None:
        self._client = client
        self._seconds = seconds
        self._check_mode = check_mode
        try:
            listed = nodes if isinstance(nodes, list) else [nodes]
            self._names = list(dict.fromkeys(name for item in listed for name in expand(str(item))))
        except HostlistError as fault:
            raise HostError(f"nodes is not a hostlist: {fault}") from None
        if not self._names:
            raise HostError("nodes is empty. Name at least one node.")
        self._nodes = known_nodes(client, self._names)

    def drain(self, reason: str) -> Result:
        due = to_drain(self._nodes, reason, BY_MODULE)
        if not self._check_mode:
            drain(self._client, self._names, reason, BY_MODULE)
            wait_until(lambda: not jobs_on(self._client, self._names), self._seconds or 0)
            if jobs := jobs_on(self._client, self._names):
                raise (FailedAfterChange if due else HostError)(
                    f"After {self._seconds or 0} seconds, {fold(self._names)} still runs {describe_jobs(jobs)}. "
                    "It stays drained. Give a longer timeout, or resume it."
                )
        return {
            "changed": bool(due),
            "nodes": fold(due),
            "left": closed_by_others(self._nodes, BY_MODULE),
            "untested": {},
        }

    def resume(self, job: TestJob, warn: Callable[[str], None]) -> Result:
        submissions.require_user(job["user"])
        due = [name for name, node in self._nodes.items() if is_in_maintenance(node, BY_MODULE)]
        checked = Checked(due, {}, {}, closed_by_others(self._nodes, BY_MODULE), [])
        if not self._check_mode:
            tests = self._tests(job)
            checked = check_and_resume(self._client, self._probes(tests), tests, self._names, BY_MODULE)
        for warning in checked.warnings:
            warn(warning)
        for name, cause in checked.untested.items():
            warn(f"{name} was resumed without a test job, because {cause}.")
        if checked.failed:
            causes = "; ".join(f"{name} ({cause})" for name, cause in checked.failed.items())
            raise FailedAfterChange(f"These nodes do not work, and stay drained: {causes}.")
        return {
            "changed": bool(due),
            "nodes": fold(checked.resumed),
            "left": checked.left,
            "untested": checked.untested,
        }

    def _tests(self, job: TestJob) -> TestJobs:
        """The module has no model of the cluster, so the job tries the partitions as Slurm lists them."""
        return {
            "job": job,
            "kinds": [],
            "nodes_per_kind": 1,
            "preferred": "",
            "partitions": {name: {"qos": "", "takes_two_nodes": False} for name in self._client.partitions()},
            "subject": "",
            "is_strict": False,
            "allows_untested": False,
            "seconds": 0,
        }

    def _probes(self, tests: TestJobs) -> Probes:
        request: VerificationRequest = {
            "expected": {"registered": fold(self._names)},
            "nodes": {},
            "known_broken": [],
            "test_jobs": tests,
            "suspects_health_check": False,
            "accounted_as": "",
            "slurm_user": self._client.settings(("SlurmUser",))["SlurmUser"].partition("(")[0],
            "log_file": "",
            "seconds": _REGISTRATION_SECONDS if self._seconds is None else self._seconds,
            "is_patient": True,
        }
        return Probes(self._client, request, time.time(), is_local=False)
