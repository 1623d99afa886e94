"""Which other runs are in this one's way: the holder of the cluster's lock, repairs, and the runs of maintain."""

from __future__ import annotations

import getpass
import os
import socket
import time
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from ....module_utils._findings import Finding, error, warning
from ....module_utils._slurm.hostlist import expand, fold
from ....module_utils._slurm.live.maintenance import held_message, overlaps
from ....module_utils._slurm.live.reasons import is_in_maintenance
from ....module_utils._slurm.protocol.records import Lock, LockHolder
from ....module_utils._wording import grouped
from ..._ansible.workspace import playbook_pid, run_id
from ..inventory.groups import short_name
from ..observed.cluster import ObservedCluster
from .cluster_plan import ClusterPlan

# A run renews its lock at each step on the controller. Only one on this machine can be seen to have died sooner.
_EXPIRY_SECONDS = 3600
_LONG_EXPIRY_SECONDS = 12 * 3600
# A run that is seen to be alive may be waiting for a database. After this long its pid is another program's.
_REUSED_PID_SECONDS = 2 * 24 * 3600
_IF_KILLED = "If it was killed, run again with -e slurm_break_lock=true."
_LEFT = (
    "is still drained by a run of maintain that has failed or was killed. "
    "Run that command again, or any maintain that names the node, to test and resume it."
)
# For a run that disturbs no node.
NO_NODES = ""


def this_run() -> LockHolder:
    return {
        "run": run_id(),
        "user": getpass.getuser(),
        "machine": socket.gethostname(),
        "pid_space": _pid_space(),
        "pid": playbook_pid(),
    }


@cache
def disturbed_nodes(plan: ClusterPlan) -> str | None:
    """The only nodes that site.yml may disturb, as a hostlist. None if it may disturb the whole cluster."""
    observed = plan.observed
    if not (plan.has_work and plan.work):
        return NO_NODES
    servers, nodes = observed.cluster.servers, plan.model.node_of
    on_servers = any(plan.work.get(host) or host in plan.munge.work for host in servers)
    if plan.differences or plan.changes_files or plan.departures or on_servers or not observed.live:
        return None
    # The verification waits for every node of the play, and drains one that does not answer.
    names = (nodes[host].name for host in plan.work if host in nodes)
    return fold([*names, *(short_name(host) for host in plan.work.keys() - nodes.keys() - servers)])


# Another run may die between two askers, and the findings and the stages must go by one answer.
@cache
def is_repair(plan: ClusterPlan) -> bool:
    """Whether site.yml only gives some hosts what the cluster has already, and so can go on beside other such runs."""
    observed, only_nodes = plan.observed, disturbed_nodes(plan)
    lock, record = observed.controller["lock"], observed.record
    is_due = plan.munge.work or any(plan.work.values()) or plan.is_repairing
    # Only a run with the whole lock tidies up after one that had it.
    must_tidy = observed.controller["lock_fault"] or "closed" in record
    if lock and (observed.cluster.options["slurm_break_lock"] or not _is_alive(lock, observed)):
        must_tidy = True
    has_other_work = plan.job_risks or plan.reservations.has_work or plan.accounts_to_declare
    # On a working node a changed script is a change that must be tested, also by the run after a killed one.
    changes_scripts = any(observed.surveys[host]["record"] for own in plan.changed_paths.values() for host in own)
    return bool(only_nodes and is_due and record.get("files") and not (must_tidy or has_other_work or changes_scripts))


def lock_findings(
    observed: ObservedCluster, check_mode: bool, only_nodes: str | None, takes_lock: bool = True
) -> list[Finding]:
    """`only_nodes` is as in LockHolder, and None for the whole cluster. maintain and repairs do without the lock."""
    lock, fault = observed.controller["lock"], observed.controller["lock_fault"]
    if observed.cluster.options["slurm_break_lock"]:
        return []
    holds = (hold for hold in _holds(observed) if _is_alive(hold, observed) and overlaps(only_nodes, hold))
    if fault:
        messages = [f"On {observed.state_host}, {fault} If no other run is under way, add -e slurm_break_lock=true."]
    elif lock and _is_alive(lock, observed) and (takes_lock or overlaps(only_nodes, lock)):
        messages = [
            f"Another run, by {lock['user']} on {lock['machine']}, is changing the cluster {observed.name}. "
            f"Wait for it to end. {_IF_KILLED}"
        ]
    else:
        messages = [f"{held_message(only_nodes, hold)} {_IF_KILLED}" for hold in holds]
    place = observed.cluster.inventory.place
    return [(warning if check_mode else error)("cluster-locked", message, place) for message in messages]


def abandoned_runs(observed: ObservedCluster, only_nodes: str | None) -> list[str]:
    """The runs that are dead. slurm_break_lock adds those that are in this one's way, and spares the others."""
    lock, breaks = observed.controller["lock"], observed.cluster.options["slurm_break_lock"]
    others = (each for each in (*([lock] if lock else []), *_holds(observed)) if each["run"] != run_id())
    return [each["run"] for each in others if _is_abandoned(each, observed) or (breaks and overlaps(only_nodes, each))]


def drained_by_maintain(observed: ObservedCluster) -> dict[str, str]:
    """For each such node, the end of a sentence about it. A run on another machine may be dead without a sign."""
    texts = {}
    for each in observed.controller["maintenance"]:
        if (hold := each.get("hold")) and _is_alive(hold, observed):
            text = (
                f"is drained by a run of maintain, by {hold['user']} on {hold['machine']}, which will resume it. "
                "If that run was killed, run it again with -e slurm_break_lock=true."
            )
            texts.update(dict.fromkeys(expand(each["nodes"]), text))
    return {name: texts.get(name, _LEFT) for name, node in observed.live_nodes.items() if is_in_maintenance(node)}


def maintenance_findings(observed: ObservedCluster, apart_from: Collection[str] = ()) -> Iterator[Finding]:
    drained = ((text, name) for name, text in drained_by_maintain(observed).items() if name not in apart_from)
    for text, names in grouped(drained).items():
        yield warning("node-drained", f"{fold(names)} {text}", observed.cluster.inventory.place)


def _holds(observed: ObservedCluster) -> list[Lock]:
    holds = (each["hold"] for each in observed.controller["maintenance"] if "hold" in each)
    return [*holds, *observed.controller["repairs"]]


def _is_alive(lock: Lock, observed: ObservedCluster) -> bool:
    """Whether it is another run's, which may still be working."""
    return lock["run"] != run_id() and not _is_abandoned(lock, observed)


def _is_abandoned(lock: Lock, observed: ObservedCluster) -> bool:
    age = time.time() + observed.surveys[observed.state_host]["clock"][0] - lock["time"]
    if lock["pid_space"] and lock["pid_space"] == _pid_space():
        return not _is_running(lock["pid"]) or age > _REUSED_PID_SECONDS
    return age > (_LONG_EXPIRY_SECONDS if lock.get("is_long") else _EXPIRY_SECONDS)


def _pid_space() -> str:
    """Equal on two runs only if a pid means the same to both. Empty without Linux's /proc."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    return f"{boot.read_text().strip()} {os.readlink('/proc/self/ns/pid')}" if boot.exists() else ""


def _is_running(pid: int) -> bool:
    """A killed process that nobody has reaped has an empty command line."""
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False
