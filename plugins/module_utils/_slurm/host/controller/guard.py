"""Keeps new jobs off what a change removes, and off partitions that an administrator has taken out of service."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from ...._host.commands import wait_until
from ...hostlist import expand, fold
from ...live.jobs import is_active, jobs_in_scope
from ...live.reasons import DRAINED_FOR_CHANGE, drained_state, states_without_run
from ...protocol.changes import DeclaredPartition, JobScope
from ...protocol.controller_steps import ControllerRequest
from ...protocol.surveys import Job
from ..client import Client
from ..node.closed_start import drain_nodes
from ..store import journal

_CANCEL_SECONDS = 90
_PING_SECONDS = 10
_JOBS_PER_CALL = 1000


def drain(client: Client, run: str, scope: JobScope) -> None:
    """Drains the scope's nodes and partitions."""
    partitions = {
        name: each["State"]
        for name, each in client.partitions().items()
        if each["State"] in ("UP", "DOWN") and (scope.get("everything") or name in scope.get("partitions", ()))
    }
    # Recorded first, so that the next run resumes them if this one is killed.
    with journal.editing(run) as record:
        record["closed"] = {**record.get("closed", {}), **partitions}
    for name, state in partitions.items():
        client.set_partition(name, drained_state(state))
    drain_nodes(client, {*expand(scope.get("removed", "")), *expand(scope.get("reshaped", ""))})


def wait_for_jobs(client: Client, run: str, scope: JobScope, seconds: int, others: Collection[str] = ()) -> list[Job]:
    """Waits for the scope's jobs to end, and for the `others`, given by number. Returns those that have not."""

    def remaining() -> list[Job]:
        journal.renew(run)
        jobs = client.jobs()
        numbers = {*others, *(job["number"] for job in jobs_in_scope(jobs, scope))}
        return [job for job in jobs if job["number"] in numbers]

    return [] if wait_until(lambda: not remaining(), seconds) else remaining()


def cancel(client: Client, run: str, scope: JobScope, others: Collection[str]) -> list[Job]:
    """Ended while Slurm still knows their nodes and partitions, the jobs leave no processes behind.

    Returns those that Slurm has cancelled.
    """
    if jobs := wait_for_jobs(client, run, scope, 0, others):
        # An array's number alone would cancel its other tasks too.
        ids = [re.sub(r"%\d+", "", job["id"]) for job in jobs]
        for start in range(0, len(ids), _JOBS_PER_CALL):
            client.run("scancel", *ids[start : start + _JOBS_PER_CALL], timeout=_CANCEL_SECONDS)
        left = wait_for_jobs(client, run, scope, _CANCEL_SECONDS, others)
        spared = {job["number"] for job in left if is_active(job)}
        return [job for job in jobs if job["number"] not in spared]
    return []


def keep_partitions(
    client: Client | None, request: ControllerRequest, declared: Mapping[str, DeclaredPartition]
) -> None:
    """slurmctld gives each partition its declared state when it rereads its files, and then starts jobs at once.

    So a partition that must stay out of service has its nodes drained, which slurmctld does keep, until resume().
    Without a client the states are the plan's, and the drain is left to whatever next starts or reconfigures slurmctld.
    """
    required = request["required_states"]
    live = {name: each["State"] for name, each in client.partitions().items()} if client else request["closed_by_hand"]
    present = states_without_run(live, journal.read_record())
    closed = {
        name: state
        for name, state in {**present, **required}.items()
        if name in declared and state not in ("UP", declared[name]["state"])
    }
    if not closed and "partition_states" not in journal.read_record():
        return
    nodes = {node for name in closed for node in expand(declared[name]["nodes"])}
    with journal.editing(request["holder"]["run"]) as record:
        record["partition_states"] = {name: state for name, state in closed.items() if name not in required}
        record.setdefault("closed", {})
        record.pop("undrained", None)
        if nodes and not client:
            record["undrained"] = {
                "nodes": fold(nodes),
                "states": closed,
                "config_dir": request["config_dir"],
                "bin_dir": request["bin_dir"],
            }
    if client:
        drain_nodes(client, nodes)


def drain_undrained(client: Client) -> None:
    if due := journal.read_record().get("undrained"):
        drain_nodes(client, set(expand(due["nodes"])))


def restore_partitions(client: Client, required: Mapping[str, str]) -> None:
    states = {**journal.read_record().get("partition_states", {}), **required}
    if states:
        for name, each in client.partitions().items():
            if states.get(name, each["State"]) != each["State"]:
                client.set_partition(name, states[name])


def resume(client: Client, run: str, declared_drained: str, required: Mapping[str, str]) -> None:
    """Resumes the nodes and partitions that this run or a killed one has drained."""
    partitions = journal.read_record().get("closed")
    # A repair drains nothing, and the run that has may still be working.
    if partitions is None or journal.is_repair(run):
        return
    for name, each in client.partitions().items():
        if name in partitions and each["State"] == drained_state(partitions[name]):
            client.set_partition(name, partitions[name])
    restore_partitions(client, required)
    ours = (item for item in client.nodes().items() if item[1]["reason"] == DRAINED_FOR_CHANGE)
    staying = set(expand(declared_drained))
    drained = {name: node["state"] for name, node in ours if name not in staying}
    # Slurm will not undrain a node whose registration it has refused.
    if nodes := [name for name, state in drained.items() if "DRAIN" in state and "INVALID_REG" not in state]:
        client.set_nodes(nodes, "UNDRAIN")
        wait_for_ping(client, {name for name, state in drained.items() if "NOT_RESPONDING" not in state})
    with journal.editing(run) as record:
        del record["closed"]
        record.pop("partition_states", None)
        record.pop("undrained", None)


def wait_for_ping(client: Client, resumed: set[str], seconds: int = _PING_SECONDS) -> None:
    """Until it has pinged a resumed node, Slurm counts it as silent, and passes on no order to end a job."""

    def are_answering() -> bool:
        return not any("NOT_RESPONDING" in node["state"] for name, node in client.nodes().items() if name in resumed)

    wait_until(are_answering, seconds)
