"""Keeps new jobs off what a change removes, and looks again for jobs just before the change."""

from __future__ import annotations

from ...._host.commands import HostError, wait_until
from ...hostlist import expand, fold
from ...job_risk import describe_jobs, jobs_in_scope
from ...messages import Job, JobScope
from ...reasons import DRAINED_FOR_CHANGE
from ..client import Client
from ..store import journal

_CANCEL_SECONDS = 90
_PING_SECONDS = 10


def drain(client: Client, run: str, scope: JobScope) -> None:
    """Drains the scope's nodes and partitions. What an administrator has drained is left, so that it stays drained."""
    partitions = {
        name: state
        for name, state in client.partitions().items()
        if state in ("UP", "DOWN") and (scope.get("everything") or name in scope.get("partitions", ()))
    }
    affected = {*expand(scope.get("removed", "")), *expand(scope.get("reshaped", ""))}
    nodes = [name for name, node in client.nodes().items() if name in affected and not node["closed"]]
    # Recorded first, so that the next run resumes them if this one is killed.
    with journal.editing(run) as record:
        record["closed"] = {**record.get("closed", {}), **partitions}
    for name, state in partitions.items():
        client.ask("scontrol", "update", f"PartitionName={name}", f"State={_drained_state(state)}")
    if nodes:
        # Slurm refuses to drain a node that is only planned, and no job can start on one.
        client.run("scontrol", "update", f"NodeName={fold(nodes)}", "State=DRAIN", f"Reason={DRAINED_FOR_CHANGE}")


def wait_for_jobs(client: Client, run: str, scope: JobScope, seconds: int) -> list[Job]:
    """Waits for the scope's jobs to end, and returns those that have not."""

    def remaining() -> list[Job]:
        journal.renew(run)
        return jobs_in_scope(client.jobs(), scope)

    return [] if wait_until(lambda: not remaining(), seconds) else remaining()


def clear_jobs(client: Client, run: str, scope: JobScope, wait_seconds: int, may_cancel: bool) -> list[Job]:
    """Returns once the scope has no job left, with those that were cancelled."""
    jobs = wait_for_jobs(client, run, scope, wait_seconds)
    if jobs and not may_cancel:
        waited = f" after {wait_seconds} seconds" if wait_seconds else ", submitted since the plan was made"
        raise HostError(
            f"This change would lose {describe_jobs(jobs)}{waited}. "
            "Set slurm_drain_timeout to wait longer, or slurm_allow_job_loss to go ahead."
        )
    if jobs:
        # Ended while Slurm still knows their nodes, they leave no processes behind.
        client.run("scancel", *(job["id"].partition("_[")[0] for job in jobs))
        wait_for_jobs(client, run, scope, _CANCEL_SECONDS)
    return jobs


def resume(client: Client, run: str) -> None:
    """Resumes the nodes and partitions that this run or a killed one has drained."""
    partitions = journal.read_record().get("closed")
    if partitions is None:
        return
    for name, state in client.partitions().items():
        if name in partitions and state == _drained_state(partitions[name]):
            client.ask("scontrol", "update", f"PartitionName={name}", f"State={partitions[name]}")
    drained = {name: node["state"] for name, node in client.nodes().items() if node["reason"] == DRAINED_FOR_CHANGE}
    # Slurm will not undrain a node whose registration it has refused.
    if nodes := fold(name for name, state in drained.items() if "DRAIN" in state and "INVALID_REG" not in state):
        client.ask("scontrol", "update", f"NodeName={nodes}", "State=UNDRAIN")
        wait_for_ping(client, {name for name, state in drained.items() if "NOT_RESPONDING" not in state})
    with journal.editing(run) as record:
        del record["closed"]


def wait_for_ping(client: Client, resumed: set[str]) -> None:
    """Until it has pinged a resumed node, Slurm counts it as silent, and passes on no order to end a job."""

    def are_answering() -> bool:
        return not any("NOT_RESPONDING" in node["state"] for name, node in client.nodes().items() if name in resumed)

    wait_until(are_answering, _PING_SECONDS)


def _drained_state(state: str) -> str:
    """The partition state that takes no new jobs and otherwise behaves as before."""
    return "DRAIN" if state == "UP" else "INACTIVE"
