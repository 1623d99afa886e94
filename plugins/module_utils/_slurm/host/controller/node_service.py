"""Takes nodes out of service for maintenance, and puts them back once a job has run on them."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ...._host.commands import HostError, wait_until
from ...hostlist import expand, fold
from ...messages import Job, LiveNode, ProofJob
from ...reasons import Marks, is_down, is_in_maintenance, maintenance_reason
from ..client import Client
from . import guard
from .proof import Proof
from .proof_job import ProofJobRunner

_REBOOTED = "Node unexpectedly rebooted"
_RESERVATION = "batchyard_check"
# If the check is cut off, its reservation ends by itself.
_MINUTES_PER_NODE = 2


class Checked(NamedTuple):
    """What became of the nodes that were to be resumed."""

    resumed: list[str]
    # By node: why no job was tried on a resumed one, and why one stays drained.
    untested: dict[str, str]
    failed: dict[str, str]
    # Those that somebody else had taken out of service, with the reason.
    left: dict[str, str]


def drain(client: Client, names: Collection[str], reason: str, marks: Marks) -> None:
    by_reason = defaultdict(list)
    for name, text in to_drain(known_nodes(client, names), reason, marks).items():
        by_reason[text].append(name)
    for text, due in by_reason.items():
        client.ask("scontrol", "update", f"NodeName={fold(due)}", "State=DRAIN", f"Reason={text}")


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


def check_and_resume(client: Client, proof: Proof, job: ProofJob, names: Collection[str], marks: Marks) -> Checked:
    """A drained node runs no job, so a reservation keeps users' jobs off it until the test job has passed."""
    nodes = known_nodes(client, names)
    ours = [name for name, node in nodes.items() if is_in_maintenance(node, marks)]
    checked = Checked([], {}, {}, closed_by_others(nodes, marks))
    if not ours:
        return checked
    with _reserved(client, ours, job["user"]):
        try:
            _check(client, proof, job, ours, checked)
        finally:
            if failed := [name for name in ours if name not in checked.resumed]:
                reason = maintenance_reason("failed its check", marks)
                client.run("scontrol", "update", f"NodeName={fold(failed)}", "State=DRAIN", f"Reason={reason}")
    return checked


def _check(client: Client, proof: Proof, job: ProofJob, names: list[str], checked: Checked) -> None:
    checked.failed.update(proof.unregistered_nodes(names).causes)
    if not (registered := [name for name in names if name not in checked.failed]):
        return
    due = registered
    # A node may still count as registered from before its reboot. Slurm 22.05 then takes it down when it registers.
    for __ in range(2):
        client.ask("scontrol", "update", f"NodeName={fold(due)}", "State=RESUME")
        guard.wait_for_ping(client, set(due), proof.seconds)
        nodes = client.nodes()
        if not (due := [name for name in due if nodes[name]["reason"] == _REBOOTED]):
            break
    for name in registered:
        if not nodes[name]["up"]:
            checked.failed[name] = nodes[name]["reason"] or nodes[name]["state"]
            continue
        outcome = ProofJobRunner(client, proof, job).run([name])
        if outcome.faults:
            checked.failed[name] = f"the test job failed: {outcome.faults.causes[name]}"
            continue
        checked.resumed.append(name)
        if outcome.skipped_because:
            checked.untested[name] = outcome.skipped_because


@contextlib.contextmanager
def _reserved(client: Client, names: list[str], user: str) -> Iterator[None]:
    # Several calls may check other nodes at the same time.
    name = f"ReservationName={_RESERVATION}_{names[0]}_{os.getpid()}"
    client.ask(
        "scontrol",
        "create",
        "reservation",
        name,
        "StartTime=now",
        f"Duration={_MINUTES_PER_NODE * (len(names) + 1)}",
        "Flags=MAINT,IGNORE_JOBS",
        f"Users={user or 'root'}",
        f"Nodes={fold(names)}",
    )
    try:
        yield
    finally:
        # Slurm refuses while the test job is still leaving its node.
        wait_until(lambda: client.run("scontrol", "delete", name).ok, 15)
