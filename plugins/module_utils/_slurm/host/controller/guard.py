"""Keeps new jobs off what a change removes, and looks again for jobs just before the change."""

from __future__ import annotations

from typing import Any

from ...._host.commands import HostError, wait_until
from ...hostlist import expand, fold
from ...jobs import endangered, named
from ..client import Client
from ..store import journal

REASON = "batchyard: closed for a change"
_CANCEL_SECONDS = 90
_PING_SECONDS = 10


def close(client: Client, run: str, danger: dict[str, Any]) -> None:
    """What an administrator has closed is left as it is, so that reopening cannot undo their work."""
    partitions = {
        name: state
        for name, state in client.partitions().items()
        if state in ("UP", "DOWN") and (danger.get("everything") or name in danger.get("partitions", ()))
    }
    affected = {*expand(danger.get("removed", "")), *expand(danger.get("reshaped", ""))}
    nodes = [name for name, node in client.nodes().items() if name in affected and not node["closed"]]
    # Recorded first, so that the next run reopens them if this one is killed.
    journal.update(run, closed={**journal.renew(run).get("closed", {}), **partitions})
    for name, state in partitions.items():
        client.ask("scontrol", "update", f"PartitionName={name}", f"State={_closed(state)}")
    if nodes:
        # Slurm refuses to drain a node that is only planned, and no job can start on one.
        client.run("scontrol", "update", f"NodeName={fold(nodes)}", "State=DRAIN", f"Reason={REASON}")


def wait(client: Client, run: str, danger: dict[str, Any], seconds: int) -> list[dict[str, str]]:
    """The jobs that are still in danger after waiting for them."""

    def in_danger() -> list[dict[str, str]]:
        journal.renew(run)
        return endangered(client.jobs(), danger)

    return [] if wait_until(lambda: not in_danger(), seconds) else in_danger()


def clear(client: Client, run: str, danger: dict[str, Any], wait_seconds: int, may_cancel: bool) -> str:
    """Returns once no job is in danger, with a note on those that were cancelled."""
    jobs = wait(client, run, danger, wait_seconds)
    if jobs and not may_cancel:
        waited = f" after {wait_seconds} seconds" if wait_seconds else ", submitted since the plan was made"
        raise HostError(
            f"Nothing was changed: this change would lose {named(jobs)}{waited}. "
            "Set slurm_drain_timeout to wait longer, or slurm_allow_job_loss to go ahead."
        )
    if not jobs:
        return ""
    # Ended while Slurm still knows their nodes, they leave no processes behind.
    client.run("scancel", *(job["id"].partition("_[")[0] for job in jobs))
    wait(client, run, danger, _CANCEL_SECONDS)
    return f"Cancelled {named(jobs)}, as slurm_allow_job_loss permits."


def reopen(client: Client, run: str) -> None:
    closed = journal.renew(run).get("closed")
    if closed is None:
        return
    for name, state in client.partitions().items():
        if name in closed and state == _closed(closed[name]):
            client.ask("scontrol", "update", f"PartitionName={name}", f"State={closed[name]}")
    drained = {name: node["state"] for name, node in client.nodes().items() if node["reason"] == REASON}
    # Slurm will not undrain a node whose registration it has refused.
    if nodes := fold(name for name, state in drained.items() if "DRAIN" in state and "INVALID_REG" not in state):
        client.ask("scontrol", "update", f"NodeName={nodes}", "State=UNDRAIN")
        # Until it has pinged them again Slurm counts them as silent, and passes on no order to end a job.
        answering = {name for name, state in drained.items() if "NOT_RESPONDING" not in state}
        wait_until(lambda: answering.isdisjoint(_silent(client)), _PING_SECONDS)
    journal.update(run, closed=None)


def _silent(client: Client) -> set[str]:
    return {name for name, node in client.nodes().items() if "NOT_RESPONDING" in node["state"]}


def _closed(state: str) -> str:
    """The state that takes no new jobs and otherwise behaves as before."""
    return "DRAIN" if state == "UP" else "INACTIVE"
